"""The one loop that both models run: cross some media, keep each where it lies, and repeat."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch.fft import fft2, ifft2

Step = tuple[Sequence[torch.Tensor], Sequence[torch.Tensor]]
"""A transfer function and a map of weights for each medium. Transfers hold the FFT's 1/N."""


def _blend(fields: Sequence[torch.Tensor], weights: Sequence[torch.Tensor]) -> torch.Tensor:
    total = fields[0] * weights[0]
    for field, weight in zip(fields[1:], weights[1:], strict=True):
        total.addcmul_(field, weight)
    return total


def _cross(spectrum: torch.Tensor, transfers: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    return [ifft2(spectrum * transfer, norm="forward") for transfer in transfers]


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
        context.steps, remaining = [], iter(weights)
        for media in transfers:
            fields, shares = _cross(spectrum, media), [next(remaining).detach() for _ in media]
            context.steps.append((media, shares, fields))
            spectrum = fft2(_blend(fields, shares))
        return spectrum

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        adjoint = gradient.conj_physical()
        by_weight: list[torch.Tensor] = []
        wanted = context.needs_input_grad[0]
        for step, (media, shares, fields) in reversed(list(enumerate(context.steps))):
            adjoint = fft2(adjoint)
            by_weight[:0] = [_blend(field.unbind(), adjoint.unbind()).conj() for field in fields]
            if step or wanted:
                adjoint = _blend(_cross(adjoint, shares), media)
        return adjoint.conj() if wanted else None, None, *by_weight


def march(spectrum: torch.Tensor, steps: Iterable[Step]) -> torch.Tensor:
    """Carry (batch, rows, columns) spectra through the steps; differentiable in the weights."""
    if torch.is_grad_enabled():
        steps = list(steps)
        weights = [weight for _, shares in steps for weight in shares]
        if spectrum.requires_grad or any(weight.requires_grad for weight in weights):
            return _March.apply(spectrum, [media for media, _ in steps], *weights)
    for media, shares in steps:
        spectrum = fft2(_blend(_cross(spectrum, media), shares))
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
