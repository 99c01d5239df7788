"""Outlines (shapely) into solids (manifold3d), and solids to and from meshes."""

from collections.abc import Iterable

import numpy as np
import shapely
from manifold3d import CrossSection, Manifold, Mesh64, OpType
from shapely import Geometry

from fabkit.fabrication.mesh import Mesh

QUARTER_CIRCLE_SEGMENTS = 12
SLIVER_MM = 1e-4


def rectangle(half_width: float, half_height: float, x: float = 0, y: float = 0) -> Geometry:
    return shapely.box(x - half_width, y - half_height, x + half_width, y + half_height)


def circles(centres: Iterable[tuple[float, float]], diameter: float) -> Geometry:
    return shapely.MultiPoint(list(centres)).buffer(diameter / 2, QUARTER_CIRCLE_SEGMENTS)


def stroke(points: "Iterable[tuple[float, float]] | np.ndarray", width: float) -> Geometry:
    """A line with round ends."""
    return shapely.LineString(list(points)).buffer(width / 2, QUARTER_CIRCLE_SEGMENTS)


def polygons(shape: Geometry) -> list[shapely.Polygon]:
    pieces = shapely.get_parts(shapely.get_parts(shape))
    return [piece for piece in pieces if isinstance(piece, shapely.Polygon) and piece.area]


def rings(shape: Geometry) -> list[np.ndarray]:
    """The (n, 2) points of every boundary, without the repeated last one."""
    return [
        np.array(ring.coords)[:-1, :2]
        for polygon in polygons(shape)
        for ring in (polygon.exterior, *polygon.interiors)
    ]


def prism(shape: Geometry, bottom: float, top: float) -> Manifold:
    section = CrossSection.even_odd(rings(shape)).simplify(SLIVER_MM)
    return section.extrude(top - bottom).translate((0, 0, bottom))


def block(low: Iterable[float], high: Iterable[float]) -> Manifold:
    (x0, y0, z0), (x1, y1, z1) = low, high
    return Manifold.cube((x1 - x0, y1 - y0, z1 - z0)).translate((x0, y0, z0))


def upright_prism(shape_xz: Geometry, bottom_y: float, top_y: float) -> Manifold:
    """A plan in x and z, raised along y."""
    return prism(shape_xz, -top_y, -bottom_y).rotate((90, 0, 0))


def union(solids: Iterable[Manifold]) -> Manifold:
    return Manifold.batch_boolean(list(solids), OpType.Add)


def moved(solid: Manifold, matrix: np.ndarray) -> Manifold:
    return solid.transform(matrix[:3])


def translation(x: float = 0, y: float = 0, z: float = 0) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, 3] = x, y, z
    return matrix


def mesh_of(solid: Manifold) -> Mesh:
    """Without the slivers that would have no area in single precision."""
    mesh = solid.as_original().simplify(SLIVER_MM).to_mesh64()
    vertices = np.array(mesh.vert_properties)[:, :3].round(6)
    return Mesh(vertices, np.array(mesh.tri_verts, np.int32)).welded()


def solid_of(mesh: Mesh) -> Manifold:
    """Empty if the mesh is not closed."""
    return Manifold(Mesh64(np.array(mesh.vertices, float), np.array(mesh.faces, np.uint64)))
