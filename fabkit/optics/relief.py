"""The wave propagation method: each slice is crossed as air and as resin, and each sample keeps
the result of what lies there.

A terrace's height acts only in the one slice that it cuts. So the gradient needs the fields there
alone, and nothing the size of a field is stored for each slice.
"""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch.fft import fft2, ifft2

from fabkit.optics.kernels import Shape, turn

AIR, RESIN = (1, 0), (0, 1)
"""What a sample that lies in each takes of the two results."""


@dataclass(frozen=True)
class Slices:
    count: int
    transfers: torch.Tensor
    """(2, rows, columns): across one slice of air and one of resin, with the FFT's 1/N."""
    delay: complex
    """The phase that a slice of resin adds to one of air."""
    pixel: Shape
    """Samples down and across one pixel."""

    def by_pixel(self, fields: torch.Tensor) -> torch.Tensor:
        """A view as (..., down, across, place): the samples of a pixel that starts at `place`."""
        (*batch, rows, columns), (down, across) = fields.shape, self.pixel
        places = (rows - down + 1) * columns - across + 1
        return fields.as_strided(
            (*batch, down, across, places), (*fields.stride()[:-2], columns, 1, 1)
        )


class _Terraces:
    """A plate's pixels, in the order of the slices that they end in."""

    def __init__(self, level: torch.Tensor, slices: Slices):
        cut = level.clamp(0, slices.count - 1).to(torch.int16).flatten().cpu().numpy()
        order = cut.argsort(kind="stable")  # a radix sort, which torch has only for larger maps
        self._counts = np.diff(cut.take(order).searchsorted(np.arange(slices.count + 1))).tolist()
        self._order = torch.from_numpy(order).to(level.device)
        starts = _starts(level.shape, slices.pixel, level.device)
        self._places = starts.index_select(0, self._order)
        self._rows, self._pixel = len(level), slices.pixel
        share = (level - level.floor().clamp_(0, slices.count - 1)).flatten()
        share, self._delay = share.index_select(0, self._order), slices.delay
        # In the slice that a terrace cuts, both results are brought to the terrace's own delay.
        of_air = turn(share * self._delay.real, (share * -self._delay.imag).exp_())
        self._delays = torch.stack([of_air, of_air * cmath.exp(-1j * self._delay)])
        self.weights = self._delays * torch.stack([1 - share, share])
        """(2, pixels): what each takes of the results for air and for resin."""

    def by_slice(self, values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return values.split_with_sizes(self._counts, -1)

    def places(self, *batch: int) -> tuple[torch.Tensor, ...]:
        """For each slice, the indices of its terraces in a batch of fields seen `by_pixel`."""
        return self.by_slice(self._places.expand(*batch, *self._pixel, -1))

    def mixes(self, upwards: bool) -> Iterator[torch.Tensor]:
        """Slice by slice, what each sample takes of the two results: (2, rows, 1, samples across).

        It is one array, in which only the terraces of the slice at hand change.
        """
        before, after = self.weights.new_tensor((RESIN, AIR) if upwards else (AIR, RESIN))
        mix = before.view(2, 1, 1).expand(2, len(self._order), self._pixel[1]).contiguous()
        by_pixel, by_row = mix.mT, mix.view(2, self._rows, 1, -1)
        changes = (self._order, self.weights[:, None], after.view(2, 1, 1))
        steps = zip(*(self.by_slice(one.expand(by_pixel.shape)) for one in changes), strict=True)
        for pixels, cut, crossed in [*steps][:: 1 if upwards else -1]:
            by_pixel.scatter_(-1, pixels, cut)
            yield by_row
            by_pixel.scatter_(-1, pixels, crossed)

    def by_level(self, by_weights: torch.Tensor) -> torch.Tensor:
        """The gradient by each pixel's level, in the map's order, from that by its weights."""
        (air, resin), (of_air, of_resin) = by_weights * self.weights, by_weights * self._delays
        slopes = of_resin.sub_(of_air).add_(air.add_(resin), alpha=1j * self._delay).real
        return slopes.new_empty(len(slopes)).scatter_(0, self._order, slopes)


@lru_cache(maxsize=4)
def _starts(shape: Shape, pixel: Shape, device: torch.device) -> torch.Tensor:
    """Where each pixel's samples begin in a flattened field."""
    places = torch.arange(math.prod(shape) * math.prod(pixel), device=device)
    return places.view(shape[0], pixel[0], shape[1], pixel[1])[:, 0, :, 0].flatten()


class _Relief(torch.autograd.Function):
    """Even a view costs a tenth of a small FFT, so all that can be is made before the loops."""

    @staticmethod
    def forward(
        context: Any,
        spectrum: torch.Tensor,
        level: torch.Tensor,
        slices: Slices,
        opening: torch.Tensor | None,
    ) -> torch.Tensor:
        terraces, (batch, *shape) = _Terraces(level, slices), spectrum.shape
        # With the batch first, each core keeps the same fields in its cache from step to step.
        arriving = spectrum.new_empty((batch, 2, *slices.pixel, level.numel()))
        scratch, field = spectrum.new_empty((batch, 2, *shape)), spectrum.new_empty(spectrum.shape)
        rows = field.view(batch, len(level), -1, shape[1])
        both_rows, spectrum = (batch, 2, *rows.shape[1:]), spectrum[:, None]
        field = field[:, None]
        steps = zip(
            terraces.places(batch, 2),
            terraces.by_slice(arriving),
            terraces.mixes(True),
            strict=True,
        )
        for number, (places, there, mix) in enumerate(steps):
            both = ifft2(torch.mul(spectrum, slices.transfers, out=scratch), norm="forward")
            torch.gather(slices.by_pixel(both), -1, places, out=there)
            (air, resin), (of_air, of_resin) = both.view(both_rows).unbind(1), mix.unbind()
            torch.mul(air, of_air, out=rows).addcmul_(resin, of_resin)
            spectrum = fft2(field if number or opening is None else field.mul_(opening))
        context.kept = slices, opening, terraces, arriving, level.shape
        return spectrum[:, 0].detach()

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        # Conjugating the gradient once leaves the transposed steps; an FFT is its own transpose.
        slices, opening, terraces, arriving, level_shape = context.kept
        batch, *shape = gradient.shape
        scratch = gradient.new_empty((batch, 2, *shape))
        spectrum = torch.conj_physical(gradient[:, None], out=scratch[:, :1])
        leaving = arriving.new_empty((batch, 1, *arriving.shape[2:]))
        both_rows = scratch.view(batch, 2, level_shape[0], -1, shape[1])
        rows, (by_air, by_resin) = (batch, 1, *both_rows.shape[2:]), slices.transfers
        steps = [
            *enumerate(zip(terraces.places(batch, 1), terraces.by_slice(leaving), strict=True))
        ]
        for (number, (places, there)), mix in zip(steps[::-1], terraces.mixes(False), strict=True):
            field = fft2(spectrum)
            field = field if number or opening is None else field.mul_(opening)
            torch.gather(slices.by_pixel(field), -1, places, out=there)
            torch.mul(field.view(rows), mix, out=both_rows)
            as_air, as_resin = ifft2(scratch, norm="forward").chunk(2, 1)
            spectrum = as_air.mul_(by_air).addcmul_(as_resin, by_resin)
        met = (arriving * leaving).sum((0, 2, 3))
        by_level = terraces.by_level(met).view(level_shape)
        return spectrum[:, 0].conj_physical_(), by_level, None, None


def cross_relief(
    spectrum: torch.Tensor, level: torch.Tensor, slices: Slices, opening: torch.Tensor | None = None
) -> torch.Tensor:
    """Carry (batch, rows, columns) spectra through terraces that are `level` slices high.

    Light enters only where `opening` is 1.
    """
    return _Relief.apply(spectrum, level, slices, opening)
