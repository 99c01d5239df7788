"""A kit pulled apart along the beam, drawn with a depth buffer so that no display is needed."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fabkit.core.grid import Grid
from fabkit.fabrication.fit import TRAIN_ROLES, Body
from fabkit.fabrication.frame import Frame
from fabkit.fabrication.layout import Layout
from fabkit.fabrication.mesh import Mesh, area_vectors
from fabkit.fabrication.raster import crossings
from fabkit.fabrication.solids import mesh_of, translation
from fabkit.reports.kit_views import BEAM_COLOUR, ROLE_COLOURS
from fabkit.reports.page import DOTS_PER_INCH
from fabkit.reports.pictures import INK

PICTURE_WIDTH, MOST_PICTURE_HEIGHT, MARGIN, LETTER_WIDTH = 1500, 1100, 30, 9
"""In the picture's pixels."""
YAW, PITCH = np.radians(52), np.radians(20)
VIEW = np.array(
    [[1, 0, 0], [0, np.cos(PITCH), -np.sin(PITCH)], [0, np.sin(PITCH), np.cos(PITCH)]]
) @ np.array([[np.cos(YAW), 0, np.sin(YAW)], [0, 1, 0], [-np.sin(YAW), 0, np.cos(YAW)]])
"""Looks from behind the detector's left shoulder, so that the source is on the left."""
LIGHT = np.array([0.45, 0.55, 0.70])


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


def _colours(body: Body, mesh: Mesh, frame: Frame) -> np.ndarray:
    """Of each face. Engraved letters are inked in, since they are too shallow to shade."""
    is_letter = np.isclose(mesh.corners[..., 2], body.z_mm[1] - frame.engraving_mm, 0, 1e-3).all(1)
    is_letter &= np.abs(mesh.corners[..., :2] / frame.window).max((1, 2)) > 1
    return np.outer(np.where(is_letter, 0.5, 1), ROLE_COLOURS[body.role])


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
        lines[1:-1][np.abs(np.diff(z, 2, axis=0)) > 1.5 * pitch_mm] *= 0.75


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


def _point_the_way(axes: Axes, corner: tuple[float, ...]) -> None:
    start = np.add(corner, (3 * MARGIN, 5 * MARGIN))
    end = start + VIEW[:2, 2] * 7 * MARGIN
    arrow = {"arrowstyle": "-|>", "color": BEAM_COLOUR, "linewidth": 2}
    axes.annotate(
        "light", tuple(end), tuple(start), arrowprops=arrow, color=BEAM_COLOUR, fontsize=12
    )


def exploded_view(bodies: Sequence[Body], maps: Mapping[str, np.ndarray], layout: Layout) -> Figure:
    """`maps` gives the thickness of the reliefs by name."""
    frame = layout.frame
    bodies = [body for body in bodies if body.fitted]
    step_mm = 1.25 * frame.half[0]
    shifts = _pulled_apart(bodies, step_mm)
    placed = [mesh_of(body.placed) for body in bodies]
    meshes = [
        mesh.placed(translation(z=shifts[body])) for body, mesh in zip(bodies, placed, strict=True)
    ]
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    vertices = np.concatenate([mesh.vertices for mesh in meshes]) @ VIEW.T
    faces = np.concatenate(
        [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
    )
    owner = np.repeat(np.arange(len(bodies)), [len(mesh.faces) for mesh in meshes])
    size = np.ptp(vertices, axis=0)
    pitch = max(size[0] / (PICTURE_WIDTH - 2 * MARGIN), size[1] / MOST_PICTURE_HEIGHT)
    is_crowded = step_mm * VIEW[0, 2] / pitch < 12 * LETTER_WIDTH
    headroom = 18 * LETTER_WIDTH if is_crowded else MARGIN
    shape = round(size[1] / pitch) + headroom + 2 * MARGIN, PICTURE_WIDTH
    middle = vertices.min(0) + size / 2 + (0, headroom * pitch / 2, 0)
    colours = np.concatenate(
        [_colours(body, mesh, frame) for body, mesh in zip(bodies, placed, strict=True)]
    )
    picture, face, depth = _painted(Mesh(vertices - middle, faces), colours, pitch, shape)

    seen = np.append(owner, -1)[face]
    figure = Figure(figsize=(shape[1] / DOTS_PER_INCH, shape[0] / DOTS_PER_INCH))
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
                va="bottom",
                rotation=90 * is_crowded,
            )
    _outline(picture, depth, pitch)
    extent = (-shape[1] / 2, shape[1] / 2, -shape[0] / 2, shape[0] / 2)
    axes.imshow((picture.clip(0, 1) * 255).astype(np.uint8), extent=extent, interpolation="nearest")
    _point_the_way(axes, extent[::2])
    axes.set_axis_off()
    return figure
