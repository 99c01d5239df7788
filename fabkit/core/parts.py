"""The dimensions of everything in a kit that is not relief."""

from typing import Annotated, Literal

from pydantic import Field

from fabkit.core.section import Section, at_least_mm

Length = Annotated[float, at_least_mm(0.05), Field(le=2000)]
Mount = Literal["metric", "imperial", "metric-post", "imperial-post"]
MAX_LISTED = 100
MAX_LAYER_PIXELS = 2_000_000


class Parts(Section):
    """Frames, objects and fixtures."""

    objects: tuple[str, ...] | None = Field(None, max_length=MAX_LISTED)
    """Stencils, such as ["digit:2", "mnist:17", "text:THz", "bars:12", "bars:8@45", "image:a.png",
    "outline:a.wkt"]. Unset: the digits 0, 2 and 7, and bars of 10.8 and 12 mm on a 48 mm object."""
    diffusers: tuple[str, ...] = Field(
        ("K1", "K2", "K3", "B1", "B2", "B3"), min_length=1, max_length=MAX_LISTED
    )
    """K1, K2, ... were met in training. B1, B2, ... are new, of seeds 1, 2, ... Or "NAME:SEED"."""
    wrap_diffusers: bool = True
    """Wrap diffusers to one wave, like a layer. Unwrapped ones get a deeper rim."""
    surface: Literal["terraced", "smooth"] = "terraced"
    """terraced: every pixel is flat, as simulated. smooth: slopes between the pixels' centres."""
    rim_width_mm: Length = 13.0
    """Least width of the frame round the aperture. It grows if the screws need more."""
    plate_width_mm: Length | None = None
    """Outside width of every frame. Unset: the least that will do."""
    plate_height_mm: Length | None = None
    """Outside height of every frame. Unset: the least that will do."""
    pin_mm: float = Field(3.0, ge=1.5, le=6)
    """Diameter of the two steel dowel pins."""
    ream_mm: float = Field(0.2, ge=0, le=0.5)
    """How much under size the pins' holes are printed, to be reamed."""
    pin_play_mm: float = Field(0.05, ge=0, le=1)
    """How far a plate can lie off centre on a pin, after reaming (assumed)."""
    screw: Literal["M2", "M3", "M4"] = "M3"
    """The screws that clamp the plates."""
    stencil_mm: Length = 1.5
    """Thickness of the objects."""
    bridge_mm: Length = 0.8
    """Width of the bridges that hold a stencil's islands."""
    mask_mm: Length = 1.0
    """Thickness of the aperture mask."""
    pinhole_mm: Length | None = None
    """Diameter of the pinhole and width of the crosshair's slits. Unset: two wavelengths."""
    shims_mm: tuple[Length, ...] = Field((0.2, 0.3, 0.5), max_length=MAX_LISTED)
    """Thickness of each shim. Those thinner than the printer's least wall are left out."""
    mount: Mount = "metric"
    """metric (M6 at 25 mm) or imperial (1/4-20 at 1 inch) table; metric-post or imperial-post."""
    beam_height_mm: Length | None = None
    """From the table, or the post's top, to the axis. Unset: the least multiple of 5 that fits."""
    holder_wall_mm: float = Field(6.0, ge=5, le=30)
    """Thickness of the holder's wall and foot."""
    detector_body_mm: Annotated[float, Field(ge=0, le=500)] = 25.0
    """Width and height of the detector's body behind its aperture (assumed: measure yours)."""
