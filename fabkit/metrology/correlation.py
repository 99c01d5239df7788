"""Pearson's correlation (Eq. 1) where values are known, at one place or at every shift."""

import numpy as np

from fabkit.core.sampling import fast_size

FLAT = 1e-9


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    """Over the points where both are finite. NaN if either is constant there."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    known = np.isfinite(a) & np.isfinite(b)
    pair = np.array([a[known], b[known]])
    if pair.shape[1] < 3:
        return np.nan
    low, high = pair.min(1), pair.max(1)
    if (high - low <= FLAT * np.maximum(high, -low)).any():
        return np.nan
    pair = (pair - pair.mean(1, keepdims=True)) / (high - low)[:, None]
    (aa, ab), (_, bb) = (pair @ pair.T).tolist()
    return max(-1.0, min(1.0, ab / (aa * bb) ** 0.5))


def _moments(values: np.ndarray) -> np.ndarray:
    """Where values are known, their standard scores, and those squared."""
    known = np.isfinite(values)
    scaled = np.zeros(values.shape)
    if known.any():
        some = values[known] - values[known].mean()
        scaled[known] = some / (np.sqrt(some @ some / len(some)) or 1)
    return np.array([known, scaled, scaled**2])


class SlidingPearson:
    """The correlation of a window with a field, for every place of the window inside the field."""

    def __init__(self, field: np.ndarray):
        self._shape, self._whole = field.shape, bool(np.isfinite(field).all())
        self._padded = tuple(map(fast_size, field.shape))
        self._spectra = np.fft.rfft2(_moments(field), self._padded)
        self._covered: tuple[np.ndarray, np.ndarray] | None = None

    def _sums(self, fields: np.ndarray, windows: np.ndarray) -> np.ndarray:
        rows, columns = np.subtract(self._shape, windows.shape[-2:]) + 1
        products = fields * np.fft.rfft2(windows, self._padded).conj()
        return np.fft.irfft2(products, self._padded)[..., :rows, :columns]

    def scores(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Correlation, and the number of points compared, by the window's first row and column."""
        moments = _moments(window)
        # The field's own sums depend only on where the window is known, which seldom changes.
        if self._covered is None or not np.array_equal(self._covered[0], moments[0]):
            self._covered = moments[0], self._sums(self._spectra, moments[0])
        (count, a, aa), ab = self._covered[1], self._sums(self._spectra[1], moments[1])
        b, bb = (
            moments[1:].sum((1, 2)) if self._whole else self._sums(self._spectra[0], moments[1:])
        )
        count = np.maximum(count, 1)
        spread_a, spread_b = aa - a * a / count, bb - b * b / count
        varied = (spread_a > 1e-4 * count) & (spread_b > 1e-4 * count)
        spread = np.sqrt(np.where(varied, spread_a * spread_b, 1))
        return np.where(varied, (ab - a * b / count) / spread, -1), count


def gaussian_blur(values: np.ndarray, down: float, across: float) -> np.ndarray:
    """Deviations in pixels. Nothing lies beyond the edges, and NaN stays NaN."""
    known = np.isfinite(values)
    left, right = (
        np.exp(-0.5 * np.minimum(np.subtract.outer(index, index) / sigma, 12) ** 2)
        / np.exp(-0.5 * (np.arange(-len(index), len(index)) / sigma) ** 2).sum()
        for index, sigma in zip(map(np.arange, values.shape), (down, across), strict=True)
    )
    return np.where(known, left @ np.where(known, values, 0) @ right, np.nan)
