"""Looking through a mesh along z, at the points of a regular grid."""

from collections.abc import Iterator

import numpy as np

from fabkit.core.grid import Grid
from fabkit.core.sampling import centres_mm
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.mesh import Mesh, area_vectors

POINTS_AT_ONCE = 2**21
MOST_SAMPLES_A_SIDE = 1500


def _counted(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every whole number of every range, after the index of its range."""
    counts = np.maximum(stop - first, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - counts.cumsum() + counts)[owner]


def crossings(
    mesh: Mesh, shape: tuple[int, int], pitch_mm: float, shift_mm: tuple[float, float] = (0, 0)
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """Where rays through a centred grid's points cross faces: flat pixel index, z, face, side.

    `side` is 1 where the face looks towards +z and -1 where it looks away. A ray along an edge
    crosses exactly one of the two faces that meet there.
    """
    rows, columns = shape
    x, y, z = mesh.vertices.T.astype(float)
    u = (x - shift_mm[0]) / pitch_mm + (columns - 1) / 2
    v = (rows - 1) / 2 - (y - shift_mm[1]) / pitch_mm

    def next_line(position: np.ndarray, count: int) -> np.ndarray:
        return np.ceil(position).clip(0, count).astype(np.intp)

    def extent(position: np.ndarray, count: int) -> np.ndarray:
        a, b, c = next_line(position, count).take(mesh.faces.T)
        return np.maximum(np.maximum(a, b), c) - np.minimum(np.minimum(a, b), c)

    box = extent(u, columns) * extent(v, rows)
    seen = np.flatnonzero(box)
    splits = np.flatnonzero(np.diff(box[seen].cumsum() // POINTS_AT_ONCE)) + 1
    for batch in np.split(seen, splits):
        faces = mesh.faces[batch]
        (ua, ub, uc), (va, vb, vc) = u[faces.T], v[faces.T]
        side = np.sign((vb - va) * (uc - ua) - (ub - ua) * (vc - va))
        top, middle, bottom = np.take_along_axis(faces, np.argsort(v[faces], axis=1), 1).T
        face, row = _counted(next_line(v[top], rows), next_line(v[bottom], rows))
        top, middle, bottom = top[face], middle[face], bottom[face]
        upper = row < v[middle]
        ends = []
        for a, b in (
            (top, bottom),
            (np.where(upper, top, middle), np.where(upper, middle, bottom)),
        ):
            along = (row - v[a]) / (v[b] - v[a])
            ends.append((u[a] + along * (u[b] - u[a]), z[a] + along * (z[b] - z[a])))
        (u0, z0), (u1, z1) = ends
        span, column = _counted(
            next_line(np.minimum(u0, u1), columns), next_line(np.maximum(u0, u1), columns)
        )
        slope = (z1 - z0) / np.where(u1 == u0, 1, u1 - u0)
        depth = z0[span] + (column - u0[span]) * slope[span]
        yield row[span] * columns + column, depth, batch[face][span], side[face][span]


def solid_depth(
    mesh: Mesh, shape: tuple[int, int], pitch_mm: float, shift_mm: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """The length of solid that a ray along z meets at each point, as a map seen from +z."""
    total = np.zeros(shape[0] * shape[1])
    for pixel, z, _, side in crossings(mesh, shape, pitch_mm, shift_mm):
        total += np.bincount(pixel, z * side, len(total))
    return total.reshape(shape)


def relief_thickness(
    drawn: Mesh, grid: Grid, compensation: Compensation, within_pixel: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """The thickness that will print at each pixel's centre, or that many pixels away from it."""
    pitch = grid.pitch_mm / compensation.xy_scale
    depth = solid_depth(
        drawn, grid.shape, pitch, (within_pixel[0] * pitch, within_pixel[1] * pitch)
    )
    return compensation.printed_heights(depth).round(5)


def open_share(mesh: Mesh, grid: Grid, lit_half_mm: tuple[float, float]) -> np.ndarray:
    """The share of each pixel that looks through an opening within the lit rectangle."""
    samples = max(1, min(8, MOST_SAMPLES_A_SIDE // max(grid.shape)))
    shape, pitch = (grid.rows * samples, grid.columns * samples), grid.pitch_mm / samples
    y, x = (np.abs(centres_mm(count, pitch)) for count in shape)
    lit = (x < lit_half_mm[0]) & (y[:, None] < lit_half_mm[1])
    # Only the faces that look at the source are needed to cast the shadow.
    back = mesh.faces[area_vectors(mesh.corner_coordinates())[2] < 0]
    for pixel, *_ in crossings(Mesh(mesh.vertices, back), shape, pitch):
        lit.ravel()[pixel] = False
    return lit.reshape(grid.rows, samples, grid.columns, samples).mean((1, 3))
