"""How layers are trained, and the errors that they must bear."""

from typing import Literal

from pydantic import Field

from fabkit.core.section import Section


class Training(Section):
    """How the layers are trained."""

    model: Literal["printed", "thin"] = "printed"
    """printed: as solid plates. thin: as ideal phase screens, which promise more than prints keep."""


class Tolerances(Section):
    """The errors expected of the assembled stack, each as +- a limit (all assumed)."""

    shift_mm: float = Field(0.1, ge=0, le=5)
    """Sideways error of each plate, in x and in y."""
    rotation_deg: float = Field(0.1, ge=0, le=10)
    """Turn of each plate about the axis."""
    spacing_mm: float = Field(0.03, ge=0, le=5)
    """Error of each plate's place along the beam."""
    index: float = Field(0.02, ge=0, le=0.5)
    """Error of the refractive index."""
    height_scale: float = Field(0.02, ge=0, le=0.5)
    """Error of the relief's depth, as a share of it."""
