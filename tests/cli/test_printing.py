import json
import tomllib

import numpy as np
import pytest
import scipy.io

import fabkit
from fabkit.core.grid import Grid
from fabkit.fabrication.raster import solid_depth
from fabkit.fabrication.soundness import solid_faults
from fabkit.formats.stl import read_stl

D2NN = "--unit", "rad", "--pitch", 0.4, "--wavelength", 0.75, "--delta-n", 0.7227
D2NN_WAVE_MM = 0.75 / 0.7227


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def heights(path, shape, pitch_mm):
    mesh = read_stl(path)
    assert not solid_faults(mesh)
    return solid_depth(mesh, shape, pitch_mm)


def test_a_published_layer_becomes_a_plate_of_the_right_heights(fabkit_cli, test_data, tmp_path):
    file = test_data / "measured" / "d2nn_phase_rad.csv"
    assert fabkit_cli("mesh", file, *D2NN, "-o", "plate.stl").code == 0
    wanted = 0.6 + np.loadtxt(file, delimiter=",") / (2 * np.pi) * D2NN_WAVE_MM
    assert np.abs(heights(tmp_path / "plate.stl", (200, 200), 0.4) - wanted).max() < 0.02501


def test_a_published_layer_becomes_a_kit(fabkit_cli, test_data, tmp_path):
    file = test_data / "measured" / "d2nn_phase_rad.csv"
    few = "--diffuser", "B1", "--object", "bars:12", "--no-predict"
    assert fabkit_cli("build", "paper", "-o", "kit", "--layers", file, *D2NN, *few).code == 0
    found = heights(tmp_path / "kit/stl/layer_1.stl", (200, 200), 0.4)
    error = np.exp(1j * (2 * np.pi * found / D2NN_WAVE_MM - np.loadtxt(file, delimiter=",")))
    assert np.abs(np.angle(error / error.mean())).max() < 0.3


def test_matlab_layers_for_140_ghz_get_a_fitting_kit(fabkit_cli, tmp_path):
    phase = np.random.default_rng(0).uniform(-np.pi, np.pi, (20, 36, 3))
    scipy.io.savemat("layers.mat", {"phi": phase})
    options = "--unit", "rad", "--pitch", 2, "--wavelength", 2.141, "--gap", 20, "--json"
    done = fabkit_cli("build", "form3", "-o", "kit", "--layers", "layers.mat", *options)
    assert {"layer_3", "spacer_before_3", "holder_2"} <= set(json.loads(done.out)["parts"])
    check = fabkit.check_kit(tmp_path / "kit")
    assert not check.faults and check.stack.design.grid == Grid(rows=20, columns=36, pitch_mm=2)
    assert np.ptp(check.stack.thickness_mm) == pytest.approx(2.141 / 0.74, abs=0.05)


def test_mesh_adds_the_base_snaps_and_keeps_earlier_files(fabkit_cli, tmp_path):
    np.save("map.npy", [[0, 120, 330.0]])
    command = "mesh", "map.npy", "--unit", "um", "--pitch", 1, "-o", "a é.stl"
    assert json.loads(fabkit_cli(*command, "--json").out)["size_mm"] == [3, 1, 0.95]
    assert "already exists" in fabkit_cli(*command, "--base", 1).err
    np.testing.assert_allclose(heights(tmp_path / "a é.stl", (1, 3), 1), [[0.6, 0.7, 0.95]], 1e-6)
    fabkit_cli(*command, "--base", 1, "--layer-height", 0, "--force")
    np.testing.assert_allclose(heights(tmp_path / "a é.stl", (1, 3), 1), [[1, 1.12, 1.33]], 1e-6)


def test_calibration_reaches_a_bare_plate(fabkit_cli, tmp_path):
    readings = "--bar", 98, "--steps", 0.7, 1.7, 2.7, 3.7, 4.7
    lines = fabkit_cli("calibrate", *readings, "-o", "mine.toml").out
    assert tomllib.loads(lines)["printer"] == {"xy_scale": 0.98, "z_scale": 1, "z_offset_mm": 0.3}
    np.save("map.npy", np.ones((2, 2)))
    options = "--unit", "mm", "--pitch", 4.9, "--base", 0, "--printer", "mine.toml"
    fabkit_cli("mesh", "map.npy", *options, "-o", "a.stl")
    np.testing.assert_allclose(read_stl(tmp_path / "a.stl").bounds_mm[1], (5, 5, 1.3), 1e-6)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("mesh map.npy --unit mm --pitch 1 --base 0 -o a.stl", "map.npy: the thickness at row 0"),
        ("mesh map.npy --unit rad --pitch 1 -o a.stl", "--wavelength and --delta-n"),
        ("mesh map.npy --unit mm --pitch 0.0003 -o a.stl", "lengths are in millimetres"),
        ("mesh map.npy --unit inch --pitch 1 -o a.stl", "can't be 'inch'"),
        ("mesh map.npy --unit mm --pitch 1 -o a.obj", ".stl or .3mf"),
        ("mesh stack.npy --unit mm --pitch 1 -o a.stl", "choose one with --layer"),
        ("mesh long.npy --unit mm --pitch 1 -o a.stl", "over the limit"),
        ("build form3 -o kit --layers map.npy", "--unit is needed"),
        ("build form3 -o kit --pitch 0.4", "need --layers"),
        ("build form3 -o kit --printer form9", "one of form3"),
        ("part spacer -o a.stl", "needs --length"),
        ("part washer -o a.stl", "no part is called"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(fabkit_cli, tmp_path, command, cause):
    for name, shape in {"map": (2, 2), "stack": (2, 3, 3), "long": (1, 20_001)}.items():
        np.save(name, np.zeros(shape))
    done = fabkit_cli(*command.split())
    assert done.code == 1 and cause in done.err
    assert len(list(tmp_path.iterdir())) == 3
