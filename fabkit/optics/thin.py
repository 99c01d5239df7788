"""Layers as ideal phase screens (Eqs. 6-10)."""

import math
from typing import Any

import torch
from torch.fft import fft2, ifft2

from fabkit.core.design import Design
from fabkit.optics.intensity import intensity_of
from fabkit.optics.kernels import Shape, linear_transfer, turn
from fabkit.optics.window import exact_window, fit


class _Screens(torch.autograd.Function):
    """Autograd would copy each operand to conjugate it. Conjugating the gradient once instead
    leaves the transposed steps, and an FFT is its own transpose."""

    @staticmethod
    def forward(
        context: Any,
        field: torch.Tensor,
        phase: torch.Tensor,
        screens: torch.Tensor,
        gaps: list[torch.Tensor],
    ) -> torch.Tensor:
        leaving = []
        for gap, screen in zip(gaps, screens, strict=False):
            field = ifft2(fft2(field).mul_(gap), norm="forward").mul_(screen)
            leaving.append(field)
        context.gaps, context.shape = gaps, phase.shape[1:]
        context.save_for_backward(screens, *leaving)
        return ifft2(fft2(field).mul_(gaps[-1]), norm="forward")

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        screens, *leaving = context.saved_tensors
        adjoint, sums = gradient.conj_physical(), torch.empty_like(screens)
        for layer in reversed(range(len(screens))):
            adjoint = fft2(ifft2(adjoint, norm="forward").mul_(context.gaps[layer + 1]))
            torch.mul(adjoint[0], leaving[layer][0], out=sums[layer])
            for pair in zip(adjoint[1:], leaving[layer][1:], strict=True):
                sums[layer].addcmul_(*pair)
            if layer:
                adjoint.mul_(screens[layer])
        return None, fit(-sums.imag, context.shape), None, None


class ThinModel:
    """From the diffuser to the detector. Exact, unless a smaller `window` is given."""

    def __init__(self, design: Design, window: Shape | None = None, device: str = "cpu"):
        self.window = window or exact_window(design.grid.shape)
        gaps = (*design.distances.layer_gaps_mm, design.distances.last_layer_to_detector_mm)
        sampling = (self.window, design.grid.pitch_mm, design.wavelength_mm)
        transfers = {
            gap: linear_transfer(*sampling, gap).to(device) / math.prod(self.window) for gap in gaps
        }
        self._gaps = [transfers[gap] for gap in gaps]

    def field(self, field: torch.Tensor, phase_rad: torch.Tensor) -> torch.Tensor:
        """The detector's fields, for a batch that leaves the diffuser. Differentiable in phase."""
        screens = fit(turn(phase_rad.detach()), self.window)
        arrived = _Screens.apply(fit(field, self.window), phase_rad, screens, self._gaps)
        return fit(arrived, (field.shape[-2], field.shape[-1]))

    def __call__(self, field: torch.Tensor, phase_rad: torch.Tensor) -> torch.Tensor:
        return intensity_of(self.field(field, phase_rad))
