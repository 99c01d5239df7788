"""The one loop that both models run: cross some media, keep each where it lies, and repeat."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.fft import fft2, ifft2

Step = tuple[Sequence[torch.Tensor], Sequence[torch.Tensor]]
"""A transfer function and a map of weights for each medium.

Transfers hold the FFT's 1/N. A map with fewer rows than the field stands for each row repeated.
"""


def _banded(field: torch.Tensor, factor: torch.Tensor) -> torch.Tensor:
    return field.view(len(field), factor.shape[-2], -1, field.shape[-1])


def _blend(
    fields: Sequence[torch.Tensor], factors: Sequence[torch.Tensor], out: torch.Tensor
) -> torch.Tensor:
    total = _banded(out, factors[0])
    torch.mul(fields[0].view_as(total), factors[0].unsqueeze(-2), out=total)
    for field, factor in zip(fields[1:], factors[1:], strict=True):
        total.addcmul_(field.view_as(total), factor.unsqueeze(-2))
    return out


def _cross(
    field: torch.Tensor, factors: Sequence[torch.Tensor], scratch: torch.Tensor
) -> list[torch.Tensor]:
    return [ifft2(_blend([field], [factor], scratch), norm="forward") for factor in factors]


def _by_weight(field: torch.Tensor, adjoint: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    """The sum of their product over the batch and over the rows that share a weight."""
    left, right = (
        [row for one in _banded(both, weight) for row in one.unbind(1)] for both in (field, adjoint)
    )
    total = left[0] * right[0]
    for a, b in zip(left[1:], right[1:], strict=True):
        total.addcmul_(a, b)
    return total.conj_physical_()


def _scratch(like: torch.Tensor) -> torch.Tensor:
    """One buffer for every product: it stays in the cache, and fresh memory doesn't."""
    return torch.empty_like(like, memory_format=torch.contiguous_format)


class _March(torch.autograd.Function):
    """Autograd would copy each operand to conjugate it. Conjugating the gradient once instead
    leaves the transposed steps, and an FFT is its own transpose."""

    @staticmethod
    def forward(
        context: Any,
        spectrum: torch.Tensor,
        transfers: list[Sequence[torch.Tensor]],
        *weights: torch.Tensor,
    ) -> torch.Tensor:
        remaining, scratch, kept = iter(weights), _scratch(spectrum), []
        for media in transfers:
            fields = _cross(spectrum, media, scratch)
            kept += fields
            spectrum = fft2(_blend(fields, [next(remaining) for _ in media], scratch))
        context.transfers = transfers
        context.save_for_backward(*weights, *kept)
        return spectrum

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        scratch, wanted = _scratch(gradient), context.needs_input_grad[0]
        torch.conj_physical(gradient, out=scratch)
        saved = context.saved_tensors
        end = len(saved) // 2
        weights, fields = saved[:end], saved[end:]
        by_weight: list[torch.Tensor] = []
        for media in reversed(context.transfers):
            start = end - len(media)
            adjoint = fft2(scratch)
            by_weight[:0] = [_by_weight(one, adjoint, weights[start]) for one in fields[start:end]]
            if start or wanted:
                _blend(_cross(adjoint, weights[start:end], scratch), media, scratch)
            end = start
        return scratch.conj_physical_() if wanted else None, None, *by_weight


def march(spectrum: torch.Tensor, steps: Iterable[Step]) -> torch.Tensor:
    """Carry (batch, rows, columns) spectra through the steps; differentiable in the weights."""
    if torch.is_grad_enabled():
        steps = list(steps)
        weights = [weight for _, shares in steps for weight in shares]
        if spectrum.requires_grad or any(weight.requires_grad for weight in weights):
            return _March.apply(spectrum, [media for media, _ in steps], *weights)
    scratch = _scratch(spectrum)
    for media, shares in steps:
        spectrum = fft2(_blend(_cross(spectrum, media, scratch), shares, scratch))
    return spectrum


class _Intensity(torch.autograd.Function):
    """|u|², in a third of the passes that autograd takes over it."""

    @staticmethod
    def forward(context: Any, field: torch.Tensor) -> torch.Tensor:
        context.save_for_backward(field)
        squares = torch.view_as_real(field).square()
        return squares[..., 0] + squares[..., 1]

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return context.saved_tensors[0] * (2 * gradient)


def intensity_of(field: torch.Tensor) -> torch.Tensor:
    return _Intensity.apply(field)
