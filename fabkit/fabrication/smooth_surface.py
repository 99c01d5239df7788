"""A plate whose surface slopes from each pixel's centre to the next, for smooth maps."""

import numpy as np

from fabkit.core.sampling import centres_mm
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.terraces import HEIGHT_DECIMALS, check_thickness


def smooth_plate(thickness_mm: np.ndarray, pitch_mm: float) -> Mesh:
    """A solid with the map's thickness at every pixel's centre, laid like a terraced plate."""
    check_thickness(thickness_mm)
    heights = np.pad(thickness_mm.round(HEIGHT_DECIMALS), 1, mode="edge")
    y, x = (
        np.concatenate(
            [[-count / 2 * pitch_mm], centres_mm(count, pitch_mm), [count / 2 * pitch_mm]]
        )
        for count in thickness_mm.shape
    )
    top = np.stack(np.broadcast_arrays(x, -y[:, None], heights), -1, dtype=np.float32).reshape(
        -1, 3
    )
    number = np.arange(len(top), dtype=np.int32).reshape(heights.shape)
    sides = number[:-1, 0], number[-1, :-1], number[:0:-1, -1], number[0, :0:-1]
    border = np.concatenate(sides)
    if np.ptp(top[border, 2]) == 0:
        # A level border needs only its corners, which is what lets a frame be joined to it.
        for side in sides:
            side[:] = side[0]
        border = np.array([side[0] for side in sides])
    nw, ne, sw, se = number[:-1, :-1], number[:-1, 1:], number[1:, :-1], number[1:, 1:]
    foot = len(top) + np.arange(len(border), dtype=np.int32)
    next_border, next_foot = np.roll(border, -1), np.roll(foot, -1)
    triples = (
        (nw, sw, ne),
        (ne, sw, se),
        (border, foot, next_foot),
        (border, next_foot, next_border),
        (next_foot, foot, foot * 0 + foot[-1] + 1),
    )
    faces = np.concatenate([np.stack(triple, -1).reshape(-1, 3) for triple in triples])
    vertices = np.concatenate([top, top[border] * (1, 1, 0), [(0, 0, 0)]], dtype=np.float32)
    return Mesh(vertices, faces[(faces != np.roll(faces, 1, axis=1)).all(1)])
