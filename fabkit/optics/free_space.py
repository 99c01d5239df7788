"""Diffraction across air, as a linear convolution."""

import torch
from torch.fft import fft2, ifft2

from fabkit.core.sampling import fast_size
from fabkit.optics.kernels import Shape, linear_transfer
from fabkit.optics.window import fit


def diffract(
    fields: torch.Tensor, shape: Shape, pitch_mm: float, wavelength_mm: float, distance_mm: float
) -> torch.Tensor:
    """Fields that are dark beyond their last two axes, seen further on over `shape` pixels."""
    rows, columns = (
        fast_size(have + want - (have - want + 1) % 2)
        for have, want in zip(fields.shape[-2:], shape, strict=True)
    )
    dtype = torch.promote_types(fields.dtype, torch.complex64)
    transfer = linear_transfer((rows, columns), pitch_mm, wavelength_mm, distance_mm, dtype)
    spectra = fft2(fit(fields, (rows, columns)).to(dtype))
    return fit(ifft2(spectra.mul_(transfer.to(fields.device))), shape)
