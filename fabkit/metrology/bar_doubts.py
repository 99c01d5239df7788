"""Whether a profile shows three bars. Three Gaussians can be fitted to anything.

The limits are set on simulated targets and decoys; benchmarks/period_accuracy.py measures them.
"""

import numpy as np

from fabkit.metrology.bar_profile import Profile
from fabkit.metrology.gaussians import CENTRES, HEIGHTS, WIDTHS, three_gaussians

BARS, INNER_GAPS = [2, 4, 4, 6], [3, 3, 5, 5]
"""Among the zones: beyond, gap, bar, gap, bar, gap, bar, gap, beyond."""
CLEAR_DIPS, FAINT_DIPS = 4, 2.2
"""In standard errors. Faint dips count only between long, narrow, well-fitted bars."""


def _zones(position: np.ndarray, centres: np.ndarray, period: float) -> np.ndarray:
    """(9, bins) weights that average each zone; all zero for a zone beyond the scan."""
    knots = [centres[0] - period, *centres, centres[2] + period]
    middles = np.interp(np.arange(-4, 5), [-4, -2, 0, 2, 4], knots)
    step = np.ptp(position) / (len(position) - 1)
    zones = np.clip((0.2 * period - np.abs(position - middles[:, None])) / step + 0.5, 0, 1)
    total = zones.sum(1, keepdims=True)
    return zones / np.where(total > 0.3, total, np.inf)


def why_not_bars(profile: Profile, parameters: np.ndarray) -> str:
    """Why the profile with these Gaussians is not that of three bars, or "" if it is."""
    position, centres, heights = profile.position_mm, parameters[CENTRES], parameters[HEIGHTS]
    period = (centres[2] - centres[0]) / 2
    zones = _zones(position, centres, period)
    seen, level = zones.sum(1) > 0, zones @ profile.value
    dips = zones[BARS] - zones[INNER_GAPS]
    depths, noise = dips @ profile.value, np.sqrt((profile.deviation(dips) ** 2).mean())
    depth = depths.mean()
    rest = profile.value - three_gaussians(parameters, position)[0]
    misfit = np.average(rest**2, weights=profile.count) / np.cov(
        profile.value, aweights=profile.count
    )
    length = np.inf if profile.fills_scan else np.ptp(profile.along_mm) / period
    shapely = length > 2.2 and misfit < 0.12 and parameters[WIDTHS].max() < 0.6 * period
    margin = min(centres[0] - position[0], position[-1] - centres[2])
    doubts = {
        "fewer than three bars stand out": heights.min() <= 0.25 * heights.max(),
        "a bar lies at the scan's edge or was not measured": (
            margin < 0.1 * period or not seen[2:7].all()
        ),
        "the gaps between bars are lost in noise or speckle": (
            depths.min() <= noise or depth <= (FAINT_DIPS if shapely else CLEAR_DIPS) * noise
        ),
        "the three peaks are unevenly spaced": abs(np.diff(centres, 2)[0]) > 0.3 * period,
        "the peaks are spots, too short for bars": length < 1.5,
        "there are more than three bars; choose three with --roi": any(
            seen[beyond] and level[beyond] - level[gap] > 0.35 * depth
            for beyond, gap in ((0, 1), (8, 7))
        ),
        "an outer bar has no dark side": any(
            seen[gap] and level[bar] - level[gap] < 0.25 * depth for bar, gap in ((2, 1), (6, 7))
        ),
        "three Gaussians fit the profile poorly": misfit > 0.25,
    }
    return next((reason for reason, holds in doubts.items() if holds), "")
