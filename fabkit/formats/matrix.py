"""A table read as a matrix, apart from any labels along its top and left."""

import re
from dataclasses import dataclass

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.table import Table
from fabkit.formats.text import decimal_mark, is_number, to_number

_NUMBERED = re.compile(r"(\D*?)([-+−]?[.,]?\d[\d.,]*(?:e[-+]?\d+)?)(\D*)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Matrix:
    values: np.ndarray
    column_labels: np.ndarray | None = None
    row_labels: np.ndarray | None = None
    corner: str = ""
    """The text where the labels meet, which may hold their unit."""


def evenly_spaced(labels: np.ndarray) -> bool:
    if len(labels) < 2 or not np.isfinite(labels).all():
        return False
    steps = np.diff(labels)
    return bool(np.abs(steps - steps.mean()).max() < 0.25 * abs(steps.mean()))


def counts_from_start(labels: np.ndarray) -> bool:
    """Whether labels are 0, 1, 2 ... or 1, 2, 3 ..., as a data frame's index is."""
    return labels[0] in (0, 1) and bool((np.diff(labels) == 1).all())


def _stands_apart(labels: np.ndarray, neighbours: np.ndarray) -> bool:
    """The edge of a ramp is evenly spaced too, but so is the line beside it."""
    return len(labels) > 2 and evenly_spaced(labels) and not evenly_spaced(neighbours)


def _foreign_line(values: np.ndarray) -> bool:
    """Whether the first row is an exact ramp that the rows below it don't continue."""
    first, second, third = values[:3].astype(float)
    if len(first) < 4 or not _stands_apart(first, second):
        return False
    if counts_from_start(first) and (values[1:] > np.floor(values[1:])).any():
        return True
    steps, known = np.diff(first), np.isfinite(second + third)
    exact = len(first) > 7 and np.ptp(steps) < 0.05 * abs(steps.mean())
    return bool(
        exact and np.abs(first - second)[known].sum() > 3 * np.abs(second - third)[known].sum()
    )


def split_labels(values: np.ndarray) -> Matrix:
    """Take off a first row and column that hold coordinates or an index."""
    if min(values.shape) < 3:
        return Matrix(values)
    top, left = values[0], values[1:, 0]
    if np.isnan(top[-1]) and evenly_spaced(top[:-1]) and evenly_spaced(left):
        return Matrix(values[1:, 1:], top[:-1], left)  # the corner cell was left out
    if evenly_spaced(top[1:]) and evenly_spaced(left):
        apart = _stands_apart(top[1:], values[1, 1:]) and _stands_apart(left, values[1:, 1])
        if np.isnan(top[0]) or (apart and top[0] in (0, len(left), len(top) - 1)):
            return Matrix(values[1:, 1:], top[1:], left)
    if _foreign_line(values):
        return Matrix(values[1:], column_labels=top)
    if _foreign_line(values.T):
        return Matrix(values[:, 1:], row_labels=values[:, 0])
    return Matrix(values)


def table_matrix(table: Table) -> Matrix:
    filled = np.flatnonzero(~np.isnan(table.values).all(0))
    if not len(filled):
        raise FabkitError(f"{table.source}: holds no numbers")
    for column, cell in table.text_columns.items():
        if filled[0] < column < filled[-1] or cell[:1] in tuple("(+-0123456789"):
            table.refuse_spoilt(column)
    start = min(filled[0], max(table.text_columns, default=-1) + 1) if filled[0] > 1 else filled[0]
    end = filled[-1] + 1 if table.text_columns else None
    values, names = table.values[:, start:end], table.names[start:end]
    if len(names) >= 3 and any(names) and len(values) >= 2:
        return _headed_matrix(table, values, names)
    matrix = split_labels(values)
    return Matrix(_with_empty_rows(table, values)) if matrix.values is values else matrix


def _with_empty_rows(table: Table, values: np.ndarray) -> np.ndarray:
    """Rows of bare separators are a spreadsheet's padding, or else rows that weren't measured.

    They are the second if they square the matrix, or lie beside a row that is partly empty.
    """
    if not table.empty_rows or table.text_columns:
        return values
    lines = np.union1d(table.lines, list(table.empty_rows))
    width = max(table.empty_rows.values())
    holed = table.lines[np.isnan(values).any(1)].tolist()
    partly = any(line + side in table.empty_rows for line in holed for side in (-1, 1))
    if not (partly or len(lines) == width == values.shape[1]) or width < table.values.shape[1]:
        return values
    whole = np.full((len(lines), width), np.nan)
    whole[np.searchsorted(lines, table.lines), : table.values.shape[1]] = table.values
    return whole


def _headed_matrix(table: Table, values: np.ndarray, names: list[str]) -> Matrix:
    labels, whole = _heading_labels(names[1:]), _heading_labels(names)
    if whole is not None and evenly_spaced(whole):
        return Matrix(values, whole)
    if not _stands_apart(values[:, 0], values[:, 1]) and not (names[0] and is_number(names[1])):
        return Matrix(values)
    unit = re.search(r"[mµuc]?m$", names[1])
    if labels is not None and is_number(re.sub(r"(?i)^x\W*=\s*|\s*[mµuc]?m$", "", names[1])):
        return Matrix(values[:, 1:], labels, values[:, 0], f"[{unit[0]}]" if unit else names[0])
    if labels is not None and counts_from_start(values[:, 0]):  # a data frame's index
        return Matrix(values[:, 1:])
    odd = next((name for name in names[1:] if not is_number(name)), names[1])
    raise FabkitError(
        f"{table.source}: the first column looks like positions, but {odd[:40]!r} in the heading "
        f"above line {table.lines[0]} is not a plain number; mend it, or remove both"
    )


def _heading_labels(names: list[str]) -> np.ndarray | None:
    """The numbers in headings that are otherwise alike: 1, 2 or V1, V2 or x=1, x=2."""
    parts = [_NUMBERED.fullmatch(name[:60]) for name in names]
    numbers = [part[2] for part in parts if part and is_number(part[2])]
    if len(numbers) < len(names) or len({(part[1], part[3]) for part in parts if part}) > 1:
        return None
    decimal = decimal_mark(numbers) or ("," if "," in "".join(numbers) else ".")
    return np.array([to_number(number, decimal) for number in numbers])
