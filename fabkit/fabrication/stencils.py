"""Objects: openings in a plate that carries foil. Shapes are seen from the detector."""

import numpy as np
import shapely
from manifold3d import Manifold
from shapely import Geometry, affinity

from fabkit.core import handwriting
from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.sampling import centres_mm
from fabkit.core.targets import BAR_COUNT, BAR_LENGTH_PERIODS, BAR_WIDTH_PERIODS
from fabkit.fabrication.frame import Frame
from fabkit.fabrication.plates import engraved
from fabkit.fabrication.solids import circles, polygons, prism, rectangle, stroke

OUTLINE_TOLERANCE_MM = 0.01
WALL_MARGIN = 1.5
MOST_ISLANDS = 200
MOST_LOST = 0.25
"""The share of an opening that may be too fine to print before it is no longer the object."""


def digit_shape(digit: str, side_mm: float) -> Geometry:
    pen = handwriting.PEN_WIDTH * side_mm
    return shapely.union_all(
        [stroke(path * side_mm, pen) for path in handwriting.digit_paths(digit)]
    )


def bars_shape(period_mm: float, angle_deg: float = 0.0) -> Geometry:
    """Upright at 0 degrees, turning anticlockwise."""
    half = BAR_WIDTH_PERIODS * period_mm / 2, BAR_LENGTH_PERIODS * period_mm / 2
    bars = shapely.union_all([rectangle(*half, x) for x in centres_mm(BAR_COUNT, period_mm)])
    return affinity.rotate(bars, angle_deg, origin=(0, 0))


def image_shape(image: np.ndarray, side_mm: float) -> Geometry:
    """Where a picture is brighter than halfway, its longer side `side_mm` long."""
    from contourpy import contour_generator

    image = np.asarray(image, float)
    if image.ndim != 2 or not np.isfinite(image).all() or image.min() == image.max():
        raise FabkitError("the picture must be one finite map with both bright and dark parts")
    padded = np.pad(image, 1, constant_values=image.min())
    y, x = (centres_mm(count, side_mm / max(image.shape)) for count in padded.shape)
    contours = contour_generator(x, y, padded[::-1], fill_type="OuterOffset")
    areas = []
    for points, starts in zip(
        *contours.filled((image.min() + image.max()) / 2, np.inf), strict=True
    ):
        outer, *holes = np.split(np.asarray(points), np.asarray(starts)[1:-1])
        areas.append(shapely.make_valid(shapely.Polygon(outer, holes)))
    return shapely.union_all(areas)


def pinhole_mm(design: Design) -> float:
    least = 2 * design.printer.least_pit_mm
    return design.parts.pinhole_mm or max(2 * design.wavelength_mm, least)


def pinhole_shape(design: Design) -> Geometry:
    return circles([(0, 0)], pinhole_mm(design))


def crosshair_shape(design: Design) -> Geometry:
    slit, arm = pinhole_mm(design) / 2, design.object_side_mm / 2
    return rectangle(slit, arm) | rectangle(arm, slit)


def _islands(opening: Geometry) -> list[shapely.Polygon]:
    holes = [shapely.Polygon(ring) for piece in polygons(opening) for ring in piece.interiors]
    return [island for hole in holes for island in polygons(hole - opening)]


def _bridged(opening: Geometry, width_mm: float) -> Geometry:
    """Each island hangs between two upright bridges, so that it can't swing."""
    _, bottom, _, top = opening.bounds
    for island in _islands(opening):
        x = island.representative_point().x
        line = shapely.LineString([(x, bottom - 1), (x, top + 1)])
        for span in shapely.get_parts(line & opening):
            if span.distance(island) < OUTLINE_TOLERANCE_MM:
                opening -= span.buffer(width_mm / 2, cap_style="square")
    return opening


def _rolled(shape: Geometry, radius_mm: float) -> Geometry:
    """Without gaps narrower than twice the radius, or for a negative one without such parts."""
    square = {"join_style": "mitre", "mitre_limit": 1.5}
    return shape.buffer(radius_mm, **square).buffer(-radius_mm, **square)


def _necks_widened(opening: Geometry, least_mm: float, width_mm: float) -> Geometry:
    """With a bridge wherever two edges of the opening come within `least_mm`, as at a corner."""
    closed = opening.buffer(least_mm / 2).buffer(-least_mm / 2)
    slack = OUTLINE_TOLERANCE_MM / 5
    thin = (closed - opening).buffer(-slack).buffer(least_mm / 10)
    # The tip of a corner is thin too, but has resin on one side only.
    necks = [piece for piece in polygons(thin) if len(polygons(piece - closed)) > 1]
    return opening - shapely.union_all(necks).buffer(width_mm / 2)


def printable_opening(shape: Geometry, design: Design) -> Geometry:
    """The opening as it is built: without what is too fine to print, and with its islands held."""
    shape = shapely.union_all(polygons(shapely.make_valid(shape)))
    if shape.is_empty:
        raise FabkitError("it has no open area")
    grid, limits = design.grid, design.printer.limits
    width, height = 2 * np.abs(np.reshape(shape.bounds, (2, 2))).max(0)
    if width > grid.width_mm + 1e-6 or height > grid.height_mm + 1e-6:
        raise FabkitError(
            f"it needs {width:.1f} x {height:.1f} mm about the axis, and the aperture is "
            f"{grid.width_mm:g} x {grid.height_mm:g} mm; make it smaller"
        )
    opening = _rolled(shape.simplify(OUTLINE_TOLERANCE_MM), WALL_MARGIN * limits.least_wall_mm / 2)
    if len(_islands(opening)) > MOST_ISLANDS:
        raise FabkitError(f"it has over {MOST_ISLANDS} islands; use a simpler, smoother picture")
    opening = _rolled(_bridged(opening, design.parts.bridge_mm), -limits.least_hole_mm * 0.505)
    opening = _necks_widened(opening, 1.1 * limits.least_wall_mm, design.parts.bridge_mm)
    if (opening ^ shape).area > MOST_LOST * shape.area:
        raise FabkitError(
            f"it is too fine to print with holes of {limits.least_hole_mm:g} mm, walls of "
            f"{limits.least_wall_mm:g} mm and bridges of {design.parts.bridge_mm:g} mm; enlarge it"
        )
    return opening.simplify(OUTLINE_TOLERANCE_MM / 5)


def stencil_outline(opening: Geometry, frame: Frame) -> Geometry:
    """Of the plate and of its foil, which covers the rim too because resin alone is not opaque."""
    return frame.blank("locating", over_clamp_heads=True) - opening


def stencil(opening: Geometry, frame: Frame, thickness_mm: float, name: str) -> Manifold:
    """The foil goes on the engraved face, which looks at the detector."""
    plate = prism(stencil_outline(opening, frame), 0, thickness_mm)
    return engraved(plate, frame, name, thickness_mm)
