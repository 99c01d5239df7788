"""The wave propagation method: each slice is crossed as air and as resin, and each sample keeps
the result of what lies there.

A terrace's height acts only in the one slice that it cuts. So the gradient needs the fields there
alone, and nothing the size of a field is stored for each slice.
"""

import cmath
from dataclasses import dataclass
from typing import Any

import torch
from torch import view_as_real
from torch.fft import fft2, ifft2

from fabkit.optics.kernels import turn

WHOLE = 1 + 1j
"""As a mask, it keeps both the real and the imaginary part."""


@dataclass(frozen=True)
class Slices:
    count: int
    air: torch.Tensor
    """The transfer function across one slice, with the FFT's 1/N; like `resin`."""
    resin: torch.Tensor
    delay: complex
    """The phase that a slice of resin adds to one of air."""
    first_samples: torch.Tensor
    """Where each pixel's samples begin in a flattened field."""
    offsets: torch.Tensor
    """From there to each of its samples, as a column."""


def _at(field: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    """(batch, samples of a pixel, pixels)."""
    places = samples.view(1, -1).expand(len(field), -1)
    return field.flatten(1).gather(1, places).view(len(field), *samples.shape)


def _put(field: torch.Tensor, samples: torch.Tensor, values: torch.Tensor) -> None:
    places = samples.view(1, -1).expand(len(field), -1)
    field.view(len(field), -1).scatter_(1, places, values.flatten(1))


class _Relief(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        spectrum: torch.Tensor,
        level: torch.Tensor,
        slices: Slices,
        opening: torch.Tensor | None,
    ) -> torch.Tensor:
        cut = level.floor().clamp_(0, slices.count - 1).flatten()
        fill, delay = level.flatten() - cut, slices.delay
        # In the slice that a terrace cuts, both results are brought to the terrace's own delay.
        delayed = turn(fill * delay.real).mul_((fill * -delay.imag).exp_())
        fill, undone = fill.to(delayed.dtype), cmath.exp(-1j * delay)
        scratch, in_resin = spectrum.new_empty(spectrum.shape), torch.full_like(slices.air, WHOLE)
        context.slices, context.opening, context.terraces = slices, opening, []
        for number in range(slices.count):
            air = ifft2(torch.mul(spectrum, slices.air, out=scratch), norm="forward")
            resin = ifft2(torch.mul(spectrum, slices.resin, out=scratch), norm="forward")
            pixels = (cut == number).nonzero()[:, 0]
            samples = slices.first_samples.index_select(0, pixels) + slices.offsets
            own, share = delayed.index_select(0, pixels), fill.index_select(0, pixels)
            as_air = _at(air, samples).mul_(own)
            change = _at(resin, samples).mul_(own * undone).sub_(as_air)
            mixed = as_air.addcmul_(change, share)
            view_as_real(air).lerp_(view_as_real(resin), view_as_real(in_resin))
            _put(air, samples, mixed)
            in_resin.view(-1).scatter_(0, samples.view(-1), 0)
            spectrum = fft2(air if number or opening is None else air.mul_(opening))
            if any(context.needs_input_grad):
                slope = change.add_(mixed, alpha=1j * delay)
                weights = own * (1 - share), own * share * undone
                context.terraces.append((pixels, samples, slope, *weights))
        context.shape = level.shape
        return spectrum

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        # Conjugating the gradient once leaves the transposed steps; an FFT is its own transpose.
        slices, opening = context.slices, context.opening
        spectrum = torch.conj_physical(gradient, out=gradient.new_empty(gradient.shape))
        resin, in_resin = torch.empty_like(spectrum), torch.zeros_like(slices.air)
        by_level = view_as_real(in_resin).new_empty(context.shape)
        for number in reversed(range(slices.count)):
            pixels, samples, slope, air_weight, resin_weight = context.terraces[number]
            air = fft2(spectrum)
            air = air if number or opening is None else air.mul_(opening)
            there = _at(air, samples)
            by_level.view(-1).scatter_(0, pixels, (there * slope).sum((0, 1)).real)
            torch.mul(view_as_real(air), view_as_real(in_resin), out=view_as_real(resin))
            view_as_real(air).sub_(view_as_real(resin))
            _put(air, samples, there * air_weight)
            _put(resin, samples, there * resin_weight)
            in_resin.view(-1).scatter_(0, samples.view(-1), WHOLE)
            spectrum = ifft2(air, norm="forward").mul_(slices.air)
            spectrum.addcmul_(ifft2(resin, norm="forward"), slices.resin)
        return spectrum.conj_physical_(), by_level, None, None


def cross_relief(
    spectrum: torch.Tensor, level: torch.Tensor, slices: Slices, opening: torch.Tensor | None = None
) -> torch.Tensor:
    """Carry (batch, rows, columns) spectra through terraces that are `level` slices high.

    Light enters only where `opening` is 1.
    """
    return _Relief.apply(spectrum, level, slices, opening)
