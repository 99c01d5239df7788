"""The list of an experiment's scans in, and its results out."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

from fabkit.core.errors import FabkitError
from fabkit.formats.headings import parse_heading
from fabkit.formats.table_layout import is_comment, is_unit
from fabkit.formats.text import SEPARATORS, read_texts, split_cells, to_number

MAX_SCANS, HEADER_LINES, MOST_LINES_A_CELL = 100_000, 50, 20
COLUMNS = {
    "file": ("file", "filename", "path", "filepath", "scan"),
    "object": ("object", "reference", "target"),
    "group": ("group", "condition"),
    "kit": ("kit", "design"),
    "diffuser": ("diffuser",),
    "calibration": ("calibration",),
    "flat": ("flat",),
    "step_mm": ("step",),
    "dark": ("dark",),
    "plane": ("plane",),
}
NUMBERS = ("step_mm", "dark")


@dataclass(frozen=True)
class Entry:
    """One scan. Paths are relative to the table. What is empty comes from the command."""

    file: str
    object: str = ""
    group: str = ""
    kit: str = ""
    diffuser: str = ""
    calibration: str = ""
    flat: str = ""
    plane: str = ""
    step_mm: float | None = None
    dark: float | str | None = None
    """A reading, or a scan's file."""


def _columns(cells: list[str]) -> dict[str, int]:
    """`reference file` is the object and `scan file` the file; the closest name wins."""
    words = [parse_heading(cell).words - {"name", "mm"} for cell in cells]
    found: dict[str, int] = {}
    for key, names in reversed(COLUMNS.items()):
        allowed = {*names, "file", "path", "folder", "size", "reading", "field"}
        matches = [
            c
            for c, w in enumerate(words)
            if w & set(names) and w <= allowed and c not in found.values()
        ]
        if matches:
            found[key] = min(
                matches, key=lambda c: min(names.index(w) for w in words[c] if w in names)
            )
    return found


def _heading(lines: list[str]) -> tuple[int, str, dict[str, int]] | None:
    candidates = [
        (index, separator, columns)
        for index, line in enumerate(lines[:HEADER_LINES])
        for separator in SEPARATORS
        if len(line) < 2000 and (separator in line or line.strip().isalpha())
        if "file" in (columns := _columns(split_cells(line, separator)))
        if len(columns) > 1 or separator != " "
    ]
    return max(candidates, key=lambda found: len(found[2]), default=None)


def _records(lines: list[str], start: int) -> Iterator[tuple[int, str]]:
    """Numbered lines, joined again where a quoted cell holds a line break."""
    while start < len(lines):
        window = lines[start : start + MOST_LINES_A_CELL]
        quotes = accumulate(line.count('"') for line in window)
        length = next((index + 1 for index, count in enumerate(quotes) if count % 2 == 0), 1)
        yield start + 1, " ".join(window[:length])
        start += length


def read_experiment(path: Path) -> list[Entry]:
    for text in read_texts(path).values():
        lines = text.rstrip("\0").split("\n")
        if heading := _heading(lines):
            break
    else:
        raise FabkitError(
            f"{path}: has no column headed `file`, so it is not a table of scans; give a folder, "
            "or a table with the columns file, object and group"
        )
    start, separator, columns = heading
    if len(lines) > MAX_SCANS + HEADER_LINES:
        raise FabkitError(f"{path}: over the limit of {MAX_SCANS:,} scans")
    entries = []
    for number, line in _records(lines, start + 1):
        cells = split_cells(line, separator)
        remark = is_comment(line) and not re.search(r"\.\w+$", cells[0])
        if remark or all(is_unit(cell) for cell in cells):
            continue
        row: dict[str, Any] = {
            key: cells[c] for key, c in columns.items() if c < len(cells) and cells[c]
        }
        for key in set(NUMBERS) & set(row):
            try:
                value = to_number(row[key], "," if "," in row[key] else ".")
            except ValueError:
                if key == "dark" and re.search(r"\.[a-z]\w*$", row[key], re.I):
                    continue
                raise FabkitError(
                    f"{path}: line {number}: {key} {row[key][:40]!r} is not a number"
                ) from None
            row[key] = None if math.isnan(value) else value
        entries.append(Entry(**{"file": "", **row}))
    if not entries:
        raise FabkitError(f"{path}: lists no scans under its heading")
    return entries


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.6g}" if math.isfinite(value) else ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list | tuple):
        value = "; ".join(map(str, value))
    # The apostrophe keeps a spreadsheet from running users' text as a formula.
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[-=+@]", value) else value


def results_csv(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([columns, *([_cell(row.get(key)) for key in columns] for row in rows)])
    return text.getvalue()
