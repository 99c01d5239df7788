"""Scans and height maps of a small kit, made from its files and analysed from theirs."""

import csv
import json
import re
import statistics

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import fabkit
from fabkit.core.targets import bar_target
from fabkit.workflows.experiment_files import named_in
from fabkit.workflows.kit_contents import stencil_amplitude

DESIGN = fabkit.Design().changed(
    grid={"rows": 64, "columns": 72},
    distances={"layer_gaps_mm": (2.0, 2.0)},
    scan={"rows": 30, "columns": 32, "step_mm": 0.5, "noise": 0.0},
    parts={"objects": ("digit:7", "bars:3.6"), "diffusers": ("B1",)},
)
WAVES = gaussian_filter(np.random.default_rng(0).normal(size=(2, 64, 72)), (0, 2, 2))
STACK = fabkit.Stack(DESIGN, 0.6 + (4 * WAVES % 1 / 0.05).round() * 0.05)


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measuring") / "kit"
    fabkit.build_kit(STACK, folder, predict=False)
    return folder


def save_scan(path, image):
    fabkit.write_scan(path, fabkit.simulate_scan(image, DESIGN.grid, DESIGN.scan))


def save_bars(path, period_mm):
    save_scan(path, gaussian_filter(bar_target(DESIGN.grid, period_mm), 1.5))


def test_a_chiral_stencil_matches_its_own_scan_and_not_a_mirrored_one(kit, tmp_path):
    stencil = kit / "stl/object_digit_7.stl"
    seven = stencil_amplitude(stencil, DESIGN.grid)
    assert seven[:32].sum() > 1.3 * seven[32:].sum()  # its bar is at the top
    save_scan(tmp_path / "true.csv", seven)
    save_scan(tmp_path / "mirrored.csv", seven[:, ::-1])
    assert fabkit.measure_pcc(tmp_path / "true.csv", stencil)["pcc"] > 0.9999
    assert (
        fabkit.measure_pcc(tmp_path / "mirrored.csv", stencil)["better_orientation"] == "--flip x"
    )


def test_a_table_gives_sample_deviations_by_group_and_outlives_a_bad_file(tmp_path):
    periods = {"a.csv": 3.5, "b.csv": 3.6, "é c.csv": 3.85}
    for name, period in periods.items():
        save_bars(tmp_path / name, period)
    (tmp_path / "bad.csv").write_bytes(b"\0\1\2")
    table = tmp_path / "scans.csv"
    table.write_text(
        "file,object,group\na.csv,bars:3.6,<b>New\nbad.csv,bars:3.6,<b>New\n"
        "b.csv,Bars:3.60,<b>new\né c.csv,bars:3.6,<b>NEW\n",
        "utf-8",
    )
    result = fabkit.analyze(table, tmp_path / "out")
    [group], [error] = result.groups, result.errors
    assert "bad.csv: binary" in error
    assert group["period_mean_mm"] == pytest.approx(statistics.mean(periods.values()), rel=0.005)
    assert group["period_sd_mm"] == pytest.approx(statistics.stdev(periods.values()), rel=0.05)
    alone = fabkit.measure_pcc(tmp_path / "a.csv", "bars:3.6")["pcc"]
    with (tmp_path / "out/results.csv").open(encoding="utf-8") as file:
        assert float(next(csv.DictReader(file))["pcc"]) == pytest.approx(alone, abs=1e-6)
    assert json.loads((tmp_path / "out/results.json").read_text())["failed"] == 1
    page = result.report.read_text("utf-8")
    assert "&lt;b&gt;New" in page
    assert "<b>" not in page
    assert "simulated, not measured" in page
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)', page))
    with pytest.raises(fabkit.FabkitError, match="--force"):
        fabkit.analyze(table, tmp_path / "out")


def test_a_folder_takes_groups_from_subfolders_and_objects_from_names(kit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    seven = stencil_amplitude(kit / "stl/object_digit_7.stl", DESIGN.grid)
    save_scan(tmp_path / "day/new/Digit-7 take 1.csv", seven)
    spot = np.exp(-((DESIGN.grid.x_mm - 1) ** 2 + DESIGN.grid.y_mm[:, None] ** 2) / 4)
    save_scan(tmp_path / "day/beam.csv", spot)
    result = fabkit.analyze("day", kit=kit, predict=False)
    beam, digit = result.scans
    assert (digit["group"], digit["object"], digit["resolved"]) == ("new", "digit_7", None)
    assert digit["pcc"] > 0.9999
    assert beam["centroid_x_mm"] == pytest.approx(1, abs=0.02)
    assert fabkit.analyze("day").folder != result.folder


def test_a_scan_of_the_predicted_image_has_the_predicted_pcc(kit, tmp_path):
    seven = stencil_amplitude(kit / "stl/object_digit_7.stl", DESIGN.grid)
    save_scan(tmp_path / "a.csv", fabkit.predict_images(STACK, seven[None], [None])[0])
    (tmp_path / "t.csv").write_text("file,object,diffuser\na.csv,digit_7,none\na.csv,digit_7,B1\n")
    same, other = fabkit.analyze(tmp_path / "t.csv", tmp_path / "out", kit=kit).scans
    assert same["pcc_predicted"] == pytest.approx(same["pcc"], abs=0.002)
    assert other["pcc_predicted"] != pytest.approx(same["pcc"], abs=0.002)


@pytest.mark.parametrize("bare", [False, True])
def test_a_height_map_gives_the_lines_for_the_design_file(fabkit_cli, kit, tmp_path, bare):
    part = kit / "stl/layer_2.stl"
    if bare:
        np.save(tmp_path / "layer.npy", STACK.thickness_mm[1])
        flags = "--unit", "mm", "--pitch", 0.3, "--base", 0, "-o", (part := tmp_path / "bare.stl")
        fabkit_cli("mesh", tmp_path / "layer.npy", *flags)
    microns = 900 * np.kron(STACK.thickness_mm[1], np.ones((4, 4)))[20:200, 50:]
    np.savetxt(tmp_path / "map.txt", microns, "%.1f")
    flags = "--step", 0.075 * 1.01, "--design", kit, "--plot", tmp_path / "map.png", "--json"
    found = json.loads(fabkit_cli("surface", tmp_path / "map.txt", "--against", part, *flags).out)
    assert (found["height_gain"], found["xy_scale"]) == pytest.approx((0.9, 1.01), rel=0.001)
    assert found["design_lines"][2] == f"z_scale = {found['height_gain']:.4f}"
    radians = 2 * np.pi * 0.74 / 750 * found["rms_error_um"]
    assert found["rms_error_rad"] == pytest.approx(radians)
    assert bare or found["pcc_predicted"] != found["pcc_designed"]
    assert (tmp_path / "map.png").exists()


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("Digit7_B2.csv", "digit_7"),
        ("a digit_7.2.csv", "digit_7"),
        ("digit_77.csv", ""),
        ("bars12mm.csv", "bars_12"),
        ("bars_12_2.csv", "bars_12"),
        ("bars_10p8.csv", "bars_10.8"),
        ("bars 10,8 new.csv", "bars_10.8"),
        ("bars_12.8.csv", ""),
        ("bars_12_at_45.csv", ""),
        ("bars_12_at_90.csv", "bars_12_at_90"),
    ],
)
def test_a_file_is_matched_to_its_object_by_whole_numbers(file, name):
    assert named_in(file, ["digit_7", "bars_12", "bars_10.8", "bars_12_at_90"]) == name


def test_dark_and_unmatched_scans_stay_out_of_the_means_and_are_told(kit, tmp_path):
    day = tmp_path / "day"
    seven = stencil_amplitude(kit / "stl/object_digit_7.stl", DESIGN.grid)
    save_scan(day / "digit_7_B1 dark subtracted.csv", seven)
    save_scan(day / "digit_7_dark.csv", np.random.default_rng(0).random(seven.shape))
    save_bars(day / "fine.csv", 3.2)
    save_bars(day / "wide.csv", 3.9)
    (day / "scan.001").touch()
    result = fabkit.analyze(day, tmp_path / "out", kit=kit, predict=False)
    groups = {group["object"]: group for group in result.groups}
    assert (groups["digit_7"]["scans"], groups["dark"]["pcc_mean"]) == (1, None)
    assert groups["(all)"]["pcc_mean"] > 0.999 and groups["(all)"]["compared"] == 1
    assert (groups[""]["resolved"], groups[""]["period_mean_mm"]) == (2, None)
    assert result.scans[0]["diffuser"] == "B1"
    assert re.search(r"no PCC for fine\.csv, wide\.csv.*over scan\.001", " ".join(result.warnings))
