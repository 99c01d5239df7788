import numpy as np
import pytest

import fabkit
from fabkit import Design, FabkitError


def test_the_default_is_the_benchmark_geometry():
    design = Design()
    assert design.flat_faces_mm == (0.9, 2.9, 4.9, 6.9)
    assert (design.detector_z_mm, design.max_thickness_mm, design.object_side_mm) == (15, 1.7, 48)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("wavelenght_mm = 0.75", ["wavelenght_mm", "did you mean 'wavelength_mm'"]),
        ("wavelength_mm = 0.00075", ["wavelength_mm", "metres", "write 0.75"]),
        ("[grid]\npitch_mm = 3e-4", ["grid.pitch_mm", "write 0.3"]),
        ("wavelength_mm = 2.14", ["distances.layer_gaps_mm", "at least 3.8"]),
        ("[plates]\nbase_mm = 0.62", ["plates.base_mm", "write 0.65"]),
        ("[grid]\nrows = 100000", ["grid.rows", "4096"]),
        ("wavelength_mm = nan", ["wavelength_mm", "finite"]),
        ("wavelength_mm = 0,75", ["not valid TOML", "line 1"]),
        ("format_version = 2", ["format_version"]),
        ("[training]\nminutes = 1\nsteps = 5", ["minutes or steps"]),
        ("[training]\nlearning_rate = 0.1", ["learning_rate", "no effect"]),
        ("[training]\nrecipe = 'paper'", ["thin"]),
        ("", ["no settings"]),
    ],
)
def test_a_faulty_file_is_refused_with_its_key_and_the_mend(tmp_path, text, words):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(FabkitError) as refusal:
        fabkit.load_design(tmp_path / "mine.toml")
    assert all(word in str(refusal.value) for word in ["mine.toml", *words])


def test_a_written_design_reads_back_whole(tmp_path, small_design):
    design = small_design.changed(
        name='é "x"\\', parts={"objects": ["text:a"]}, training={"steps": 5}
    )
    fabkit.init_design(tmp_path / "d.toml", design)
    assert fabkit.load_design(tmp_path / "d.toml") == design
    with pytest.raises(FabkitError, match="already exists"):
        fabkit.init_design(tmp_path / "d.toml")


def test_letter_case_does_not_matter(tmp_path):
    (tmp_path / "d.toml").write_text(
        "[Diffuser]\nReading = 'Written'\n[material]\nName = 'Resin-High'"
    )
    design = fabkit.load_design(tmp_path / "d.toml")
    assert (design.diffuser.reading, design.material.index) == ("written", 1.8)


def test_bundled_layers_are_refused_for_other_optics():
    with pytest.raises(FabkitError, match=r"wavelength_mm.*fabkit train"):
        fabkit.load_stack(Design().changed(wavelength_mm=0.74))


@pytest.mark.parametrize(
    ("reading", "sigma_pixels"), [("pictured", 4), ("stated-length", 7.07), ("written", 10)]
)
def test_diffusers_have_the_statistics_of_smoothed_white_noise(reading, sigma_pixels):
    design = Design().changed(diffuser={"reading": reading}, grid={"rows": 300, "columns": 500})
    found = fabkit.diffuser_statistics(design, 24)
    rms_rad = 2 * np.pi * 0.74 * 8 / (2 * np.sqrt(np.pi) * sigma_pixels)
    assert found.phase_rms_rad == pytest.approx(rms_rad, rel=0.03)
    assert found.correlation_length_mm == pytest.approx(
        2 * np.sqrt(np.pi) * sigma_pixels * 0.3, rel=0.04
    )
    assert found.pair_difference_rad == pytest.approx(2 * rms_rad / np.sqrt(np.pi), rel=0.03)


def test_a_seed_gives_the_same_diffuser_at_any_pitch():
    fine = Design().changed(grid={"rows": 720, "columns": 720, "pitch_mm": 0.1})
    assert fine.diffuser_height_mm(5)[1::3, 1::3] == pytest.approx(Design().diffuser_height_mm(5))


def test_a_design_started_from_a_preset_takes_its_files_name(tmp_path):
    assert fabkit.init_design(tmp_path / "mine.toml") == fabkit.load_design(tmp_path / "mine.toml")
    assert fabkit.load_design(tmp_path / "mine.toml").name == "mine"
    own = fabkit.load_design("form3")
    assert fabkit.init_design(tmp_path / "copy.toml", own) == own
