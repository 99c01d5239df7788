"""A long table, one reading a row, as readings on a grid."""

import re
from collections.abc import Container
from dataclasses import replace

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.sampling import centres_mm
from fabkit.formats.headings import DECIBELS, MM_PER_UNIT, mm_per, parse_heading, plain_unit
from fabkit.formats.scan_choices import Log, Readings, Selection
from fabkit.formats.scan_columns import INDEX, find_signal, swept_columns
from fabkit.formats.table import Table
from fabkit.metrology.gridding import JITTER_LIMIT, Raster, find_raster
from fabkit.metrology.planes import passes_agree, repeated_passes, swept_planes

LEAST_SPAN_MM, MOST_STEP_MM = 0.5, 40
"""Positions without a unit are taken for millimetres only between these."""


def plane_index(selection: Selection, count: int, about: str, log: Log) -> int | None:
    """The plane to keep, from 0, or None to average them all."""
    if selection.plane is None:
        log.doubt(
            f"holds {count} planes{about}; choose one with --plane 1 to {count}, or average "
            "repeats with --plane mean",
            "showing the first",
        )
        return 0
    if selection.plane.lower() == "mean":
        return None
    if not (selection.plane.isdecimal() and 1 <= int(selection.plane) <= count):
        raise FabkitError(f"--plane takes 1 to {count}{about} or mean, not '{selection.plane}'")
    log.note(f"kept plane {selection.plane} of {count}{about}")
    return int(selection.plane) - 1


def _one_plane(
    table: Table,
    used: tuple[int, ...],
    raster: Raster,
    values: np.ndarray,
    selection: Selection,
    log: Log,
) -> np.ndarray | None:
    """Which rows to keep, or None for all."""
    planes, about = None, ""
    for column in swept_columns(table, used):
        if found := swept_planes(raster, table.values[:, column]):
            planes, levels = found
            about = f" ({table.label(column)} = {', '.join(f'{z:g}' for z in levels[:12])})"
            break
    if planes is None and (planes := repeated_passes(raster)) is not None:
        headed = any(re.search(r"\b(z|plane)\b", note, re.I) for note in table.notes.values())
        if selection.plane is None and not headed and passes_agree(raster, planes, values):
            return None
    if planes is None:
        return None
    index = plane_index(selection, planes.max() + 1, about, log)
    return None if index is None else planes == index


def _usable_rows(
    table: Table, axes: tuple[int, int], values: np.ndarray, log: Log
) -> np.ndarray | None:
    """Rows with a position, less the rows of zeros that pad an aborted scan. None for all."""
    x, y = (table.values[:, axis] for axis in axes)
    usable = np.isfinite(x) & np.isfinite(y)
    if not usable.all():
        lost = table.lines[~usable]
        log.note(f"left out {len(lost)} rows without a position, from line {lost[0]}", warn=True)
    if x[-1] == y[-1] == values[-1] == 0:
        padding = int(np.argmax(((x != 0) | (y != 0) | (values != 0))[::-1]))
        if padding > 1:
            usable[-padding:] = False
            log.note(f"left out {padding} rows of zeros at the end", warn=True)
    for end in _parked_ends(x, y, np.flatnonzero(usable) if not usable.all() else range(len(x))):
        usable[end] = False
        log.note(f"left out line {table.lines[end]}, where the stage was parked", warn=True)
    return None if usable.all() else usable


def _parked_ends(x: np.ndarray, y: np.ndarray, rows: np.ndarray | range) -> list[int]:
    """A first or last row that lies many steps from its neighbour along both axes."""
    if len(rows) < 50:
        return []
    moves = np.hypot(np.diff(x[rows[:1000]]), np.diff(y[rows[:1000]]))
    far = 2.5 * np.quantile(moves, 0.75, method="lower")
    return [
        end
        for end, inner in ((rows[0], rows[1]), (rows[-1], rows[-2]))
        if far < min(abs(x[end] - x[inner]), abs(y[end] - y[inner])) < 400 * far
        and not np.any((x == x[end]) & (y != y[end]))
    ]


def _rows(table: Table, keep: np.ndarray) -> Table:
    return replace(table, values=table.values[keep], lines=table.lines[keep])


def _stated_unit(table: Table, kind: Container[str]) -> str:
    """From a line such as "Units: mm", or from a heading that doesn't line up with the columns."""
    lines = [line[:500] for line in table.preamble if line.strip()]
    stated = r"(?<!value )(?<!z )\b(?:units?|positions?|coordinates)\W+(?:in\W+)?(\w+)\W*$"
    words = [word for line in lines for word in re.findall(stated, line, re.I)]
    if lines and not any(table.names) and re.search(r"(?<![a-z])x(?![a-z])", lines[-1], re.I):
        words += re.findall(r"[(\[_/](\w+)", lines[-1].replace("_", " ("))
    units = {unit for unit in map(plain_unit, words) if unit in kind}
    return units.pop() if len(units) == 1 else ""


def _scales(
    table: Table, axes: tuple[int, int], selection: Selection, log: Log
) -> list[float | None]:
    """Millimetres per unit of x and of y, where the user or the headings say."""
    if selection.xy_unit:
        return [mm_per(selection.xy_unit, "--xy-unit")] * 2
    units = [parse_heading(table.names[axis]).unit for axis in axes]
    units = units if any(units) else [_stated_unit(table, MM_PER_UNIT)] * 2
    if odd := [unit for unit in units if unit and unit not in (*MM_PER_UNIT, "px")]:
        log.doubt(
            f"positions are in '{odd[0]}', which is not a length; pass --xy-unit mm if they are mm",
            "showing them as mm",
        )
    return [MM_PER_UNIT.get(unit or other) for unit, other in (units, units[::-1])]


def table_readings(table: Table, axes: tuple[int, int], selection: Selection, log: Log) -> Readings:
    signal = find_signal(table, axes, selection, log)
    for column in (*axes, *signal.columns):
        table.refuse_spoilt(column)
    parts = [table.values[:, column] for column in signal.columns]
    values = np.hypot(*parts) if len(parts) == 2 else parts[0]
    name = " and ".join(dict.fromkeys(map(table.label, signal.columns)))
    what = f"the magnitude of {name}" if len(parts) == 2 else name
    log.note(f"x from {table.label(axes[0])}, y from {table.label(axes[1])}, readings from {what}")
    if (keep := _usable_rows(table, axes, values, log)) is not None:
        table, values = _rows(table, keep), values[keep]
    scales = _scales(table, axes, selection, log)
    headings = [parse_heading(table.names[axis]) for axis in axes]
    if any(heading.has("z") for heading in headings) and not (selection.x and selection.y):
        log.note("the scan's plane is not x, y; if the axes are swapped, pass --transpose", True)
    counted = not any(scales) and all(h.has(*INDEX) or h.unit == "px" for h in headings)

    def gridded(table: Table) -> Raster:
        x, y = (
            table.values[:, axis] if scale in (None, 1) else table.values[:, axis] * scale
            for axis, scale in zip(axes, scales, strict=True)
        )
        downwards = counted and headings[1].has("row")
        return find_raster(x, -y if downwards else y, selection.grid_step_mm)

    raster = gridded(table)
    if raster.has_repeats:
        keep = _one_plane(table, (*axes, *signal.columns), raster, values, selection, log)
        if keep is not None:
            raster, values = gridded(_rows(table, keep)), values[keep]
    elif selection.plane not in (None, "1", "mean"):
        raise FabkitError(f"holds one plane, so --plane {selection.plane} is not there")
    _describe(raster, log)
    scaled = True
    if counted:
        raster, scaled = stepped(raster, selection, log, "gives indices, not positions")
    elif not any(scales):
        _check_unitless(raster, log)
    unit = parse_heading(table.names[signal.columns[0]]).unit or _stated_unit(table, DECIBELS)
    return Readings(values, raster, name, unit, signal.is_field, counted, scaled)


def stepped(raster: Raster, selection: Selection, log: Log, cause: str) -> tuple[Raster, bool]:
    """A grid that only counts points, centred on the axis at the user's step if there is one."""
    if selection.step_mm is None:
        log.doubt(f"{cause}; give the distance between points with --step MM", "no positions shown")
    else:
        log.note(f"{cause}: centred on the axis at a step of {selection.step_mm:g} mm")
    step_x = selection.step_mm or 1.0
    x, y = (
        centres_mm(len(raster.x), step_x),
        -centres_mm(len(raster.y), selection.step_y_mm or step_x),
    )
    return replace(raster, x=x, y=y), selection.step_mm is not None


def _check_unitless(raster: Raster, log: Log) -> None:
    span, step = max(np.ptp(raster.x), np.ptp(raster.y)), raster.x[1] - raster.x[0]
    if span >= LEAST_SPAN_MM and step <= MOST_STEP_MM:
        log.note("positions have no unit: taken as mm")
        return
    log.doubt(
        f"positions have no unit, and a step of {step:.3g} is unlikely to be mm; say which with "
        f"--xy-unit {'m' if span < LEAST_SPAN_MM else 'um'} (or mm)",
        "showing them as mm",
    )


def _describe(raster: Raster, log: Log) -> None:
    if raster.fast_axis:
        order = "serpentine" if raster.serpentine else "always the same way"
        log.note(f"scanned along {raster.fast_axis}, {order}")
    if raster.jitter > 0.005:
        log.note(
            f"positions lie {raster.jitter:.2f} steps rms from the grid; each went to the nearest",
            warn=raster.jitter > JITTER_LIMIT,
        )
    if raster.has_repeats:
        log.note(f"averaged the repeated readings at {np.count_nonzero(raster.visits > 1)} points")
