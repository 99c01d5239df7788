"""Triangles for the level tops of a terraced map, with no vertex inside a plateau.

Looking along its row, every node sees one wall to the west and one to the east. A wall and the
nodes that see it bound a monotone mountain, a polygon whose convex corners are all ears. These
mountains tile the plateaus, and their ears can be cut from all of them at once.
"""

from collections.abc import Iterator

import numpy as np

NW, NE, SW, SE = range(4)
"""The pixels round a node. North is +y."""


def plateau_faces(
    heights: np.ndarray,
    row: np.ndarray,
    column: np.ndarray,
    corner: np.ndarray,
    at_or_above: np.ndarray,
    at_or_below: np.ndarray,
    vertices: np.ndarray,
) -> Iterator[np.ndarray]:
    """Faces over `heights`, which has a column of zeros at each side.

    `row`, `column` and `corner` give each node's place and its four pixels' vertices.
    `at_or_above` and `at_or_below` give the nearest node up and down each column of the lattice.
    """
    rows, lines = len(heights), heights.shape[1] - 1
    walls = np.flatnonzero(heights[:, :-1] != heights[:, 1:])
    last_wall = np.repeat(np.arange(len(walls)), np.diff(walls, append=rows * lines))
    place = row * lines + column

    seeing = np.flatnonzero((row < rows) & (column > 0))
    wall = walls.take(last_wall.take(place.take(seeing) - 1))
    yield from _mountain_faces(
        corner[:, SE].take(at_or_above.take(wall)),
        corner[:, SW].take(seeing),
        corner[:, NE].take(at_or_below.take(wall + lines)),
        vertices,
    )
    seeing = np.flatnonzero((row > 0) & (column < lines - 1))[::-1]  # the same, turned half round
    wall = walls.take(last_wall.take(place.take(seeing) - lines) + 1)
    yield from _mountain_faces(
        corner[:, NW].take(at_or_below.take(wall + lines)),
        corner[:, NE].take(seeing),
        corner[:, SW].take(at_or_above.take(wall)),
        vertices,
    )


def _mountain_faces(
    start: np.ndarray, peak: np.ndarray, end: np.ndarray, vertices: np.ndarray
) -> Iterator[np.ndarray]:
    """Each mountain runs clockwise from its `start` through its peaks, in order, to its `end`."""
    alone = np.bincount(start).take(start) == 1
    yield np.stack([start, end, peak], 1).compress(alone, axis=0)
    shared = np.flatnonzero(~alone)
    if not len(shared):
        return
    order = shared[np.argsort(start[shared], kind="stable")]
    start, peak, end = start[order], peak[order], end[order]
    opens = np.diff(start, prepend=-1) != 0
    slot = np.arange(len(peak)) + 2 * opens.cumsum() - 1
    outline = np.empty(slot[-1] + 2, np.int32)
    outline[slot - 1], outline[slot + 1] = start, end
    outline[slot[opens] - 1] = start[opens]
    outline[slot] = peak
    is_peak = np.zeros(len(outline), bool)
    is_peak[slot] = True
    x, y = (vertices[:, axis].take(outline).astype(float) for axis in (0, 1))

    # Peaks that follow another along a row fan out to the next row, however many there are.
    follows = is_peak & np.roll(is_peak, 1) & (y == np.roll(y, 1))
    fanned, kept = np.flatnonzero(follows), np.flatnonzero(~follows)
    apex = kept[np.searchsorted(kept, fanned)]
    yield np.stack([outline[fanned - 1], outline[apex], outline[fanned]], 1)

    rounding_x, rounding_y = (4 * np.spacing(np.float32(np.abs(at).max())) for at in (x, y))
    while len(kept):
        outline, is_peak, x, y = (values.take(kept) for values in (outline, is_peak, x, y))
        dx, dy = np.diff(x), np.diff(y)
        convex = np.zeros(len(outline), bool)
        # Lattice points in a line must not count as a corner because of their rounding.
        turn = dy[:-1] * dx[1:] - dx[:-1] * dy[1:]
        doubt = np.abs(dx) * rounding_y + np.abs(dy) * rounding_x
        convex[1:-1] = is_peak[1:-1] & (turn > doubt[:-1] + doubt[1:])
        if not convex.any():  # only slivers are left, as beside a wall thousands of pixels long
            convex[1:-1] = is_peak[1:-1] & (turn > 0)
        convex[2:-1:2] &= ~(convex[1:-2:2] | convex[3::2])  # never two neighbours at once
        ears = np.flatnonzero(convex)
        if not len(ears):
            raise AssertionError("a monotone mountain always has an ear")
        yield np.stack([outline[ears - 1], outline[ears + 1], outline[ears]], 1)
        kept = np.flatnonzero(~convex)
        left = is_peak[kept]
        kept = kept[left | np.roll(left, 1) | np.roll(left, -1)]
