"""Tables of numbers in text files and spreadsheets, as instruments and people save them."""

import io
import mmap
import re
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.files import check_file
from fabkit.formats.table_layout import Layout, column_names, find_layout, first_row, is_comment
from fabkit.formats.text import (
    NO_VALUE,
    SPREADSHEETS,
    as_text,
    decimal_mark,
    is_missing,
    is_number,
    read_texts,
    split_cells,
    to_number,
)

MAX_COLUMNS, MAX_CELLS, FEW_COLUMNS = 20_000, 100_000_000, 4
MAX_PREAMBLE_LINES = 5_000
HEAD_CHARACTERS, LARGE_BYTES = 2_000_000, 4_000_000
_HEAD = re.compile(rb"(?:.*+\n){1,%d}+" % MAX_PREAMBLE_LINES)
_COMPLEX = re.compile(r"\(?[-+]?[\d.]+(e[-+]?\d+)?\s*[-+]\s*[\d.]+(e[-+]?\d+)?[ij]\)?", re.I)
_UNLIKE_A_ROW = re.compile(
    r"\n(?! *[-+]?[\d.]++(?:,\d++)?(?:[eE][-+]?\d+)?(?:[,;\t]| +[-+\d]))(.+)"
)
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
            raise _not_a_number(self.source, self.lines[0], column, self.text_columns[column])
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
    _check_size(source, 1, layout.width)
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
    values = _parse_rows(path.absolute(), layout, first, skipped=len(preamble))
    if values is None or len(_rows_of_nothing(values)):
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
    notes: dict[int, str] = {}
    if not (parsed := _parse_clean(body, layout)):
        body, notes = _without_notes(body, layout, preamble)
        parsed = _parse_clean(body, layout) if notes else None
    values, rows = parsed or _parse_untidy(body, layout, start + 1, source)
    if not len(rows):
        return None
    is_wide = values.shape[1] > FEW_COLUMNS and len(rows) < MAX_COLUMNS
    return replace(
        _table(source, top, values, rows + start + 1),
        notes=notes,
        empty_rows=_empty_rows(text, start, layout.separator) if is_wide else {},
        cut_short=len(text) < length,
    )


def _check_size(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise FabkitError(
            f"{source}: over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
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


def _without_notes(body: str, layout: Layout, preamble: list[str]) -> tuple[str, dict[int, str]]:
    """Blank the comments, remarks and repeated headings among the rows."""
    headings = {cells[0] for line in preamble if (cells := split_cells(line, layout.separator))}
    wanted = layout.width - len(layout.text_columns | layout.blank_columns)
    notes: dict[int, str] = {}
    body, kept, line_number, done = "\n" + body, [], len(preamble), 0
    for found in _UNLIKE_A_ROW.finditer(body):
        cells = split_cells(line := found[1], layout.separator)
        wordy = bool(cells) and not is_missing(cells[0]) and not is_number(cells[0])
        if is_comment(line) or (
            wordy
            and not layout.holds_data(cells)
            and (cells[0] in headings or sum(map(is_number, cells)) < max(2, wanted - 1))
        ):
            kept.append(body[done : found.start(1)])
            line_number += kept[-1].count("\n")
            notes[line_number], done = line, found.end()
    return "".join([*kept, body[done:]])[1:], notes


def _parse_rows(
    rows: Path | io.BytesIO, layout: Layout, first: str, skipped: int = 0
) -> np.ndarray | None:
    """The fast way, for nothing but rows. A line gives a row even if it is blank."""
    import pandas

    width = max(layout.width, first.count(layout.separator) + 1 if layout.separator != " " else 0)
    if width > MAX_COLUMNS or (layout.decimal is None and layout.separator != "," and "," in first):
        return None
    kinds = dict.fromkeys(range(width), float) | dict.fromkeys(layout.text_columns, str)
    try:
        with warnings.catch_warnings(action="error"):
            frame = pandas.read_csv(
                rows,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal or ".",
                header=None,
                names=range(width),
                index_col=False,
                dtype=kinds if layout.text_columns else float,
                na_values=NO_VALUE,
                skiprows=skipped,
                skip_blank_lines=False,
                skipinitialspace=f"{layout.separator} " in first,  # it slows the parser by half
                compression=None,
            )
    except (ValueError, TypeError, Warning):
        return None
    for column in layout.text_columns:
        frame[column] = np.nan
    values = frame.to_numpy(float)
    while values.shape[1] > layout.width and np.isnan(values[:, -1]).all():
        values = values[:, :-1]
    return values


def _rows_of_nothing(values: np.ndarray) -> np.ndarray:
    suspects = np.flatnonzero(np.isnan(values[:, 0]))
    return suspects[np.isnan(values[suspects]).all(1)]


def _parse_clean(body: str, layout: Layout) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows of a body that has no notes, and their offsets in lines."""
    first = body[: body.find("\n")] if "\n" in body else body
    if (values := _parse_rows(io.BytesIO(body.encode()), layout, first)) is None:
        return None
    rows = np.arange(len(values))
    if len(empty := _rows_of_nothing(values)):
        lines = body.split("\n")
        blank = [row for row in empty if not any(split_cells(lines[row], layout.separator))]
        values, rows = np.delete(values, blank, 0), np.delete(rows, blank)
    return values, rows


def _parse_untidy(
    body: str, layout: Layout, first_line: int, source: str
) -> tuple[np.ndarray, np.ndarray]:
    """Cell by cell: reads every spelling of a number, and names the cell that is at fault."""
    split = (split_cells(line, layout.separator) for line in body.split("\n"))
    found = {row: cells for row, cells in enumerate(split) if cells}
    rows, table = list(found), list(found.values())
    width = max([layout.width, *(_numeric_width(cells, layout) for cells in table)])
    if width > layout.width and not layout.blank_columns and len(table) > 2:
        longer = [row for row, cells in zip(rows, table, strict=True) if len(cells) >= width]
        if len(longer) == 1:
            raise FabkitError(
                f"{source}: line {longer[0] + first_line} has {width} cells where the others have "
                f"{layout.width}; mend or remove it"
            )
    _check_size(source, len(table), width)
    values = np.full((len(table), width), np.nan)
    lines = np.array(rows, int) + first_line
    for column in set(range(width)) - layout.text_columns:
        cells = [row[column] if column < len(row) else "" for row in table]
        if column not in layout.blank_columns or any(map(is_number, cells)):
            values[:, column] = _column_numbers(cells, layout, source, lines, column)
    return values, lines - first_line


def _numeric_width(cells: list[str], layout: Layout) -> int:
    """Remarks typed beside a row don't widen the table."""
    return len(cells) if len(cells) > layout.width and is_number(cells[-1]) else 0


def _column_numbers(
    cells: list[str], layout: Layout, source: str, lines: np.ndarray, column: int
) -> np.ndarray:
    joined = "".join(cells)
    if "_" not in joined and (layout.decimal != "," or "." not in joined):
        try:
            return np.array(cells, float)
        except ValueError:
            pass
    decimal = decimal_mark(cells) or layout.decimal
    if decimal is None and "," in joined and not all("," in cell for cell in cells if cell):
        row = next(row for row, cell in enumerate(cells) if "," in cell)
        raise FabkitError(
            f"{source}: line {lines[row]}, column {column + 1}: the comma in {cells[row][:40]!r} "
            "may mark decimals or thousands; save the file with decimal points and no grouping"
        )
    numbers = np.empty(len(cells))
    for row, cell in enumerate(cells):
        try:
            numbers[row] = to_number(cell, decimal or ("," if "," in joined else "."))
        except ValueError:
            raise _not_a_number(source, lines[row], column, cell) from None
    return numbers


def _not_a_number(source: str, line: int, column: int, cell: str) -> FabkitError:
    mend = (
        "put real and imaginary parts in columns of their own"
        if _COMPLEX.fullmatch(cell[:80])
        else "write a plain number such as -1.5, with its unit in the heading, or leave it empty"
    )
    return FabkitError(
        f"{source}: line {line}, column {column + 1}: {cell[:40]!r} is not a number; {mend}"
    )
