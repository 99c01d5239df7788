"""The calibration coupon, and the printer settings that its readings give.

The coupon is never compensated, so its readings don't depend on the settings it was built with.
"""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from manifold3d import Manifold

from fabkit.core.design import Design, parse_design
from fabkit.core.errors import FabkitError
from fabkit.fabrication.frame import whole_layers
from fabkit.fabrication.lettering import label
from fabkit.fabrication.solids import circles, prism, rectangle, union

BAR_MM, BAR_WIDTH_MM = 100.0, 8.0
"""The coupon's whole length is its scale bar."""
STEPS_MM = (1.0, 2.0, 3.0, 4.0, 5.0)
STEP_WIDTH_MM = 12.0
HOLES_MM = (0.5, 1.0, 1.5, 2.0, 2.8, 2.9, 3.0, 3.1, 3.2, 3.3, 3.4)
FEATURE_PIXELS = (1, 2, 3, 4)
DECK_MM, MARK_MM = 2.5, 0.4
SLAB_WAVES, SLAB_SIDE_MM = (1.25, 2.5, 5.0), 40.0


def coupon(design: Design) -> Manifold:
    """From the top edge down: the step wedge, pits and pillars, the hole ladder, the scale."""
    pitch, half = design.grid.pitch_mm, BAR_MM / 2
    field = max(6.0, 6 * pitch)  # room for the widest pit
    deck_mm = whole_layers(design, DECK_MM)
    relief = min(whole_layers(design, design.wave_mm), deck_mm - whole_layers(design, 1))
    marks = [
        label("PITS", 14, 2.5, -half / 2, -field - 4),
        label("PILLARS", 20, 2.5, half / 2, -field - 4),
    ]
    solids = []
    for index, height in enumerate(STEPS_MM):
        x = (index - (len(STEPS_MM) - 1) / 2) * STEP_WIDTH_MM
        solids.append(prism(rectangle(STEP_WIDTH_MM / 2, 6.5, x, 9.5), 0, height))
        marks.append(label(f"{height:g}", 8, 2.5, x, 0.8))

    across = min(1.0, (half / 4 - 2) / (max(FEATURE_PIXELS) * pitch))  # huge pixels are narrowed
    squares = [
        rectangle(n * pitch * across / 2, n * pitch / 2, (n - 0.5) * half / 4, -field / 2 - 1.5)
        for n in FEATURE_PIXELS
    ]
    pillars = shapely.union_all(squares)
    pits = shapely.transform(pillars, lambda xy: xy - (half, 0))

    ladder_y = -field - 10
    holes = []
    for index, diameter in enumerate(HOLES_MM):
        x = (index - (len(HOLES_MM) - 1) / 2) * 8.5
        holes.append(circles([(x, ladder_y)], diameter))
        marks.append(label(f"{diameter:g}", 7, 2.2, x, ladder_y - 4))
    edge = ladder_y - 6 - BAR_WIDTH_MM
    marks += [rectangle(0.25, 2.5, x, edge) for x in np.arange(10, BAR_MM, 10) - half]
    marks.append(label(f"{BAR_MM:g} mm end to end", 50, 2.2, 0, edge + 4.8))

    deck = prism(shapely.box(-half, edge, half, 4) - shapely.union_all(holes), 0, deck_mm)
    body = union([deck, prism(pillars, 0, deck_mm + relief), *solids])
    body -= prism(pits, deck_mm - relief, deck_mm + 1)
    body -= prism(shapely.union_all(marks), deck_mm - whole_layers(design, MARK_MM), deck_mm + 1)
    return body.translate((0, -(edge + 16) / 2, 0))


def slab_thicknesses(design: Design) -> list[float]:
    """Each twice the last, so that the delays unwrap and the faces' losses cancel in pairs."""
    return [whole_layers(design, max(waves * design.wave_mm, 0.8 * waves)) for waves in SLAB_WAVES]


def slab(design: Design, thickness_mm: float) -> Manifold:
    """A plain window for measuring index and loss, with its drawn thickness on a tab."""
    half = SLAB_SIDE_MM / 2
    body = prism(rectangle(half, half + 3), 0, thickness_mm)
    floor = thickness_mm - whole_layers(design, MARK_MM)
    return body - prism(label(f"{thickness_mm:g} mm", 30, 3, 0, half), floor, thickness_mm + 1)


def printer_calibration(
    bar_mm: float | None = None, steps_mm: Sequence[float] = (), snug_hole_mm: float | None = None
) -> dict[str, float]:
    """`[printer]` settings from the coupon.

    `bar_mm` is its length, `steps_mm` the five steps' thickness from the lowest, and
    `snug_hole_mm` the label of the smallest hole that a 3 mm pin enters.
    """
    settings = {}
    if bar_mm is not None:
        settings["xy_scale"] = bar_mm / BAR_MM
    if len(steps_mm):
        if len(steps_mm) != len(STEPS_MM) or not all(map(math.isfinite, steps_mm)):
            raise FabkitError(f"give all {len(STEPS_MM)} steps of the wedge, not {list(steps_mm)}")
        scale, intercept = np.polyfit(STEPS_MM, steps_mm, 1)
        misfit = np.abs(np.multiply(STEPS_MM, scale) + intercept - steps_mm)
        if misfit.max() > 0.1:
            raise FabkitError(
                f"step {misfit.argmax() + 1} lies {misfit.max():.2f} mm off the line through the "
                "steps; measure it again"
            )
        settings |= {"z_scale": scale, "z_offset_mm": -intercept}
    if snug_hole_mm is not None:
        # Compensation will undo the scale, so only the rest of the hole's loss is the allowance.
        settings["hole_allowance_mm"] = snug_hole_mm * settings.get("xy_scale", 1) - 3
    if not settings:
        raise FabkitError("give at least one reading: --bar, --steps or --snug-hole")
    settings = {key: round(float(value), 4) + 0 for key, value in settings.items()}
    try:
        parse_design({"printer": settings}, "the coupon")
    except FabkitError as error:
        raise FabkitError(f"these readings are too far from the drawing:\n{error}") from None
    return settings
