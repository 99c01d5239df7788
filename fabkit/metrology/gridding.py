"""Putting stage positions on a grid, whatever their order and despite their jitter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fabkit.core.errors import FabkitError

MAX_POINTS, SAMPLED, POINTS_IN_CACHE = 100_000_000, 50_000, 16_000
EMPTIEST_GRID, MOST_IN_ONE_LINE = 0.02, 0.75
JITTER_LIMIT = 0.21
"""In steps, rms. Positions that ignore the grid altogether give 0.29."""


@dataclass(frozen=True, eq=False)
class Raster:
    """Which grid point each reading belongs to."""

    x: np.ndarray
    """Ascending, in the positions' own unit."""
    y: np.ndarray
    """Descending."""
    cell: np.ndarray
    """For each reading, row x columns + column."""
    fast_axis: str | None = None
    """None where the order of the readings is unknown."""
    serpentine: bool | None = None
    jitter: float = 0.0
    """The rms distance of positions from their grid points, in steps."""

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.x)

    @cached_property
    def visits(self) -> np.ndarray:
        return np.bincount(self.cell, minlength=len(self.x) * len(self.y))

    @cached_property
    def has_repeats(self) -> bool:
        visited = np.zeros(len(self.x) * len(self.y), bool)
        visited[self.cell] = True
        return int(np.count_nonzero(visited)) < len(self.cell)

    def odd_rows_reversed(self) -> "Raster":
        """For a matrix that was stored as a serpentine scan took it."""
        order = np.arange(len(self.x) * len(self.y)).reshape(self.shape)
        order[1::2] = order[1::2, ::-1].copy()
        return replace(self, cell=order.ravel()[self.cell], fast_axis="x", serpentine=True)

    def mean(self, readings: np.ndarray) -> np.ndarray:
        """(rows, columns): the mean of each point's finite readings, or NaN."""
        size, known = len(self.x) * len(self.y), np.isfinite(readings)
        cell = self.cell
        if not known.all():
            cell, readings = cell[known], readings[known]
        if not self.has_repeats:
            means = np.full(size, np.nan)
            means[cell] = readings
            return means.reshape(self.shape)
        with np.errstate(invalid="ignore"):
            means = np.bincount(cell, readings, size) / np.bincount(cell, minlength=size)
        return means.reshape(self.shape)


@dataclass(frozen=True, eq=False)
class _Axis:
    index: np.ndarray
    origin: float
    step: float
    count: int
    jitter: float

    @property
    def positions(self) -> np.ndarray:
        positions = self.origin + self.step * np.arange(self.count)
        return positions.round(9 - int(np.floor(np.log10(self.step))))


def _likely_lattices(positions: np.ndarray) -> Iterator[tuple[float, float]]:
    """Origins and steps, coarsest first, from clusters of positions with clear gaps between."""
    # The start shows the step, and the rest the extent.
    spread_out = positions[:: len(positions) // SAMPLED + 1]
    levels = np.unique(np.append(positions[:SAMPLED], spread_out))
    some = spread_out[:: len(spread_out) // 2000 * 2 + 1]
    if len(levels) < 2:
        return
    gaps = np.diff(levels)
    ordered = np.sort(gaps)
    share = np.cumsum(ordered) / ordered.sum()
    # Gaps between clusters make up most of the length, though not most of the count.
    typical = ordered[np.searchsorted(share, [0.8, 0.5, 0.25, 0.05, 1e-3, 0])]
    for least in dict.fromkeys((0.5 * np.append(typical, np.median(gaps))).tolist()):
        cluster = np.concatenate([[0], np.cumsum(gaps > least)])
        centres = np.bincount(cluster, levels) / np.bincount(cluster)
        apart = np.diff(centres)
        steps = np.rint(apart / np.quantile(apart, 0.25, method="lower"))
        crowded = np.bincount(cluster[levels.searchsorted(some)]).max() / len(some)
        # Seen from a far stray position, a whole scan is one cluster.
        if (steps > 0).all() and crowded < MOST_IN_ONE_LINE:
            index = np.concatenate([[0], np.cumsum(steps)])
            step = np.cov(index, centres)[0, 1] / index.var(ddof=1)
            origin = centres.mean() - step * index.mean()
            spread = np.sqrt(np.mean((levels - origin - step * index[cluster]) ** 2))
            if spread < JITTER_LIMIT * step and _populous(np.ptp(levels), step, len(positions)):
                yield origin, step


def _populous(span: float, step: float, count: int) -> bool:
    """Any positions at all fit a lattice that is fine enough."""
    return span / step < count / 2 + 1 or span / step > count / EMPTIEST_GRID


def _snap(positions: np.ndarray, origin: float, step: float, name: str) -> _Axis:
    first, last = np.rint((np.array([positions.min(), positions.max()]) - origin) / step)
    if last - first > min(MAX_POINTS, len(positions) / EMPTIEST_GRID):
        raise FabkitError(
            f"{name} runs from {positions.min():g} to {positions.max():g} in steps of {step:.3g}, "
            f"which is {last - first:.3g} lines for {len(positions):,} readings; remove the stray "
            "position, or give the true step with --grid-step"
        )
    index, squares = np.empty(len(positions), np.int32), 0.0
    for start in range(0, len(positions), POINTS_IN_CACHE):
        some = slice(start, start + POINTS_IN_CACHE)
        scaled = positions[some] - origin
        scaled /= step
        nearest = np.rint(scaled)
        scaled -= nearest
        nearest -= first
        index[some], squares = nearest, squares + np.einsum("i,i", scaled, scaled)
    jitter = float(np.sqrt(squares / len(positions)))
    return _Axis(index, origin + first * step, step, int(last - first) + 1, jitter)


def _refuse_stray(positions: np.ndarray, name: str) -> None:
    low, high = np.quantile(positions, [0.02, 0.98])
    farthest = positions[np.argmax(np.abs(positions - (low + high) / 2))]
    if abs(farthest - (low + high) / 2) > 10 * (high - low) > 0:
        raise FabkitError(
            f"{name} is {farthest:g} in one row and from {low:g} to {high:g} in nearly all "
            "others; remove the stray position"
        )


def _fit_axis(positions: np.ndarray, name: str, step: float | None, moves: bool = False) -> _Axis:
    """`moves` says that positions come in lines along this axis, so that each move is a step."""
    move = float(np.median(np.abs(np.diff(positions[:5000])))) if moves else 0
    if step is None:
        for origin, likely in _likely_lattices(positions):
            # Jitter read by a coarse encoder has a fine lattice of its own.
            if not move or 0.3 < likely / move < 1.5:
                return _snap(positions, origin, likely, name)
        _refuse_stray(positions, name)
        if not move:
            raise FabkitError(
                f"the {name} positions lie on no even grid, so this is not a 2-D scan as it "
                "stands; to gather them on one, give its step with --grid-step"
            )
        trials = move * (1 + np.linspace(-0.15, 0.15, 601))
        sample = positions[:: max(1, len(positions) // 2000)]
        agreement = np.abs(np.exp(2j * np.pi * sample / trials[:, None]).mean(1))
        step = float(trials[np.argmax(agreement)]) if agreement.max() > 0.2 else move
    phase = np.angle(np.exp(2j * np.pi * positions[:100_000] / step).mean())
    return _snap(positions, step * phase / (2 * np.pi), step, name)


def _without_backlash(fast: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, bool]:
    """Positions with forward and reverse lines brought together, and whether there are both."""
    lengths = np.diff(starts, append=len(fast))
    first, last = fast[starts], fast[starts + lengths - 1]
    direction, middle = np.sign(last - first), (first + last) / 2
    whole = lengths >= np.quantile(lengths, 0.5, method="higher")
    forward, reverse = middle[whole & (direction > 0)], middle[whole & (direction < 0)]
    if not (len(forward) and len(reverse)):
        return fast, bool((direction > 0).any() and (direction < 0).any())
    offset = np.median(forward) - np.median(reverse)
    return (fast - np.repeat(direction * offset / 2, lengths) if offset else fast), True


def find_raster(x: np.ndarray, y: np.ndarray, step: float | None = None) -> Raster:
    """The grid that finite positions, in the order of acquisition, lie on."""
    if len(x) < 4:
        raise FabkitError(f"{len(x)} points are not a 2-D scan")
    ends = np.array([(v.min(), v.max()) for v in (x, y)])
    if np.abs(ends).max() > 1e15:
        raise FabkitError("a position is over 1e15, which no stage reaches; mend or remove it")
    for name, (low, high) in zip("xy", ends, strict=True):
        if high - low < 1e-15:
            raise FabkitError(f"{name} is always {low:g}, so this is a line, not a 2-D scan")
    travel = [np.abs(np.diff(v[:50_000])).sum() for v in (x, y)] / np.diff(ends)[:, 0]
    fast_name, fast, slow_name, slow = (
        ("x", x, "y", y) if travel[0] >= travel[1] else ("y", y, "x", x)
    )
    lines = _fit_axis(slow, slow_name, step)
    starts = np.append(0, np.flatnonzero(lines.index[1:] != lines.index[:-1]) + 1)
    in_order = len(starts) * 2 <= len(fast)
    fast, serpentine = _without_backlash(fast, starts) if in_order else (fast, None)
    heading = np.sign(np.diff(fast[:5000]))
    steady = in_order and float(np.mean(heading[1:] * heading[:-1] > 0)) > 0.6
    points = _fit_axis(fast, fast_name, step, steady)
    across, down = (points, lines) if fast_name == "x" else (lines, points)
    if min(across.count, down.count) < 2:
        raise FabkitError("the points lie on one line, so this is not a 2-D scan")
    if across.count * down.count > min(MAX_POINTS, len(x) / EMPTIEST_GRID):
        raise FabkitError(
            f"the {len(x):,} positions imply a grid of {across.count:,} x {down.count:,} points, "
            "nearly all empty, so this is not a 2-D scan; look for stray positions, or give "
            "--grid-step"
        )
    cell = np.subtract(down.count - 1, down.index, dtype=np.intp)
    cell *= across.count
    cell += across.index
    jitter = max(across.jitter, down.jitter)
    order = fast_name if in_order else None
    return Raster(across.positions, down.positions[::-1], cell, order, serpentine, jitter)


def visit_numbers(cell: np.ndarray) -> np.ndarray:
    """For each reading, how many earlier ones share its grid point."""
    order = np.argsort(cell, kind="stable")
    ordered = cell[order]
    numbers = np.empty_like(cell)
    numbers[order] = np.arange(len(cell)) - np.searchsorted(ordered, ordered)
    return numbers
