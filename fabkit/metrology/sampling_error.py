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
    for _ in range(2):
        count = terms.shape[-1]
        width = max(1, count // BLOCKS_A_SIDE)
        running = np.concatenate([np.zeros((*terms.shape[:-1], 1)), terms.cumsum(-1)], -1)
        ends = np.arange(1, count + width)
        blocks = running[..., np.minimum(ends, count)] - running[..., np.maximum(ends - width, 0)]
        terms = blocks.swapaxes(-1, -2) / np.sqrt(width)
    return FEW_BLOCKS_FACTOR * np.sqrt((terms**2).sum((-2, -1)))
