from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fabkit
from fabkit.core.grid import Grid
from fabkit.fabrication.terraces import terrace_bands
from fabkit.formats.stl import write_stl

PITCHES = st.sampled_from([0.3, 0.025, 0.1 / 3, 0.127, 1 / 3, 0.4, np.pi, 17.77])
SHAPES = st.tuples(st.integers(1, 9), st.integers(1, 9))
PROPERTY = settings(max_examples=60, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def check(sound, tops, tmp_path_factory):
    path = tmp_path_factory.mktemp("plates") / "plate.stl"

    def mesh_and_check(thickness, pitch=0.3, band_rows=None):
        write_stl(path, terrace_bands(thickness, pitch, band_rows))
        mesh = sound(path)
        grid = Grid(rows=thickness.shape[0], columns=thickness.shape[1], pitch_mm=pitch)
        centres = np.stack(np.meshgrid(grid.x_mm, grid.y_mm), -1).reshape(-1, 2)
        for offset in ((0.01, 0.02), (0.33, -0.31), (-0.32, 0.34)):
            found = tops(mesh, centres + np.multiply(offset, pitch))
            np.testing.assert_allclose(found, thickness.ravel(), atol=1e-5)
        # Tops that overlapped or folded over would cover more than the plate.
        upward = mesh.area_faces[mesh.face_normals[:, 2] > 0.999].sum()
        assert upward == pytest.approx(thickness.size * pitch**2, rel=1e-4 + 0.002 / pitch)
        assert mesh.volume == pytest.approx(thickness.sum() * pitch**2, rel=1e-4 + 0.002 / pitch)
        return mesh

    return mesh_and_check


@PROPERTY
@given(
    arrays(int, SHAPES, elements=st.integers(0, 3), fill=st.nothing()), PITCHES, st.integers(1, 9)
)
def test_random_maps_in_any_bands_are_sound(check, levels, pitch, band_rows):
    check(0.6 + 0.05 * levels, pitch, band_rows)


@PROPERTY
@given(st.integers(0, 10**6), PITCHES)
def test_overlapping_plateaus_are_sound(check, seed, pitch):
    rng, thickness = np.random.default_rng(seed), np.full((14, 17), 1.0)
    for top, left, height, width in rng.integers(0, 12, (rng.integers(1, 12), 4)):
        thickness[top : top + height, left : left + width] = rng.choice([0.6, 1.0, 1.4])
    check(thickness, pitch)


def test_every_way_that_four_pixels_can_meet_is_sound(check):
    orderings = {tuple(np.unique(z, return_inverse=True)[1]) for z in product(range(4), repeat=4)}
    assert len(orderings) == 75
    for levels in orderings:
        check(0.6 + 0.3 * np.reshape(levels, (2, 2)))


@pytest.mark.parametrize("pitch", [0.3, 0.02, 0.123456])
def test_checkerboards_have_no_edge_with_four_faces(check, pitch):
    check(1.0 + np.indices((9, 12)).sum(0) % 2, pitch)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 31)])
def test_single_rows_and_columns_of_unsnapped_heights(check, shape):
    check(np.random.default_rng(0).uniform(0.1, 2, shape))


def test_a_plateau_has_no_vertices_inside(check):
    assert len(check(np.ones((30, 20))).faces) <= 14


def test_wrapped_rings_at_full_size_are_sound(sound, tmp_path):
    y, x = np.mgrid[-1:1:240j, -1:1:240j]
    thickness = 0.6 + 0.05 * (np.floor(60 * (x**2 + y**2)) % 21)
    fabkit.mesh_plate(thickness, tmp_path / "lens.stl", unit="mm", pitch_mm=0.3, base_mm=0)
    assert sound(tmp_path / "lens.stl").volume == pytest.approx(thickness.sum() * 0.09, rel=1e-4)


@pytest.mark.parametrize("shape", [(20_000, 3), (3, 20_000)])
def test_specks_on_a_very_long_plateau_are_sound(sound, tmp_path, shape):
    rng, thickness = np.random.default_rng(0), np.ones(shape)
    row, column = (rng.integers(0, side - 1, 200) for side in shape)
    thickness[row, column] = thickness[row + 1, column + 1] = rng.choice([0.5, 2], 200)
    write_stl(tmp_path / "long.stl", [fabkit.terraced_plate(thickness, 0.127)])
    mesh = sound(tmp_path / "long.stl")
    assert (mesh.triangles_center[mesh.face_normals[:, 2] < -0.5, 2] == 0).all()


def test_row_0_is_at_plus_y_and_column_0_at_minus_x():
    vertices = fabkit.terraced_plate(np.array([[2.0, 1, 1], [1, 1, 1]]), 1).vertices
    peak = vertices[vertices[:, 2] == 2, :2]
    assert (peak.min(0).tolist(), peak.max(0).tolist()) == ([-1.5, 0], [-0.5, 1])


@pytest.mark.parametrize("bad", [0, -0.1, np.nan, np.inf])
def test_a_hole_or_a_nan_is_refused_by_position(bad):
    thickness = np.ones((4, 6))
    thickness[2, 5] = bad
    with pytest.raises(fabkit.FabkitError, match="row 2, column 5"):
        fabkit.terraced_plate(thickness, 0.3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (7, 5)])
def test_a_smooth_surface_passes_through_the_pixels_centres(sound, tops, tmp_path, shape):
    thickness, path = np.random.default_rng(1).uniform(0.6, 1.6, shape), tmp_path / "smooth.stl"
    fabkit.mesh_plate(
        thickness, path, unit="mm", pitch_mm=0.5, base_mm=0, layer_height_mm=0, smooth=True
    )
    grid = Grid(rows=shape[0], columns=shape[1], pitch_mm=0.5)
    centres = np.stack(np.meshgrid(grid.x_mm, grid.y_mm), -1).reshape(-1, 2)
    np.testing.assert_allclose(tops(sound(path), centres), thickness.ravel(), atol=1e-5)
