"""Scan files of every kind in; x, y, value tables out."""

import io
import re
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.core.scan import Scan
from fabkit.formats.array_names import matching_name
from fabkit.formats.arrays import BINARY_SUFFIXES, NUMERIC_KINDS, read_arrays
from fabkit.formats.atomic import write_text
from fabkit.formats.files import check_file
from fabkit.formats.matrix import table_matrix
from fabkit.formats.profilometers import read_profilometer
from fabkit.formats.scan_arrays import array_readings, bare_readings, matrix_readings
from fabkit.formats.scan_choices import Log, Readings, Selection
from fabkit.formats.scan_columns import find_axes, list_columns
from fabkit.formats.scan_table import table_readings
from fabkit.formats.table import Table, read_tables
from fabkit.formats.text import is_number

FORMAT_VERSION = 1
SIMULATED_MARK = "# simulated: yes"
OVERFLOW = 9e36
"""SCPI instruments write 9.9e37 for a reading out of range."""
PLACEHOLDERS = (-999, -999.9, -999.99, -9999, -9999.9, -99999, -999999, -32768)


ScanData = Any
"""A scan's file, or in its place a matrix, a data frame, or a dictionary of arrays."""


def name_of(source: ScanData) -> object:
    return source if isinstance(source, str | PathLike) else "the scan"


def _file_readings(path: Path, selection: Selection, log: Log) -> Readings:
    check_file(path)
    if heights := read_profilometer(path):
        if heights[1] and not selection.step_mm:
            selection = replace(selection, step_mm=heights[1], step_y_mm=heights[2])
        return bare_readings(heights[0], selection, log, "height [mm]")
    if path.suffix.lower() in BINARY_SUFFIXES:
        return array_readings(read_arrays(path), str(path), selection, log)
    return _text_readings(_chosen_table(read_tables(path), selection, log), selection, log)


def _memory_readings(source: ScanData, selection: Selection, log: Log) -> Readings:
    named = source.items() if hasattr(source, "items") else [("value", source)]
    arrays = {str(name): np.asarray(values) for name, values in named}
    if not (
        arrays := {k: v for k, v in arrays.items() if v.dtype.kind in NUMERIC_KINDS and v.size}
    ):
        raise FabkitError(f"this {type(source).__name__} is neither a file's name nor numbers")
    return array_readings(arrays, "the scan", selection, log)


def read_readings(source: ScanData, selection: Selection, log: Log) -> Readings:
    source = Path(source) if isinstance(source, str | PathLike) else source
    with naming(name_of(source)):
        read = _file_readings if isinstance(source, Path) else _memory_readings
        readings = read(source, selection, log)
        if (marks := _no_reading_marks(readings.values)).any():
            example = readings.values[np.argmax(marks)]
            log.note(f"masked {marks.sum()} marks for no reading, such as {example:g}", warn=True)
            readings = replace(readings, values=np.where(marks, np.nan, readings.values))
        if np.isnan(readings.values).all():
            raise FabkitError("holds no readings")
        return readings


def _no_reading_marks(values: np.ndarray) -> np.ndarray:
    """Infinities, overflows, and a number such as -9999 that lies far from all the others."""
    marks = (values > OVERFLOW) | (values < -OVERFLOW)
    if (lowest := np.fmin.reduce(values)) in PLACEHOLDERS:
        same = values == lowest
        if not (values[~same] < lowest / 2).any():
            marks |= same
    return marks


def _chosen_table(tables: dict[str, Table], selection: Selection, log: Log) -> Table:
    if selection.key and "" not in tables:
        if name := matching_name(tables, selection.key):
            return tables[name]
        raise FabkitError(
            f"no sheet '{selection.key}' has numbers; --key takes {', '.join(tables)}"
        )
    most = max(table.values.size for table in tables.values())
    large = [name for name, table in tables.items() if table.values.size > most / 10]
    if len(large) > 1:
        log.doubt(f"has sheets {', '.join(large)}; choose one with --key", "showing the first")
    return tables[large[0]]


def _text_readings(table: Table, selection: Selection, log: Log) -> Readings:
    ours = re.match(r"# fabkit scan, format (\d+)", "".join(table.preamble[:1]))
    if ours and ours[1] != str(FORMAT_VERSION):
        raise FabkitError(f"written in format {ours[1]} by a newer fabkit; upgrade")
    if table.cut_short:
        log.note(f"the file was cut short after line {table.lines[-1]}", warn=True)
    if table.notes:
        log.note(f"passed over {len(table.notes)} lines of text, from line {min(table.notes)}")
    if axes := find_axes(table, selection):
        readings = table_readings(table, axes, selection, log)
        return replace(readings, simulated=SIMULATED_MARK in table.preamble)
    rows, columns = table.values.shape
    kinds = {re.sub(r"[-+.\d]+", "", name) for name in table.names[1:] if not is_number(name)}
    if len(kinds) > 1 or (columns <= 4 and (any(kinds) or rows > 4 * columns)):
        for column in table.text_columns if len(table.text_columns) > columns - 3 else ():
            table.refuse_spoilt(column)
        raise FabkitError(
            f"not a 2-D scan: its {rows} rows of {list_columns(table)} hold no x and y on a grid "
            "with a reading beside them; if they do, name the columns with --x, --y and --value"
        )
    return matrix_readings(table_matrix(table), table.preamble, selection, log)


def write_scan(path: str | Path, scan: Scan, note: str = "", force: bool = False) -> None:
    """x_mm, y_mm, value, under a note. A simulated scan, or note, marks the file as simulated."""
    lines = [f"# fabkit scan, format {FORMAT_VERSION}"]
    lines += [SIMULATED_MARK] * (scan.simulated or note.lower().startswith("simulated"))
    # A comma would start a new cell, where a spreadsheet would run a formula.
    lines += ["# " + re.sub(r'[,;\t][ "]*(?=[=+@-])', " ", line) for line in note.splitlines()]
    x, y = np.broadcast_arrays(*scan.points_mm)
    rows = np.stack([x, y, scan.values], -1)[scan.measured]
    text = io.StringIO()
    np.savetxt(text, rows, "%.9g", ",", header="\n".join([*lines, "x_mm,y_mm,value"]), comments="")
    write_text(Path(path), text.getvalue(), force)
