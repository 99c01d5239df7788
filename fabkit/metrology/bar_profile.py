"""Finding which way bars run, and averaging a scan along them (Eqs. 15-16)."""

from dataclasses import dataclass

import numpy as np

from fabkit.core.scan import Scan
from fabkit.metrology.ripples import Ripples

GUESSES, WEAKEST_GUESS = 3, 0.45
BAR_END_LEVEL = 0.4
NOISE_TERMS = 6


@dataclass(frozen=True, eq=False)
class Profile:
    """The points that lie along the bars, sorted into bins across them."""

    position_mm: np.ndarray
    value: np.ndarray
    count: np.ndarray
    along_mm: tuple[float, float]
    """Where the bars start and end."""
    fills_scan: bool
    """Whether they run through the whole scan, and so may be longer than they seem."""
    fluctuation: np.ndarray
    """(NOISE_TERMS, bins): cosine terms, along the bars, of what each bin averages away."""

    def deviation(self, weights: np.ndarray) -> np.ndarray:
        """Standard error of `weights @ value`, with NOISE_TERMS degrees of freedom.

        Slow cosines scatter as much as the mean does, however speckle ties neighbours together.
        """
        return np.sqrt(((self.fluctuation @ weights.T) ** 2).mean(0))


def likely_bars(ripples: Ripples, angle_deg: float | None = None) -> list[tuple[float, float]]:
    """(angle in radians, period in mm) of the strongest stripes."""
    frequency, angles = ripples.frequency, np.angle(ripples.frequency)
    # The target's outline has strong slow ripples of its own; the weight offsets that.
    strength = ripples.strength * np.abs(frequency) ** 0.5
    if angle_deg is not None:
        strength[np.abs(np.sin(angles - np.radians(angle_deg))) > 0.35] = 0
        angles[:] = np.radians(angle_deg)
    # Near-level bars count as 90 degrees, never -90, so that "across" runs up the scan.
    angles = (angles + np.pi / 4) % np.pi - np.pi / 4
    return [
        (float(angles[index]), float(1 / abs(frequency[index])))
        for index in np.argsort(-strength)[:GUESSES]
        if strength[index] > WEAKEST_GUESS * strength.max()
    ]


def _bar_span(strip: np.ndarray, wave: np.ndarray, value: np.ndarray) -> tuple[int, int]:
    """The first strip across the bars that shows them, and the one after the last."""
    level = np.bincount(strip, value) / np.maximum(np.bincount(strip), 1)
    ripple = (value - level[strip]) * wave
    strength = np.bincount(strip, (ripple * np.conj(ripple.sum())).real)
    typical = (strength.clip(0) ** 2).sum() / max(strength.clip(0).sum(), 1e-300)
    total = np.concatenate([[0], np.cumsum(strength - BAR_END_LEVEL * typical)])
    end = max(1, int(np.argmax(total - np.minimum.accumulate(total))))
    return int(np.argmin(total[:end])), end


def average_along_bars(scan: Scan, angle_rad: float, period_mm: float) -> Profile:
    """Only the length that the bars cover is averaged: the rest would add nothing but noise."""
    known = scan.measured
    x, y = (np.broadcast_to(axis, known.shape)[known] for axis in scan.points_mm)
    cos, sin = np.cos(angle_rad), np.sin(angle_rad)
    across, along, value = x * cos + y * sin, y * cos - x * sin, scan.values[known]
    bin_mm = np.hypot(scan.step_x_mm * cos, scan.step_y_mm * sin)
    strip_mm = np.hypot(scan.step_x_mm * sin, scan.step_y_mm * cos)

    def bins(position: np.ndarray, width: float) -> np.ndarray:
        # Counting from a central point keeps an upright scan's columns whole.
        middle = position[np.argmin(np.abs(x - x.mean()) + np.abs(y - y.mean()))]
        index = np.rint((position - middle) / width).astype(np.intp)
        return index - index.min()

    strip, index = bins(along, strip_mm), bins(across, bin_mm)
    first, end = _bar_span(strip, np.exp(-2j * np.pi / period_mm * across), value)
    inside = (strip >= first) & (strip < end)
    count = np.bincount(index[inside], minlength=index.max() + 1)
    filled = count >= 0.3 * count.max()
    inside &= filled[index]
    index, count = (np.cumsum(filled) - 1)[index[inside]], count[filled]
    across, along, value = across[inside], along[inside], value[inside]
    position, mean = np.bincount(index, across) / count, np.bincount(index, value) / count
    rest = value - np.interp(across, position, mean)
    rest -= (np.bincount(index, rest) / count)[index]
    span = float(along.min() - strip_mm / 2), float(along.max() + strip_mm / 2)
    phase = np.pi * (along - span[0]) / (span[1] - span[0])
    terms = [np.bincount(index, rest * np.cos(k * phase)) for k in range(1, NOISE_TERMS + 1)]
    fills = end - first >= 0.8 * (strip.max() + 1)
    return Profile(position, mean, count, span, bool(fills), np.sqrt(2) * np.array(terms) / count)
