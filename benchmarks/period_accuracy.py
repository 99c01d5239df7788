"""How well `fit_period` reads synthetic scans, beside a plain `curve_fit` of Eq. 17.

python benchmarks/period_accuracy.py [COUNT [SEED]]
"""

import sys
import warnings
from dataclasses import dataclass

import numpy as np
from harness import Row
from scipy.ndimage import gaussian_filter
from scipy.optimize import curve_fit

from fabkit.core.grid import Grid
from fabkit.core.scan import Scan
from fabkit.core.scan_plan import ScanPlan, simulate_scan
from fabkit.metrology.period import fit_period

GRID = Grid(rows=160, columns=160, pitch_mm=0.3)
DECOYS = ("two bars", "one bar", "blob", "noise", "speckle", "four bars", "five bars", "ring")


def _shape(kind: str, period: float, across: np.ndarray, along: np.ndarray) -> np.ndarray:
    radius = np.hypot(across, along)
    if kind in ("noise", "speckle"):
        return np.full_like(radius, kind == "speckle")
    if kind == "blob":
        return np.exp(-((radius / period) ** 2))
    if kind == "ring":
        return np.abs(radius - period) < period / 4
    count = ("one", "two", "three", "four", "five").index(kind.split()[0]) + 1
    centres = (np.arange(count) - (count - 1) / 2) * period
    distance = np.abs(across[..., None] - centres).min(-1)
    return np.clip((period / 4 - distance) / GRID.pitch_mm + 0.5, 0, 1) * (
        abs(along) < 1.5 * period
    )


def synthetic_scan(seed: int, kind: str = "three bars") -> tuple[Scan, float, bool]:
    """A 42 x 42 scan at 1 mm, its true period, and whether its bars are level.

    Blur is 0.5 to 2 mm, speckle has 10 to 40 % contrast and 0.5 to 1.5 mm grain, the background
    is up to 40 % and noise 1 to 5 %. The target is up to 3 mm off centre, tilted up to 10 degrees.
    """
    random = np.random.default_rng(seed)
    period = random.uniform(7.2, 8.4 if kind in ("four bars", "five bars") else 12)
    level = bool(random.integers(2))
    angle = np.radians(random.uniform(-10, 10) + 90 * level)
    x, y = GRID.x_mm - random.uniform(-3, 3), GRID.y_mm[:, None] - random.uniform(-3, 3)
    across, along = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    picture = _shape(kind, period, across, along).astype(float)
    picture = gaussian_filter(picture, random.uniform(0.5, 2) / GRID.pitch_mm)
    grain = random.uniform(0.5, 1.5) / GRID.pitch_mm
    speckle = (gaussian_filter(random.normal(size=(2, *GRID.shape)), (0, grain, grain)) ** 2).sum(0)
    contrast = random.uniform(0.1, 0.4)
    picture = (picture + random.uniform(0.01, 0.4)) * (
        1 - contrast + contrast * speckle / speckle.mean() if kind != "noise" else 1
    )
    plan = ScanPlan(noise=random.uniform(0.01, 0.05))
    return simulate_scan(picture, GRID, plan, seed), period, level


def plain_curve_fit(scan: Scan, level: bool) -> float | None:
    """Eq. 17 as written, told the bars' direction and started from three evenly spaced bars."""
    position, profile = (
        (scan.y_mm, scan.values.mean(1)) if level else (scan.x_mm, scan.values.mean(0))
    )

    def bells(x: np.ndarray, *p: float) -> np.ndarray:
        return sum(p[k] * np.exp(-(((x - p[k + 3]) / p[k + 6]) ** 2)) for k in range(3))

    try:
        with warnings.catch_warnings(action="ignore"):
            fitted, _ = curve_fit(
                bells, position, profile, [profile.max()] * 3 + [-10, 0, 10, 3, 3, 3]
            )
    except RuntimeError:
        return None
    return float(np.ptp(fitted[3:6]) / 2)


@dataclass(frozen=True)
class Accuracy:
    """Shares, apart from the median, which is a relative error."""

    resolved: float
    median_error: float
    over_ten_percent: float
    covered: float = np.nan
    """How often the 95 % interval holds the truth."""


def _accuracy(found: list[float | None], truth: list[float], covered: float = np.nan) -> Accuracy:
    errors = np.abs(np.array(found, float) / truth - 1)
    given = errors[np.isfinite(errors)]
    return Accuracy(len(given) / len(errors), np.median(given), np.mean(given > 0.1), covered)


def bar_accuracy(count: int, seed: int = 0) -> tuple[Accuracy, Accuracy]:
    """Of `fit_period`, and of the plain fit."""
    cases = [synthetic_scan(seed + index) for index in range(count)]
    truth = [period for _, period, _ in cases]
    fits = [fit_period(scan) for scan, _, _ in cases]
    covered = [
        fit.interval_mm[0] <= period <= fit.interval_mm[1]
        for fit, period in zip(fits, truth, strict=True)
        if fit.resolved
    ]
    plain = [plain_curve_fit(scan, level) for scan, _, level in cases]
    return _accuracy([f.period_mm for f in fits], truth, np.mean(covered)), _accuracy(plain, truth)


def decoys_refused(count: int, seed: int = 0) -> dict[str, float]:
    """For each kind of scan without three bars, the share of `count` called unresolved."""
    return {
        kind: np.mean(
            [not fit_period(synthetic_scan(seed + i, kind)[0]).resolved for i in range(count)]
        )
        for kind in DECOYS
    }


def run(count: int = 1000, seed: int = 100_000) -> list[Row]:
    """The default seeds are not those that the fit's limits were set on."""
    ours, plain = bar_accuracy(count, seed)
    rows = [
        Row(f"period: {job}", f"{getattr(ours, key):.2%}", _beside(getattr(plain, key)), goal, met)
        for key, job, goal, met in (
            ("median_error", "median error", "at most 1 %", ours.median_error <= 0.01),
            ("over_ten_percent", "over 10 % off", "under 1 %", ours.over_ten_percent < 0.01),
            ("resolved", f"resolved, of {count}", "at least 95 %", ours.resolved >= 0.95),
            ("covered", "within the 95 % interval", "92 to 98 %", 0.92 <= ours.covered <= 0.98),
        )
    ]
    return rows + [
        Row(f"period: {kind} called unresolved", f"{share:.1%}", "", "at least 98 %", share >= 0.98)
        for kind, share in decoys_refused(count // 5, seed).items()
    ]


def _beside(share: float) -> str:
    return "" if np.isnan(share) else f"plain curve_fit: {share:.2%}"


if __name__ == "__main__":
    for row in run(*map(int, sys.argv[1:])):
        print(row.job, row.ours, row.beside, sep=" | ")
