"""Pictures of a kit: exploded, from the side, and as height maps."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path as Curve

from fabkit.core.grid import Grid
from fabkit.fabrication.fit import TRAIN_ROLES, Body
from fabkit.fabrication.frame import scan_half_size
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.layout import Layout
from fabkit.fabrication.mesh import Mesh, area_vectors
from fabkit.fabrication.raster import crossings
from fabkit.fabrication.solids import mesh_of, translation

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
PICTURE_WIDTH, PICTURE_HEIGHT = 1500, 640
YAW, PITCH = np.radians(52), np.radians(20)
VIEW = np.array(
    [[1, 0, 0], [0, np.cos(PITCH), -np.sin(PITCH)], [0, np.sin(PITCH), np.cos(PITCH)]]
) @ np.array([[np.cos(YAW), 0, np.sin(YAW)], [0, 1, 0], [-np.sin(YAW), 0, np.cos(YAW)]])
"""Looks from behind the detector's left shoulder, so that the source is on the left."""
LIGHT = np.array([0.45, 0.55, 0.70])
INK = "#1c2430"


def _pulled_apart(bodies: Sequence[Body], step_mm: float) -> dict[Body, float]:
    """How far each part moves along the beam."""
    train = sorted((body for body in bodies if body.role in TRAIN_ROLES), key=lambda b: b.z_mm)
    shifts = dict.fromkeys(bodies, 0.0)
    shifts |= {body: -step_mm * (place + 1.4) for place, body in enumerate(reversed(train))}
    first_layer = next(body for body in train if body.role == "layer")
    for body in bodies:
        if body.name == "clamp_screws":
            shifts[body] = shifts[first_layer] - step_mm * 0.6
        elif body.name == "keeper_screws":
            shifts[body] = shifts[train[0]] - np.ptp(body.z_mm)
        elif body.name == "nuts":
            shifts[body] = step_mm / 3
    return shifts


def _painted(
    mesh: Mesh, colours: np.ndarray, pitch_mm: float, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A shaded picture of a mesh that is turned to the viewer, and each pixel's face and depth."""
    normals = np.array(area_vectors(mesh.corner_coordinates()))
    normals /= np.linalg.norm(normals, axis=0).clip(1e-12)
    front = np.flatnonzero(normals[2] > 0)
    depth, face = np.full(shape[0] * shape[1], -1e9), np.full(shape[0] * shape[1], -1)
    for pixel, z, hit, _ in crossings(Mesh(mesh.vertices, mesh.faces[front]), shape, pitch_mm):
        np.maximum.at(depth, pixel, z)
        nearest = z == depth[pixel]
        face[pixel[nearest]] = front[hit[nearest]]
    shaded = colours * (0.5 + 0.55 * (LIGHT @ normals).clip(0))[:, None]
    picture = np.vstack([shaded, np.ones(3)]).astype(np.float32)[face].reshape(*shape, 3)
    return picture, face.reshape(shape), depth.reshape(shape)


def _outline(picture: np.ndarray, depth: np.ndarray, pitch_mm: float) -> None:
    """Darken the pixels where the surface breaks off or bends sharply."""
    for lines, z in ((picture, depth), (picture.swapaxes(0, 1), depth.T)):
        lines[1:-1][np.abs(np.diff(z, 2, axis=0)) > 0.7 * pitch_mm] *= 0.72


def _show_relief(
    pixels: np.ndarray, points: np.ndarray, thickness: np.ndarray, grid: Grid
) -> np.ndarray:
    """Colour the pixels that look at the aperture by the thickness there."""
    column = np.floor(points[:, 0] / grid.pitch_mm + grid.columns / 2).astype(int)
    row = np.floor(grid.rows / 2 - points[:, 1] / grid.pitch_mm).astype(int)
    inside = (column >= 0) & (column < grid.columns) & (row >= 0) & (row < grid.rows)
    level = (thickness - thickness.min()) / (np.ptp(thickness) or 1)
    pixels[inside] *= 0.5 + 0.75 * level[row[inside], column[inside], None]
    return pixels


def exploded_view(bodies: Sequence[Body], maps: Mapping[str, np.ndarray], layout: Layout) -> Figure:
    """`maps` gives the thickness of the reliefs by name."""
    frame = layout.frame
    bodies = [body for body in bodies if body.fitted]
    shifts = _pulled_apart(bodies, 1.25 * frame.half[0])
    meshes = [mesh_of(body.placed).placed(translation(z=shifts[body])) for body in bodies]
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    vertices = np.concatenate([mesh.vertices for mesh in meshes]) @ VIEW.T
    faces = np.concatenate(
        [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    )
    owner = np.repeat(np.arange(len(bodies)), [len(mesh.faces) for mesh in meshes])
    middle, size = (vertices.min(0) + vertices.max(0)) / 2, np.ptp(vertices, axis=0)
    pitch = max(size[0] * 1.04 / PICTURE_WIDTH, size[1] * 1.2 / PICTURE_HEIGHT)
    shape = PICTURE_HEIGHT, PICTURE_WIDTH
    colours = np.array([ROLE_COLOURS[body.role] for body in bodies])[owner]
    picture, face, depth = _painted(Mesh(vertices - middle, faces), colours, pitch, shape)

    seen = np.append(owner, -1)[face]
    figure = Figure(figsize=(13.6, 13.6 * PICTURE_HEIGHT / PICTURE_WIDTH))
    axes = figure.add_axes((0, 0, 1, 1))
    for index, body in enumerate(bodies):
        if body.name in maps:
            row, column = np.nonzero(seen == index)
            x, y = (column - shape[1] / 2) * pitch, (shape[0] / 2 - row) * pitch
            points = (np.column_stack([x, y, depth[row, column]]) + middle) @ VIEW
            picture[row, column] = _show_relief(
                picture[row, column], points, maps[body.name], frame.design.grid
            )
        if body.role in TRAIN_ROLES or body.name == "holder":
            z = body.z_mm[body.name == "holder"] + shifts[body]
            x, y, _ = (VIEW @ (frame.half[0], frame.half[1], z) - middle) / pitch
            axes.annotate(
                body.name,
                (x, y),
                (0, 8),
                textcoords="offset points",
                ha="center",
                color=INK,
                fontsize=11,
                rotation=0 if len(bodies) < 20 else 60,
            )
    _outline(picture, depth, pitch)
    extent = (-shape[1] / 2, shape[1] / 2, -shape[0] / 2, shape[0] / 2)
    axes.imshow((picture.clip(0, 1) * 255).astype(np.uint8), extent=extent, interpolation="nearest")
    start = np.array([0.04, 0.24])
    along = (VIEW @ (0, 0, 1))[:2] * (1, PICTURE_WIDTH / PICTURE_HEIGHT) * 0.14
    arrow = {"arrowstyle": "-|>", "color": "#c0392b", "linewidth": 2}
    axes.annotate(
        "light",
        tuple(start + along),
        tuple(start),
        "axes fraction",
        arrowprops=arrow,
        color="#c0392b",
        fontsize=12,
    )
    axes.set_axis_off()
    return figure


def _dimension(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    arrow = {"arrowstyle": "<->", "shrinkA": 0, "shrinkB": 0, "color": INK, "linewidth": 0.8}
    axes.annotate("", start, end, arrowprops=arrow, annotation_clip=False)
    length, upright = np.hypot(*np.subtract(end, start)), start[0] == end[0]
    middle = (start[0] + end[0]) / 2, (start[1] + end[1]) / 2
    offset, side = ((-3, 0), "right") if upright else ((0, 3), "center")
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
    axes.add_patch(Rectangle((detector, -scan), 25, 2 * scan, color="#c0392b", alpha=0.15))
    axes.text(detector + 13, 3, "detector's\nsweep", ha="center", fontsize=9)
    axes.plot([left - 8, detector + 28], [0, 0], "-.", color="#c0392b", linewidth=0.8)
    axes.plot([left - 8, detector + 28], [table, table], color=INK)
    planes = (foil, layout.diffuser_plane_mm, design.layer_planes_mm[-1], detector)
    for start, end in pairwise(planes):
        _dimension(axes, (start, half_height + 6), (end, half_height + 6))
    axes.vlines(planes, 0, half_height + 8, INK, ":", linewidth=0.6)
    _dimension(axes, (left, table), (left, 0))
    axes.set(aspect="equal", ylim=(table - 4, half_height + 16), xlabel="z, mm", ylabel="y, mm")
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
    for start, end in pairwise(dict.fromkeys(faces)):
        _dimension(axes, (start, top + np.ptp(y) / 20), (end, top + np.ptp(y) / 20))
    axes.axvline(design.detector_z_mm, color="#c0392b")
    axes.set(ylim=(edges[-1], top + np.ptp(y) / 7), xlabel="z, mm")
    axes.set_title("Flat faces, last rim, detector", fontsize=10)


def side_view(
    bodies: Sequence[Body], maps: Mapping[str, np.ndarray], layout: Layout, holder: Holder
) -> Figure:
    figure = Figure(figsize=(11, 5.2))
    whole, stack = figure.subplots(
        1, 2, gridspec_kw={"left": 0.06, "right": 0.99, "top": 0.94, "wspace": 0.12}
    )
    fitted = [body for body in bodies if body.fitted]
    _draw_whole(whole, fitted, layout, holder)
    _draw_stack(stack, fitted, maps, layout)
    return figure


def height_map_png(thickness_mm: np.ndarray, low_mm: float, high_mm: float) -> bytes:
    """One pixel a pixel, as seen from the detector."""
    import io

    from PIL import Image

    level = ((thickness_mm - low_mm) / (high_mm - low_mm or 1) * 255).clip(0, 255)
    image = Image.fromarray(level.round().astype(np.uint8))
    image.putpalette(colormaps[HEIGHT_COLOURS](np.arange(256), bytes=True)[:, :3].tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
