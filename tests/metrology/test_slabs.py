import numpy as np
import pytest

from fabkit.core.errors import FabkitError
from fabkit.metrology.slabs import transmission
from fabkit.workflows.material import measure_material

THICKNESS = np.array([0, 0.6, 1.15, 2.0])
INDEX = 1.66 + 0.041j


def through(index, thickness_mm, wavelength_mm=0.75):
    """By the characteristic matrix of a film, relative to as much air."""
    air = 2 * np.pi * thickness_mm / wavelength_mm
    inverse = np.cos(index * air) - 0.5j * (index + 1 / index) * np.sin(index * air)
    return np.exp(-1j * air) / inverse


def fitted(tmp_path, heading, *columns, thickness=THICKNESS):
    table = np.column_stack([thickness, *columns])
    np.savetxt(tmp_path / "slabs.csv", table, delimiter=",", header=heading, comments="")
    return measure_material(tmp_path / "slabs.csv")


def test_transmission_agrees_with_the_characteristic_matrix():
    np.testing.assert_allclose(transmission(INDEX, THICKNESS, 0.75), through(INDEX, THICKNESS))


@pytest.mark.parametrize("sign", [1, -1])
def test_amplitude_and_wrapped_phase_give_index_and_extinction(tmp_path, sign):
    noise = 1 + 0.003 * np.random.default_rng(0).normal(size=(4, 2)) @ [1, 1j]
    field = 0.37 * np.exp(2j) * through(INDEX, THICKNESS) * noise
    phase = sign * np.degrees(np.angle(field))
    result = fitted(tmp_path, "thickness_mm,amplitude,phase_deg", abs(field), phase)
    assert result["index"] == pytest.approx(INDEX.real, abs=0.002)
    assert result["extinction"] == pytest.approx(INDEX.imag, abs=0.001)
    assert result["design_lines"][1] == f"index = {result['index']:.4f}"


def test_a_few_powers_give_extinction_and_no_index(tmp_path):
    decibels = 20 * np.log10(abs(through(INDEX, THICKNESS))) - 31
    result = fitted(tmp_path, "thickness (um),power (dBm)", decibels, thickness=1e3 * THICKNESS)
    assert result["index"] is None
    assert abs(result["extinction"] - INDEX.imag) < 2 * result["extinction_sd"] < 0.015
    assert not any("index" in line for line in result["design_lines"])


def test_thicknesses_that_leave_the_index_ambiguous_are_warned_of(tmp_path):
    thickness = np.array([0, 4.0, 8.0])
    field = through(INDEX, thickness)
    result = fitted(tmp_path, "thickness_mm,re,im", field.real, field.imag, thickness=thickness)
    assert result["index"] == pytest.approx(INDEX.real, abs=0.002)
    assert "fits as well" in result["warnings"][0]


def test_a_phase_needs_its_unit(tmp_path):
    with pytest.raises(FabkitError, match="phase_deg or phase_rad"):
        fitted(tmp_path, "thickness_mm,amplitude,phase", 1 - THICKNESS / 4, THICKNESS)
