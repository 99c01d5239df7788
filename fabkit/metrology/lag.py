"""The offset between forward and reverse lines that backlash or a slow lock-in leaves."""

import numpy as np

from fabkit.metrology.correlation import pearson

LINES_USED, ENOUGH_LINES, MOST_STEPS = 120, 40, 6
LEAST_STEPS, LEAST_SIGNIFICANCE = 0.05, 3.5


def _triples(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Some rows, the means of their two neighbours, and +1 or -1 for even or odd rows."""
    rows = np.arange(1, len(values) - 1, len(values) // LINES_USED * 2 + 1)
    return values[rows], (values[rows - 1] + values[rows + 1]) / 2, 1 - 2 * (rows % 2)


def _slid(lines: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each line moved along itself, by linear interpolation."""
    if not steps.any():
        return lines
    source = np.arange(lines.shape[1]) - steps[:, None]
    whole = np.clip(np.floor(source).astype(int), 0, lines.shape[1] - 2)
    before, after = (np.take_along_axis(lines, whole + k, 1) for k in (0, 1))
    slid = before + (source - whole) * (after - before)
    return np.where((source >= 0) & (source <= lines.shape[1] - 1), slid, np.nan)


def row_lag(values: np.ndarray) -> float:
    """How many steps even rows lie to the right of odd ones, or 0 if that is lost in noise.

    Each row is compared with the mean of both neighbours, so a tilted edge is not a lag.
    """
    if min(values.shape) < 8:
        return 0.0
    *lines, parity = _triples(values)
    # Smoothing along a line leaves its lag alone and quietens the speckle.
    own, between = ((v[:, :-2] + 2 * v[:, 1:-1] + v[:, 2:]) / 4 for v in lines)
    lag = 0.0
    for _ in range(4 * MOST_STEPS):
        # Moving both halfway smooths both alike, so noise favours no fraction of a step.
        a, b = _slid(own, -parity * lag / 2), _slid(between, parity * lag / 2)
        terms = np.array([(a[:, 2:] - a[:, :-2]) / 2, (b[:, 2:] - b[:, :-2]) / 2, (b - a)[:, 1:-1]])
        slope_a, slope_b, change = np.where(np.isfinite(terms).all(0), terms, 0)
        pull = parity * ((slope_a + slope_b) / 2 * change).sum(1)
        # Only slopes that both rows share say anything; those of noise don't.
        shared, total = (slope_a * slope_b).sum(), ((slope_a + slope_b) ** 2).sum() / 4
        move = float(np.clip(pull.sum() / max(shared, total / 2, 1e-300), -1, 1))
        lag += move
        if abs(move) < 0.003 or abs(lag) < LEAST_STEPS / 3:
            break
    # Neighbouring rows share their noise, and the picture's own curvature cancels between them.
    scatter = np.sqrt(((pull[1:] + pull[:-1]) ** 2).sum())
    # A few rows, as of an aborted scan, can agree by chance.
    significance = LEAST_SIGNIFICANCE * max(1, ENOUGH_LINES / max(1, int(np.sum(pull != 0)))) ** 0.5
    clear = shared > total / 3 and min(abs(lag), 1) * shared > significance * scatter
    return lag if clear and abs(move) < 0.03 and LEAST_STEPS < abs(lag) < MOST_STEPS else 0.0


def rows_alternate(values: np.ndarray) -> bool:
    """Whether every other row of a matrix is still stored backwards, as it was scanned."""
    if min(values.shape) < 8:
        return False
    own, between, _ = _triples(values)
    turned = 1 - pearson(own[:, ::-1], between)
    return bool(turned < 0.55 and 1 - pearson(own, between) > 1.5 * turned + 0.08)
