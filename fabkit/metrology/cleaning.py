"""Finding readings that aren't the image: padding, spikes, dropouts, clipping and wrong sign."""

import numpy as np

SAMPLED_POINTS, POINTS_AT_ONCE = 20_000, 50_000
STRAY_ZEROS, MOST_LOST, LONGEST_BURST = 0.02, 0.2, 12
_AROUND = [(down, across) for down in (-1, 0, 1) for across in (-1, 0, 1) if down or across]


def zero_padding(values: np.ndarray) -> np.ndarray:
    """Exact zeros that fill the end of an aborted scan, in a picture that has hardly any others."""
    zeros = values == 0
    padding = np.zeros(values.shape, bool)
    total = np.count_nonzero(zeros)
    if not 3 <= total < values.size:
        return padding
    for turn in (np.asarray, np.flipud, np.transpose, lambda v: np.flipud(v.T)):
        lines, found = turn(zeros), np.zeros(values.shape, bool)
        whole = int(np.argmin(lines.all(1)))
        turn(found)[:whole] = True
        left, right = np.argmin(lines[whole]), np.argmin(lines[whole, ::-1])
        turn(found)[whole, slice(left) if left >= right else slice(-right, None)] = True
        if found.sum() > max(2, padding.sum()):
            padding = found
    others = (total - padding.sum()) / (values.size - padding.sum())
    return padding & (others <= STRAY_ZEROS * min(1, padding.sum() / min(values.shape)))


def lost_zeros(values: np.ndarray) -> np.ndarray:
    """Exact zeros, even whole lines of them, in a picture whose readings stay clear of zero."""
    zeros = values == 0
    if not 0 < np.count_nonzero(zeros) < MOST_LOST * values.size:
        return np.zeros(values.shape, bool)
    others = values[np.isfinite(values) & ~zeros]
    least = others.min(initial=np.inf)
    # Counts, and readings cut off at zero, crowd down to it.
    clear = len(others) > 100 and least > 0.2 * np.quantile(others, 0.05) > 0
    return zeros & (clear and np.count_nonzero(others == least) <= 2)


def _neighbours(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Second lowest, middle and second highest of the measured neighbours, so pairs are caught."""
    if len(rows) > POINTS_AT_ONCE:  # noise makes every point a suspect
        halves = zip(np.array_split(rows, 2), np.array_split(columns, 2), strict=True)
        return np.hstack([_neighbours(values, *half) for half in halves])
    down, across = np.transpose(_AROUND)[:, None, :]
    rows, columns = rows[:, None] + down, columns[:, None] + across
    inside = (rows >= 0) & (rows < values.shape[0]) & (columns >= 0) & (columns < values.shape[1])
    around = np.sort(np.where(inside, values[rows * inside, columns * inside], np.nan), 1)
    count = np.isfinite(around).sum(1)
    skip = (count > 3).astype(int)
    picks = np.take_along_axis(around, np.stack([skip, count // 2, count - 1 - skip], 1), 1)
    return np.where(count >= 2, picks.T, np.nan)


def find_outliers(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Spikes and dropouts. A burst of them along a line is peeled from its ends."""
    found = np.zeros((2, *values.shape), bool)
    for _ in range(LONGEST_BURST // 2):
        more = _lone_points(values)
        if not more.any():
            break
        found |= more
        values = np.where(more.any(0), np.nan, values)
    return found[0], found[1]


def _lone_points(values: np.ndarray) -> np.ndarray:
    """Points far above, and far below, their neighbours and the picture's own roughness.

    Speckle sets that roughness, and a true focus lifts its neighbours, so neither is taken.
    """
    spikes, dropouts = found = np.zeros((2, *values.shape), bool)
    every = values.size // SAMPLED_POINTS * 2 + 1
    sample = np.unravel_index(np.arange(0, values.size, every), values.shape)
    middle = _neighbours(values, *sample)[1]
    known = np.isfinite(middle + values[sample])
    if known.sum() < 25:
        return found
    middle, sampled = middle[known], values[sample][known]
    bottom, top = np.quantile(middle, [0.01, 0.99])
    rough = np.quantile(np.abs(sampled - middle), [0.5, 0.97, 0.99])
    span, least = top - bottom, 5 * min(rough[2], 3 * rough[1])
    # Only points unlike a neighbour on their row can qualify, which spares most of the work.
    suspect, band = np.zeros(values.shape, bool), max(1, POINTS_AT_ONCE // values.shape[1])
    for top_row in range(0, len(values), band):  # in bands that stay in the cache
        change = np.diff(values[top_row : top_row + band], axis=1)
        suspect[top_row : top_row + band, 1:] = ~(np.abs(change, out=change) <= 0.25 * span)
    if not suspect.any():
        return found
    suspect[:, :-1] |= suspect[:, 1:]
    rows, columns = np.divmod(np.flatnonzero(suspect & np.isfinite(values)), values.shape[1])
    value, (low, _, high) = values[rows, columns], _neighbours(values, rows, columns)
    over, under, spread = value - high, low - value, high - low
    gross = max(2 * span, 1e-300)
    lone_high = (over > 8 * spread) | ((over > gross) & (high < top + 0.5 * span))
    spikes[rows, columns] = (
        (over > max(least, 0.5 * span)) & lone_high & (value > top + 0.25 * span) & (span > 0)
    )
    sunk = (under > max(least, 0.3 * span)) & ((under > 3 * spread) | (under > gross))
    # A lock-in that loses its signal writes exactly zero, which real readings never hit.
    rare_zeros = np.count_nonzero(values == 0) <= STRAY_ZEROS * values.size
    dead = (
        (value == 0) & rare_zeros & (under > np.maximum(max(0.25 * span, 6 * rough[0]), spread / 2))
    )
    dropouts[rows, columns] = (sunk | dead) & (span > 0)
    return found


def clipped_count(readings: np.ndarray, at_top: bool = True) -> int:
    """How many readings sit exactly on the extreme, if that is far more than on the next levels."""
    known = readings if at_top else -readings
    top = known.max()
    count = np.count_nonzero(known == top)
    if count < 4:
        return 0
    levels, counts = np.unique(known[known < top], return_counts=True)
    return int(count) if len(levels) > 30 and count > 3 * counts[-10:].max() else 0


def usual_range(values: np.ndarray) -> tuple[float, float, float]:
    """The 1st, 50th and 99th percentile of a picture that has some readings."""
    known = values.ravel()[:: values.size // SAMPLED_POINTS * 2 + 1]
    known = known if np.isfinite(known).any() else values
    return tuple(np.quantile(known[np.isfinite(known)], [0.01, 0.5, 0.99]).tolist())


def hangs_from_top(values: np.ndarray) -> bool:
    """Whether the picture's border, which is usually dark, has its highest readings."""
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    if not len(border := border[np.isfinite(border)]):
        return False
    low, _, high = usual_range(values)
    return bool(np.median(border) > high - 0.3 * (high - low))


def dark_on_bright(values: np.ndarray) -> bool:
    """Whether most of the picture is bright as well as its border."""
    low, middle, high = usual_range(values)
    return hangs_from_top(values) and high - middle < 0.3 * (high - low)
