"""Flat pictures of a kit: from the side, and as height maps."""

import io
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path as Curve
from PIL import Image

from fabkit.fabrication.fit import Body
from fabkit.fabrication.frame import scan_half_size
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.layout import Layout
from fabkit.reports.pictures import INK

ROLE_COLOURS = {
    "layer": (0.36, 0.62, 0.86),
    "diffuser": (0.95, 0.66, 0.28),
    "object": (0.45, 0.76, 0.52),
    "alignment": (0.45, 0.76, 0.52),
    "mask": (0.74, 0.56, 0.80),
    "spacer": (0.86, 0.84, 0.76),
    "holder": (0.56, 0.60, 0.66),
    "bought": (0.36, 0.37, 0.40),
}
HEIGHT_COLOURS = "viridis"
BEAM_COLOUR = "#c0392b"


def _dimension(
    axes: Axes, start: tuple[float, float], end: tuple[float, float], raised: bool = False
) -> None:
    """The label of a short one is `raised` above its neighbours'."""
    arrow = {"arrowstyle": "<->", "shrinkA": 0, "shrinkB": 0, "color": INK, "linewidth": 0.8}
    axes.annotate("", start, end, arrowprops=arrow, annotation_clip=False)
    length, upright = np.hypot(*np.subtract(end, start)), start[0] == end[0]
    middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    offset, side = ((3, 0), "left") if upright else ((0, 3 + 10 * raised), "center")
    axes.annotate(
        f"{length:.6g}",
        middle,
        offset,
        textcoords="offset points",
        ha=side,
        fontsize=9,
        annotation_clip=False,
    )


def _draw_whole(axes: Axes, bodies: Sequence[Body], layout: Layout, holder: Holder) -> None:
    design, half_height = layout.frame.design, layout.frame.half[1]
    order = {"holder": 0, "bought": 2}
    for body in sorted(bodies, key=lambda body: order.get(body.role, 1)):
        loops = body.placed.rotate((0, 90, 0)).project().to_polygons()
        curves = (Curve(np.vstack([loop, loop[:1]]), closed=True) for loop in loops)
        paint = {"facecolor": ROLE_COLOURS[body.role], "edgecolor": INK, "linewidth": 0.3}
        axes.add_patch(PathPatch(Curve.make_compound_path(*curves), **paint))
    foil, detector, table = layout.object.end_mm, design.detector_z_mm, -holder.beam_height_mm
    scan, left = scan_half_size(design)[1], min(holder.spans[-1][0], layout.front_mm) - 12
    axes.add_patch(Rectangle((detector, -scan), 25, 2 * scan, color=BEAM_COLOUR, alpha=0.15))
    axes.text(detector + 13, 3, "detector's\nsweep", ha="center", fontsize=9)
    axes.plot([left - 8, detector + 28], [0, 0], "-.", color=BEAM_COLOUR, linewidth=0.8)
    axes.plot([left - 8, detector + 28], [table, table], color=INK)
    planes = (foil, layout.diffuser_plane_mm, design.layer_planes_mm[-1], detector)
    for index, (start, end) in enumerate(pairwise(planes)):
        _dimension(axes, (start, half_height + 6), (end, half_height + 6), raised=index == 1)
    axes.vlines(planes, 0, half_height + 8, INK, ":", linewidth=0.6)
    _dimension(axes, (left - 6, table), (left - 6, 0))
    room = 0.13 * max(half_height - table, detector + 36 - left)
    axes.set(
        aspect="equal", ylim=(table - 4, half_height + 6 + room), xlabel="z, mm", ylabel="y, mm"
    )
    axes.set_title("Foil, diffuser, last layer, detector", fontsize=10)


def _draw_stack(
    axes: Axes, bodies: Sequence[Body], maps: Mapping[str, np.ndarray], layout: Layout
) -> None:
    """A cut through the top edge of the aperture, with z stretched."""
    design, frame = layout.frame.design, layout.frame
    grid = design.grid
    rows = min(grid.rows, 40)
    edges = grid.height_mm / 2 - np.arange(rows + 1) * grid.pitch_mm
    top = frame.window[1] + rows * grid.pitch_mm / 3
    y = np.concatenate([[top], np.repeat([frame.window[1], *edges], 2)[:-1]])
    for body in (body for body in bodies if body.name in maps):
        flat, end = body.z_mm
        depths = [end - flat, design.plates.base_mm, *maps[body.name][:rows, grid.columns // 2]]
        axes.fill_betweenx(
            y,
            flat,
            flat + np.repeat(depths, 2),
            facecolor=ROLE_COLOURS[body.role],
            edgecolor=INK,
            linewidth=0.4,
        )
    faces = [
        layout.diffuser.z_mm,
        *(at.z_mm for at in layout.layers),
        layout.wall_mm,
        design.detector_z_mm,
    ]
    level = top + np.ptp(y) / 20
    for index, (start, end) in enumerate(pairwise(dict.fromkeys(faces))):
        is_short = end - start < np.ptp(faces) / 12
        _dimension(axes, (start, level), (end, level), raised=is_short and index % 2 == 1)
    axes.axvline(design.detector_z_mm, color=BEAM_COLOUR)
    axes.set(ylim=(edges[-1], top + np.ptp(y) / 7), xlabel="z, mm")
    axes.set_title("Flat faces, last rim, detector", fontsize=10)


def side_view(
    bodies: Sequence[Body], maps: Mapping[str, np.ndarray], layout: Layout, holder: Holder
) -> Figure:
    figure = Figure(figsize=(11, 5.2))
    whole, stack = figure.subplots(
        1, 2, gridspec_kw={"left": 0.075, "right": 0.99, "top": 0.94, "wspace": 0.12}
    )
    fitted = [body for body in bodies if body.fitted]
    _draw_whole(whole, fitted, layout, holder)
    _draw_stack(stack, fitted, maps, layout)
    return figure


def height_map_png(thickness_mm: np.ndarray, low_mm: float, high_mm: float) -> bytes:
    """One pixel a pixel, as seen from the detector."""
    level = ((thickness_mm - low_mm) / (high_mm - low_mm or 1) * 255).clip(0, 255)
    image = Image.fromarray(level.round().astype(np.uint8))
    image.putpalette(colormaps[HEIGHT_COLOURS](np.arange(256), bytes=True)[:, :3].tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
