"""The outline and holes that every plate, spacer and mask of a kit shares.

Seen from the detector, the pin's hole is on the left, its slot on the right and the key's notch in
the bottom edge, right of centre. Four corner screws clamp the layers to the holder. Two keeper
screws, top and bottom, hold whatever stands before them, so that it comes off on its own.
"""

import math
from dataclasses import dataclass
from typing import Literal

import shapely
from shapely import Geometry, affinity

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.fabrication.fasteners import MOST_EXCESS_MM, SCREWS, Screw
from fabkit.fabrication.lettering import label
from fabkit.fabrication.solids import circles, rectangle, stroke

KEY_X_MM, KEY_WIDTH_MM, KEY_DEPTH_MM = 12.5, 5.0, 3.0
LEAST_HALF_SIDE_MM = 30.0
"""Leaves room for the key and the names between the holes."""
LEDGE_MM = 2.0
"""Of the last rim that the holder leaves bare, for the detector's gauge to rest on."""
EDGE_MM = 2.0
"""Resin beside the widest hole."""
SCAN_MARGIN_MM = 1.0
LETTER_MM, ENGRAVING_MM = 3.5, 0.3
Pair = tuple[float, float]
PinFit = Literal["locating", "pressed", "loose"]


def whole_layers(design: Design, length_mm: float) -> float:
    """Rounded up to the print layers."""
    step = design.printer.layer_height_mm
    return round(math.ceil(length_mm / step - 1e-6) * step, 6)


def scan_half_size(design: Design) -> Pair:
    """Half the width and height that the detector's body sweeps."""
    scan, body = design.scan, design.parts.detector_body_mm
    return (
        ((scan.columns - 1) * scan.step_mm + body) / 2,
        ((scan.rows - 1) * scan.step_mm + body) / 2,
    )


@dataclass(frozen=True)
class Frame:
    """Sizes are half-widths and half-heights about the axis."""

    design: Design
    detector_room_mm: float
    """From the last rim to the detector. With little of it, the frame grows to clear the scan."""

    @property
    def screw(self) -> Screw:
        return SCREWS[self.design.parts.screw]

    @property
    def clearance_mm(self) -> float:
        return self.design.printer.limits.clearance_mm

    @property
    def inset_mm(self) -> float:
        """From the edge to the holes' centres."""
        widest = max(self.screw.widest_mm, self.design.parts.pin_mm)
        return math.ceil(widest + self.clearance_mm + 2 * EDGE_MM) / 2

    @property
    def aperture(self) -> Pair:
        return self.design.grid.width_mm / 2, self.design.grid.height_mm / 2

    @property
    def relief(self) -> Pair:
        """The aperture and one pixel of floor, where the relief's mesh meets the frame's."""
        return _grown(self.aperture, self.design.grid.pitch_mm)

    @property
    def window(self) -> Pair:
        """Inside the rim: the relief, and a gutter that leads resin to the drains."""
        return _grown(self.relief, 1.8 * self.design.printer.least_pit_mm)

    @property
    def holder_window(self) -> Pair:
        width, height = _grown(self.window, LEDGE_MM)
        reach = self.design.parts.holder_wall_mm + MOST_EXCESS_MM + SCAN_MARGIN_MM
        if self.detector_room_mm >= reach:
            return width, height
        scan_width, scan_height = _grown(scan_half_size(self.design), SCAN_MARGIN_MM)
        return max(width, scan_width), max(height, scan_height)

    @property
    def half(self) -> Pair:
        parts = self.design.parts
        sides = []
        for axis, key in enumerate(("plate_width_mm", "plate_height_mm")):
            rim = self.window[axis] + parts.rim_width_mm
            holes = self.holder_window[axis] + 2 * self.inset_mm
            least = 2 * max(rim, holes, LEAST_HALF_SIDE_MM)
            wanted = getattr(parts, key) or math.ceil(least - 1e-6)
            if wanted < least - 1e-6:
                raise FabkitError(
                    f"parts.{key}: {wanted:g} mm leaves no room for the aperture, the scan and "
                    f"the screws; make it at least {math.ceil(least)}, or leave it unset"
                )
            sides.append(wanted / 2)
        return sides[0], sides[1]

    @property
    def pins(self) -> list[Pair]:
        x = self.half[0] - self.inset_mm
        return [(-x, 0), (x, 0)]

    @property
    def keepers(self) -> list[Pair]:
        y = self.half[1] - self.inset_mm
        return [(0, y), (0, -y)]

    @property
    def clamps(self) -> list[Pair]:
        return [(x, y) for x, _ in self.pins for _, y in self.keepers]

    @property
    def pin_hole_mm(self) -> float:
        """As it should come out of the printer, before reaming."""
        return self.design.parts.pin_mm - self.design.parts.ream_mm

    @property
    def engraving_mm(self) -> float:
        least = self.design.printer.limits.least_engraving_mm
        return whole_layers(self.design, max(ENGRAVING_MM, least))

    def drawn(self, hole_mm: float) -> float:
        """The diameter to draw for a hole that should print this wide."""
        return hole_mm + self.design.printer.hole_allowance_mm

    def holes(self, pins: PinFit, over_clamp_heads: bool) -> Geometry:
        loose = self.clearance_mm
        pin = self.drawn(self.design.parts.pin_mm + loose if pins == "loose" else self.pin_hole_mm)
        shank = self.screw.shank_mm + loose
        clamp = self.screw.widest_mm + loose if over_clamp_heads else shank
        # The slot takes up the plate's shrinkage, which is about 1 % of the pins' distance.
        x = self.pins[1][0]
        travel = min(max(0.02 * x, 0.5), self.inset_mm - pin / 2 - EDGE_MM / 2)
        return shapely.union_all(
            [
                circles(self.pins, pin),
                None if pins == "pressed" else stroke([(x - travel, 0), (x + travel, 0)], pin),
                circles(self.keepers, self.drawn(shank)),
                circles(self.clamps, self.drawn(clamp)),
            ]
        )

    def blank(self, pins: PinFit, over_clamp_heads: bool) -> Geometry:
        """The outline with its key notch and holes."""
        notch = rectangle(
            KEY_WIDTH_MM / 2 + self.clearance_mm, KEY_DEPTH_MM, KEY_X_MM, -self.half[1]
        )
        return rectangle(*self.half) - notch - self.holes(pins, over_clamp_heads)

    def pads(self) -> Geometry:
        """Squares round the holes, where a tall spacer's posts bear."""
        centres = self.pins + self.keepers + self.clamps
        return shapely.union_all([rectangle(self.inset_mm, self.inset_mm, *at) for at in centres])

    def drains(self) -> Geometry:
        """A channel through each side. No two are in line, so the thin floor gets no hinge."""
        width = self.design.printer.limits.drain_hole_mm + 0.5
        (inner_x, inner_y), (x, y) = self.window, self.half
        start_x, start_y = min(x / 2, max(0, inner_x - width)), min(y / 2, max(0, inner_y - width))
        top = shapely.LineString([(start_x, inner_y - width / 2), (x / 2, y + width)])
        right = shapely.LineString([(inner_x - width / 2, -start_y), (x + width, -y / 2)])
        pair = shapely.MultiLineString([top, right]).buffer(width / 2, cap_style="flat")
        return pair | affinity.rotate(pair, 180, origin=(0, 0))

    def order_mark(self, number: int) -> Geometry:
        """A notch in the top edge. In a stack that is in order, the notches form a staircase."""
        width, height = self.half
        x = -width + 3 + (width - 6) * (number - 0.5) / self.design.layer_count
        return shapely.Polygon(
            [(x - 1.5, height + 0.3), (x, height - 1.2), (x + 1.5, height + 0.3)]
        )

    def names(self, name: str) -> Geometry:
        """The part's name, the design's, and which way the engraved face looks."""
        x, y = (side - self.inset_mm for side in self.half)
        room_x, room_y = (side - 2 * self.inset_mm - 1 for side in (x, y))  # between the pads
        facing = label("TO DETECTOR" if room_y > 20 else "OUT", room_y, LETTER_MM, y / 2, -x)
        return shapely.union_all(
            [
                label(name, room_x, LETTER_MM, -x / 2, y - 1),
                label(self.design.name, room_x, LETTER_MM, x / 2, 1 - y),
                affinity.rotate(facing, 90, origin=(0, 0)),
            ]
        )


def _grown(half: Pair, by_mm: float) -> Pair:
    return round(half[0] + by_mm, 6), round(half[1] + by_mm, 6)
