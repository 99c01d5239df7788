"""Repeating cells. Layers trained pixel by pixel drift towards a lattice of small lenses; tying
their pixels to one mirror-symmetric cell from the start gets there in far fewer steps."""

import math
from dataclasses import dataclass

import numpy as np

from fabkit.core.design import Design
from fabkit.core.grid import Grid

# Widths in Fresnel lengths, sqrt(wavelength x diffuser to detector), the most promising first.
WIDTHS = {
    "printed": ((1.25, True), (1.43, True), (1.25, False), (1.43, True), (1.25, True)),
    "thin": ((2.15, True), (2.5, False), (1.79, True), (1.97, True), (2.33, True)),
}
LENS_RADIUS_PERIODS, LENS_SAG_WAVES = 0.27, 0.4
LEAST_REPEATING = 0.7
"""The share of the layers' variance that one cell must explain."""


@dataclass(frozen=True)
class Lattice:
    period: int
    """Pixels from one cell to the next along x; even."""
    hexagonal: bool

    def sites(self, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel the number of its site, and for each site its pixels from the centre."""
        # In half pixels, so that every offset from the axis is a whole number.
        width = 2 * self.period
        height = 4 * round(self.period * math.sqrt(3) / 2) if self.hexagonal else width
        down, across = (
            np.abs((2 * np.arange(count) - count + 1 + span // 2) % span - span // 2)
            for count, span in zip(grid.shape, (height, width), strict=True)
        )
        y, x = np.broadcast_arrays(down[:, None], across)
        if self.hexagonal:
            other_y, other_x = height // 2 - y, width // 2 - x
            nearer = (other_x**2 + other_y**2) * width + other_x < (x**2 + y**2) * width + x
            y, x = np.where(nearer, other_y, y), np.where(nearer, other_x, x)
        else:
            y, x = np.minimum(y, x), np.maximum(y, x)
        keys, numbers = np.unique(y * width + x, return_inverse=True)
        return numbers.reshape(grid.shape), np.hypot(keys // width, keys % width) / 2


def candidate_lattice(design: Design, number: int) -> Lattice:
    choices = WIDTHS[design.training.model]
    width, hexagonal = choices[number % len(choices)]
    pixels = width * math.sqrt(design.wavelength_mm * design.detector_z_mm) / design.grid.pitch_mm
    return Lattice(2 * max(1, round(pixels / 2)), hexagonal)


def lattice_of(maps: np.ndarray, design: Design) -> Lattice | None:
    """The lattice of layers that this recipe trained, or None for any others."""
    varying = (maps - maps.mean((1, 2), keepdims=True)).reshape(len(maps), -1)
    total = (varying**2).sum()
    for number in range(len(WIDTHS[design.training.model])):
        lattice = candidate_lattice(design, number)
        sites = lattice.sites(design.grid)[0].ravel()
        explained = sum(
            (np.bincount(sites, one) ** 2 / np.bincount(sites)).sum() for one in varying
        )
        if explained > LEAST_REPEATING * total:
            return lattice
    return None


def starting_cell(design: Design, lattice: Lattice, rng: np.random.Generator) -> np.ndarray:
    """(layers, sites) in waves. Plates start flat; screens as a lens in a scattering surround."""
    radius = lattice.sites(design.grid)[1] / (LENS_RADIUS_PERIODS * lattice.period)
    noise = rng.uniform(-0.5, 0.5, (design.layer_count, len(radius)))
    if design.training.model == "printed":
        return 0.02 * noise
    return np.where(radius < 1, LENS_SAG_WAVES * (1 - radius**2), noise)


def varied_cell(
    design: Design, lattice: Lattice, cell: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A trained cell, knocked just far enough to settle somewhere else."""
    cell, layer = cell.copy(), rng.integers(len(cell))
    pair = [layer, (layer + 1) % len(cell)]
    choice = rng.random()
    if choice < 0.2:
        cell[pair] = cell[pair[::-1]]
    else:
        again = pair if choice < 0.45 else pair[:1]
        cell[again] = starting_cell(design, lattice, rng)[again]
    return cell
