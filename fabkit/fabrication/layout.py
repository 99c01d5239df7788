"""Where each part stands along the beam. Rims and spacers touch, and so set every distance."""

import math
from dataclasses import dataclass
from itertools import pairwise

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.fabrication.frame import Frame, whole_layers

MOST_SPARE_RIM_MM = 4.0
"""A longer gap gets a spacer, because a deep rim is a deep cup of resin."""
LONGEST_SPACER_MM = 100.0


@dataclass(frozen=True)
class Station:
    """The place of a part whose flat face, its datum, looks at the source."""

    z_mm: float
    length_mm: float

    @property
    def end_mm(self) -> float:
        return round(self.z_mm + self.length_mm, 6)


@dataclass(frozen=True)
class Layout:
    frame: Frame
    object: Station
    """Its foil lies on its end."""
    mask: Station
    diffuser: Station
    diffuser_plane_mm: float
    """z of the middle of the diffuser's relief: 0, unless an unwrapped one has no room there."""
    layers: tuple[Station, ...]
    spacers: dict[str, Station]

    @property
    def front_mm(self) -> float:
        return min(self.object.z_mm, self.mask.z_mm)

    @property
    def wall_mm(self) -> float:
        """z of the holder's face, against which the last rim is clamped."""
        return self.layers[-1].end_mm


def pieces(design: Design, length_mm: float, longest_mm: float = math.inf) -> list[float]:
    """Nearly equal lengths that the printer can make, which add up to `length_mm`."""
    printer = design.printer
    tallest = printer.limits.build_volume_mm[2] * printer.z_scale - printer.z_offset_mm - 1
    count = math.ceil(length_mm / min(longest_mm, tallest) - 1e-6)
    if count < 1:
        return []
    each = whole_layers(design, length_mm / count)
    return [each] * (count - 1) + [round(length_mm - each * (count - 1), 6)]


def spacer_stations(
    design: Design, name: str, start_mm: float, end_mm: float
) -> dict[str, Station]:
    lengths = pieces(design, round(end_mm - start_mm, 6), LONGEST_SPACER_MM)
    return {
        f"{name}_{index + 1}" if len(lengths) > 1 else name: Station(
            round(start_mm + sum(lengths[:index]), 6), length
        )
        for index, length in enumerate(lengths)
    }


def lay_out(design: Design, unwrapped_mm: tuple[float, float] | None = None) -> Layout:
    """`unwrapped_mm` gives the mean and the greatest thickness of unwrapped diffusers."""

    def station(z_mm: float, next_mm: float, thickest_mm: float) -> Station:
        least, gap = whole_layers(design, thickest_mm + design.plates.air_mm), next_mm - z_mm
        return Station(round(z_mm, 6), round(gap, 6) if gap <= least + MOST_SPARE_RIM_MM else least)

    flats, thickest = design.flat_faces_mm, design.max_thickness_mm
    layers = [station(z, following, thickest) for z, following in pairwise(flats)]
    last_rim = min(station(0, math.inf, thickest).length_mm, design.detector_z_mm - flats[-1])
    layers.append(Station(flats[-1], round(last_rim, 6)))

    depth, deepest = unwrapped_mm or (design.plane_depth_mm, thickest)
    flat = -depth
    if unwrapped_mm:
        flat = min(flat, flats[0] - whole_layers(design, deepest + design.plates.air_mm))
    diffuser = station(flat, flats[0], deepest)

    foil = -design.distances.object_to_diffuser_mm
    room = round(diffuser.z_mm - foil, 6)
    if room < 0:
        raise FabkitError(
            f"distances.object_to_diffuser_mm: an unwrapped diffuser needs {-diffuser.z_mm:g} mm; "
            "lengthen the distance, or set parts.wrap_diffusers = true"
        )
    stencil, mask = (
        whole_layers(design, mm) for mm in (design.parts.stencil_mm, design.parts.mask_mm)
    )
    target = Station(round(foil - stencil, 6), stencil)
    # The mask does most good right before the plates; without room there it goes in front.
    inside = room >= 2 * mask
    screen = Station(round((diffuser.z_mm if inside else target.z_mm) - mask, 6), mask)

    spacers = spacer_stations(design, "spacer_object", foil, (screen if inside else diffuser).z_mm)
    for number, (before, after) in enumerate(pairwise([diffuser, *layers]), 1):
        spacers |= spacer_stations(design, f"spacer_before_{number}", before.end_mm, after.z_mm)
    frame = Frame(design, round(design.detector_z_mm - layers[-1].end_mm, 6))
    return Layout(frame, target, screen, diffuser, round(flat + depth, 6), tuple(layers), spacers)
