import csv
import io

import pytest

from fabkit.core.errors import FabkitError
from fabkit.formats.experiment_table import Entry, read_experiment, results_csv

CLEAN = "file,object,group,step_mm\na 1.csv,bars:10.8,known,1.5\nb.csv,digit_2,new,\n"
SAME = {
    "titled": "Run of 3 May\n\n" + CLEAN.replace("\nb", "\n,,,\nb"),
    "German": CLEAN.replace(",", ";").replace("1.5", "1,5"),
    "other words": CLEAN.replace(
        "file,object,group,step_mm", "Scan File,Reference,Condition,Step (mm)"
    ),
    "units and remarks": CLEAN.replace("_mm\n", "\n,,,mm\n# first day\n"),
    "padded with NUL": CLEAN + "\0" * 9,
    "quoted": CLEAN.replace("a 1.csv", '"a\n1.csv"').replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", SAME)
def test_tables_as_people_save_them_read_alike(tmp_path, form):
    (tmp_path / "t.csv").write_bytes(SAME[form].encode("utf-8-sig"))
    assert read_experiment(tmp_path / "t.csv") == [
        Entry("a 1.csv", "bars:10.8", "known", step_mm=1.5),
        Entry("b.csv", "digit_2", "new"),
    ]


def test_a_bad_number_is_named_with_its_line(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN.replace("1.5", "fine"))
    with pytest.raises(FabkitError, match="line 2: step_mm 'fine'"):
        read_experiment(tmp_path / "t.csv")


def test_text_is_never_a_formula_and_negative_numbers_stay_numbers():
    text = results_csv([{"a": "=1+1", "b": -0.5, "c": float("nan"), "d": "x,\ny"}], "abcd")
    assert list(csv.reader(io.StringIO(text)))[1] == ["'=1+1", "-0.5", "", "x,\ny"]
