import numpy as np
import pytest

from fabkit.core.errors import FabkitError
from fabkit.formats.headings import parse_heading
from fabkit.formats.table import read_table

CLEAN = "x,y,p\n-1.5,0.5,1234.25\n0.5,0.5,0.125\n-1.5,1.5,2\n0.5,1.5,3e-4\n"
VALUES = [[-1.5, 0.5, 1234.25], [0.5, 0.5, 0.125], [-1.5, 1.5, 2], [0.5, 1.5, 3e-4]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SAME = {
    "old Mac": CLEAN.replace("\n", "\r"),
    "mark and no last line end": "\ufeff" + CLEAN.strip(),
    "free text": "Scan 3 of 12\nDate,2024-01-02\nGain,20\n\n" + CLEAN + "End of data\n",
    "comma heading over tabs": "x,y,p\n" + CLEAN.partition("\n")[2].replace(",", "\t"),
    "aligned": CLEAN.replace(",", "    ").replace("\n", "\n  "),
    "comment heading": "# " + CLEAN.replace(",", " "),
    "decimal comma": GERMAN,
    "decimal comma and spaces": GERMAN.replace(";", " "),
    "quoted decimal comma": '"' + GERMAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "German thousands": GERMAN.replace("1234", "1.234"),
    "blank rows": CLEAN.replace("\n", "\n\n").replace("125\n", "125\n,,\n") + ",,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "typographic minus": CLEAN.replace("-1", "−1"),
    "repeated heading": CLEAN.replace("125\n", "125\n# again\nx,y,p\n"),
    "Fortran": CLEAN.replace("e-4", "D-04"),
}


def table_of(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("form", SAME)
def test_files_as_people_save_them_read_alike(tmp_path, form):
    table = table_of(tmp_path, SAME[form])
    np.testing.assert_allclose(table.values, VALUES)
    assert table.names == ["x", "y", "p"]


def test_notes_among_the_rows_keep_their_line_numbers(tmp_path):
    table = table_of(tmp_path, CLEAN.replace("125\n", "125\nz = 5 mm\n\n") + "End")
    assert (table.lines.tolist(), table.notes) == ([2, 3, 6, 7], {4: "z = 5 mm", 8: "End"})


@pytest.mark.parametrize("cells", [("19,739", "250,125"), ("1 019,739", "1 250,125")])
def test_a_column_of_decimal_commas_beside_points_is_not_thousands(tmp_path, cells):
    table = table_of(tmp_path, "x;p;q\n-3.75;{};1512,5\n-2.5;{};7,25\n".format(*cells))
    np.testing.assert_allclose(table.values[:, 1] % 1000, [19.739, 250.125])


@pytest.mark.parametrize("encoding", ["shift_jis", "gbk", "cp1251", "utf-8-sig"])
def test_a_title_in_any_script_costs_no_numbers(tmp_path, encoding):
    np.testing.assert_allclose(table_of(tmp_path, "Скан\n" + CLEAN, encoding).values, VALUES)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_row_of_units_joins_the_names(tmp_path, encoding):
    table = table_of(tmp_path, CLEAN.replace("p\n", "p\nµm,µm,dBm\n"), encoding)
    assert [parse_heading(name).unit for name in table.names] == ["um", "um", "dbm"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.125", "#DIV/0!"), "line 3, column 3: '#DIV/0!'"),
        (CLEAN.replace("-1.5,0.5", "ca. -1.5,0.5"), "line 2, column 1"),
        (CLEAN.replace("1234.25", "OVER"), "line 2, column 3"),
        (CLEAN.replace("0.125", "0,125"), "line 3 has 4 cells"),
        ("1\t2\t1,234\n2\t2\t987\n3\t2\t5\n", "decimals or thousands"),
        pytest.param("1,2,3\n" * 9000 + ("1," * 19_000 + "\n") * 2, "over the limit", id="ragged"),
        ("x,y,p\n", "no rows"),
        ("\0\1\2" * 50, "binary"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    with pytest.raises(FabkitError, match=message):
        table_of(tmp_path, text)


@pytest.mark.parametrize(
    ("name", "word", "unit"),
    [
        ("X [m]", "x", "m"),
        ("y (μm)", "y", "um"),
        ("x/mm", "x", "mm"),
        ("xPos_mm", "x", "mm"),
        ("POWER_DBM", "power", "dbm"),
        ("Lock-in", "lock", ""),
        ("posx", "x", ""),
        ("X in mm", "x", "mm"),
    ],
)
def test_headings_give_words_and_units(name, word, unit):
    heading = parse_heading(name)
    assert heading.has(word)
    assert heading.unit == unit
