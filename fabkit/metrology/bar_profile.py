"""Finding which way bars run, and averaging a scan along them (Eqs. 15-16)."""

from dataclasses import dataclass

import numpy as np

from fabkit.core.scan import Scan

SEARCH_POINTS_A_SIDE = 128
LEAST_STEPS_A_PERIOD, LEAST_PERIODS_A_SCAN = 2.4, 2.1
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


def _vertex(before: float, at: float, after: float) -> float:
    return float(0.5 * (before - after) / min(before - 2 * at + after, -1e-300))


def likely_bars(scan: Scan, angle_deg: float | None = None) -> list[tuple[float, float]]:
    """(angle in radians, period in mm) of the strongest stripes in the scan's spectrum."""
    scan = scan.binned(SEARCH_POINTS_A_SIDE)
    known = scan.measured
    if min(known.shape) < 2 or not known.any():
        return []
    rows, columns = (32 * -(-5 * count // 64) for count in known.shape)
    centred = np.where(known, scan.values - scan.values[known].mean(), 0)
    spectrum = np.abs(np.fft.fft2(centred, (rows, columns)))
    by_x = np.fft.fftfreq(columns, scan.step_x_mm)
    by_y = -np.fft.fftfreq(rows, scan.step_y_mm)[:, None]
    around = np.maximum(np.maximum(np.roll(spectrum, 1, 0), np.roll(spectrum, -1, 0)), spectrum)
    peaks = spectrum >= np.maximum(
        np.maximum(np.roll(around, 1, 1), np.roll(around, -1, 1)), around
    )
    per_step = np.abs(by_x) * scan.step_x_mm + np.abs(by_y) * scan.step_y_mm
    periods = np.abs(by_x) * len(scan.x_mm) * scan.step_x_mm
    periods = periods + np.abs(by_y) * len(scan.y_mm) * scan.step_y_mm
    peaks &= (per_step <= 1 / LEAST_STEPS_A_PERIOD) & (periods >= LEAST_PERIODS_A_SCAN)
    peaks &= (by_x > 0) | ((by_x == 0) & (by_y > 0))
    if angle_deg is not None:
        peaks &= np.abs(np.sin(np.arctan2(by_y, by_x) - np.radians(angle_deg))) < 0.35
    row, column = np.nonzero(peaks)
    # The target's outline has strong slow ripples of its own; the weight offsets that.
    strength = spectrum[row, column] * np.hypot(by_x[column], by_y[row, 0]) ** 0.5
    guesses = []
    for index in np.argsort(-strength)[:GUESSES]:
        if strength[index] > WEAKEST_GUESS * strength.max():
            r, c = row[index], column[index]
            x = by_x[c] + by_x[1] * _vertex(*spectrum[r, [c - 1, c, (c + 1) % columns]])
            y = by_y[r, 0] + by_y[1, 0] * _vertex(*spectrum[[r - 1, r, (r + 1) % rows], c])
            angle = np.arctan2(y, x) if angle_deg is None else np.radians(angle_deg)
            # Near-level bars count as 90 degrees, never -90, so that "across" runs up the scan.
            guesses.append(
                (float((angle + np.pi / 4) % np.pi - np.pi / 4), float(1 / np.hypot(x, y)))
            )
    return guesses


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
