"""Where evenly spaced samples lie, and how many suit an FFT."""

import math

import numpy as np


def centres_mm(count: int, pitch_mm: float) -> np.ndarray:
    """Ascending centres of `count` pixels that lie symmetrically about the axis."""
    return (np.arange(count) - (count - 1) / 2) * pitch_mm


def fast_size(least: float) -> int:
    """The next even size with only the factors 2, 3 and 5.

    Long rows of a multiple of 256 are passed over: a column of them falls on the same few cache
    lines, which slows a 2-D FFT by up to half.
    """
    size = 2 * math.ceil(least / 2 - 1e-6)
    while 30**16 % size or (size > 256 and size % 256 == 0):
        size += 2
    return size
