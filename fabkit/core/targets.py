"""Test objects as amplitude pictures on a grid."""

import re

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.grid import Grid
from fabkit.core.sampling import centres_mm

BAR_COUNT, BAR_WIDTH_PERIODS, BAR_LENGTH_PERIODS = 3, 0.5, 3.0


def parse_bars(name: str) -> tuple[float, float] | None:
    """Period in mm and angle in degrees of `bars:10.8` or `bars:10.8@90`. None for other names."""
    if not re.match(r"\s*bars\s*:", name, re.IGNORECASE):
        return None
    number = r"\s*([-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d\d?)?)\s*"
    match = re.fullmatch(rf"\s*bars\s*:{number}(?:mm)?(?:[@:]{number})?", name, re.IGNORECASE)
    period, angle = (float(n.replace(",", ".")) for n in match.groups("0")) if match else (0, 0)
    if not 0.1 <= period <= 1000:
        raise FabkitError(
            f"'{name}' is not a bar target; write bars:PERIOD in mm, as in bars:10.8, or "
            "bars:10.8@90 for level bars"
        )
    return period, angle


def bar_target(grid: Grid, period_mm: float, angle_deg: float = 0.0) -> np.ndarray:
    """Three open bars about the axis: upright at 0 degrees, turning anticlockwise.

    A pixel on an edge holds the share of it that is open.
    """
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    x, y = grid.x_mm, grid.y_mm[:, None]
    across, along = x * cos + y * sin, y * cos - x * sin
    nearest = np.clip(np.rint(across / period_mm), -(BAR_COUNT // 2), BAR_COUNT // 2) * period_mm

    def open_share(distance: np.ndarray, periods: float) -> np.ndarray:
        return np.clip((periods * period_mm / 2 - np.abs(distance)) / grid.pitch_mm + 0.5, 0, 1)

    share = open_share(across - nearest, BAR_WIDTH_PERIODS) * open_share(along, BAR_LENGTH_PERIODS)
    return share.round(9)


def resizing_matrix(source: int, count: int, pitch_mm: float, side_mm: float) -> np.ndarray:
    """(count, source) weights that stretch `source` pixels over the central `side_mm`, linearly."""
    centres = centres_mm(count, pitch_mm)
    position = np.clip(centres / side_mm * source + (source - 1) / 2, 0, source - 1)
    reach = max(1.0, pitch_mm * source / side_mm)  # shrinking averages, so that nothing aliases
    weights = np.clip(1 - np.abs(position[:, None] - np.arange(source)) / reach, 0, None)
    return weights / weights.sum(1, keepdims=True) * (np.abs(centres) < side_mm / 2)[:, None]


def placing_matrices(
    shape: tuple[int, ...], grid: Grid, side_mm: float
) -> tuple[np.ndarray, np.ndarray]:
    """`down @ image @ across.T` centres an image on the grid, its longer side `side_mm` long."""
    down, across = (
        resizing_matrix(source, count, grid.pitch_mm, side_mm * source / max(shape[-2:]))
        for source, count in zip(shape[-2:], grid.shape, strict=True)
    )
    return down, across


def place_images(images: np.ndarray, grid: Grid, side_mm: float) -> np.ndarray:
    """One image or a batch, resized bilinearly and padded with darkness to fill the grid."""
    down, across = placing_matrices(images.shape, grid, side_mm)
    return down @ images @ across.T
