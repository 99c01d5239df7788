"""Matrices, with or without positions beside them, as readings on a grid."""

import re
from dataclasses import replace

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.array_names import list_arrays, maps_among, matching_name
from fabkit.formats.headings import MM_PER_UNIT, parse_heading, plain_unit
from fabkit.formats.matrix import Matrix, counts_from_start, split_labels
from fabkit.formats.scan_choices import Log, Readings, Selection
from fabkit.formats.scan_columns import BOOKKEEPING, COMPONENTS, SIGNAL, find_axes
from fabkit.formats.scan_table import plane_index, stepped, table_readings
from fabkit.formats.table import Table
from fabkit.metrology.gridding import Raster

STEP_WORDS = ("step", "dx", "dy", "pitch", "spacing")
_LENGTH_SETTING = re.compile(
    r"\W*([a-z][a-z -]*?)\W+?(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)\W*(\w+)(?:/pixel|/px)?\W*", re.I
)


def bare_readings(values: np.ndarray, selection: Selection, log: Log, name: str = "") -> Readings:
    """Row 0 is the top of the picture."""
    if values.ndim != 2 or min(values.shape) < 2:
        raise FabkitError(f"{' x '.join(map(str, values.shape)) or 1} numbers are not a 2-D scan")
    rows, columns = map(np.arange, values.shape)
    raster = Raster(columns, rows, np.arange(values.size))
    raster, scaled = stepped(raster, selection, log, "a bare matrix, with no positions")
    is_field = np.iscomplexobj(values)
    flat = (np.abs(values) if is_field else values).astype(float).ravel()
    return Readings(flat, raster, name, parse_heading(name).unit, is_field, True, scaled)


def _as_table(source: str, columns: dict[str, np.ndarray]) -> Table:
    names, parts = [], []
    for name, column in columns.items():
        split = np.iscomplexobj(column)
        names += [f"re {name}", f"im {name}"] if split else [name]
        parts += [column.real, column.imag] if split else [column]
    values = np.array([part.ravel() for part in parts], float).T
    return Table(source, names, values, np.arange(len(values)) + 1)


def _placed_readings(
    values: np.ndarray, name: str, axes: dict[str, np.ndarray], selection: Selection, log: Log
) -> Readings:
    """A matrix with x and y that broadcast to it goes the way of a long table."""
    columns = {label: np.broadcast_to(axis, values.shape) for label, axis in axes.items()}
    table = _as_table("", {**columns, name: values})
    pair = "3,4" if np.iscomplexobj(values) else "3"
    quiet = Log(log.guessing)
    readings = table_readings(table, (0, 1), replace(selection, value=pair, plane=None), quiet)
    log.note("a matrix with its positions beside it")
    for warning in quiet.warnings:
        log.note(warning, warn=True)
    return replace(
        readings, name=name, raster=replace(readings.raster, fast_axis=None, serpentine=None)
    )


def _stated_step(
    preamble: list[str], shape: tuple[int, ...], log: Log
) -> tuple[float, float] | None:
    """The pixel size in a Gwyddion or Keyence header, or in a line such as "step: 0.5 mm"."""
    found = {}
    for line in preamble:
        match = _LENGTH_SETTING.fullmatch(line[:100])
        if match and (scale := MM_PER_UNIT.get(plain_unit(match[3]))):
            found[match[1].lower()] = float(match[2].replace(",", ".")) * scale
    if "width" in found and "height" in found:  # of the whole field
        across, down = found["width"] / shape[1], found["height"] / shape[0]
        if down > 1.02 * across:
            log.doubt(
                f"its {shape[0]} rows make pixels of {across:.4g} x {down:.4g} mm, so it may be "
                "cut short; pass --step if they are square, and --step-y too if they are not",
                "showing them as oblong",
            )
        return across, down
    keys = ("xy calibration", "xy-justierung", "pixel size", "step", "step size")
    return next(((found[key], found[key]) for key in keys if key in found), None)


def matrix_readings(
    matrix: Matrix, preamble: list[str], selection: Selection, log: Log
) -> Readings:
    units = (
        re.fullmatch(r"\W*(?:value |z )?(?:units?|einheit)\W+(\w+)\W*", line[:100], re.I)
        for line in preamble
    )
    name = next((f"value [{match[1]}]" for match in units if match), "value")
    top, left = matrix.column_labels, matrix.row_labels
    if top is not None and left is not None:
        indices = not matrix.corner and counts_from_start(top) and counts_from_start(left)
        if indices and not (selection.step_mm or selection.xy_unit):
            log.doubt(
                "the labels count 0, 1, 2 ...; pass --step MM if they are indices, with the top "
                "row first, or --xy-unit mm if they are positions",
                "showing them as mm",
            )
        if not indices or selection.xy_unit or not selection.step_mm:
            unit = parse_heading(matrix.corner).unit
            x, y = top[None, :], left[:, None]
            if re.match(r"x[^\\]*\\\W*y", matrix.corner, re.I):
                x, y = y, x
            axes = {f"x [{unit}]": x, f"y [{unit}]": y} if unit in MM_PER_UNIT else {"x": x, "y": y}
            return _placed_readings(matrix.values, name, axes, selection, log)
    values = matrix.values
    if (top is None) != (left is None):
        log.note("only one side has labels: they give its direction, and nothing more")
        upwards = left is not None and left[1] > left[0] and not counts_from_start(left)
        values = values[
            :: -1 if upwards else 1, :: -1 if top is not None and top[1] < top[0] else 1
        ]
    if selection.step_mm is None and (steps := _stated_step(preamble, values.shape, log)):
        selection = replace(selection, step_mm=steps[0], step_y_mm=steps[1])
    return bare_readings(values, selection, log, name)


def _named(arrays: dict[str, np.ndarray], key: str, flag: str) -> str:
    if name := matching_name(arrays, key):
        return name
    raise FabkitError(f"no array is named '{key}'; {flag} takes {list_arrays(arrays)}")


def _axis_name(arrays: dict[str, np.ndarray], axis: str, asked: str | None) -> str | None:
    if asked:
        return _named(arrays, asked, f"--{axis}")

    def is_axis(name: str) -> bool:
        array = arrays[name]
        is_mesh = array.ndim == 2 and min(
            np.ptp(array, 0).max(), np.ptp(array, 1).max()
        ) < 0.1 * np.ptp(array)
        named = parse_heading(name).has(axis, axis * 2, f"{axis}s")
        return named and array.dtype.kind in "iuf" and (array.ndim == 1 or is_mesh)

    return min(filter(is_axis, arrays), key=lambda name: arrays[name].ndim, default=None)


def _likely_maps(maps: dict[str, np.ndarray], log: Log) -> tuple[list[str], bool]:
    """The readings, or their two components, and whether those make up a field."""
    headings = {name: parse_heading(name) for name in maps}
    for first, second, is_field in COMPONENTS:
        pair = [[name for name in maps if headings[name].has(*words)] for words in (first, second)]
        if len(pair[0]) == len(pair[1]) == 1 and pair[0] != pair[1]:
            return pair[0] + pair[1], is_field
    plain = [n for n in maps if not headings[n].has(*BOOKKEEPING, "mask", "dark", "background")]
    names = [name for name in plain if headings[name].has(*SIGNAL)] or plain or list(maps)
    if len(names) > 1:
        listed = list_arrays({name: maps[name] for name in names})
        log.doubt(f"holds several arrays: {listed}; choose one with --key", "showing the first")
    return names[:1], False


def _chosen_map(
    maps: dict[str, np.ndarray], selection: Selection, log: Log
) -> tuple[str, np.ndarray]:
    if asked := selection.value or selection.key:
        keys = [asked] if asked in maps else asked.split(",")[:2]
        names, is_field = [_named(maps, key, "--key") for key in keys], True
    else:
        names, is_field = _likely_maps(maps, log)
    log.note(f"readings from array {' and '.join(map(repr, names))}")
    if len(names) == 1:
        return names[0], maps[names[0]]
    if maps[names[0]].shape != maps[names[1]].shape:
        raise FabkitError(f"'{names[0]}' and '{names[1]}' differ in shape; choose one with --key")
    both = maps[names[0]] + 1j * maps[names[1]]
    return names[0], both if is_field else np.abs(both)


def _saved_step(arrays: dict[str, np.ndarray], selection: Selection) -> Selection:
    """A step saved beside the matrix counts if its name gives its unit."""
    steps = {}
    for name, array in arrays.items():
        heading = parse_heading(name)
        if (
            array.ndim == 0
            and heading.has(*STEP_WORDS)
            and heading.unit in MM_PER_UNIT
            and not heading.has("z")
        ):
            steps[heading.has("y", "dy")] = abs(array.item()) * MM_PER_UNIT[heading.unit]
    if selection.step_mm or False not in steps:
        return selection
    return replace(selection, step_mm=steps[False], step_y_mm=steps.get(True))


def array_readings(
    arrays: dict[str, np.ndarray], source: str, selection: Selection, log: Log
) -> Readings:
    arrays = {name: np.squeeze(array) for name, array in arrays.items()}
    if not maps_among(arrays):
        longest = max(array.size for array in arrays.values())
        table = _as_table(source, {n: a for n, a in arrays.items() if a.size == longest})
        if axes := find_axes(table, selection):
            return table_readings(
                table, axes, replace(selection, value=selection.value or selection.key), log
            )
        raise FabkitError(f"holds only {list_arrays(arrays)}, which is not a 2-D scan")
    lone = len(arrays) == 1
    x, y = (None, None) if lone else (_axis_name(arrays, a, getattr(selection, a)) for a in "xy")
    maps = {name: array for name, array in maps_among(arrays).items() if name not in (x, y)}
    if not maps:
        raise FabkitError("has positions but no array of readings")
    name, values = _chosen_map(maps, replace(selection, value=None) if lone else selection, log)
    if lone and not name.endswith("]"):  # a file's name says nothing of units
        name = "value"
    if values.ndim == 3:
        values = np.moveaxis(values, int(np.argmin(values.shape)), 0)
        index = plane_index(selection, len(values), "", log)
        values = values.mean(0) if index is None else values[index]
    if values.ndim != 2:
        raise FabkitError(f"an array of shape {values.shape} is not a 2-D scan")
    if x and y:
        return _placed_readings(values, name, _oriented(arrays, x, y, values.shape), selection, log)
    if not np.iscomplexobj(values):
        long = values if values.shape[0] > values.shape[1] else values.T
        if 3 <= long.shape[1] <= 8:
            table = Table(
                source, [""] * long.shape[1], long.astype(float), np.arange(len(long)) + 1
            )
            if axes := find_axes(table, selection):
                return table_readings(table, axes, selection, log)
        if values.dtype.kind == "f" and (matrix := split_labels(values)).values is not values:
            return matrix_readings(matrix, [], selection, log)
    return bare_readings(values, _saved_step(arrays, selection), log, name)


def _oriented(
    arrays: dict[str, np.ndarray], x: str, y: str, shape: tuple[int, ...]
) -> dict[str, np.ndarray]:
    """x runs along the rows, as from meshgrid, unless the lengths say otherwise."""
    if arrays[x].shape == arrays[y].shape == shape:
        return {x: arrays[x], y: arrays[y]}
    lengths = arrays[y].shape + arrays[x].shape
    if lengths == shape:
        return {x: arrays[x][None, :], y: arrays[y][:, None]}
    if lengths == shape[::-1]:
        return {x: arrays[x][:, None], y: arrays[y][None, :]}
    raise FabkitError(
        f"{list_arrays({x: arrays[x], y: arrays[y]})} don't fit readings of shape {shape}; "
        "name the positions with --x and --y"
    )
