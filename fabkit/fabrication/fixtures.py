"""Spacers, shims, the aperture mask, the detector's gauge and a carrier for bare plates."""

from manifold3d import Manifold
from shapely import Geometry

from fabkit.core.errors import FabkitError
from fabkit.fabrication.frame import LEDGE_MM, Frame, whole_layers
from fabkit.fabrication.layout import pieces
from fabkit.fabrication.plates import engraved
from fabkit.fabrication.solids import circles, prism, rectangle

RING_MM = 3.0
GAUGE_WIDTH_MM, GAUGE_BAR_MM = 12.0, 8.0
CARRIER_LIP_MM = 1.0


def spacer(frame: Frame, length_mm: float, name: str, over_clamp_heads: bool = True) -> Manifold:
    """A ring, which beyond a few millimetres goes on as eight posts.

    Open sides save resin, drain freely, and give stray light no wall to glance off.
    """
    ring = frame.blank("loose", over_clamp_heads) - rectangle(*frame.window)
    whole = prism(ring, 0, length_mm)
    if length_mm < 2 * RING_MM:
        return engraved(whole, frame, name, length_mm)
    ring_mm = whole_layers(frame.design, RING_MM)
    between = rectangle(frame.half[0] + 1, frame.half[1] + 1) - frame.pads()
    return engraved(whole - prism(between, ring_mm, length_mm + 1), frame, name, ring_mm)


def _mask_outline(frame: Frame) -> Geometry:
    return frame.blank("locating", over_clamp_heads=True) - rectangle(*frame.aperture)


def mask(frame: Frame, thickness_mm: float) -> Manifold:
    """Carries the foil that keeps light out of the rims, on its flat face."""
    return engraved(prism(_mask_outline(frame), 0, thickness_mm), frame, "MASK", thickness_mm)


def mask_foil(frame: Frame) -> Geometry:
    """Cut clear of the spacer's posts, so that it adds nothing to the object's distance."""
    return _mask_outline(frame) - frame.pads()


def gauge(frame: Frame, length_mm: float) -> list[Manifold]:
    """A bar to lay across the last rim. The detector is in place when it touches the bar's back.

    A long gauge goes on as a post, in pieces that a pin through the hole on the axis lines up.
    """
    first, *others = pieces(frame.design, length_mm)
    hole = circles([(0, 0)] if others else [], frame.drawn(frame.pin_hole_mm))
    half_width = GAUGE_WIDTH_MM / 2
    reach = max(frame.window[0] + LEDGE_MM - frame.clearance_mm, half_width)
    bar = rectangle(reach, min(half_width, frame.window[1])) - hole
    post = rectangle(min(half_width, frame.window[0]), min(half_width, frame.window[1])) - hole
    bar_mm = first if first < 2 * GAUGE_BAR_MM else whole_layers(frame.design, GAUGE_BAR_MM)
    return [prism(bar, 0, bar_mm) + prism(post, 0, first), *(prism(post, 0, mm) for mm in others)]


def carrier(frame: Frame, plate_half: tuple[float, float], thickness_mm: float) -> Manifold:
    """A frame with a seat for a bare plate, whose flat face then lies 1 mm behind the datum."""
    seat = [side + frame.clearance_mm / 2 for side in plate_half]
    if min(plate_half) <= CARRIER_LIP_MM or thickness_mm <= CARRIER_LIP_MM:
        raise FabkitError(
            f"a carrier's lip is {CARRIER_LIP_MM:g} mm wide and thick; make it larger"
        )
    lip = rectangle(*(side - CARRIER_LIP_MM for side in plate_half))
    body = prism(frame.blank("locating", over_clamp_heads=False) - lip, 0, thickness_mm)
    body -= prism(rectangle(*seat), CARRIER_LIP_MM, thickness_mm + 1)
    return engraved(body, frame, "CARRIER", thickness_mm)
