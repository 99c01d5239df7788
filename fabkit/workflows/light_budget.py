"""Whether the image will rise above the detector's noise."""

import math
from dataclasses import dataclass

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.scan_plan import sample_picture
from fabkit.core.stack import Stack
from fabkit.training import judge
from fabkit.workflows.evaluate import predict_images

LEAST_RATIO = 3
NANOWATTS_A_MILLIWATT = 1e6


@dataclass(frozen=True)
class Light:
    power_mw: float
    noise_nw: float
    """The detector's, rms, in one reading."""
    beam_mm: float | None = None
    """Diameter over which the power is spread evenly. None: the aperture's diagonal."""

    def __post_init__(self) -> None:
        given = (self.power_mw, self.noise_nw, 1 if self.beam_mm is None else self.beam_mm)
        if not all(0 < value < math.inf for value in given):
            raise FabkitError("--power, --noise and --beam must be positive")


@dataclass(frozen=True)
class Signal:
    reading_nw: float
    """The mean reading on the object's image."""
    signal_to_noise: float
    """The deviation of the readings over a scan, over that of the noise."""
    above_noise: bool
    pcc_kept: float
    """The share of a scan's PCC that the noise leaves."""
    least_power_mw: float
    """For a signal three times the noise."""


def signal_over_noise(stack: Stack, objects: np.ndarray, light: Light, device: str) -> Signal:
    """With printed diffusers, since they too absorb and reflect."""
    design = stack.design
    grid, plan = design.grid, design.scan
    diffusers = judge.new_diffusers(len(objects))
    images = predict_images(stack.with_printed_diffusers(), objects, diffusers, device=device)
    beam = light.beam_mm or math.hypot(grid.width_mm, grid.height_mm)
    share = plan.detector_width_mm * plan.detector_height_mm / (math.pi * beam**2 / 4)
    unit_nw = light.power_mw * NANOWATTS_A_MILLIWATT * share
    spread = np.mean([sample_picture(image, grid, plan).values.std() for image in images])
    ratio = float(spread * unit_nw / light.noise_nw)
    return Signal(
        reading_nw=float(np.average(images, weights=objects) * unit_nw),
        signal_to_noise=ratio,
        above_noise=ratio >= LEAST_RATIO,
        pcc_kept=ratio / math.hypot(1, ratio),
        least_power_mw=light.power_mw * LEAST_RATIO / ratio,
    )
