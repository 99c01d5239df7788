"""Telling several planes in one file from repeats of one scan."""

import numpy as np

from fabkit.metrology.correlation import pearson
from fabkit.metrology.gridding import Raster, visit_numbers

NOISE_LIKE = 0.4


def swept_planes(raster: Raster, swept: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Each reading's plane, in file order, and each plane's value of z or frequency.

    None if the column doesn't tell the visits to a point apart.
    """
    most = raster.visits.max()
    levels = np.unique(swept)
    if most < 2 or len(levels) < 2 or not np.isfinite(levels).all():
        return None
    gaps = np.diff(levels)
    cuts = levels[1:][gaps >= np.sort(gaps)[-min(most - 1, len(gaps))]]
    level = np.searchsorted(cuts, swept, "right")
    in_blocks = np.count_nonzero(np.diff(level)) == len(cuts)
    if not in_blocks and np.ptp(
        np.unique(raster.cell * (len(cuts) + 1) + level, return_counts=True)[1]
    ):
        return None
    first = np.unique(level, return_index=True)[1]
    plane = np.argsort(np.argsort(first))[level]
    return plane, np.bincount(plane, swept) / np.bincount(plane)


def repeated_passes(raster: Raster) -> np.ndarray | None:
    """Each reading's pass, if the whole raster was run again block after block."""
    passes = visit_numbers(raster.cell)
    sizes = np.bincount(passes)
    whole = len(sizes) > 1 and sizes[1] > sizes[0] / 4
    return passes if whole and (np.diff(passes) >= 0).all() else None


def passes_agree(raster: Raster, passes: np.ndarray, readings: np.ndarray) -> bool:
    """Repeats differ by gain and noise. Other planes differ by something with a shape."""
    first, last = (
        raster.mean(np.where(passes == index, readings, np.nan)) for index in (0, passes.max())
    )
    known = np.isfinite(first + last)
    if not pearson(first, last) > 0.5:
        return False
    first, last = ((v - v[known].mean()) / v[known].std() for v in (first, last))
    change = first - last
    shape = max(pearson(change[1:], change[:-1]), pearson(change[:, 1:], change[:, :-1]))
    return np.nanstd(change) < 1e-3 or not shape > NOISE_LIKE
