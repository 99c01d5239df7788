"""Propagating a field of your own, from arrays to arrays."""

from dataclasses import replace

import numpy as np
import torch
from torch.fft import fft2, ifft2

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.optics.free_space import diffract
from fabkit.optics.printed import FINE, Fidelity, PrintedModel
from fabkit.optics.thin import ThinModel
from fabkit.optics.window import fit, resample_spectrum


def propagate(
    field: np.ndarray, *, pitch_mm: float, wavelength_mm: float, distance_mm: float
) -> np.ndarray:
    """Free-space diffraction of (..., rows, columns) samples that are dark outside the grid."""
    if min(pitch_mm, wavelength_mm) <= 0 or distance_mm < 0 or np.ndim(field) < 2:
        raise FabkitError(
            "propagate needs a 2-D field, a positive pitch_mm and wavelength_mm, and a "
            f"distance_mm of 0 or more, not {pitch_mm:g}, {wavelength_mm:g} and {distance_mm:g}"
        )
    samples = torch.from_numpy(np.array(field, complex))
    shape = (samples.shape[-2], samples.shape[-1])
    return diffract(samples, shape, pitch_mm, wavelength_mm, distance_mm).numpy()


def _on_grid(design: Design, layers: np.ndarray) -> Design:
    if layers.ndim != 3 or len(layers) != design.layer_count or not np.isfinite(layers).all():
        raise FabkitError(
            f"the maps must be finite and of shape ({design.layer_count}, rows, columns), one "
            f"for each of the design's gaps, not {layers.shape}"
        )
    grid = design.grid.model_copy(update={"rows": layers.shape[1], "columns": layers.shape[2]})
    return design.model_copy(update={"grid": grid})


def propagate_screens(field: np.ndarray, phase_rad: np.ndarray, design: Design) -> np.ndarray:
    """The field at the detector, from one at z = 0, through (layers, rows, columns) screens."""
    model = ThinModel(_on_grid(design, phase_rad))
    samples = torch.from_numpy(np.array(field, np.complex64))
    if samples.shape != phase_rad.shape[1:]:
        raise FabkitError(f"the field has shape {field.shape}, the screens {phase_rad.shape[1:]}")
    return model.field(samples[None], torch.tensor(phase_rad, dtype=torch.float32))[0].numpy()


def propagate_plates(
    field: np.ndarray,
    thickness_mm: np.ndarray,
    design: Design,
    *,
    periodic: bool = False,
    fidelity: Fidelity = FINE,
) -> np.ndarray:
    """The field at the detector, from one at z = 0, through solid plates.

    `thickness_mm` is (layers, rows, columns) at the design's pitch; the design also gives the
    wavelength, the material and the planes. The field covers the same aperture with one sample
    for each pixel, or any whole number, and comes back sampled alike. A 1-D field with
    (layers, columns) thickness is a periodic cut through ridges.
    """
    field, thickness_mm = np.array(field, np.complex64), np.asarray(thickness_mm, float)
    if field.ndim == 1 and thickness_mm.ndim == 2:
        return propagate_plates(
            field[None], thickness_mm[:, None], design, periodic=True, fidelity=fidelity
        )[0]
    design = _on_grid(design, thickness_mm)
    rows, columns = design.grid.shape
    if field.ndim != 2 or field.shape[0] % rows or field.shape[1] % columns:
        raise FabkitError(
            f"the field's shape {field.shape} is not a whole multiple of the maps' {rows, columns}"
        )
    span = (float(thickness_mm.min()), float(thickness_mm.max()))
    model = PrintedModel(design, fidelity, range_mm=span, periodic=periodic)
    given = (model.window[0] * len(field) // rows, model.window[1] * field.shape[1] // columns)
    spectrum = resample_spectrum(fft2(fit(torch.from_numpy(field)[None], given)), model.shape)
    arrived = model.samples(spectrum, torch.tensor(thickness_mm, dtype=torch.float32))
    return fit(ifft2(resample_spectrum(fft2(arrived), given)), field.shape)[0].numpy()


def lossless_gain(design: Design, thickness_mm: np.ndarray) -> float:
    """Power out over power in, with no absorption, no reflection and no cap on power.

    Over 1, the relief is too fine for the wave propagation method to be trusted.
    """
    clear = design.changed(material={"extinction": 0})
    phase = 2 * np.pi * design.diffuser_height_mm(0) / design.wave_mm
    grid, reach = design.grid, design.object_side_mm / 2
    lit = (np.abs(grid.x_mm) < reach) & (np.abs(grid.y_mm[:, None]) < reach)
    raw = replace(FINE, reflections=False, passive=False)
    arrived = propagate_plates(lit * np.exp(1j * phase), thickness_mm, clear, fidelity=raw)
    return float((np.abs(arrived) ** 2).sum() / lit.sum())
