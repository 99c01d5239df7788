"""Error bars that allow for speckle, which ties neighbouring points together."""

import numpy as np

NORMAL_95 = 1.96
BLOCKS_A_SIDE = 6
FEW_BLOCKS_FACTOR = 1.25
"""Blocks miss some far correlation and a fit absorbs some noise. Set by coverage in simulation."""


def deviation_of_sum(terms: np.ndarray) -> np.ndarray:
    """Standard deviation of the sum over the last two axes of terms that average zero.

    It is the scatter of sums over every block of the picture (Bartlett's estimator).
    """
    for axis in (-2, -1):
        width = max(1, terms.shape[axis] // BLOCKS_A_SIDE)
        starts = np.arange(1 - width, terms.shape[axis])
        offsets = np.arange(terms.shape[axis]) - starts[:, None]
        blocks = ((offsets >= 0) & (offsets < width)) / np.sqrt(width)
        terms = blocks @ terms if axis == -2 else terms @ blocks.T
    return FEW_BLOCKS_FACTOR * np.sqrt((terms**2).sum((-2, -1)))
