"""The intensity of a field."""

from typing import Any

import torch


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
