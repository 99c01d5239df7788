import hashlib
import json
import shutil

import numpy as np
import pytest
import shapely
import trimesh

import fabkit
from fabkit.formats.manifest import read_manifest
from fabkit.workflows import kit as kit_module
from fabkit.workflows.kit_contents import kit_objects
from fabkit.workflows.surface_part import read_part

DESIGN = fabkit.Design().changed(
    name="<b>Größe</b>",
    grid={"rows": 24, "columns": 24, "pitch_mm": 1.5},
    distances={"layer_gaps_mm": [2, 2]},
    parts={"objects": ["digit:2"], "diffusers": ["K1", "B2"], "shims_mm": []},
)
LAYERS = 0.6 + 0.05 * np.random.default_rng(0).integers(0, 23, (2, 24, 24))
STACK = fabkit.Stack(DESIGN, LAYERS, None, (77,))
CALIBRATION = {"xy_scale": 0.99, "z_scale": 1.02, "z_offset_mm": 0.4, "hole_allowance_mm": 0.1}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return fabkit.build_kit(STACK, tmp_path_factory.mktemp("kits") / "my kit é").folder


@pytest.fixture
def kit(original, tmp_path):
    return shutil.copytree(original, tmp_path / "kit")


def test_the_same_inputs_give_the_same_bytes(original, tmp_path):
    assert contents(fabkit.build_kit(STACK, tmp_path / "again").folder) == contents(original)


def test_the_manifest_records_every_file_and_the_design(original):
    manifest = json.loads((original / "manifest.json").read_text(encoding="utf-8"))
    sums = {
        path.as_posix(): hashlib.sha256(data).hexdigest()
        for path, data in contents(original).items()
    }
    assert {part["file"]: part["sha256"] for part in manifest["parts"]} == {
        name: value for name, value in sums.items() if name.startswith("stl/")
    }
    assert {part["design_sha256"] for part in manifest["parts"]} == {sums["design.toml"]}
    assert all(f"3mf/{part['name']}.3mf" in sums for part in manifest["parts"])
    assert {"foil/object_digit_2.svg", "foil/mask.svg", "scan_positions.csv"} <= sums.keys()


def test_the_guide_is_offline_and_keeps_text_as_text(original):
    page = (original / "guide.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Größe" in page and "<b>Größe" not in page
    assert page.count('src="') == page.count('src="data:image/png') == 6
    assert "3 x 55 mm steel dowel pin" in page


def test_a_kits_optics_are_read_back_from_its_meshes(original):
    check = fabkit.check_kit(original)
    assert (check.faults, check.warnings) == ([], [])
    np.testing.assert_allclose(check.stack.thickness_mm, LAYERS, atol=1e-5)
    assert check.stack.design.distances == DESIGN.distances
    assert read_manifest(original).diffuser_seeds == {"K1": 77, "B2": 2}
    np.testing.assert_allclose(check.diffusers["K1"], fabkit.diffuser_thickness(DESIGN, 77))
    part = read_part(original / "stl" / "layer_2.stl")
    assert part.pitch_mm == 1.5 and np.allclose(part.thickness_mm, LAYERS[1])
    assert list(kit_objects(original, DESIGN.grid)) == ["digit_2"]


@pytest.mark.parametrize(
    ("part", "scale", "fault"),
    [
        ("layer_1", (-1, 1, 1), "mirrored left to right"),
        ("layer_2", (1, -1, 1), "mirrored top to bottom"),
        ("layer_1", (1.002, 1.002, 1), "rescaled"),
        ("layer_1", (1, 1, 1.02), "pixels differ"),
        ("object_digit_2", (-1, 1, 1), "mirrored"),
        ("spacer_object", (1, 1, 1.01), "rescaled"),
    ],
)
def test_a_mirrored_or_rescaled_file_fails(kit, part, scale, fault):
    path = kit / "stl" / f"{part}.stl"
    trimesh.load_mesh(path).apply_transform(np.diag([*scale, 1])).export(path)
    faults = fabkit.check_kit(kit).faults
    assert any(fault in found for found in faults)
    assert all(found.startswith(f"stl/{part}.stl") for found in faults)


def test_swapped_missing_and_cut_files_fail(kit):
    one, two, mask = (kit / "stl" / f"{name}.stl" for name in ("layer_1", "layer_2", "mask"))
    first = one.read_bytes()
    two.replace(one)
    two.write_bytes(first)
    mask.write_bytes(mask.read_bytes()[:1000])
    (kit / "stl" / "gauge.stl").unlink()
    faults = "\n".join(fabkit.check_kit(kit).faults)
    assert "layer_1.stl: its relief is that of layer_2" in faults
    assert "mask.stl: not a complete STL" in faults and "gauge.stl: the file is missing" in faults


def test_a_misplaced_layer_fails(kit):
    manifest = json.loads((kit / "manifest.json").read_bytes())
    manifest["parts"][1]["placement"][2][3] += 0.05
    (kit / "manifest.json").write_text(json.dumps(manifest))
    assert fabkit.check_kit(kit).faults == ["layer_2 is placed +0.050 mm from the design's z"]


def test_a_file_saved_again_by_another_program_passes(kit):
    path = kit / "stl" / "layer_1.stl"
    trimesh.load_mesh(path).export(path, file_type="stl_ascii")
    check = fabkit.check_kit(kit)
    assert not check.faults and "saved again" in check.warnings[0]


def test_only_remakes_one_part_and_can_add_an_object(kit, original):
    (kit / "stl" / "layer_2.stl").unlink()
    fabkit.build_kit(kit, kit, only="layer_2")
    assert contents(kit) == contents(original)
    fabkit.build_kit(kit, kit, only="object_dot", objects={"dot": shapely.Point(3, 0).buffer(5)})
    assert list(kit_objects(kit, DESIGN.grid)) == ["digit_2", "dot"]
    assert not fabkit.check_kit(kit).faults


def test_only_refuses_a_part_that_might_not_suit_the_kit(kit):
    with pytest.raises(fabkit.FabkitError, match="built with other parts"):
        fabkit.build_kit(kit, kit, only="mask", changes={"parts": {"pin_mm": 4}}, force=True)
    with pytest.raises(fabkit.FabkitError, match="it has layer_1, layer_2"):
        fabkit.build_kit(kit, kit, only="layer_3")


def test_an_earlier_kit_survives_a_refusal_and_a_full_disk(kit, original, monkeypatch):
    for only in (None, "mask"):
        with pytest.raises(fabkit.FabkitError, match="already exists"):
            fabkit.build_kit(STACK, kit, only=only)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(kit_module, "write_glb", full_disk)
    with pytest.raises(fabkit.FabkitError, match="No space left"):
        fabkit.build_kit(fabkit.Stack(DESIGN, LAYERS[::-1]), kit, force=True)
    assert contents(kit) == contents(original) and list(kit.parent.iterdir()) == [kit]


def test_a_calibrated_printer_gets_files_that_print_at_size(tmp_path):
    kit = fabkit.build_kit(STACK, tmp_path / "kit", changes={"printer": CALIBRATION}).folder
    layer = trimesh.load_mesh(kit / "stl" / "layer_1.stl")
    assert layer.extents[0] * 0.99 == pytest.approx(90)
    assert layer.extents[2] * 1.02 - 0.4 == pytest.approx(2, abs=0.026)
    heights = np.unique(layer.vertices[:, 2]) / 0.05
    np.testing.assert_allclose(heights, heights.round(), atol=1e-4)
    from_pin = np.hypot(*(layer.vertices[:, :2] * 0.99 - (-39.5, 0)).T)
    assert 2 * from_pin.min() - 0.1 == pytest.approx(2.8, abs=1e-3)
    np.testing.assert_allclose(np.load(kit / "thickness.npy"), LAYERS)
    check = fabkit.check_kit(kit)
    assert not check.faults and np.abs(check.stack.thickness_mm - LAYERS).max() <= 0.026


def test_unwrapped_diffusers_get_a_deeper_rim(tmp_path):
    changes = {"parts": {"wrap_diffusers": False}, "distances": {"layer_gaps_mm": [5, 2]}}
    check = fabkit.check_kit(fabkit.build_kit(STACK, tmp_path / "kit", changes=changes).folder)
    assert not check.faults and np.ptp(check.diffusers["B2"] - DESIGN.diffuser_height_mm(2)) < 0.051


def test_narrow_pits_are_counted_and_costed(tmp_path):
    design = DESIGN.changed(grid={"rows": 60, "columns": 60, "pitch_mm": 0.3})
    lenses = 1.6 - 0.5 * (np.indices((2, 60, 60))[1:].sum(0) % 2)
    lenses[:, :, 30:] = 1.1
    built = fabkit.build_kit(fabkit.Stack(design, lenses), tmp_path / "kit")
    assert 1600 < built.pit_pixels <= 1800 and built.pcc_change != 0
    assert f"{built.pcc_change:+.3f}" in built.warnings[-1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"grid": {"pitch_mm": 6}}, "layer_1, with its frame: .* too large"),
        ({"parts": {"mask_mm": 0.1}}, r"mask: it is 0.1 mm thick at \("),
        ({"parts": {"diffusers": ["Q"]}}, "parts.diffusers: 'Q'"),
    ],
)
def test_what_cannot_print_stops_the_build(tmp_path, changes, cause):
    with pytest.raises(fabkit.FabkitError, match=cause):
        fabkit.build_kit(STACK, tmp_path / "kit", changes=changes)
    assert not any(tmp_path.iterdir())


def test_building_again_clears_old_parts_and_their_check_but_no_file_of_the_users(kit):
    for name in ("stl/layer_1.form", "verify.html", "verify notes.html"):
        (kit / name).touch()
    fabkit.build_kit(STACK, kit, changes={"parts": {"objects": []}}, predict=False, force=True)
    assert not list(kit.rglob("object_*")) and not (kit / "verify.html").exists()
    assert (kit / "stl/layer_1.form").exists() and (kit / "verify notes.html").exists()
