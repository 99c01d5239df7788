from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

import fabkit
from fabkit import Deviations
from fabkit.optics.intensity import intensity_of
from fabkit.optics.printed import COARSE, FINE, MEDIUM, PrintedModel
from fabkit.optics.relief import Slices, cross_relief
from fabkit.optics.thin import ThinModel


def overlap(a, b):
    return abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)


def blob(design, waist_mm=3.0):
    grid = design.grid
    beam = np.exp(-(grid.x_mm**2 + grid.y_mm[:, None] ** 2) / waist_mm**2)
    return torch.tensor(beam[None], dtype=torch.complex64)


def hills(design, seed=0):
    heights = np.array([design.diffuser_height_mm(seed + n) for n in range(design.layer_count)])
    return torch.tensor(1.15 + 0.5 * np.tanh(2 * heights), dtype=torch.float32)


@pytest.mark.parametrize("fidelity", [COARSE, FINE])
def test_slabs_delay_absorb_and_reflect_as_their_closed_form(small_design, fidelity):
    thickness = np.array([0.83, 1.41])[:, None] * np.ones(8)
    found = fabkit.propagate_plates(np.ones(8), thickness, small_design, fidelity=fidelity)
    n, k = small_design.material.complex_index, 2 * np.pi / 0.75
    path = small_design.detector_z_mm + (n - 1) * (0.83 + 1.41)
    assert found == pytest.approx((4 * n / (1 + n) ** 2) ** 2 * np.exp(1j * k * path), rel=1e-3)


def test_a_wedge_bends_the_light_towards_its_thick_side_by_snells_law():
    design = fabkit.Design().changed(
        grid={"rows": 40, "columns": 64},
        distances={"layer_gaps_mm": [2], "last_layer_to_detector_mm": 20},
        material={"extinction": 0},
    )
    slope, x = 0.055, design.grid.x_mm
    wedge = np.broadcast_to(1.15 + slope * x, (1, 40, 64))
    power = abs(fabkit.propagate_plates(blob(design)[0].numpy(), wedge, design)).sum(0) ** 2
    apex = np.arctan(slope)
    wanted = (20 - 0.05) * np.tan(np.arcsin(1.74 * np.sin(apex)) - apex)
    assert np.average(x, weights=power) == pytest.approx(wanted, rel=0.04)


@pytest.mark.parametrize("fidelity", [COARSE, MEDIUM, FINE])
@pytest.mark.parametrize("square", [1, 2, 3])
def test_lossless_checkerboards_create_no_power(small_design, fidelity, square):
    design = small_design.changed(material={"extinction": 0})
    board = 0.6 + 1.1 * ((np.indices((48, 60)) // square).sum(0) % 2)
    field = np.exp(2j * np.pi * design.diffuser_height_mm(0) / design.wave_mm)
    bare = replace(fidelity, reflections=False)
    out = fabkit.propagate_plates(field, np.array([board, board]), design, fidelity=bare)
    assert (abs(out) ** 2).sum() <= field.size * 1.0001


def test_relief_too_fine_for_the_method_is_told_from_smooth_relief(small_design):
    board = 0.6 + 1.1 * (np.indices((48, 60)).sum(0) % 2)
    assert fabkit.lossless_gain(small_design, np.array([board, board])) > 1.02
    assert fabkit.lossless_gain(small_design, hills(small_design).numpy()) < 1


@pytest.mark.parametrize(("name", "least"), [("rough", 0.68), ("smooth", 0.86)])
def test_cuts_overlap_the_full_wave_fields(test_data, name, least):
    cut = np.load(test_data / "fullwave" / f"{name}.npz")
    found = fabkit.propagate_plates(cut["field_in"], cut["thickness_mm"], fabkit.Design())
    assert overlap(found, cut["field_out"]) >= least
    assert 0.6 < (np.linalg.norm(found) / np.linalg.norm(cut["field_out"])) ** 2 < 1.4


def test_the_rim_passes_nothing(small_design):
    model = PrintedModel(small_design, MEDIUM)
    rows, columns = (np.abs(np.arange(size) - (size - 1) / 2) for size in model.shape)
    beside = np.exp(-(((columns - model.shape[1] / 2) / 8) ** 2) - (rows[:, None] / 8) ** 2)
    spectrum = torch.fft.fft2(torch.tensor(beside[None], dtype=torch.complex64))
    arrived = model.samples(spectrum, torch.full((2, 48, 60), 0.6))
    assert intensity_of(arrived).sum() < 1e-4 * (beside**2).sum()


def test_a_shifted_plate_is_its_map_moved_right_and_up(small_design):
    plates, field = hills(small_design), blob(small_design, 2)
    moved = torch.stack([plates[0].roll((-1, 2), (0, 1)), plates[1]])
    errors = Deviations(shift_mm=((0.6, 0.3), (0, 0)))
    found = PrintedModel(small_design, MEDIUM, deviations=errors)(field, plates)
    wanted, unmoved = (PrintedModel(small_design, MEDIUM)(field, one) for one in (moved, plates))
    assert (found - wanted).norm() < 0.01 * (unmoved - wanted).norm()


def test_a_turned_plate_turns_its_image_anticlockwise():
    design = fabkit.Design().changed(
        grid={"rows": 64, "columns": 64},
        distances={"layer_gaps_mm": [2], "last_layer_to_detector_mm": 30},
        material={"extinction": 0},
    )
    x, y = design.grid.x_mm, design.grid.y_mm[:, None]
    wedge = torch.tensor(np.broadcast_to(1.15 + 0.055 * x, (1, 64, 64)), dtype=torch.float32)
    model = PrintedModel(design, MEDIUM, deviations=Deviations(rotation_deg=(10,)))
    image = model(blob(design), wedge)[0].numpy()
    assert np.degrees(np.arctan2((image * y).sum(), (image * x).sum())) == pytest.approx(
        10, abs=0.3
    )


def test_errors_of_spacing_and_index_equal_a_design_made_so(small_design):
    plates, field = hills(small_design), blob(small_design)
    errors = Deviations(axial_mm=(0.2, 0), index=0.01)
    found = PrintedModel(small_design, FINE, deviations=errors)(field, plates)
    made = small_design.changed(distances={"layer_gaps_mm": [2.2, 2.3]}, material={"index": 1.75})
    wanted = PrintedModel(made, FINE, range_mm=(0.6, 1.7))(field, plates)
    assert (found - wanted).norm() < 0.01 * wanted.norm()


def test_a_relief_has_the_gradient_of_finite_differences():
    torch.manual_seed(0)
    transfers, spectra = torch.randn(2, 2, 4, 6, dtype=torch.complex128) / 10
    slices = Slices(3, transfers, 0.4 + 0.1j, (2, 2))
    opening = (torch.arange(24).view(4, 6) % 5 > 0).to(spectra.dtype)
    inputs = [spectra, 3 * torch.rand(2, 3, dtype=torch.float64)]
    assert torch.autograd.gradcheck(
        lambda *both: intensity_of(cross_relief(*both, slices, opening)),
        [one.requires_grad_() for one in inputs],
    )


@pytest.mark.parametrize("kind", [partial(PrintedModel, fidelity=MEDIUM), ThinModel])
def test_layers_have_the_gradient_of_finite_differences(small_design, kind):
    model, field = kind(small_design), torch.cat([blob(small_design), blob(small_design, 5)])
    plates, weight = hills(small_design).requires_grad_(), hills(small_design, 9)[0] - 1.15
    (model(field, plates) * weight).sum().backward()
    step = 1e-3 * plates.grad / plates.grad.abs().max()
    up, down = ((model(field, plates.detach() + one) * weight).sum() for one in (step, -step))
    assert float(up - down) / 2 == pytest.approx(float((plates.grad * step).sum()), rel=0.02)


def test_a_flat_printed_diffuser_only_dims_the_image(small_design):
    stack = fabkit.Stack(small_design, hills(small_design).numpy())
    objects = fabkit.sample_objects(small_design, "strokes", 1).repeat(2, 0)
    bare, through = fabkit.predict_images(stack, objects, [None, np.full((48, 60), 0.6)])
    n = small_design.material.complex_index
    passed = abs(4 * n / (1 + n) ** 2) ** 2 * np.exp(-4 * np.pi * n.imag * 0.6 / 0.75)
    assert through.sum() / bare.sum() == pytest.approx(passed, rel=0.03)
    assert np.corrcoef(bare.ravel(), through.ravel())[0, 1] > 0.99
