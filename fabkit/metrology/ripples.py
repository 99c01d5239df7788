"""The peaks of a scan's spectrum, and the lattice of cells that trained layers leave in it."""

from dataclasses import dataclass, replace

import numpy as np

from fabkit.core.scan import Scan

SEARCH_POINTS_A_SIDE = 128
LEAST_STEPS_A_PERIOD, LEAST_PERIODS_A_SCAN = 2.4, 2.1
LEAST_CELLS_A_SCAN, LATTICE_DEPTHS, DIMMEST_CELL = 5.5, (0.25, 1.2), 0.25


@dataclass(frozen=True, eq=False)
class Ripples:
    frequency: np.ndarray
    """Cycles per mm, as x + iy."""
    strength: np.ndarray


def _vertex(before: np.ndarray, at: np.ndarray, after: np.ndarray) -> np.ndarray:
    return 0.5 * (before - after) / np.minimum(before - 2 * at + after, -1e-300)


def _cycles(frequency: np.ndarray, width_mm: float, height_mm: float) -> np.ndarray:
    return np.abs(frequency.real) * width_mm + np.abs(frequency.imag) * height_mm


def find_ripples(scan: Scan) -> Ripples:
    scan = scan.binned(SEARCH_POINTS_A_SIDE)
    known = scan.measured
    rows, columns = (32 * -(-5 * count // 64) for count in known.shape)
    centred = np.where(known, scan.values - (scan.values[known].mean() if known.any() else 0), 0)
    spectrum = np.abs(np.fft.fft2(centred, (rows, columns)))
    by_x, by_y = np.fft.fftfreq(columns, scan.step_x_mm), -np.fft.fftfreq(rows, scan.step_y_mm)
    around = spectrum
    for axis in (0, 1):
        around = np.maximum.reduce([np.roll(around, shift, axis) for shift in (-1, 0, 1)])
    one_half = (by_x > 0) | ((by_x == 0) & (by_y[:, None] > 0))
    r, c = np.nonzero((spectrum >= around) & (spectrum > 0) & one_half)
    coarse = by_x[c] + 1j * by_y[r]
    kept = _cycles(coarse, scan.step_x_mm, scan.step_y_mm) <= 1 / LEAST_STEPS_A_PERIOD
    kept &= _cycles(coarse, *np.diff(scan.extent_mm)[::2]) >= LEAST_PERIODS_A_SCAN
    across = by_x[1] * _vertex(*spectrum[r, [c - 1, c, (c + 1) % columns]])
    up = by_y[1] * _vertex(*spectrum[[r - 1, r, (r + 1) % rows], c])
    return Ripples((coarse + across + 1j * up)[kept], spectrum[r, c][kept])


def without_lattice(scan: Scan, ripples: Ripples) -> tuple[Scan, float] | None:
    """The scan divided by its lattice of bright cells, and their spacing. None if it has none.

    Cells beat against the bars and move their centres, and on a blob their rows pass for bars.
    They show as two ripples of one period in two directions.
    """
    fine = _cycles(ripples.frequency, *np.diff(scan.extent_mm)[::2]) >= LEAST_CELLS_A_SCAN
    order = np.argsort(-ripples.strength[fine])[:8]
    frequency, strength = ripples.frequency[fine][order], ripples.strength[fine][order]
    ratio = frequency / frequency[:, None]
    twins = (np.abs(np.abs(ratio) - 1) < 0.1) & (np.abs(ratio.imag) > 0.75)
    pairs = np.argwhere(
        twins & (strength > 0.5 * strength[:, None]) & (strength < strength[:, None])
    )
    if not len(pairs) or (total := np.nansum(scan.values)) <= 0:
        return None
    (x, y), centred = scan.points_mm, scan.values - np.nanmean(scan.values)
    waves = [np.exp(2j * np.pi * (f.real * x + f.imag * y)) for f in frequency[pairs[0]]]
    depths = [2 * np.nansum(centred * wave.conj()) / total for wave in waves]
    if not LATTICE_DEPTHS[0] < abs(depths[0]) < LATTICE_DEPTHS[1]:
        return None
    first, second = (
        (1 + (d * w).real).clip(DIMMEST_CELL) for d, w in zip(depths, waves, strict=True)
    )
    return replace(scan, values=scan.values / (first * second)), float(
        1 / abs(frequency[pairs[0, 0]])
    )
