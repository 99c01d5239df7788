"""How fine a design's diffusers are (Eq. 5), and how much they differ."""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.optimize import curve_fit

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, silent

LEAST_DIFFERENCE_RAD = np.pi / 2


@dataclass(frozen=True)
class DiffuserStatistics:
    correlation_length_mm: float
    """L of exp(-pi r² / L²), fitted to the mean autocorrelation of the phase."""
    phase_rms_rad: float
    pair_difference_rad: float
    """Mean of |phase 1 - phase 2|, each less its own mean, over successive diffusers."""
    different_pairs: float
    """The share of those pairs that pass the paper's rule of pi/2."""


def diffuser_statistics(
    design: Design, count: int = 2000, progress: Progress = silent
) -> DiffuserStatistics:
    if count < 2 or design.grid.columns < 4:
        raise FabkitError("the statistics need at least 2 diffusers, and 4 columns of pixels")
    columns = design.grid.columns
    power, differences, earlier = np.zeros(columns + 1), [], None
    for seed in range(count):
        progress("drawing diffusers", seed / count)
        phase = (design.diffuser_height_mm(seed) * (2 * np.pi / design.wave_mm)).astype(np.float32)
        phase -= phase.mean()
        # The surface is isotropic, so lags along the rows tell all.
        power += (np.abs(fft.rfft(phase, 2 * columns)) ** 2).mean(0) / count
        if earlier is not None:
            differences.append(np.abs(phase - earlier).mean())
        earlier = phase
    lags = np.arange(columns // 2)
    covariance = fft.irfft(power)[lags] / (columns - lags)
    correlation, r = covariance / covariance[0], lags * design.grid.pitch_mm
    guess = 2 * correlation.clip(0).sum() * design.grid.pitch_mm
    (length,), _ = curve_fit(lambda r, L: np.exp(-np.pi * (r / L) ** 2), r, correlation, [guess])
    return DiffuserStatistics(
        correlation_length_mm=abs(float(length)),
        phase_rms_rad=float(np.sqrt(covariance[0])),
        pair_difference_rad=float(np.mean(differences)),
        different_pairs=float(np.mean(np.array(differences) > LEAST_DIFFERENCE_RAD)),
    )
