"""Catalogue sizes of screws, nuts, pins and optical tables."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Screw:
    """A socket cap screw and its hexagon nut."""

    name: str
    shank_mm: float
    head_mm: float
    nut_flats_mm: float = 0.0
    nut_height_mm: float = 0.0

    @property
    def head_height_mm(self) -> float:
        return self.shank_mm

    @property
    def nut_corners_mm(self) -> float:
        return self.nut_flats_mm / math.cos(math.pi / 6)

    @property
    def widest_mm(self) -> float:
        """Of its head, or of the nut that stands for a head on a long threaded rod."""
        return max(self.head_mm, self.nut_corners_mm)


@dataclass(frozen=True)
class Table:
    """What the holder is bolted to."""

    bolt: Screw
    grid_mm: float
    is_post: bool = False


SCREWS = {
    "M2": Screw("M2", 2, 3.8, 4, 1.6),
    "M3": Screw("M3", 3, 5.5, 5.5, 2.4),
    "M4": Screw("M4", 4, 7, 7, 3.2),
}
TABLES = {
    "metric": Table(Screw("M6", 6, 10), 25),
    "imperial": Table(Screw("1/4-20", 6.35, 9.53), 25.4),
    "metric-post": Table(SCREWS["M4"], 25, is_post=True),
    "imperial-post": Table(Screw("8-32", 4.17, 6.86), 25.4, is_post=True),
}
STOCK_LENGTHS_MM = (8, 10, 12, 16, 20, 25, 30, 35, 40, 45, 50, 55, 60)
MOST_EXCESS_MM = 5.0
"""How much longer than needed a stock screw can be."""


def stock_length(needed_mm: float) -> tuple[int, bool]:
    """The length to buy, and whether it is a stock one. Longer ones are cut from rod."""
    for length in STOCK_LENGTHS_MM:
        if length >= needed_mm - 1e-6:
            return length, True
    return math.ceil(needed_mm), False
