import numpy as np
import pytest
from scipy import ndimage

from fabkit.core.relief import drop_pillars, fill_pits, least_pixels


@pytest.mark.parametrize("pixels", [1, 2, 3])
def test_filling_and_dropping_are_grey_closing_and_opening(pixels):
    stack = np.random.default_rng(0).integers(0, 9, (2, 15, 20)).astype(float)
    size, inside = (1, pixels, pixels), np.s_[:, 3:-3, 3:-3]
    assert np.array_equal(
        fill_pits(stack, pixels)[inside], ndimage.grey_closing(stack, size)[inside]
    )
    assert np.array_equal(
        drop_pillars(stack, pixels)[inside], ndimage.grey_opening(stack, size)[inside]
    )


def test_a_feature_of_exactly_the_least_width_prints():
    assert [least_pixels(0.6, pitch) for pitch in (0.2, 0.29, 0.3, 1)] == [3, 3, 2, 1]
