"""Pits and pillars that are too narrow to print. A feature counts if no square fits in it."""

import math

import numpy as np


def least_pixels(least_mm: float, pitch_mm: float) -> int:
    """The fewest pixels that span `least_mm`."""
    return max(1, math.ceil(least_mm / pitch_mm - 1e-6))


def _sweep(values: np.ndarray, pixels: int, keep: np.ufunc) -> np.ndarray:
    """The extreme of every square that lies wholly inside the last two axes."""
    for axis in (-2, -1):
        lines = np.moveaxis(values, axis, 0)
        count = len(lines) - pixels + 1
        extreme = lines[:count]
        for start in range(1, pixels):
            extreme = keep(extreme, lines[start : start + count])
        values = np.moveaxis(extreme, 0, axis)
    return values


def fill_pits(thickness_mm: np.ndarray, pixels: int) -> np.ndarray:
    """A map, or a stack, after resin has filled every pit and groove under `pixels` wide."""
    if pixels == 1:
        return thickness_mm
    border = [(0, 0)] * (thickness_mm.ndim - 2) + [(pixels - 1, pixels - 1)] * 2
    highest = _sweep(np.pad(thickness_mm, border, mode="edge"), pixels, np.maximum)
    return _sweep(highest, pixels, np.minimum)


def drop_pillars(thickness_mm: np.ndarray, pixels: int) -> np.ndarray:
    """The same after every pillar and ridge under `pixels` wide has failed to print."""
    return thickness_mm if pixels == 1 else -fill_pits(-thickness_mm, pixels)


def narrow_pits(thickness_mm: np.ndarray, pixels: int) -> np.ndarray:
    return fill_pits(thickness_mm, pixels) > thickness_mm


def narrow_pillars(thickness_mm: np.ndarray, pixels: int) -> np.ndarray:
    return drop_pillars(thickness_mm, pixels) < thickness_mm
