"""The aberration-free lens that the paper compares its layers with (Eqs. 19-20)."""

import math

import numpy as np
import torch

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.sampling import centres_mm
from fabkit.optics.free_space import diffract
from fabkit.optics.intensity import intensity_of
from fabkit.optics.kernels import turn

FOCAL_WAVELENGTHS, PUPIL_RADIUS_WAVELENGTHS = 145.6, 52.0


def lens_images(fields: torch.Tensor, design: Design) -> torch.Tensor:
    """Upright images of fields that leave the diffuser; the lens is 2f from object and image."""
    pitch, wavelength = design.grid.pitch_mm, design.wavelength_mm
    focal, radius = FOCAL_WAVELENGTHS * wavelength, PUPIL_RADIUS_WAVELENGTHS * wavelength
    to_lens = 2 * focal - design.distances.object_to_diffuser_mm
    if to_lens <= 0:
        raise FabkitError(f"the diffuser lies behind the lens, {2 * focal:g} mm from the object")
    # Of the grid's parity, so that both have the axis at their centre.
    rows, columns = (2 * math.ceil(radius / pitch) + size % 2 for size in design.grid.shape)
    r = np.hypot(centres_mm(rows, pitch)[:, None], centres_mm(columns, pitch))
    lens = turn(torch.tensor(-np.pi * r**2 / (wavelength * focal))) * torch.tensor(r <= radius)
    at_lens = diffract(fields, (rows, columns), pitch, wavelength, to_lens) * lens.to(fields)
    arrived = diffract(at_lens, design.grid.shape, pitch, wavelength, 2 * focal)
    return intensity_of(arrived).flip(-2, -1)
