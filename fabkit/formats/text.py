"""Text files and spreadsheets as lines, and cells as numbers."""

import csv
import math
import re
import unicodedata
from pathlib import Path

from fabkit.core.errors import FabkitError
from fabkit.formats.files import check_file, damage_named

MAX_SHEET_CELLS = 20_000_000
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
SEPARATORS = ("\t", ";", ",", " ", "|")
"""In order of precedence. A space stands for any run of white space."""
SPREADSHEETS = (".xlsx", ".xlsm")
NO_VALUE = ("nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "---", "***")

_PLAIN = re.compile(r"[-+]?(?:\d+(?:[.,]\d+|\.)?|[.,]\d+)(?:[ed][-+]?\d+)?|[-+]?inf(?:inity)?")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ])\d{3}(?:\1\d{3})*(?:\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ])\d{3}(?:\1\d{3})*(?:,\d+)?"),
}


def read_texts(path: Path) -> dict[str, str]:
    """A text file under the name "", or each sheet of a workbook as tab-separated text.

    The NUL bytes that a crash leaves at the end are kept, so that a reader can tell.
    """
    check_file(path)
    if path.suffix.lower() in SPREADSHEETS:
        return _sheets(path)
    return {"": as_text(path.read_bytes(), path)}


def as_text(content: bytes, path: Path) -> str:
    from charset_normalizer import from_bytes

    text = str(from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best() or "")
    written = text.rstrip("\0")  # a crash may leave some at the end
    if not written or "\0" in written:
        raise FabkitError(
            f"{path}: binary, and not a kind that fabkit reads: text, XLSX, NPY, NPZ, MAT, HDF5, "
            "TIFF, PNG or JPEG"
        )
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _sheets(path: Path) -> dict[str, str]:
    from openpyxl import load_workbook

    texts, count = {}, 0
    with damage_named(path, "an XLSX workbook"), path.open("rb") as file:
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # the stored size is often wrong
            lines = []
            for row in sheet.iter_rows(values_only=True):
                count += len(row) + 1
                if count > MAX_SHEET_CELLS:
                    raise FabkitError(f"{path}: over {MAX_SHEET_CELLS:,} cells; save it as CSV")
                cells = ("" if cell is None else " ".join(str(cell).split()) for cell in row)
                lines.append("\t".join(cells))
            texts[sheet.title] = "\n".join(lines)
    return texts


def split_cells(line: str, separator: str) -> list[str]:
    """The cells of a line, without quotes, padding or empty cells at the end."""
    if '"' in line:
        padded = " ".join(line.split()) if separator == " " else line
        try:
            cells = next(csv.reader([padded], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(None if separator == " " else separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_missing(cell: str) -> bool:
    return not cell or cell.lower() in NO_VALUE


def _plain(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return cell.lower()


def is_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    cell = _plain(cell)
    return bool(_PLAIN.fullmatch(cell) or any(form.fullmatch(cell) for form in _GROUPED.values()))


def decimal_mark(cells: list[str]) -> str | None:
    """The one mark that these numbers prove to be decimal. 1,234 proves nothing; 0,234 does."""
    numbers = [cell for cell in map(_plain, set(cells)) if is_number(cell)]
    proved = [
        mark
        for mark, other in ((".", ","), (",", "."))
        if any(mark in cell and not _GROUPED[other].fullmatch(cell) for cell in numbers)
    ]
    return proved[0] if len(proved) == 1 else None


def to_number(cell: str, decimal: str) -> float:
    """NaN for a missing value. Raises ValueError for anything else that is not a number."""
    if is_missing(cell):
        return math.nan
    cell = _plain(cell)
    if _GROUPED[decimal].fullmatch(cell):
        cell = "".join(sign for sign in cell if sign.isdigit() or sign in ("-", decimal))
    elif not _PLAIN.fullmatch(cell):
        raise ValueError(cell)
    return float(cell.replace(",", ".").replace("d", "e"))
