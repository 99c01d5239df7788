import csv

import pytest

import fabkit
from fabkit import FabkitError
from fabkit.workflows.reproduce import STUDIES
from fabkit.workflows.studies import setting as settings


@pytest.fixture
def setting(small_design, tmp_path, monkeypatch):
    epochs = {"epochs": 20, "steps": 20, "batch": 4, "learning_rate": 0.1}
    monkeypatch.setitem(settings.BUDGETS, "quick", settings.Budget(80, epochs, 6, 6, 2, 2, 4))
    return fabkit.StudySetting(tmp_path, "quick", source=small_design)


def test_every_study_runs_on_another_design_and_is_not_run_twice(setting, tmp_path):
    first = fabkit.reproduce(setting, ["lens"])
    written = (tmp_path / "figures/lens.pdf").stat().st_mtime_ns
    result = fabkit.reproduce(setting)
    assert (tmp_path / "figures/lens.pdf").stat().st_mtime_ns == written
    assert result.studies["lens"] == first.studies["lens"]
    assert result.report.read_text().count("<img") == len(STUDIES)
    with (tmp_path / "numbers.csv").open() as file:
        rows = {row["what"]: row for row in csv.DictReader(file)}
    assert float(rows["PCC, stack"]["ours"]) > float(rows["PCC, free space"]["ours"])
    assert rows["PCC, 4 layers"]["paper"] == "0.745"


def test_parts_made_with_other_settings_are_not_mixed_in(setting, tmp_path):
    fabkit.reproduce(setting, ["readings"])
    with pytest.raises(FabkitError, match="another budget, design"):
        fabkit.reproduce(fabkit.StudySetting(tmp_path))
    with pytest.raises(FabkitError, match="no study is called 'fig9'"):
        fabkit.reproduce(setting, ["fig9"])
