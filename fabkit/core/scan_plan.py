"""How the image is measured, and what that would read from a simulated one."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from fabkit.core.detector import Detector
from fabkit.core.grid import Grid
from fabkit.core.sampling import centres_mm
from fabkit.core.scan import Scan
from fabkit.core.section import Section, at_least_mm


class ScanPlan(Section):
    """One detector on an XY stage, centred on the axis."""

    columns: int = Field(42, ge=2, le=4000)
    """Points along x."""
    rows: int = Field(42, ge=2, le=4000)
    """Points along y."""
    step_mm: Annotated[float, at_least_mm(0.01)] = 1.0
    """Distance between points."""
    detector_width_mm: Annotated[float, at_least_mm(0.01)] = 0.5
    """The detector's aperture along x."""
    detector_height_mm: Annotated[float, at_least_mm(0.01)] = 0.25
    """The detector's aperture along y."""
    noise: float = Field(0.01, ge=0, le=10)
    """Noise of simulated scans, rms, as a share of the brightest reading (assumed)."""


def sample_picture(picture: np.ndarray, grid: Grid, plan: ScanPlan) -> Scan:
    """A picture on the design's grid as the planned scan would see it, without noise."""
    x_mm, y_mm = centres_mm(plan.columns, plan.step_mm), -centres_mm(plan.rows, plan.step_mm)
    detector = Detector(
        Scan.centred(picture, grid.pitch_mm), plan.detector_width_mm, plan.detector_height_mm
    )
    return Scan(detector.read(x_mm[None, :], y_mm[:, None]), x_mm, y_mm, simulated=True)


def simulate_scan(intensity: np.ndarray, grid: Grid, plan: ScanPlan, seed: int = 0) -> Scan:
    """The planned scan of a simulated image, with the plan's Gaussian noise."""
    scan = sample_picture(intensity, grid, plan)
    noise = np.random.default_rng(seed).standard_normal(scan.values.shape)
    return replace(scan, values=scan.values + plan.noise * scan.values.max() * noise)
