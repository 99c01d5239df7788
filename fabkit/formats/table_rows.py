"""The rows of a table as numbers: quickly where they are clean, and else cell by cell."""

import io
import re
import warnings
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.table_layout import Layout, is_comment
from fabkit.formats.text import (
    NO_VALUE,
    decimal_mark,
    is_missing,
    is_number,
    split_cells,
    to_number,
)

MAX_COLUMNS, MAX_CELLS = 20_000, 100_000_000
_COMPLEX = re.compile(r"\(?[-+]?[\d.]+(e[-+]?\d+)?\s*[-+]\s*[\d.]+(e[-+]?\d+)?[ij]\)?", re.I)
_UNLIKE_A_ROW = re.compile(
    r"\n(?! *[-+]?[\d.]++(?:,\d++)?(?:[eE][-+]?\d+)?(?:[,;\t]| +[-+\d]))(.+)"
)


def check_cells(source: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise FabkitError(
            f"{source}: over the limit of {MAX_COLUMNS:,} columns or {MAX_CELLS:,} cells"
        )


def parse_body(
    body: str, layout: Layout, preamble: list[str], source: str
) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
    """The rows, their offsets in lines, and the notes among them by line number."""
    notes: dict[int, str] = {}
    if not (parsed := _parse_clean(body, layout)):
        body, notes = _without_notes(body, layout, preamble)
        parsed = _parse_clean(body, layout) if notes else None
    return *(parsed or _parse_untidy(body, layout, len(preamble) + 1, source)), notes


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


def parse_rows(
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


def rows_of_nothing(values: np.ndarray) -> np.ndarray:
    suspects = np.flatnonzero(np.isnan(values[:, 0]))
    return suspects[np.isnan(values[suspects]).all(1)]


def _parse_clean(body: str, layout: Layout) -> tuple[np.ndarray, np.ndarray] | None:
    """The rows of a body that has no notes, and their offsets in lines."""
    first = body[: body.find("\n")] if "\n" in body else body
    if (values := parse_rows(io.BytesIO(body.encode()), layout, first)) is None:
        return None
    rows = np.arange(len(values))
    if len(empty := rows_of_nothing(values)):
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
    check_cells(source, len(table), width)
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
            raise not_a_number(source, lines[row], column, cell) from None
    return numbers


def not_a_number(source: str, line: int, column: int, cell: str) -> FabkitError:
    mend = (
        "put real and imaginary parts in columns of their own"
        if _COMPLEX.fullmatch(cell[:80])
        else "write a plain number such as -1.5, with its unit in the heading, or leave it empty"
    )
    return FabkitError(
        f"{source}: line {line}, column {column + 1}: {cell[:40]!r} is not a number; {mend}"
    )
