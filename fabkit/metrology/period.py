"""The period of a three-bar target (Eqs. 15-18), or the reason why a scan shows none."""

from dataclasses import dataclass, field, replace

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.metrology.bar_doubts import why_not_bars
from fabkit.metrology.bar_profile import NOISE_TERMS, Profile, average_along_bars, likely_bars
from fabkit.metrology.gaussians import CENTRES, CONSTANT, fit_gaussians, three_gaussians
from fabkit.metrology.ripples import find_ripples, without_lattice
from fabkit.metrology.sampling_error import NORMAL_95

FIT_POINTS_A_SIDE = 400
LEAST_BINS = 11
STUDENT_95 = 2.571
"""Student's t for five degrees of freedom, about what the profile's noise terms are worth."""
SHAPE_ERROR = 0.002
"""Relative error of taking flat-topped bars for Gaussians. Set by coverage in simulation."""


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
    lattice_mm: float | None = None
    """The spacing of a lattice of bright cells, if one was divided out before the fit."""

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

    Without `background` the fit has no constant and no lattice, exactly as in the paper.
    `angle_deg` fixes the bars' direction. For a region of interest pass `scan.within(...)`.
    """
    if angle_deg is not None and not np.isfinite(angle_deg):
        raise FabkitError(f"--angle takes degrees, not {angle_deg}")
    scan = scan.binned(FIT_POINTS_A_SIDE)
    ripples, lattice_mm = find_ripples(scan), None
    if background and (evened := without_lattice(scan, ripples)):
        (scan, lattice_mm), ripples = evened, find_ripples(evened[0])
    fits = []
    for angle_rad, period_mm in likely_bars(ripples, angle_deg):
        profile = average_along_bars(scan, angle_rad, period_mm)
        if len(profile.value) >= LEAST_BINS and np.ptp(profile.value) > 0:
            fits.append(_fit_profile(profile, period_mm, float(np.degrees(angle_rad)), background))
            if fits[-1].resolved:
                return replace(fits[-1], lattice_mm=lattice_mm)
    return fits[0] if fits else PeriodFit(False, "no stripes, or too few points to show any")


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
    reason = why_not_bars(profile, _scaled(parameters, scale))
    if not background:
        low[CONSTANT] = high[CONSTANT] = 0
        parameters, influence = fit_gaussians(position, value, weight, parameters, (low, high))
    parameters = _scaled(parameters, scale)
    if reason:
        return PeriodFit(False, reason, profile=profile, parameters=parameters)
    centres = parameters[CENTRES]
    period = float(centres[2] - centres[0]) / 2
    deviation = _deviation(profile, centres, (influence[5] - influence[3]) / 2 / scale)
    bars = three_gaussians(parameters, centres)[0].mean()
    gaps = three_gaussians(parameters, (centres[1:] + centres[:-1]) / 2)[0].mean()
    # Gaps well below zero mean an offset in the readings, and then contrast has no meaning.
    contrast = float((bars - gaps) / (bars + gaps)) if gaps > -scale / 10 else None
    return PeriodFit(
        True, "", period, deviation, contrast, angle_deg, tuple(centres), profile, parameters
    )


def _deviation(profile: Profile, centres: np.ndarray, by_value: np.ndarray) -> float:
    """The middle bar's offset also shows errors that run the bars' whole length."""
    uneven = (centres[0] + centres[2] - 2 * centres[1]) ** 2 / 12
    variance = (NOISE_TERMS * profile.deviation(by_value) ** 2 + uneven) / (NOISE_TERMS + 1)
    scatter = np.sqrt(variance) * STUDENT_95 / NORMAL_95
    return float(np.hypot(scatter, SHAPE_ERROR * np.ptp(centres) / 2))


def _scaled(parameters: np.ndarray, scale: float) -> np.ndarray:
    return parameters * np.array([*[scale] * 3, *[1] * 6, scale])
