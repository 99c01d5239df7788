import re

import pytest

import fabkit


@pytest.mark.parametrize("preset", ["form3", "paper"])
def test_the_presets_get_no_warning(preset):
    assert fabkit.design_warnings(fabkit.load_design(preset)) == []


@pytest.mark.parametrize(
    ("changes", "doubt", "mend"),
    [
        ({"object_size_mm": 20}, "at least 34 mm", {"object_size_mm": 34}),
        ({"object_size_mm": 70}, "scan.step_mm to 1.4", {"scan": {"step_mm": 1.4}}),
        (
            {"grid": {"columns": 500}},
            "will refuse.*too large",
            {"printer": {"profile": "form3l"}},
        ),
    ],
)
def test_each_warning_goes_once_its_advice_is_taken(changes, doubt, mend):
    design = fabkit.Design().changed(**changes)
    [warning] = fabkit.design_warnings(design)
    assert re.search(doubt, warning)
    assert fabkit.design_warnings(design.changed(**mend)) == []


def test_train_warns_before_it_starts(fabkit_cli, small_design, tmp_path):
    fabkit.init_design(tmp_path / "d.toml", small_design)
    said = fabkit_cli("train", tmp_path / "d.toml", "-o", tmp_path / "run", "--steps", 1).err
    assert said.index("image poorly") < said.index("step 0")
