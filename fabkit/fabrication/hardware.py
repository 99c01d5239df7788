"""The bought parts of a kit, with solids that stand for them in the assembly."""

from dataclasses import dataclass

from manifold3d import Manifold

from fabkit.fabrication.fasteners import Screw, stock_length
from fabkit.fabrication.frame import Frame, Pair
from fabkit.fabrication.holder import NUT_SINK_MM, RISER_PIN_MM, TOUCHING_MM, Holder, nuts
from fabkit.fabrication.layout import Layout
from fabkit.fabrication.solids import circles, prism, upright_prism

THREAD_IN_TABLE_MM = 6.0


@dataclass(frozen=True)
class Bought:
    name: str
    count: int
    description: str
    solid: Manifold
    """All `count` of them, in place. A pin is drawn as wide as its hole is before reaming."""


def _core(frame: Frame, hole_mm: float) -> float:
    """What passes a hole's polygon, whatever allowance it was drawn with."""
    return 0.98 * min(hole_mm, frame.drawn(hole_mm))


def _listed(screw: Screw, length_mm: int, is_stock: bool) -> str:
    if is_stock:
        return f"{screw.name} x {length_mm} mm socket cap screw"
    rod_mm = length_mm + screw.head_height_mm
    return f"{screw.name} x {rod_mm:.0f} mm threaded rod, each with a further nut for its head"


def _screws(name: str, holder: Holder, centres: list[Pair], seat_mm: float, use: str) -> Bought:
    frame = holder.frame
    screw = frame.screw
    length, is_stock = stock_length(holder.wall_mm + holder.thickness_mm - seat_mm)
    head_plan = circles(centres, _core(frame, screw.head_mm if is_stock else screw.nut_corners_mm))
    head = prism(head_plan, seat_mm - screw.head_height_mm, seat_mm)
    shank = prism(circles(centres, _core(frame, screw.shank_mm)), seat_mm - 1, seat_mm + length)
    return Bought(name, len(centres), f"{_listed(screw, length, is_stock)}, {use}", head + shank)


def bought_parts(layout: Layout, holder: Holder) -> list[Bought]:
    frame = layout.frame
    screw, back = frame.screw, holder.wall_mm + holder.thickness_mm
    length, is_stock = stock_length(back - layout.front_mm + 1)
    pin = "steel dowel pin" if is_stock else "ground steel rod, cut to length"
    nut_floor = back - screw.nut_height_mm - NUT_SINK_MM / 2
    bores = circles(frame.clamps + frame.keepers, screw.shank_mm)
    nut_plan = nuts(frame, _core(frame, screw.nut_corners_mm)) - bores
    return [
        Bought(
            "pins",
            2,
            f"{frame.design.parts.pin_mm:g} x {length} mm {pin}",
            prism(circles(frame.pins, _core(frame, frame.pin_hole_mm)), back - length, back),
        ),
        _screws("clamp_screws", holder, frame.clamps, layout.layers[0].z_mm, "for the layers"),
        _screws("keeper_screws", holder, frame.keepers, layout.front_mm, "for object and diffuser"),
        Bought(
            "nuts",
            6,
            f"{screw.name} hexagon nut",
            prism(nut_plan, nut_floor, nut_floor + screw.nut_height_mm),
        ),
        *_table_parts(holder),
    ]


def _table_parts(holder: Holder) -> list[Bought]:
    frame, bolt = holder.frame, holder.table.bolt
    centres = [centre for span in holder.spans for centre in holder.bolts(span)]
    table, seat = -holder.beam_height_mm, holder.sole_mm + holder.thickness_mm + TOUCHING_MM
    length, is_stock = stock_length(seat - TOUCHING_MM - table + THREAD_IN_TABLE_MM)
    under = "post" if holder.table.is_post else "table"
    head = upright_prism(circles(centres, bolt.head_mm), seat, seat + bolt.head_height_mm)
    shank = upright_prism(circles(centres, _core(frame, bolt.shank_mm)), table, seat + 1)
    description = f"{_listed(bolt, length, is_stock)}, into the {under}"
    parts = [Bought("table_bolts", len(centres), description, head + shank)]
    if pins := [centre for span in holder.spans for centre in holder.riser_pins(span)]:
        joints = len(holder.risers_mm)
        length = min(12, int(holder.thickness_mm + min(holder.risers_mm)))
        plan = circles(pins, _core(frame, holder.riser_pin_hole_mm))
        solid = Manifold()
        for level in range(joints):
            top = holder.sole_mm - sum(holder.risers_mm[joints - level :]) + holder.thickness_mm
            solid += upright_prism(plan, top - length, top)
        description = f"{RISER_PIN_MM:g} x {length} mm steel dowel pin, for the risers"
        parts.append(Bought("riser_pins", len(pins) * joints, description, solid))
    return parts
