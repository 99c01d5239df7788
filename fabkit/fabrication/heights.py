"""From phase to the thickness of resin that delays the light by as much."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from fabkit.core.design import Design

TURN = 2 * np.pi
CUT_CANDIDATES = 720


def snap(thickness_mm: np.ndarray, layer_height_mm: float) -> np.ndarray:
    """The nearest whole numbers of print layers. A layer height of 0 changes nothing."""
    if not layer_height_mm:
        return thickness_mm
    return (np.rint(thickness_mm / layer_height_mm) * layer_height_mm).round(9)


def least_wrapping_cut(phase_rad: np.ndarray, weight: np.ndarray | None = None) -> float:
    """The phase at which to wrap so that the least wall is added where `weight` is.

    Two neighbours get a wall when the cut falls on the short arc between their phases.
    """
    light = np.ones(phase_rad.shape) if weight is None else np.asarray(weight, float)
    bins = np.floor(phase_rad / TURN % 1 * CUT_CANDIDATES).astype(np.int64) % CUT_CANDIDATES
    change = np.zeros(2 * CUT_CANDIDATES + 1)
    for before, after in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        low, high = np.minimum(bins[before], bins[after]), np.maximum(bins[before], bins[after])
        round_the_back = high - low > CUT_CANDIDATES // 2
        start = np.where(round_the_back, high, low).ravel()
        end = np.where(round_the_back, low + CUT_CANDIDATES, high).ravel()
        added_wall = (CUT_CANDIDATES - 2 * (end - start)) * (light[before] + light[after]).ravel()
        change += np.bincount(start + 1, added_wall, len(change))
        change -= np.bincount(end + 1, added_wall, len(change))
    cost = change.cumsum()[:-1].reshape(2, -1).sum(0)
    # Among equally good cuts, one just under a used phase keeps the plate thin.
    best = cost <= cost.min() + 1e-9 * cost.max()
    used = np.bincount(bins.ravel(), minlength=CUT_CANDIDATES) > 0
    return float(np.argmax(best * (1 + used))) * TURN / CUT_CANDIDATES


def phase_to_thickness(
    phase_rad: np.ndarray,
    *,
    wave_mm: float,
    base_mm: float,
    layer_height_mm: float,
    weight: np.ndarray | None = None,
) -> np.ndarray:
    """One map wrapped into one wave of relief on a base, in whole print layers (0: unsnapped).

    `wave_mm` is the wavelength divided by the index step. A constant phase changes no image, so
    it is chosen to wrap least where `weight`, the light on the plate, is.
    """
    phase_rad = np.asarray(phase_rad, float)
    turns = (phase_rad - least_wrapping_cut(phase_rad, weight)) / TURN
    relief = (turns + 1e-12) % 1 * wave_mm
    if layer_height_mm:
        # The levels lie on a circle: the gap from the highest to a whole wave is shared equally.
        highest = (math.ceil(wave_mm / layer_height_mm - 1e-6) - 1) * layer_height_mm
        relief = np.clip(relief - (wave_mm - highest) / 2, 0, highest)
        relief = snap(relief, layer_height_mm)
    return snap(base_mm + relief, layer_height_mm)


def within_one_turn(phase_rad: np.ndarray) -> bool:
    return bool(phase_rad.min() >= 0 and phase_rad.max() <= TURN * (1 + 1e-4))


def thickness_as_wrapped(
    phase_rad: np.ndarray, *, wave_mm: float, base_mm: float, layer_height_mm: float
) -> np.ndarray:
    """With the walls where the map's maker put them: no constant is added."""
    turns = phase_rad / TURN if within_one_turn(phase_rad) else phase_rad / TURN % 1
    return snap(base_mm + turns * wave_mm, layer_height_mm)


def screens_as_plates(design: Design, phase_rad: np.ndarray) -> np.ndarray:
    """(layers, rows, columns) of phase as thickness, wrapping least on and round the object."""
    grid, reach = design.grid, design.object_side_mm / 2
    plate = partial(
        phase_to_thickness,
        wave_mm=design.wave_mm,
        base_mm=design.plates.base_mm,
        layer_height_mm=design.printer.layer_height_mm,
        weight=np.exp(-0.5 * (grid.x_mm**2 + grid.y_mm[:, None] ** 2) / reach**2),
    )
    return np.array([plate(layer) for layer in phase_rad])


def diffuser_thickness(design: Design, seed: int) -> np.ndarray:
    """The diffuser with this seed, wrapped to one wave so that it stacks like a layer."""
    return phase_to_thickness(
        design.diffuser_height_mm(seed) * TURN / design.wave_mm,
        wave_mm=design.wave_mm,
        base_mm=design.plates.base_mm,
        layer_height_mm=design.printer.layer_height_mm,
    )


def unwrapped_diffusers(design: Design, seeds: Sequence[int]) -> tuple[np.ndarray, float]:
    """Diffusers at their full depth, and the mean thickness that they share."""
    step = design.printer.layer_height_mm
    heights = snap(np.stack([design.diffuser_height_mm(seed) for seed in seeds]), step)
    mean = round(design.plates.base_mm - float(heights.min()), 6)
    return snap(mean + heights, step), mean
