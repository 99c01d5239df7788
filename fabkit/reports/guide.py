"""The kit's guide to printing, assembly and alignment."""

from collections.abc import Mapping, Sequence
from typing import Any

from fabkit.fabrication import coupon
from fabkit.fabrication.catalogue import Part
from fabkit.fabrication.fit import TRAIN_ROLES, Body
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.layout import Layout
from fabkit.reports.exploded_view import exploded_view
from fabkit.reports.kit_views import height_map_png, side_view
from fabkit.reports.page import render_page


def guide_page(
    layout: Layout,
    holder: Holder,
    parts: Sequence[Part],
    bodies: Sequence[Body],
    manifest: Mapping[str, Any],
    warnings: Sequence[str],
) -> str:
    design = layout.frame.design
    maps = {part.name: part.thickness_mm for part in parts if part.thickness_mm is not None}
    low, high = min(m.min() for m in maps.values()), max(m.max() for m in maps.values())
    train = [body for body in bodies if body.fitted and body.role in TRAIN_ROLES]
    train.sort(key=lambda body: body.z_mm, reverse=True)
    clamped = [body for body in train if body.z_mm[0] > layout.layers[0].z_mm - 1e-3]
    wall = next(body for body in bodies if body.name == "holder")
    return render_page(
        "guide.html",
        f"Print kit: {design.name}",
        design=design,
        layout=layout,
        holder=holder,
        holder_stands=abs(wall.placement[2, 2]) < 0.5,
        manifest=manifest,
        warnings=warnings,
        coupon=coupon,
        clamped=clamped,
        loose=train[len(clamped) :],
        exploded=exploded_view(bodies, maps, layout),
        side=side_view(bodies, maps, layout, holder),
        heights={name: height_map_png(m, low, high) for name, m in maps.items()},
        height_range=(low, high),
    )
