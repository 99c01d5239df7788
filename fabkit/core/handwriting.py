"""Pen paths of digits, for stencils and for generated training objects."""

import numpy as np

# Each stroke lists the points that the pen passes, as x and y digits on a 0-9 square, y upwards.
DIGIT_STROKES: dict[str, tuple[str, ...]] = {
    "0": ("59 27 13 30 62 86 59",),
    "1": ("59 55 40",),
    "2": ("27 49 78 65 32 10", "10 41 60 80"),
    "3": ("28 59 77 45", "45 73 50 11"),
    "4": ("39 26 14", "14 44 84", "79 64 60"),
    "5": ("89 59 39", "39 37 25", "25 55 73 50 11"),
    "6": ("69 36 22 40 72 64 23",),
    "7": ("19 49 89", "89 65 40"),
    "8": ("59 27 45 72 40 22 55 77 59",),
    "9": ("78 49 27 35 66 78", "78 74 50"),
}


def smooth_path(points: np.ndarray, samples: int = 6) -> np.ndarray:
    """A Catmull-Rom curve through (n, 2) points, with `samples` steps from each to the next."""
    padded = np.concatenate([2 * points[:1] - points[1:2], points, 2 * points[-1:] - points[-2:-1]])
    a, b, c, d = (padded[k : len(padded) - 3 + k, None] for k in range(4))
    t = np.arange(samples)[:, None] / samples
    curve = b + t / 2 * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a)))
    return np.concatenate([curve.reshape(-1, 2), points[-1:]])


PEN_WIDTH = 0.1
"""A usual stroke, as a share of the object's side."""
WRITING_HEIGHT = 0.62


def digit_points(digit: str) -> list[np.ndarray]:
    """The points of each stroke as (x, y) about the axis, in shares of the object's side."""
    strokes = ([[int(c) for c in point] for point in s.split()] for s in DIGIT_STROKES[digit])
    return [(np.array(stroke) / 9 - 0.5) * WRITING_HEIGHT for stroke in strokes]


def digit_paths(digit: str) -> list[np.ndarray]:
    """The centre line of each stroke, in the units of `digit_points`."""
    return [smooth_path(points) for points in digit_points(digit)]
