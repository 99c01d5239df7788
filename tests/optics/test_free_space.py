import numpy as np
import pytest
import torch

import fabkit
from fabkit.core.grid import Grid
from fabkit.optics.window import fit, resample_spectrum

WAVELENGTH = 0.75


def relative_error(found, wanted):
    return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)


def complex_source_beam(grid, z, depth, tilt=0.0):
    """An exact solution of Helmholtz's equation: a point source at an imaginary place."""
    x = grid.x_mm - 1j * depth * np.sin(tilt)
    r = np.sqrt(x**2 + grid.y_mm[:, None] ** 2 + (z - 1j * depth * np.cos(tilt)) ** 2)
    r = np.where(r.imag > 0, -r, r)
    k = 2 * np.pi / WAVELENGTH
    return np.exp(1j * k * r - k * depth) / r


@pytest.mark.parametrize("pitch", [0.1, 0.3, 0.6, 1.0])
@pytest.mark.parametrize("distance", [0.0, 0.05, 0.5, 2, 40, 300])
def test_a_beam_follows_its_closed_form_at_any_gap_and_pitch(pitch, distance):
    grid = Grid(rows=72, columns=90, pitch_mm=pitch)
    depth = np.pi * (8 * pitch) ** 2 / WAVELENGTH
    start, wanted = (complex_source_beam(grid, z, depth, 0.02) for z in (0.5, 0.5 + distance))
    found = fabkit.propagate(start, pitch_mm=pitch, wavelength_mm=WAVELENGTH, distance_mm=distance)
    assert relative_error(found, wanted) < 1e-4


def test_light_that_leaves_one_side_does_not_come_back_at_the_other():
    grid = Grid(rows=64, columns=64, pitch_mm=0.3)
    start = complex_source_beam(grid, 0.5, 20, tilt=0.6)
    found = fabkit.propagate(start, pitch_mm=0.3, wavelength_mm=WAVELENGTH, distance_mm=28)
    assert np.linalg.norm(found[:, :32]) < 1e-3 * np.linalg.norm(start)


def test_a_round_hole_has_its_closed_form_on_the_axis():
    grid, radius, z, k = (
        Grid(rows=201, columns=201, pitch_mm=0.05),
        4.0,
        12.0,
        2 * np.pi / WAVELENGTH,
    )
    hole = np.clip((radius - np.hypot(grid.x_mm, grid.y_mm[:, None])) / 0.05 + 0.5, 0, 1)
    found = fabkit.propagate(hole, pitch_mm=0.05, wavelength_mm=WAVELENGTH, distance_mm=z)
    edge = np.hypot(z, radius)
    assert found[100, 100] == pytest.approx(
        np.exp(1j * k * z) - z / edge * np.exp(1j * k * edge), abs=3e-3
    )


def test_screens_agree_with_torchoptics_direct_integration(small_design):
    torchoptics = pytest.importorskip("torchoptics")
    rng = np.random.default_rng(0)
    field = rng.normal(size=(48, 60)) + 1j * rng.normal(size=(48, 60))
    phase = rng.uniform(0, 2 * np.pi, (2, 48, 60))
    theirs = torchoptics.Field(torch.tensor(field), wavelength=WAVELENGTH, spacing=0.3)
    for z, screen in zip(small_design.layer_planes_mm, phase, strict=True):
        theirs = theirs.propagate_to_z(z, propagation_method="DIM")
        theirs = theirs.modulate(torch.tensor(np.exp(1j * screen)))
    theirs = theirs.propagate_to_z(small_design.detector_z_mm, propagation_method="DIM")
    ours = fabkit.propagate_screens(field, phase, small_design)
    assert relative_error(ours, theirs.data.numpy()) < 1e-4


def test_resampling_keeps_a_wave_in_its_place():
    def wave(count):
        return torch.exp(2j * torch.pi * 3 * (torch.arange(count) + 0.5) / count).expand(4, count)

    finer = torch.fft.ifft2(resample_spectrum(torch.fft.fft2(wave(12)), (4, 36)))
    assert torch.allclose(finer, wave(36), atol=1e-5)


@pytest.mark.parametrize("shape", [(8, 9), (11, 6), (7, 7)])
def test_padding_and_cropping_undo_each_other(shape):
    maps = torch.rand(2, 5, 6)
    assert torch.equal(fit(fit(maps, shape), (5, 6)), maps)


def test_the_lens_forms_an_upright_image():
    design = fabkit.load_design("paper")
    ell = np.zeros((1, 240, 240))
    ell[0, 60:170, 70:90] = ell[0, 150:170, 70:140] = 1
    stack = fabkit.Stack(design, np.ones((4, 240, 240)))
    image = fabkit.predict_images(stack, ell, [None], model="lens")
    assert np.corrcoef(image.ravel(), ell.ravel())[0, 1] > 0.93
