"""How one real stack differs from its design."""

from dataclasses import dataclass

import numpy as np

from fabkit.core.recipe import Tolerances


@dataclass(frozen=True)
class Deviations:
    """Errors of placement, one entry for each layer (none: exact), and of the whole print."""

    shift_mm: tuple[tuple[float, float], ...] = ()
    """Towards +x and +y."""
    rotation_deg: tuple[float, ...] = ()
    """Anticlockwise, seen from the detector."""
    axial_mm: tuple[float, ...] = ()
    """Towards the detector."""
    index: float = 0.0
    """Added to the refractive index."""
    height_scale: float = 0.0
    """The share by which the relief is deeper than designed."""


def draw_deviations(limits: Tolerances, layers: int, rng: np.random.Generator) -> Deviations:
    """Each error uniform within its limit."""
    draws = rng.uniform(-1, 1, (layers, 4))
    index, height = rng.uniform(-1, 1, 2).tolist()
    return Deviations(
        shift_mm=tuple((x, y) for x, y in (draws[:, :2] * limits.shift_mm).tolist()),
        rotation_deg=tuple((draws[:, 2] * limits.rotation_deg).tolist()),
        axial_mm=tuple((draws[:, 3] * limits.spacing_mm).tolist()),
        index=index * limits.index,
        height_scale=height * limits.height_scale,
    )
