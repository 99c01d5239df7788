"""How the image is measured."""

from typing import Annotated

from pydantic import Field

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
