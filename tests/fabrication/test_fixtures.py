import numpy as np
import pytest

import fabkit


@pytest.mark.parametrize("kind", ["spacer", "shim", "mask", "gauge", "carrier", "pinhole"])
def test_a_fixture_for_other_plates_has_the_length_asked_for(sound, tmp_path, kind):
    made = fabkit.make_fixture(kind, tmp_path / "a.stl", length_mm=3.35, aperture_mm=(80, 50))
    size = sound(made.files[0]).extents
    assert size[2] == pytest.approx(3.35) and not made.warnings
    assert kind == "gauge" or tuple(size[:2]) == made.plate_mm


@pytest.mark.parametrize("kind", ["spacer", "gauge"])
def test_what_is_too_long_for_the_printer_comes_in_pieces(sound, tmp_path, kind):
    made = fabkit.make_fixture(kind, tmp_path / "a.stl", length_mm=400)
    lengths = [sound(path).extents[2] for path in made.files]
    assert sum(lengths) == pytest.approx(400) and max(lengths) < 185


def test_a_carrier_seats_the_bare_plate_on_a_lip(sound, tops, tmp_path):
    fabkit.make_fixture("carrier", tmp_path / "a.stl", length_mm=3, aperture_mm=(50, 40))
    points = np.array([[23.9, 1], [24.1, 1], [25.2, 1], [25.3, 1], [1, 20.2], [1, 20.3]])
    np.testing.assert_allclose(tops(sound(tmp_path / "a.stl"), points), [0, 1, 1, 3, 1, 3])


def test_a_holder_too_tall_for_the_printer_stands_on_risers(sound, tmp_path):
    design = fabkit.Design().changed(parts={"beam_height_mm": 400})
    made = fabkit.make_fixture("holder", tmp_path / "holder.stl", design=design)
    assert [path.stem for path in made.files] == ["holder", "holder_riser_1", "holder_riser_2"]
    assert all(sound(path).extents.max() < 185 for path in made.files)


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"beam_height_mm": 40}, "would meet the table; make it at least 64"),
        ({"beam_height_mm": 300, "mount": "metric-post"}, "raise the post"),
        ({"plate_width_mm": 80}, "make it at least 101"),
    ],
)
def test_sizes_that_cannot_work_name_their_key(tmp_path, parts, cause):
    with pytest.raises(fabkit.FabkitError, match=f"parts.{next(iter(parts))}: .*{cause}"):
        fabkit.make_fixture(
            "holder", tmp_path / "a.stl", design=fabkit.Design().changed(parts=parts)
        )


def test_the_coupons_readings_give_back_the_printers_errors(sound, tops, tmp_path):
    made = fabkit.make_fixture("coupon", tmp_path / "coupon.stl")
    coupon = sound(made.files[0])
    steps = tops(coupon, np.array([(x + 0.1, coupon.bounds[1, 1] - 5) for x in range(-24, 25, 12)]))
    settings = fabkit.printer_calibration(coupon.extents[0] * 0.99, steps * 1.01 - 0.3, 3.2)
    wanted = {"xy_scale": 0.99, "z_scale": 1.01, "z_offset_mm": 0.3, "hole_allowance_mm": 0.168}
    assert settings == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("readings", "cause"),
    [
        ({}, "at least one reading"),
        ({"bar_mm": 3.9}, "too far from the drawing"),
        ({"steps_mm": [1, 2, 3.5, 4, 5]}, "step 3"),
        ({"steps_mm": [1, 2]}, "all 5 steps"),
    ],
)
def test_implausible_readings_are_refused(readings, cause):
    with pytest.raises(fabkit.FabkitError, match=cause):
        fabkit.printer_calibration(**readings)


def test_play_grows_with_the_pins_fit_and_with_stacked_spacers():
    from fabkit.fabrication.play import fixture_play

    design = fabkit.Design()
    loose = design.changed(parts={"pin_play_mm": 0.15}, distances={"layer_gaps_mm": [30, 30]})
    tight, slack = fixture_play(design), fixture_play(loose)
    assert slack.shift_mm == pytest.approx(tight.shift_mm + 0.1)
    assert tight.rotation_deg == pytest.approx(np.degrees(0.05 / 45), rel=1e-3)
    assert (tight.spacing_mm, slack.spacing_mm) == (0.025, 0.05)
