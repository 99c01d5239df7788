import numpy as np
from scipy.ndimage import gaussian_filter

from fabkit.metrology.lag import row_lag


def test_the_few_rows_of_an_aborted_scan_seldom_show_a_lag_by_chance():
    noise = np.random.default_rng(0).normal(size=(1500, 10, 42))
    assert sum(bool(row_lag(speckle)) for speckle in gaussian_filter(noise, (0, 0.8, 1.5))) <= 3
