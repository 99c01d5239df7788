"""Pearson's correlation (Eq. 1) where values are known, at one place or at every shift."""

import numpy as np

FLAT = 1e-9


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    """Over the points where both are finite. NaN if either is constant there."""
    a, b = np.asarray(a, float), np.asarray(b, float)
    known = np.isfinite(a) & np.isfinite(b)
    a, b = a[known], b[known]
    if len(a) < 3 or any(np.ptp(v) <= FLAT * np.abs(v).max() for v in (a, b)):
        return np.nan
    a, b = ((v - v.mean()) / np.ptp(v) for v in (a, b))
    return float(np.clip(a @ b / np.sqrt((a @ a) * (b @ b)), -1, 1))


def _fast_length(least: int) -> int:
    return min(base << max(0, (-(-least // base) - 1).bit_length()) for base in (1, 3, 5, 9, 15))


class SlidingPearson:
    """The correlation of a window with a field, for every place of the window inside the field."""

    def __init__(self, field: np.ndarray):
        self._shape = field.shape
        self._padded = tuple(map(_fast_length, field.shape))
        self._spectra = self._moments(field)

    def _moments(self, values: np.ndarray) -> np.ndarray:
        known = np.isfinite(values)
        scaled = np.zeros(values.shape)
        if known.any():
            scaled[known] = (values[known] - values[known].mean()) / (values[known].std() or 1)
        return np.fft.rfft2(np.stack([known, scaled, scaled**2]), self._padded)

    def scores(self, window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Correlation, and the number of points compared, by the window's first row and column."""
        rows, columns = np.subtract(self._shape, window.shape) + 1
        products = (
            self._spectra[[0, 1, 2, 0, 0, 1]] * self._moments(window).conj()[[0, 0, 0, 1, 2, 1]]
        )
        count, a, aa, b, bb, ab = np.fft.irfft2(products, self._padded)[:, :rows, :columns]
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
