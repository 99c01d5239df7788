"""Eq. 17: three Gaussians, here on a constant. Written out because importing SciPy's
optimisers takes longer than a hundred of these fits.

Parameters run a1, a2, a3, b1, b2, b3, c1, c2, c3, constant.
"""

import numpy as np

HEIGHTS, CENTRES, WIDTHS, CONSTANT = slice(0, 3), slice(3, 6), slice(6, 9), 9
MAX_ITERATIONS, TOLERANCE = 60, 1e-6


def three_gaussians(parameters: np.ndarray, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The curve, and its derivative by each parameter as (positions, 10)."""
    scaled = (position[:, None] - parameters[CENTRES]) / parameters[WIDTHS]
    bells = np.exp(-scaled * scaled)
    by_centre = 2 * parameters[HEIGHTS] / parameters[WIDTHS] * bells * scaled
    slopes = np.concatenate([bells, by_centre, by_centre * scaled, np.ones((len(position), 1))], 1)
    return bells @ parameters[HEIGHTS] + parameters[CONSTANT], slopes


def fit_gaussians(
    position: np.ndarray,
    value: np.ndarray,
    weight: np.ndarray,
    start: np.ndarray,
    bounds: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Bounded Levenberg-Marquardt. Returns the parameters, and how each moves with each value."""
    low, high = bounds
    parameters, damping = np.clip(start, low, high), 1e-2
    curve, slopes = three_gaussians(parameters, position)
    cost = weight @ (value - curve) ** 2
    for _ in range(MAX_ITERATIONS):
        downhill = slopes.T @ (weight * (value - curve))
        held = ((parameters <= low) & (downhill <= 0)) | ((parameters >= high) & (downhill >= 0))
        free = slopes * ~held
        normal = free.T @ (free * weight[:, None])
        normal.flat[:: len(start) + 1] += damping * normal.diagonal() + 1e-12
        trial = np.clip(parameters + np.linalg.solve(normal, downhill * ~held), low, high)
        trial_curve, trial_slopes = three_gaussians(trial, position)
        gain = cost - weight @ (value - trial_curve) ** 2
        if gain > 0:
            parameters, curve, slopes, cost = trial, trial_curve, trial_slopes, cost - gain
        if abs(gain) <= TOLERANCE * cost:
            break
        damping = damping / 4 if gain > 0 else damping * 6
    root = np.sqrt(weight)
    return parameters, np.linalg.pinv(slopes * (low < high) * root[:, None], rcond=1e-9) * root
