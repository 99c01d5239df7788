import io

import lib3mf
import numpy as np
import pytest
import stl

import fabkit
from fabkit.core.scan_plan import ScanPlan
from fabkit.formats.manifest import read_manifest
from fabkit.formats.printer_file import printer_settings
from fabkit.formats.stage_positions import stage_positions_csv
from fabkit.formats.stl import read_stl, write_stl
from fabkit.formats.three_mf import write_3mf

PLATE = fabkit.terraced_plate(np.random.default_rng(0).uniform(0.5, 2, (7, 9)), 1 / 3)


def test_stl_holds_the_triangles_and_their_unit_normals(tmp_path):
    write_stl(tmp_path / "a.stl", [PLATE])
    stored = stl.Mesh.from_file(tmp_path / "a.stl", calculate_normals=False)
    np.testing.assert_array_equal(stored.vectors, PLATE.corners)
    normals = stored.normals.copy()
    stored.update_normals()
    np.testing.assert_allclose(normals, stored.get_unit_normals(), atol=1e-5)
    np.testing.assert_array_equal(read_stl(tmp_path / "a.stl").corners, PLATE.corners)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        bytes(84),
        bytes(80) + b"\xff" * 104,
        b"solid a\nendsolid a",
        b"solid\nvertex 1 x\nendsolid",
    ],
)
def test_a_broken_stl_is_named(tmp_path, data):
    (tmp_path / "a.stl").write_bytes(data)
    with pytest.raises(fabkit.FabkitError, match=r"a\.stl: "):
        read_stl(tmp_path / "a.stl")


def test_3mf_passes_lib3mfs_strict_reader_with_its_unit_and_name(tmp_path):
    write_3mf(tmp_path / "a.3mf", PLATE, 'é <"1">')
    model = lib3mf.get_wrapper().CreateModel()
    reader = model.QueryReader("3mf")
    reader.SetStrictModeActive(True)
    reader.ReadFromFile(str(tmp_path / "a.3mf"))
    objects = model.GetMeshObjects()
    assert objects.MoveNext() and model.GetUnit() == lib3mf.ModelUnit.MilliMeter
    part = objects.GetCurrentMeshObject()
    assert part.GetName() == 'é <"1">' and part.IsManifoldAndOriented()
    vertices = np.array([vertex.Coordinates[:] for vertex in part.GetVertices()])
    faces = np.array([face.Indices[:] for face in part.GetTriangleIndices()])
    np.testing.assert_allclose(vertices[faces], PLATE.corners, atol=1e-6)


def test_stage_positions_snake_about_the_axis():
    text = stage_positions_csv(ScanPlan(columns=3, rows=2, step_mm=0.5))
    points = np.genfromtxt(io.StringIO(text), delimiter=",", names=True)
    assert points["x_mm"].tolist() == [-0.5, 0, 0.5, 0.5, 0, -0.5]
    assert points["y_mm"].tolist() == [0.25] * 3 + [-0.25] * 3


def test_a_printer_file_changes_a_profile_or_describes_a_new_printer(tmp_path):
    path = tmp_path / "mars.toml"
    path.write_text('profile = "Form 4"\nleast_hole_mm = 0.25')
    limits = fabkit.Printer(**printer_settings(path)).limits
    assert (limits.least_hole_mm, limits.build_volume_mm) == (0.25, (200, 125, 210))
    path.write_text(
        "build_volume_mm = [150, 80, 170]\nleast_wall_mm = 0.3\nleast_hole_mm = 0.4\n"
        "least_engraving_mm = 0.2\nclearance_mm = 0.3\ndrain_hole_mm = 2"
    )
    assert fabkit.Printer(**printer_settings(path)).profile == "mars"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("least_hole = 0.3", "did you mean 'least_hole_mm'"),
        ("least_wall_mm = 0.0002", "least_wall_mm: .*looks like metres"),
        ('profile = "mars"', "describe your printer with build_volume_mm"),
        ("format_version = 2", "newer fabkit"),
    ],
)
def test_a_faulty_printer_file_names_the_key(tmp_path, text, cause):
    (tmp_path / "p.toml").write_text(text)
    with pytest.raises(fabkit.FabkitError, match=f"p.toml: .*{cause}"):
        printer_settings(tmp_path / "p.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "damaged"),
        ("[]", "damaged"),
        ('{"format_version": 2}', "newer"),
        ('{"format_version": 1}', "made_by"),
    ],
)
def test_a_faulty_manifest_is_named(tmp_path, text, cause):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(fabkit.FabkitError, match=f"manifest.json: .*{cause}"):
        read_manifest(tmp_path)
