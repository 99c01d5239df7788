"""The period of a three-bar target (Eqs. 15-18), or the reason why a scan shows none."""

from dataclasses import dataclass, field

import numpy as np

from fabkit.core.scan import Scan
from fabkit.metrology.bar_profile import Profile, average_along_bars, likely_bars
from fabkit.metrology.gaussians import (
    CENTRES,
    CONSTANT,
    HEIGHTS,
    WIDTHS,
    fit_gaussians,
    three_gaussians,
)

FIT_POINTS_A_SIDE = 400
LEAST_BINS = 11
STUDENT_95, NORMAL_95 = 2.447, 1.96  # Student's t for the profile's six noise terms
SHAPE_ERROR = 0.002
"""Relative error of taking flat-topped bars for Gaussians, as measured on clean targets."""
DEBUG: dict = {}


@dataclass(frozen=True, eq=False)
class PeriodFit:
    """Where `resolved` is false, `reason` says why and there is no period."""

    resolved: bool
    reason: str = ""
    period_mm: float | None = None
    period_sd_mm: float | None = None
    contrast: float | None = None
    """(bars - gaps) / (bars + gaps) of the fitted curve, background included."""
    angle_deg: float | None = None
    """0 for upright bars and 90 for level ones, turning anticlockwise."""
    centres_mm: tuple[float, ...] = ()
    """Across the bars."""
    profile: Profile | None = field(default=None, repr=False)
    parameters: np.ndarray | None = field(default=None, repr=False)

    @property
    def interval_mm(self) -> tuple[float, float] | None:
        """95 % confidence."""
        if self.period_mm is None or self.period_sd_mm is None:
            return None
        reach = NORMAL_95 * self.period_sd_mm
        return self.period_mm - reach, self.period_mm + reach

    @property
    def direction(self) -> str | None:
        if self.angle_deg is None:
            return None
        return "vertical" if abs(self.angle_deg) <= 45 else "horizontal"

    def curve(self, position_mm: np.ndarray) -> np.ndarray:
        assert self.parameters is not None
        return three_gaussians(self.parameters, position_mm)[0]


def fit_period(scan: Scan, background: bool = True, angle_deg: float | None = None) -> PeriodFit:
    """Find the bars, average along them, fit three Gaussians and halve the outer centres' distance.

    Without `background` the fit has no constant, exactly as in the paper. `angle_deg` fixes the
    bars' direction. For a region of interest pass `scan.within(...)`.
    """
    scan = scan.binned(FIT_POINTS_A_SIDE)
    failures = []
    for angle_rad, period_mm in likely_bars(scan, angle_deg):
        profile = average_along_bars(scan, angle_rad, period_mm)
        if len(profile.value) >= LEAST_BINS and np.ptp(profile.value) > 0:
            fit = _fit_profile(profile, period_mm, float(np.degrees(angle_rad)), background)
            if fit.resolved:
                return fit
            failures.append(fit)
    return (
        failures[0] if failures else PeriodFit(False, "no stripes, or too few points to show any")
    )


def _start(profile: Profile, value: np.ndarray, period_mm: float) -> np.ndarray:
    """The best of all places, and of periods near the spectrum's, for three equal bars."""
    position, weight = profile.position_mm, profile.count / profile.count.sum()
    periods = period_mm * np.array([0.8, 0.9, 1.0, 1.1, 1.2])[:, None, None]
    centres = np.linspace(position[0], position[-1], int(np.ptp(position) / period_mm * 10) + 2)
    offset = (position - centres[:, None]) / periods
    bars = np.exp(-(((offset - np.clip(np.rint(offset), -1, 1)) / 0.28) ** 2))
    level = bars @ weight
    covariance = bars @ (weight * (value - weight @ value))
    variance = bars**2 @ weight - level**2 + 1e-12
    best = np.unravel_index(np.argmax(covariance / np.sqrt(variance)), level.shape)
    period, height = periods[best[0], 0, 0], covariance[best] / variance[best]
    constant = weight @ value - height * level[best]
    bar_centres = centres[best[1]] + period * np.arange(-1, 2)
    return np.array([*[height] * 3, *bar_centres, *[0.28 * period] * 3, constant])


def _fit_profile(
    profile: Profile, period_mm: float, angle_deg: float, background: bool
) -> PeriodFit:
    position, scale = profile.position_mm, np.ptp(profile.value)
    value, weight = profile.value / scale, profile.count / profile.count.max()
    start = _start(profile, value, period_mm)
    period = start[4] - start[3]
    low = np.array([0, 0, 0, *start[CENTRES] - 0.45 * period, *[0.1 * period] * 3, -np.inf])
    high = np.array([*[np.inf] * 3, *start[CENTRES] + 0.45 * period, *[0.7 * period] * 3, np.inf])
    parameters, influence = fit_gaussians(position, value, weight, start, (low, high))
    reason = _doubt(profile, _scaled(parameters, scale))
    if not background:
        low[CONSTANT] = high[CONSTANT] = 0
        parameters, influence = fit_gaussians(position, value, weight, parameters, (low, high))
    parameters = _scaled(parameters, scale)
    if reason:
        return PeriodFit(False, reason, profile=profile, parameters=parameters)
    centres = parameters[CENTRES]
    period = float(centres[2] - centres[0]) / 2
    by_period = (influence[5] - influence[3]) / 2 / scale
    scatter = float(profile.deviation(by_period)) * STUDENT_95 / NORMAL_95
    DEBUG.update(scatter=scatter)
    deviation = float(np.hypot(scatter, SHAPE_ERROR * period))
    bars = three_gaussians(parameters, centres)[0].mean()
    gaps = three_gaussians(parameters, (centres[1:] + centres[:-1]) / 2)[0].mean()
    contrast = (
        float((bars - gaps) / (bars + gaps)) if bars + gaps > bars - gaps - scale / 5 else None
    )
    return PeriodFit(
        True, "", period, deviation, contrast, angle_deg, tuple(centres), profile, parameters
    )


def _scaled(parameters: np.ndarray, scale: float) -> np.ndarray:
    return parameters * np.array([*[scale] * 3, *[1] * 6, scale])


def _doubt(profile: Profile, parameters: np.ndarray) -> str:
    """Why the profile is not that of three bars, or "" if it is."""
    position, centres = profile.position_mm, parameters[CENTRES]
    period = (centres[2] - centres[0]) / 2
    # Zones half a period wide: beyond, gap, bar, gap, bar, gap, bar, gap, beyond.
    middles = np.interp(
        np.arange(-4, 5), [-4, -2, 0, 2, 4], [centres[0] - period, *centres, centres[2] + period]
    )
    step = np.ptp(position) / (len(position) - 1)
    zones = np.clip((0.2 * period - np.abs(position - middles[:, None])) / step + 0.5, 0, 1)
    seen = zones.sum(1) > 0.3
    zones /= np.maximum(zones.sum(1, keepdims=True), 1e-9)
    level = zones @ profile.value
    dips = zones[[2, 4, 4, 6]] - zones[[3, 3, 5, 5]]
    depth = dips @ profile.value
    noise = np.sqrt((profile.deviation(dips) ** 2).mean())
    curve = three_gaussians(parameters, position)[0]
    misfit = np.average((profile.value - curve) ** 2, weights=profile.count)
    spread = np.cov(profile.value, aweights=profile.count)
    d = dict(
        seen=seen[2:7].all(),
        inside=min(centres[0] - position[0], position[-1] - centres[2]) / period,
        even=abs(centres[0] + centres[2] - 2 * centres[1]) / period,
        heights=parameters[HEIGHTS].min() / max(parameters[HEIGHTS].max(), 1e-300),
        width=parameters[WIDTHS].max() / period,
        tmin=depth.min() / max(noise, 1e-300),
        tmean=depth.mean() / max(noise, 1e-300),
        dipratio=depth.min() / max(depth.mean(), 1e-300),
        misfit=misfit / spread,
        length=9 if profile.fills_scan else np.diff(profile.along_mm)[0] / period,
        fourth=max(
            [-9] + [(level[a] - level[b]) / depth.mean() for a, b in ((0, 1), (8, 7)) if seen[a]]
        ),
        outer=min(
            [9] + [(level[a] - level[b]) / depth.mean() for a, b in ((2, 1), (6, 7)) if seen[b]]
        ),
        period=period,
    )
    DEBUG.setdefault("all", []).append(d)
    ok = (
        d["seen"]
        and d["inside"] > 0.1
        and d["even"] < 0.3
        and d["heights"] > 0.25
        and d["tmin"] > 1
        and d["tmean"] > 4
        and d["misfit"] < 0.25
        and d["length"] > 1.5
        and d["fourth"] < 0.35
        and d["outer"] > 0.25
    )
    return "" if ok else "no"
