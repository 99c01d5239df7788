"""Layers and diffusers: a relief set into a frame.

Booleans on half a million faces would be slow and leave slivers. So the frame is cut with a plain
window, the relief ends in a level border of the same size, and the two share its eight corners.
"""

import numpy as np
from manifold3d import Manifold

from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.frame import Frame, Pair
from fabkit.fabrication.mesh import Mesh, joined
from fabkit.fabrication.smooth_surface import smooth_plate
from fabkit.fabrication.solids import block, mesh_of, prism, rectangle, solid_of
from fabkit.fabrication.terraces import terraced_plate

NEAR_MM = 1e-3
MESHERS = {"terraced": terraced_plate, "smooth": smooth_plate}


def engraved(solid: Manifold, frame: Frame, name: str, top_mm: float) -> Manifold:
    """With its names sunk into the face at `top_mm`, if it is thick enough to take them."""
    floor = top_mm - frame.engraving_mm
    if floor < 2 * frame.design.printer.least_pillar_mm:
        return solid
    return solid - prism(frame.names(name), floor, top_mm + 1)


def framed_plate(
    thickness_mm: np.ndarray, frame: Frame, rim_mm: float, name: str, order: int | None = None
) -> Mesh:
    """The mesh to print, printer compensation included. Only layers have an `order`."""
    design = frame.design
    outline = frame.blank("locating", over_clamp_heads=order is None) - rectangle(*frame.relief)
    if order is not None:
        outline -= frame.order_mark(order)
    hollow = prism(rectangle(*frame.window) | frame.drains(), design.plates.base_mm, rim_mm + 1)
    rim = engraved(prism(outline, 0, rim_mm) - hollow, frame, name, rim_mm)

    compensation = Compensation.of(design.printer)
    drawn = compensation.drawn(mesh_of(rim))
    window = np.divide(frame.relief, compensation.xy_scale)
    floor = drawn.vertices[_within(drawn, window), 2].max()
    heights = np.pad(compensation.drawn_heights(thickness_mm), 1, constant_values=floor)
    relief = MESHERS[design.parts.surface](heights, design.grid.pitch_mm / compensation.xy_scale)
    return _set_into(drawn, relief)


def _within(mesh: Mesh, half: "Pair | np.ndarray") -> np.ndarray:
    x, y, _ = mesh.vertices.T
    return (np.abs(x) < half[0] + NEAR_MM) & (np.abs(y) < half[1] + NEAR_MM)


def _without(mesh: Mesh, vertices: np.ndarray) -> Mesh:
    """Less the faces whose three corners are all among the marked vertices."""
    a, b, c = vertices.take(mesh.faces.T)
    return Mesh(mesh.vertices, mesh.faces.compress(~(a & b & c), axis=0))


def _walls_removed(mesh: Mesh, corners: np.ndarray) -> Mesh:
    """Less the upright faces between the marked corners."""
    suspects = np.flatnonzero(corners.take(mesh.faces[:, 0]))
    faces = mesh.faces[suspects]
    is_wall = corners[faces].all(1) & (np.ptp(mesh.vertices[faces, 2], axis=1) > 0)
    return Mesh(mesh.vertices, np.delete(mesh.faces, suspects[is_wall], axis=0))


def _set_into(frame: Mesh, relief: Mesh) -> Mesh:
    half = relief.bounds_mm[1, :2]
    x, y, _ = np.abs(relief.vertices.T)
    corners = (x == half[0]) & (y == half[1])
    shared, vertices = _within(frame, half), frame.vertices.copy()
    apart = np.linalg.norm(vertices[shared, None] - relief.vertices[corners], axis=2)
    vertices[shared] = relief.vertices[corners][apart.argmin(1)]
    return joined([_without(Mesh(vertices, frame.faces), shared), _walls_removed(relief, corners)])


def envelope(plate: Mesh, relief_half: Pair) -> Manifold:
    """A framed plate with its relief filled in up to the highest terrace, which is quick to test.

    Empty if the mesh has no relief of this size.
    """
    inside = _within(plate, relief_half)
    frame = _without(plate, inside).welded()
    corners = frame.vertices[_within(frame, relief_half)]
    if len(corners) != 8:
        return Manifold()
    floor = mesh_of(block(corners.min(0), corners.max(0)))
    solid = solid_of(_set_into(frame, floor))
    if solid.is_empty():
        return solid
    top = float(plate.vertices[inside, 2].max())
    return solid + prism(rectangle(*relief_half), 0, top)
