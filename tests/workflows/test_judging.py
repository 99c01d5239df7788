"""`evaluate`, `verify`, `tolerance` and `demo`, on a small stack and on the bundled ones."""

import json
import shutil

import numpy as np
import pytest

import fabkit
from fabkit.core.relief import narrow_pits
from fabkit.training.sensitivity import Sensitivity


@pytest.fixture(scope="module")
def stack(small_design):
    parts = {"objects": ["digit:7", "bars:3"], "diffusers": ["K1", "B1"]}
    return fabkit.train(small_design.changed(parts=parts), steps=200, summarise=False).stack


@pytest.fixture(scope="module")
def kit(stack, tmp_path_factory):
    return fabkit.build_kit(stack, tmp_path_factory.mktemp("verify") / "kit").folder


def test_the_meshes_form_the_image_of_the_design(stack, kit, fabkit_cli):
    done = fabkit_cli("verify", kit, "--count", 8, "--json")
    found, wanted = json.loads(done.out), fabkit.evaluate(stack, count=8)
    assert (done.code, found["faults"]) == (0, [])
    assert found["pcc"] == pytest.approx(wanted.pcc, abs=1e-4)
    assert found["pcc_no_layers"] == pytest.approx(wanted.no_layers.pcc, abs=1e-4)
    assert found["pcc_kit_parts"] > found["pcc_kit_parts_no_layers"]
    assert (kit / "verify.html").read_text().count("<img") == 2


def test_swapped_layers_fail_and_cost_pcc(stack, kit, tmp_path, fabkit_cli):
    files = shutil.copytree(kit, tmp_path / "kit") / "stl"
    shutil.copy(kit / "stl/layer_1.stl", files / "layer_2.stl")
    shutil.copy(kit / "stl/layer_2.stl", files / "layer_1.stl")
    done = fabkit_cli("verify", files.parent, "--count", 8, "--json")
    assert done.code == 1 and "layer_1.stl" in done.err
    assert json.loads(done.out)["pcc"] < fabkit.evaluate(stack, count=8).pcc


def test_each_bearable_error_costs_about_the_allowed_loss(stack, tmp_path):
    result = fabkit.tolerance(stack, tmp_path, count=4, draws=4, allowed_loss=0.01)
    judge = Sensitivity(stack, fabkit.sample_objects(stack.design, "strokes", 4))
    found = [sweep for sweep in result.sweeps if sweep.limit_found]
    assert len(result.sweeps) == 8 and len(found) >= 2
    for sweep in found:
        signs = (1, -1) if sweep.levels[0] < 0 else (1,)
        loss = max(judge.losses({sweep.error: sign * sweep.bearable}).mean() for sign in signs)
        assert loss == pytest.approx(0.01, abs=0.003), sweep.error
        assert sweep.bearable_sd > 0
    assert "<img" in result.report.read_text()


def test_a_loose_fixture_is_not_held(stack):
    loose = stack.design.changed(parts={"pin_play_mm": 1.0})
    result = fabkit.tolerance(
        fabkit.Stack(loose, stack.thickness_mm), count=2, draws=1, allowed_loss=0.005
    )
    assert not result.flat()["fixture_holds"]


def test_a_vanishing_error_costs_nothing_though_the_design_is_rebuilt(stack):
    judge = Sensitivity(stack, fabkit.sample_objects(stack.design, "strokes", 2))
    assert abs(judge.losses({"wavelength": 1e-6, "xy_scale": 1e-7, "beam": 1e-6})).max() < 1e-4


def test_the_reading_is_the_irradiance_times_the_detectors_area(stack):
    from fabkit.workflows.light_budget import signal_over_noise

    faint = {"height_rms_mm": 0.005}
    design = stack.design.changed(material={"extinction": 0}, diffuser=faint, object_size_mm=14.4)
    flat, window = fabkit.Stack(design, np.full((2, 48, 60), 0.6)), np.ones((1, 48, 60))
    signal = signal_over_noise(flat, window, fabkit.Light(2, 10, beam_mm=100), "cpu")
    faces = (4 * 1.74 / 2.74**2) ** 6
    assert signal.reading_nw == pytest.approx(2e6 * 0.125 / (np.pi * 50**2) * faces, rel=0.15)
    weak = signal_over_noise(
        flat, window, fabkit.Light(0.9 * signal.least_power_mw, 10, 100), "cpu"
    )
    assert weak.signal_to_noise == pytest.approx(2.7) and not weak.above_noise


def test_the_bundled_plates_can_be_printed_create_no_power_and_image():
    stack = fabkit.load_stack("form3")
    assert not narrow_pits(stack.thickness_mm, 2).any()
    assert fabkit.lossless_gain(stack.design, stack.thickness_mm) <= 1
    scores = fabkit.evaluate(stack, count=6)
    assert scores.pcc > scores.no_layers.pcc + 0.15 and scores.ideal is None


def test_ideal_figures_stand_only_beside_the_printed_ones(fabkit_cli):
    scores = json.loads(fabkit_cli("evaluate", "paper", "--count", 4, "--json").out)
    assert scores["model"] == "printed"
    assert scores["pcc_ideal"] > 0.78 > scores["pcc"]


def test_the_demo_reads_its_bars_back_from_simulated_scans(tmp_path, fabkit_cli):
    done = fabkit_cli("demo", "-o", tmp_path / "demo", "--json")
    assert done.code == 0, done.err
    scans = json.loads((tmp_path / "demo/analysis/results.json").read_text())["scans"]
    assert len(scans) == 15 and all(row["simulated"] for row in scans)
    assert all(row["pcc"] == pytest.approx(row["pcc_predicted"], abs=0.01) for row in scans)
    periods = [row["period_mm"] for row in scans if "bars_12" in row["file"]]
    assert periods == pytest.approx([12] * 3, rel=0.1)
