"""Layers as ideal phase screens (Eqs. 6-10)."""

import math

import torch
from torch.fft import fft2, ifft2

from fabkit.core.design import Design
from fabkit.optics.kernels import Shape, linear_transfer, turn
from fabkit.optics.march import intensity_of, march
from fabkit.optics.window import exact_window, fit


class ThinModel:
    """From the diffuser to the detector. Exact, unless a smaller `window` is given."""

    def __init__(self, design: Design, window: Shape | None = None, device: str = "cpu"):
        self.window = window or exact_window(design.grid.shape)
        gaps = (*design.distances.layer_gaps_mm, design.distances.last_layer_to_detector_mm)
        sampling = (self.window, design.grid.pitch_mm, design.wavelength_mm)
        transfers = {
            gap: linear_transfer(*sampling, gap).to(device) / math.prod(self.window) for gap in gaps
        }
        *self._to_layers, self._to_detector = (transfers[gap] for gap in gaps)

    def field(self, field: torch.Tensor, phase_rad: torch.Tensor) -> torch.Tensor:
        """The detector's fields, for a batch of fields that leave the diffuser."""
        screens = fit(turn(phase_rad), self.window).unbind()
        steps = [([gap], [screen]) for gap, screen in zip(self._to_layers, screens, strict=True)]
        spectrum = march(fft2(fit(field, self.window)), steps)
        arrived = ifft2(spectrum * self._to_detector, norm="forward")
        return fit(arrived, (field.shape[-2], field.shape[-1]))

    def __call__(self, field: torch.Tensor, phase_rad: torch.Tensor) -> torch.Tensor:
        return intensity_of(self.field(field, phase_rad))
