"""Maps made elsewhere, whose numbers mean nothing until their unit is known."""

import numpy as np

from fabkit.core.errors import FabkitError

RADIANS_IN = {"rad": 1.0, "deg": np.pi / 180, "cycles": 2 * np.pi}
MILLIMETRES_IN = {"mm": 1.0, "um": 1e-3, "m": 1e3}
UNITS = (*RADIANS_IN, *MILLIMETRES_IN)
MOST_THICKNESS_MM = 1000.0
SUSPECT_TURNS = (0.2, 20.0)
"""Phase maps seldom span less or more than this, unless their unit is mistaken."""


def check_unit(unit: str | None) -> str:
    if unit not in UNITS:
        given = "is needed" if unit is None else f"can't be '{unit}'"
        raise FabkitError(
            f"--unit {given}: give one of {', '.join(UNITS)}. Radians, cycles and metres can't be "
            "told apart by their range"
        )
    return unit


def check_finite(values: np.ndarray) -> None:
    if (bad := ~np.isfinite(values)).any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        raise FabkitError(
            f"the value at row {row}, column {column} (counting from 0) is {values[row, column]}, "
            f"not a finite number ({bad.sum():,} in all)"
        )


def in_radians(values: np.ndarray, unit: str) -> tuple[np.ndarray, list[str]]:
    """The phase of one map, and what had to be assumed about it."""
    check_finite(values)
    if np.iscomplexobj(values):
        size = np.abs(values)
        lost = "the map is complex and its magnitude varies; only its phase is printed"
        return np.angle(values).astype(float), [lost] * bool(np.ptp(size) > 1e-3 * size.max())
    if values.dtype in (np.uint8, np.uint16) and unit != "deg":
        full = np.iinfo(values.dtype).max
        return values / full * 2 * np.pi, [f"grey levels 0 to {full} are taken as one cycle"]
    phase = values.astype(float) * RADIANS_IN[unit]
    turns = np.ptp(phase) / (2 * np.pi)
    if turns and not SUSPECT_TURNS[0] <= turns <= SUSPECT_TURNS[1]:
        return phase, [f"the phase spans {turns:.3g} cycles; is its unit really {unit}?"]
    return phase, []


def in_millimetres(values: np.ndarray, unit: str) -> np.ndarray:
    if np.iscomplexobj(values):
        raise FabkitError("the map is complex, so it holds no heights; try --unit rad")
    check_finite(values)
    heights = values.astype(float) * MILLIMETRES_IN[unit]
    if (tallest := np.abs(heights).max()) > MOST_THICKNESS_MM:
        raise FabkitError(f"the heights reach {tallest:.4g} mm; is their unit really {unit}?")
    return heights


def check_relief_survives(relief: np.ndarray, thickness_mm: np.ndarray, step_mm: float) -> None:
    """A plate that snapping has made flat is never what was meant."""
    if np.ptp(thickness_mm) == 0 and np.ptp(relief) > 1e-6 * np.abs(relief).max():
        raise FabkitError(
            f"the whole relief is less than one {step_mm:g} mm print layer deep, so the plate "
            "would be flat; check --unit and that lengths are in mm, or use thinner layers"
        )


def as_layers(values: np.ndarray) -> np.ndarray:
    """(layers, rows, columns). Layers come first, or last as in MATLAB if that axis is shortest."""
    if values.ndim > 2:
        values = np.squeeze(values)
    if values.ndim <= 2:
        return np.atleast_2d(values)[None]
    if values.ndim > 3:
        raise FabkitError(f"has the shape {values.shape}; a map has two axes and a stack three")
    return np.moveaxis(values, -1, 0) if values.shape[-1] < min(values.shape[:2]) else values
