"""Tables of numbers in text files and spreadsheets, as instruments and people save them."""

import mmap
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.files import check_file
from fabkit.formats.table_layout import Layout, column_names, find_layout, first_row
from fabkit.formats.table_rows import (
    MAX_COLUMNS,
    check_cells,
    not_a_number,
    parse_body,
    parse_rows,
    rows_of_nothing,
)
from fabkit.formats.text import (
    SPREADSHEETS,
    as_text,
    read_texts,
    split_cells,
)

FEW_COLUMNS, MAX_PREAMBLE_LINES = 4, 5_000
HEAD_CHARACTERS, LARGE_BYTES = 2_000_000, 4_000_000
_HEAD = re.compile(rb"(?:.*+\n){1,%d}+" % MAX_PREAMBLE_LINES)
_CUT_NUMBER = re.compile(r"(?<=[\s,;])(?:[-+]?\d+(?:[.]\d*)?e[-+]?|[-+])\Z", re.I)


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    """The file, and the sheet if there are several, for messages."""
    names: list[str]
    """One for each column; "" where the file gives none."""
    values: np.ndarray
    """(rows, columns), NaN where a cell is empty or its column holds text."""
    lines: np.ndarray
    """Each row's line in the file, from 1."""
    preamble: list[str] = field(default_factory=list)
    text_columns: dict[int, str] = field(default_factory=dict)
    """The first cell of each column that holds text."""
    notes: dict[int, str] = field(default_factory=dict)
    """Lines of text among and below the rows, by line number."""
    empty_rows: dict[int, int] = field(default_factory=dict)
    """In a wide table, how many cells each line of bare separators has, by line number."""
    cut_short: bool = False
    """Whether the file stops inside a number, or in the NUL bytes that a crash leaves."""

    def label(self, column: int) -> str:
        return f"'{self.names[column]}'" if self.names[column] else f"column {column + 1}"

    def is_empty(self, column: int) -> bool:
        values = self.values[:, column]
        return bool(np.isnan(values[0]) and np.isnan(values).all())

    def refuse_spoilt(self, column: int) -> None:
        """Explain a column that should hold numbers and doesn't."""
        if column in self.text_columns:
            raise not_a_number(self.source, self.lines[0], column, self.text_columns[column])
        if self.is_empty(column):
            raise FabkitError(f"{self.source}: {self.label(column)} has no values")

    def finite_column(self, column: int) -> np.ndarray:
        """For small tables, where every row counts."""
        self.refuse_spoilt(column)
        if len(gaps := self.lines[~np.isfinite(self.values[:, column])]):
            raise FabkitError(
                f"{self.source}: line {gaps[0]}: {self.label(column)} is missing or infinite; "
                "fill it in or remove the row"
            )
        return self.values[:, column]


def read_tables(path: Path) -> dict[str, Table]:
    """A text file's table under the name "", or the table on each sheet that has one."""
    if table := _large_clean_table(path):
        return {"": table}
    texts = read_texts(path)
    tables = {
        name: table
        for name, text in texts.items()
        if (table := parse_table(text, f"{path}, sheet {name}" if len(texts) > 1 else str(path)))
    }
    if not tables:
        raise FabkitError(
            f"{path}: holds no rows of plain numbers; write each number in a cell of its own, "
            "with units in the heading"
        )
    return tables


def read_table(path: Path) -> Table:
    """The only table of a file."""
    tables = read_tables(path)
    if len(tables) > 1:
        raise FabkitError(f"{path}: sheets {', '.join(tables)} all hold numbers; keep only one")
    return next(iter(tables.values()))


def _top_of_table(text: str, source: str) -> tuple[Layout, list[str], str] | None:
    """The layout, the lines above the first row, and that row."""
    head = text[:HEAD_CHARACTERS].split("\n", MAX_PREAMBLE_LINES)
    if len(text) > HEAD_CHARACTERS or len(head) > MAX_PREAMBLE_LINES:
        head.pop()
    layout = find_layout(head[:: max(1, len(head) // 200)] + head[-20:] if head[200:] else head)
    start = first_row(head, layout) if layout else None
    if layout is None or start is None:
        return None
    check_cells(source, 1, layout.width)
    return layout, head[:start], head[start]


def _table(
    source: str, top: tuple[Layout, list[str], str], values: np.ndarray, lines: np.ndarray
) -> Table:
    (layout, preamble, first), width = top, values.shape[1]
    names = (column_names(preamble, layout) + [""] * width)[:width]
    cells = split_cells(first, layout.separator) + [""] * width
    text_columns = {column: cells[column] for column in sorted(layout.text_columns)}
    return Table(source, names, values, lines, preamble, text_columns)


def _large_clean_table(path: Path) -> Table | None:
    """Whole rows under a heading go from the disk to the parser, which can then use every core."""
    check_file(path)
    if path.suffix.lower() in SPREADSHEETS or path.stat().st_size < LARGE_BYTES:
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content[-1:] != b"\n" or content.find(b"\0") >= 0:
            return None
        head = found[0] if (found := _HEAD.match(content, 0, HEAD_CHARACTERS)) else b""
    top = _top_of_table(as_text(head, path), str(path)) if head else None
    if not top or any(line.count('"') % 2 for line in top[1]):
        return None
    layout, preamble, first = top
    values = parse_rows(path.absolute(), layout, first, skipped=len(preamble))
    if values is None or len(rows_of_nothing(values)):
        return None
    start = len(preamble) + 1
    return _table(str(path), top, values, np.arange(start, start + len(values), dtype=np.int32))


def parse_table(text: str, source: str) -> Table | None:
    length, text = len(text), text.rstrip("\0")
    if cut := _CUT_NUMBER.search(text[-40:]):
        text = text[: -len(cut[0])]
    if not (top := _top_of_table(text, source)):
        return None
    layout, preamble, _ = top
    start = len(preamble)
    body = text[sum(map(len, preamble)) + start :]
    values, rows, notes = parse_body(body, layout, preamble, source)
    if not len(rows):
        return None
    is_wide = values.shape[1] > FEW_COLUMNS and len(rows) < MAX_COLUMNS
    return replace(
        _table(source, top, values, rows + start + 1),
        notes=notes,
        empty_rows=_empty_rows(text, start, layout.separator) if is_wide else {},
        cut_short=len(text) < length,
    )


def _empty_rows(text: str, start: int, separator: str) -> dict[int, int]:
    """Those that set off a title from the table don't count."""
    lines = text.split("\n")
    empty = [not line.strip(separator + '" ') for line in lines]
    first = 0 if all(empty[:start]) else start
    if any(
        line.startswith('"Vertical"') for line in lines[:start]
    ):  # Keyence's header ends in text
        first = start - empty[start - 1 :: -1].index(False)
    return {
        row + 1: line.count(separator) + 1
        for row, line in enumerate(lines)
        if row >= first and empty[row] and separator in line.strip(" ")
    }
