"""The mesher for terraced relief: one closed solid, even after STL has welded its vertices.

A node is where four pixels meet. It gets one vertex for each of their heights, unless it lies
inside a plateau or along a straight wall, and every wall uses all the vertices that it passes, so
there are no T-junctions. Where two diagonal pixels both stand above the other two, four walls would
share one edge; there the corner of the lower one leans back by two micrometres.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, pairwise, product

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.fabrication.mesh import Mesh, joined
from fabkit.fabrication.plateaus import NE, NW, SE, SW, plateau_faces

LEAN_MM = 0.002
"""Twice the distance within which lib3mf welds the vertices of an STL."""
BAND_PIXELS, BAND_ROWS = 2**15, 256
HEIGHT_DECIMALS = 6
PAIRS = tuple(combinations(range(4), 2))
# Leaving a node east, north, west or south: the pixels on the left and on the right, and the
# corner that the left one is of the node at the far end.
ARMS = ((NE, SE, NW), (NW, NE, SW), (SW, NW, SE), (SE, SW, NE))
MOST_STEPS = 6


def check_thickness(thickness_mm: np.ndarray) -> None:
    """Refuse a map that no solid has, saying where."""
    if thickness_mm.ndim != 2 or not thickness_mm.size:
        raise FabkitError(f"a map needs rows and columns, not the shape {thickness_mm.shape}")
    for bad, cause in (
        (~np.isfinite(thickness_mm), "is not a finite number"),
        (thickness_mm < 10.0**-HEIGHT_DECIMALS, "is zero or less, which leaves a hole; add a base"),
    ):
        if bad.any():
            row, column = np.unravel_index(bad.argmax(), bad.shape)
            raise FabkitError(
                f"the thickness at row {row}, column {column} (counting from 0) {cause} "
                f"({bad.sum():,} in all)"
            )


def _ordering(heights: "np.ndarray | tuple[np.ndarray, ...]") -> np.ndarray:
    """A number under 3**6 that says how four heights compare."""
    code = np.zeros(heights[0].shape, np.int16)
    for a, b in PAIRS:
        code = code * 3 + (heights[a] >= heights[b]) + (heights[a] > heights[b])
    return code


@cache
def _node_tables() -> tuple[np.ndarray, ...]:
    """By ordering: each pixel's vertex, its lean along x, and the wall steps (arm, from, to)."""
    vertex_of = np.zeros((3**6, 4), np.int32)
    lean = np.zeros((3**6, 4), np.float32)
    steps = np.zeros((3, 3**6, MOST_STEPS), np.int32)
    step_count = np.zeros(3**6, np.int32)
    patterns = list(product(range(4), repeat=4))
    for code, z in dict(zip(_ordering(np.array(patterns).T), patterns, strict=True)).items():
        leaning = None
        for high, low in (((NW, SE), (NE, SW)), ((NE, SW), (NW, SE))):
            if min(z[k] for k in high) > max(z[k] for k in low):
                leaning = min(high, key=z.__getitem__)
                lean[code, leaning] = -1 if leaning in (NW, SW) else 1
        upright = {z[k]: k for k in range(4) if k != leaning}
        vertex_of[code] = [k if k == leaning else upright[z[k]] for k in range(4)]
        found = []
        for arm, (left, right, _) in enumerate(ARMS):
            if z[left] != z[right]:
                lowest, highest = sorted((z[left], z[right]))
                between = sorted(
                    (h for h in upright if lowest < h < highest), reverse=z[left] > z[right]
                )
                chain = [vertex_of[code, left], *map(upright.get, between), vertex_of[code, right]]
                found += [(arm, *step) for step in pairwise(chain)]
        steps[:, code, : len(found)] = np.array(found).T
        step_count[code] = len(found)
    return vertex_of, lean, steps.reshape(3, -1), step_count


def _band(heights: np.ndarray, x: np.ndarray, y: np.ndarray, lean_mm: float) -> Mesh:
    """The faces between the lines `y`. Walls along the last are left to the next band.

    `heights` has one more pixel on every side, with 0 beyond the plate.
    """
    nw, ne, sw, se = pixels = heights[:-1, :-1], heights[:-1, 1:], heights[1:, :-1], heights[1:, 1:]
    crossed = (nw != ne) | (sw != se)
    is_node = crossed & ((nw != sw) | (ne != se))
    is_node[[0, -1]] = crossed[[0, -1]]  # walls that leave the band end at its edge
    places = np.flatnonzero(is_node)
    row, column = np.divmod(places, len(x))
    count = len(places)
    z = tuple(pixel[is_node] for pixel in pixels)
    code = _ordering(z).astype(np.intp)
    vertex_of, lean, steps, step_count = _node_tables()
    first_vertex = np.arange(0, 4 * count, 4, dtype=np.int32)
    corner = vertex_of.take(code, axis=0) + first_vertex[:, None]

    vertices = np.zeros((4 * count + 1, 3), np.float32)  # the last is the middle of the flat face
    by_node = vertices[:-1].reshape(count, 4, 3)
    by_node[..., 0] = x[column, None] + lean.take(code, axis=0) * np.float32(lean_mm)
    for k in range(4):
        by_node[:, k, 1], by_node[:, k, 2] = y[row], z[k]

    number = np.full(is_node.shape, -1, np.int32)
    number[is_node] = np.arange(count)
    at_or_above = np.maximum.accumulate(number, axis=0)
    at_or_below = np.minimum.accumulate(number.view(np.uint32)[::-1], axis=0)[::-1].view(np.int32)
    far_node = (
        np.minimum(np.arange(1, count + 1), count - 1),
        at_or_above.take(places - len(x), mode="clip"),
        np.arange(-1, count - 1),
        at_or_below.take(places + len(x), mode="clip"),
    )
    far = np.stack([corner[:, arm[2]].take(to) for arm, to in zip(ARMS, far_node, strict=True)], 1)
    # Arms that another band draws: north of the first line, south of the last, and along the last.
    far[row == 0, 1] = -1
    far[row == len(y) - 1, 3] = -1
    if heights[-1].any():
        far[row == len(y) - 1, ::2] = -1

    repeats = step_count.take(code)
    step = np.repeat(code * MOST_STEPS - repeats.cumsum() + repeats, repeats)
    step += np.arange(len(step))
    start = np.repeat(first_vertex, repeats)
    arm, step_from, step_to = (start + table.take(step) for table in steps)
    apex = far.take(arm)
    walls = np.stack([step_from, step_to, apex], 1).compress(apex >= 0, axis=0)

    flat_face = []
    for index, (left, right, _) in enumerate(ARMS):
        edge = np.flatnonzero((z[left] == 0) & (z[right] > 0) & (far[:, index] >= 0))
        flat_face.append(np.stack([corner[edge, left], far[edge, index], edge * 0 + 4 * count], 1))
    tops = plateau_faces(heights[1:-1], row, column, corner, at_or_above, at_or_below, vertices)
    return Mesh(vertices, np.concatenate([*tops, walls, *flat_face], dtype=np.int32))


def terrace_bands(
    thickness_mm: np.ndarray, pitch_mm: float, band_rows: int | None = None
) -> Iterator[Mesh]:
    """The plate's faces, a band of rows at a time, so that a map of any size streams to a file."""
    check_thickness(thickness_mm)
    rows, columns = thickness_mm.shape
    x = ((np.arange(columns + 1) - columns / 2) * pitch_mm).astype(np.float32)
    y = ((rows / 2 - np.arange(rows + 1)) * pitch_mm).astype(np.float32)
    lean_mm = min(max(LEAN_MM, 4 * float(np.spacing(x[-1]))), pitch_mm / 10)
    heights = np.zeros((rows + 2, columns + 2), np.float32)
    heights[1:-1, 1:-1] = thickness_mm.round(HEIGHT_DECIMALS)
    band_rows = band_rows or min(BAND_ROWS, max(8, BAND_PIXELS // columns))
    for top in range(0, rows, band_rows):
        yield _band(heights[top : top + band_rows + 2], x, y[top : top + band_rows + 1], lean_mm)


def terraced_plate(thickness_mm: np.ndarray, pitch_mm: float) -> Mesh:
    """A map as a solid: centred on x = y = 0, flat face on z = 0, row 0 at +y."""
    return joined(terrace_bands(thickness_mm, pitch_mm, band_rows=len(thickness_mm)))
