import numpy as np
import pytest
from scipy.special import erf

from fabkit.core.scan import Scan
from fabkit.metrology.beam import measure_beam

X, Y = np.arange(60) - 29.5, 24.5 - np.arange(50)[:, None]


@pytest.mark.parametrize(("wx", "wy", "overfills"), [(8, 6, False), (40, 30, True)])
def test_a_gaussian_beam_gives_its_centre_and_diameters(wx, wy, overfills):
    power = np.exp(-2 * ((X - 3) / wx) ** 2 - 2 * ((Y + 2) / wy) ** 2) + 0.05
    power += 0.001 * np.random.default_rng(0).normal(size=power.shape)
    beam = measure_beam(Scan.centred(power, 1), 10)
    assert (beam.centroid_x_mm, beam.centroid_y_mm) == pytest.approx((3, -2), abs=0.05)
    assert (beam.width_x_mm, beam.width_y_mm) == pytest.approx((2 * wx, 2 * wy), rel=0.02)
    assert bool(beam.warnings) == overfills


def test_uniformity_matches_the_integrals_over_the_objects_square():
    def mean(a):  # of exp(-a r²) over a square of side 30
        return (np.sqrt(np.pi / a) * erf(15 * np.sqrt(a)) / 30) ** 2

    beam = measure_beam(Scan.centred(np.exp(-(X**2 + Y**2) / 400), 1), 30)
    expected = 1 - np.sqrt(mean(2 / 400) / mean(1 / 400) ** 2 - 1)
    assert beam.uniformity == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize("seed", range(5))
def test_noise_has_no_width(seed):
    beam = measure_beam(Scan.centred(np.random.default_rng(seed).normal(5, 0.1, (42, 42)), 1), 30)
    assert np.isnan([beam.width_x_mm, beam.centroid_y_mm]).all()
    assert beam.uniformity == pytest.approx(0.98, abs=0.003) and "blocked" in beam.warnings[0]
