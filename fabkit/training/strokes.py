"""Generated objects: digits and scribbles in many hands, and bars."""

import numpy as np

from fabkit.core.grid import Grid
from fabkit.core.handwriting import PEN_WIDTH, WRITING_HEIGHT, digit_points, smooth_path
from fabkit.core.sampling import centres_mm
from fabkit.core.targets import bar_target

SIDE, BAR_SIDE = 28, 84
SCRIBBLE_SHARE = 0.2
PEN_WIDTHS = (0.55 * PEN_WIDTH, 1.2 * PEN_WIDTH)
BAR_PERIODS = (0.15, 0.27)
"""As shares of the object's side: 7 to 13 mm in the paper's set-up."""


def _bars(rng: np.random.Generator, side: int) -> np.ndarray:
    upright = rng.choice([0, 90]) if rng.random() < 0.7 else rng.uniform(0, 180)
    grid = Grid(rows=side, columns=side, pitch_mm=1)
    bars = bar_target(grid, rng.uniform(*BAR_PERIODS) * side, upright + rng.normal(0, 3))
    return np.roll(bars, rng.integers(-(side // 14), side // 14 + 1, 2), (0, 1))


def _pen_points(rng: np.random.Generator) -> list[np.ndarray]:
    if rng.random() < SCRIBBLE_SHARE:
        counts = rng.integers(2, 5, rng.integers(1, 3))
        return [rng.uniform(-0.5, 0.5, (count, 2)) * WRITING_HEIGHT for count in counts]
    return digit_points(str(rng.integers(10)))


def _handwriting(rng: np.random.Generator, side: int) -> np.ndarray:
    # One smooth warp for all strokes keeps them joined.
    waves, phases = rng.normal(0, 6, (2, 2)), rng.uniform(0, 2 * np.pi, 2)
    slant = np.array([[rng.uniform(0.7, 1.25), rng.normal(0, 0.08)], [rng.normal(0.1, 0.22), 1]])
    paths = [smooth_path(points, 4) for points in _pen_points(rng)]
    paths = [(path + 0.035 * np.sin(path @ waves + phases)) @ slant @ [1, 1j] for path in paths]
    start = np.concatenate([path[:-1] for path in paths])
    along = np.concatenate([np.diff(path) for path in paths])
    size = WRITING_HEIGHT / max(np.ptp(start.real), np.ptp(start.imag), WRITING_HEIGHT / 2)
    centre = np.average(start + along / 2, weights=np.abs(along))
    start, along = (start - centre) * size, along * size

    x = centres_mm(side, 1 / side)
    offset = (x - 1j * x[:, None])[..., None] - start
    nearest = np.clip((offset / (along + 1e-12)).real, 0, 1) * along
    distance = np.abs(offset - nearest).min(-1)
    return np.clip((rng.uniform(*PEN_WIDTHS) / 2 - distance) * SIDE / 1.2 + 0.5, 0, 1)


def stroke_images(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, rows, columns) amplitudes from 0 to 1."""
    return np.array([_handwriting(rng, SIDE) for _ in range(count)])


def bar_images(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.array([_bars(rng, BAR_SIDE) for _ in range(count)])
