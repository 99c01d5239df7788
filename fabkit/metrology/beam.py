"""Where the bare beam lies, how wide it is and how evenly it lights the object."""

from dataclasses import dataclass

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan

FIT_POINTS_A_SIDE = 128
CONTAINED_DEVIATIONS, CHANCE_CHI_SQUARED = 3.0, 50


@dataclass(frozen=True)
class Beam:
    centroid_x_mm: float
    centroid_y_mm: float
    width_x_mm: float
    """Four standard deviations, which for a Gaussian is the diameter at 1/e² of the power."""
    width_y_mm: float
    uniformity: float
    """1 - deviation / mean of the power over the object's square."""
    warnings: tuple[str, ...] = ()


def _moments(points: np.ndarray, power: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = points @ power / power.sum()
    return centre, np.sqrt(np.abs((points - centre[:, None]) ** 2 @ power / power.sum()))


def _radius(points: np.ndarray, centre: np.ndarray, sigma: np.ndarray) -> np.ndarray:
    return np.hypot(*(points - centre[:, None]) / sigma[:, None])


def _points(scan: Scan) -> tuple[np.ndarray, np.ndarray]:
    known = scan.measured
    return np.array(np.broadcast_arrays(*scan.points_mm))[:, known], scan.values[known]


def _gaussian(scan: Scan) -> tuple[np.ndarray, np.ndarray] | None:
    """Centre and deviations, or None if the fit explains no more than it would of noise."""
    from scipy.optimize import least_squares

    points, power = _points(scan.binned(FIT_POINTS_A_SIDE))
    power = power / np.abs(power).max()
    centre, sigma = _moments(points, (power - power.min()) ** 2 + 1e-12)
    least, most = min(scan.step_x_mm, scan.step_y_mm) / 4, 10 * np.ptp(points, axis=1).max()
    # A background well below zero would let a wider beam imitate a narrower one.
    lowest = min(0, power.min()) - 0.01
    fit = least_squares(
        lambda p: p[4] * np.exp(-0.5 * _radius(points, p[:2], p[2:4]) ** 2) + p[5] - power,
        [*centre, *np.clip(sigma * 1.4, 2 * least, most / 2), np.ptp(power), power.min()],
        bounds=(
            [-np.inf] * 2 + [least] * 2 + [0, lowest],
            [np.inf] * 2 + [most] * 2 + [np.inf] * 2,
        ),
    )
    explained = len(power) * (1 - fit.fun.var() / power.var())
    is_clear = explained > min(CHANCE_CHI_SQUARED, 0.9 * len(power))
    return (fit.x[:2], fit.x[2:4]) if is_clear else None


def _uniformity(points: np.ndarray, power: np.ndarray, centre: np.ndarray, side_mm: float) -> float:
    on_object = power[(np.abs(points - centre[:, None]) <= side_mm / 2).all(0)]
    return float(1 - on_object.std() / on_object.mean()) if on_object.sum() > 0 else np.nan


def measure_beam(scan: Scan, side_mm: float) -> Beam:
    """Moments above the background. A beam that overfills the scan is taken for a Gaussian."""
    points, power = _points(scan)
    if len(power) < 16 or np.ptp(power) == 0:
        raise FabkitError("the readings are too few or all alike to show a beam")
    if (gaussian := _gaussian(scan)) is None:
        doubt = "no beam stands out of the noise: it is blocked, or even over the whole scan"
        even = _uniformity(points, power, np.array(scan.centre_mm), side_mm)
        return Beam(np.nan, np.nan, np.nan, np.nan, even, (doubt,))
    centre, sigma = gaussian
    room = np.minimum(centre - points.min(1), points.max(1) - centre) / sigma
    outside = _radius(points, centre, sigma) > 4
    warnings: tuple[str, ...] = ()
    if room.min() > CONTAINED_DEVIATIONS and outside.sum() >= 8:
        centre, sigma = _moments(points[:, ~outside], power[~outside] - power[outside].mean())
    else:
        warnings = ("the beam overfills the scan, so its centre and width are a fitted Gaussian's",)
    even = _uniformity(points, power, centre, side_mm)
    return Beam(centre[0], centre[1], 4 * sigma[0], 4 * sigma[1], even, warnings)
