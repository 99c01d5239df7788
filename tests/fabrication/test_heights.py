import numpy as np
import pytest

import fabkit
from fabkit.fabrication.heights import unwrapped_diffusers

WAVE_MM = 0.75 / 0.74


def thickness_of(phase, step=0.0, **options):
    return fabkit.phase_to_thickness(
        phase, wave_mm=WAVE_MM, base_mm=0.6, layer_height_mm=step, **options
    )


def worst_phase_error(thickness, phase):
    """In radians, after the constant that no image depends on."""
    error = np.exp(1j * (2 * np.pi * thickness / WAVE_MM - phase))
    return np.abs(np.angle(error / error.mean())).max()


def test_more_resin_is_more_phase():
    phase = np.random.default_rng(0).uniform(-20, 20, (30, 20))
    thickness = thickness_of(phase)
    assert worst_phase_error(thickness, phase) < 1e-9
    assert thickness.min() >= 0.6 and thickness.max() < 0.6 + WAVE_MM


@pytest.mark.parametrize("step", [0.025, 0.05, 0.1])
def test_snapping_errs_by_half_a_print_layer_at_most(step):
    phase = np.random.default_rng(0).uniform(0, 7, (60, 60))
    thickness = thickness_of(phase, step)
    np.testing.assert_allclose(thickness / step, np.rint(thickness / step), atol=1e-6)
    assert worst_phase_error(thickness, phase) < 1.05 * np.pi * step / WAVE_MM


def test_a_gentle_map_about_zero_gets_no_wall():
    ramp = np.linspace(-1, 1, 50) * np.ones((4, 1))
    assert np.abs(np.diff(thickness_of(ramp % (2 * np.pi)))).max() < 0.01


def test_the_wall_goes_where_there_is_no_light():
    ramp = np.linspace(0, 2.4 * np.pi, 100) * np.ones((3, 1))
    for lit in (np.s_[10:40], np.s_[40:70], np.s_[70:]):
        weight = np.zeros(ramp.shape)
        weight[:, lit] = 1
        assert np.abs(np.diff(thickness_of(ramp, weight=weight)[:, lit])).max() < 0.1


def test_wrapped_and_unwrapped_diffusers_delay_the_light_alike():
    design = fabkit.Design().changed(grid={"rows": 60, "columns": 80})
    phase = 2 * np.pi * design.diffuser_height_mm(3) / WAVE_MM
    wrapped, (unwrapped,) = (
        fabkit.diffuser_thickness(design, 3),
        unwrapped_diffusers(design, [3])[0],
    )
    assert wrapped.max() <= design.max_thickness_mm < unwrapped.max()
    assert max(worst_phase_error(map_mm, phase) for map_mm in (wrapped, unwrapped)) < 0.17
