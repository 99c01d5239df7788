"""The holder: a wall that takes the pins and screws, on a foot that runs back under the plates.

Nothing stands behind the wall, so the detector has the table to itself. A rib along the foot is the
key: it enters the notch of a plate that is the right way round and stops any other.
"""

import math
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import shapely
from manifold3d import Manifold
from shapely import Geometry

from fabkit.core.errors import FabkitError
from fabkit.fabrication.fasteners import TABLES, Table
from fabkit.fabrication.frame import (
    KEY_DEPTH_MM,
    KEY_WIDTH_MM,
    KEY_X_MM,
    SCAN_MARGIN_MM,
    Frame,
    Pair,
    scan_half_size,
)
from fabkit.fabrication.layout import pieces
from fabkit.fabrication.limits import fits
from fabkit.fabrication.solids import (
    block,
    circles,
    moved,
    prism,
    rectangle,
    stroke,
    translation,
    union,
    upright_prism,
)

HEADROOM_MM = 7.5
"""Between the foot and the plates, for the table bolts' heads."""
MOST_OWN_RISE_MM, LEAST_RISER_MM = 40.0, 3.0
DOVETAIL_MM, RAIL_HALF_MM, BOLT_TRAVEL_MM = 6.0, 7.0, 2.0
UNSUPPORTED_MM = 80.0
"""Farther from the wall than this the pins bend, so the foot rises to carry the parts."""
TOUCHING_MM = 0.1
NUT_SINK_MM = 0.2
RISER_PIN_MM = 3.0
ON_ITS_BACK = np.diag([-1.0, 1, -1, 1])
ON_ITS_FOOT = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Holder:
    """In the assembly's coordinates: y up, the beam along z."""

    frame: Frame
    front_mm: float
    """z of the first part's flat face."""
    wall_mm: float

    @property
    def table(self) -> Table:
        return TABLES[self.frame.design.parts.mount]

    @property
    def thickness_mm(self) -> float:
        return self.frame.design.parts.holder_wall_mm

    @property
    def half_width_mm(self) -> float:
        return max(self.frame.half[0], self.table.grid_mm + RAIL_HALF_MM + 1)

    @property
    def least_height_mm(self) -> float:
        return self.frame.half[1] + HEADROOM_MM + self.thickness_mm

    @property
    def beam_height_mm(self) -> float:
        design = self.frame.design
        least = self.least_height_mm
        if not self.table.is_post:
            least = max(least, scan_half_size(design)[1] + SCAN_MARGIN_MM)
        wanted = design.parts.beam_height_mm or 5 * math.ceil(least / 5)
        if wanted < least:
            raise FabkitError(
                f"parts.beam_height_mm: at {wanted:g} mm the plates or the scanning detector "
                f"would meet the table; make it at least {least:g}"
            )
        most = max(least, design.printer.limits.build_volume_mm[2] - self.frame.half[1])
        if self.table.is_post and design.parts.beam_height_mm and wanted > most:
            raise FabkitError(
                f"parts.beam_height_mm: counts from the post's top, and over {most:g} mm the "
                "holder is too tall to print; leave it unset and raise the post"
            )
        return wanted

    @property
    def risers_mm(self) -> list[float]:
        """Blocks under the foot, where the holder alone would be too tall. A post needs none."""
        design = self.frame.design
        rise = round(self.beam_height_mm - self.least_height_mm, 6)
        size = np.array([2 * self.half_width_mm, self.beam_height_mm + self.frame.half[1], 0])
        alone = rise <= MOST_OWN_RISE_MM and self._fits(size)
        return [] if alone or self.table.is_post or rise < LEAST_RISER_MM else pieces(design, rise)

    @property
    def sole_mm(self) -> float:
        """y of the foot's underside."""
        return sum(self.risers_mm) - self.beam_height_mm

    @property
    def spans(self) -> list[Pair]:
        """z at both ends of each length of foot, from the wall back, in whole table pitches."""
        grid = self.table.grid_mm
        room = min(self.frame.design.printer.limits.build_volume_mm) * 0.9
        most = max(1, int((room - self.thickness_mm - DOVETAIL_MM) / grid))
        count = max(2, math.ceil((self.wall_mm - self.front_mm) / grid))
        return [
            (self.wall_mm - min(start + most, count) * grid, self.wall_mm - start * grid)
            for start in range(0, count, most)
        ]

    def bolts(self, span: Pair) -> list[Pair]:
        """x and z of the bolts through one length of foot."""
        grid = self.table.grid_mm
        if self.table.is_post:
            return [(0, sum(span) / 2)]
        rows = sorted({round(span[0] + grid / 2, 6), round(span[1] - grid / 2, 6)})
        return [(x, z) for x in (-grid, grid) for z in rows]

    def riser_pins(self, span: Pair) -> list[Pair]:
        grid = self.table.grid_mm
        return [(grid, span[0] + 3.6), (-grid, span[1] - 3.6)] if self.risers_mm else []

    def solids(self) -> dict[str, Manifold]:
        """Every piece by name, in its place."""
        solids = {}
        for index, span in enumerate(self.spans):
            suffix = f"_{index + 1}" if index else ""
            foot = self._foot(span, has_socket=index > 0, has_tail=index < len(self.spans) - 1)
            solids[f"holder{suffix}"] = foot if index else foot + self._wall()
            levels = list(accumulate(self.risers_mm, initial=-self.beam_height_mm))
            for level in range(len(self.risers_mm)):
                riser = upright_prism(self._riser_plan(span), *levels[level : level + 2])
                solids[f"holder{suffix}_riser_{level + 1}"] = riser
        return solids

    def laid_to_print(self, name: str, solid: Manifold) -> tuple[Manifold, np.ndarray]:
        """A piece on the platform, and the matrix that takes it back to its place."""
        size = np.ptp(np.reshape(solid.bounding_box(), (2, 3)), axis=0)
        # On its back the wall's face lies on a print layer and its pin holes stand upright.
        turn = ON_ITS_BACK if name == "holder" and self._fits(size) else ON_ITS_FOOT
        low, high = np.reshape(moved(solid, turn).bounding_box(), (2, 3))
        lay = translation(-(low[0] + high[0]) / 2, -(low[1] + high[1]) / 2, -low[2]) @ turn
        return moved(solid, lay), np.linalg.inv(lay)

    def _fits(self, size_mm: np.ndarray) -> bool:
        printer = self.frame.design.printer
        return fits(size_mm / printer.xy_scale, printer.limits.build_volume_mm)

    def _wall(self) -> Manifold:
        frame, back = self.frame, self.wall_mm + self.thickness_mm
        outline = shapely.box(-self.half_width_mm, self.sole_mm, self.half_width_mm, frame.half[1])
        outline -= rectangle(*frame.holder_window) | frame.holes("pressed", over_clamp_heads=False)
        pockets = nuts(frame, frame.drawn(frame.screw.nut_corners_mm + frame.clearance_mm))
        floor = back - frame.screw.nut_height_mm - NUT_SINK_MM
        return prism(outline, self.wall_mm, back) - prism(pockets, floor, back + 1)

    def _holes(self, span: Pair) -> Geometry:
        frame = self.frame
        bolt = frame.drawn(self.table.bolt.shank_mm + frame.clearance_mm)
        slots = [
            stroke([(x, z - BOLT_TRAVEL_MM), (x, z + BOLT_TRAVEL_MM)], bolt)
            for x, z in self.bolts(span)
        ]
        return shapely.union_all(
            [*slots, circles(self.riser_pins(span), frame.drawn(self.riser_pin_hole_mm))]
        )

    @property
    def riser_pin_hole_mm(self) -> float:
        return RISER_PIN_MM - self.frame.design.parts.ream_mm

    def _foot(self, span: Pair, has_socket: bool, has_tail: bool) -> Manifold:
        frame, start = self.frame, span[0]
        # The first length runs into the wall; the others stop just short of their neighbour.
        end = span[1] - 2 * TOUCHING_MM if has_socket else span[1] + 1
        plan = shapely.box(-self.half_width_mm, start, self.half_width_mm, end) - self._holes(span)
        if has_socket:
            plan -= _dovetail(span[1]).buffer(frame.clearance_mm / 2, join_style="mitre")
        if has_tail:
            plan |= _dovetail(start)
        edge = -frame.half[1]
        ribs = [(KEY_X_MM, edge + KEY_DEPTH_MM - frame.clearance_mm, end)]
        carried = min(end, self.wall_mm - UNSUPPORTED_MM)
        if carried > max(start, self.front_mm) + 1:
            ribs += [(KEY_X_MM, edge + KEY_DEPTH_MM - TOUCHING_MM, carried)]
            ribs += [(-KEY_X_MM, edge - TOUCHING_MM, carried)]
        half = KEY_WIDTH_MM / 2
        return upright_prism(plan, self.sole_mm, self.sole_mm + self.thickness_mm) + union(
            block((x - half, self.sole_mm + 1, start), (x + half, top, stop))
            for x, top, stop in ribs
        )

    def _riser_plan(self, span: Pair) -> Geometry:
        """An H, which is no cup for resin however it stands."""
        grid, middle = self.table.grid_mm, sum(span) / 2
        half_length = (span[1] - span[0]) / 2 - TOUCHING_MM
        rails = [rectangle(RAIL_HALF_MM, half_length, x, middle) for x in (-grid, grid)]
        return shapely.union_all([*rails, rectangle(grid, 3, 0, middle)]) - self._holes(span)


def nuts(frame: Frame, corners_mm: float) -> Geometry:
    """A hexagon at every screw."""
    angles = np.arange(6) * np.pi / 3
    hexagon = np.column_stack([np.cos(angles), np.sin(angles)]) * corners_mm / 2
    return shapely.MultiPolygon(
        [shapely.Polygon(hexagon + at) for at in frame.clamps + frame.keepers]
    )


def _dovetail(root_z: float) -> Geometry:
    tip = root_z - DOVETAIL_MM
    return shapely.Polygon([(-4, root_z + 1), (-6.5, tip), (6.5, tip), (4, root_z + 1)])
