"""How far from its place the kit's fixture lets a plate lie."""

import math
from dataclasses import dataclass

from fabkit.core.design import Design
from fabkit.fabrication.layout import lay_out

ASSUMED_SCALE_ERROR = 0.001
"""What is left after calibration: 0.1 mm misread on a 100 mm bar."""


@dataclass(frozen=True)
class Play:
    """Worst cases for one plate, as +- limits. They rest on assumptions; none is measured."""

    shift_mm: float
    rotation_deg: float
    spacing_mm: float


def fixture_play(design: Design) -> Play:
    """The play of a calibrated kit.

    Sideways it is `parts.pin_play_mm` (assumed) and the scale error between the locating hole and
    the axis. A plate turns when its two pins err opposite ways. Each rim or spacer is assumed
    right to half a print layer.
    """
    layout = lay_out(design)
    pin_x, on_pin = layout.frame.pins[1][0], design.parts.pin_play_mm
    stacked = max(
        1 + sum(f"{name}_".startswith(f"spacer_before_{number}_") for name in layout.spacers)
        for number in range(1, design.layer_count + 1)
    )
    return Play(
        shift_mm=on_pin + ASSUMED_SCALE_ERROR * pin_x,
        rotation_deg=math.degrees(math.atan2(on_pin, pin_x)),
        spacing_mm=stacked * design.printer.layer_height_mm / 2,
    )
