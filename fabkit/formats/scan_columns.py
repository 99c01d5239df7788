"""Which columns of a long table hold x, y and the reading."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fabkit.core.errors import FabkitError, list_some
from fabkit.formats.headings import ANGLES, DECIBELS, MM_PER_UNIT, VOLTS_PER_UNIT, parse_heading
from fabkit.formats.scan_choices import Log, Selection
from fabkit.formats.table import Table
from fabkit.formats.text import is_number
from fabkit.metrology.correlation import pearson
from fabkit.metrology.gridding import find_raster

SAMPLED_ROWS, LISTED_COLUMNS = 50_000, 14
INDEX = ("index", "idx", "i", "j", "ix", "iy", "row", "col", "column", "px")
SWEPT = ("z", "plane", "freq", "frequency", "wavelength", "distance", "delay")
LOCK_IN = ("lockin", "lock", "lia", "li", "sr830", "sr860", "demod", "signal", "ch1", "ch2")
REAL, IMAGINARY = ("re", "real"), ("im", "imag", "imaginary")
COMPONENTS = ((REAL, IMAGINARY, True), (("i",), ("q",), True), (("x", "vx"), ("y", "vy"), False))
"""Words for the two parts of one reading, and whether they make up a field."""
SIGNAL = (
    *("power", "intensity", "signal", "value", "reading", "amplitude", "amp", "magnitude", "mag"),
    *("r", "voltage", "measured", "detector", "lockin", "counts", "height", "data", "mean"),
)
BOOKKEEPING = (
    *("index", "idx", "row", "col", "column", "point", "n", "no", "id", "repeat", "pass", "line"),
    *("time", "timestamp", "t", "elapsed", "date", "step", "velocity", "speed", "acceleration"),
    *("temp", "temperature", "humidity", "std", "sd", "stdev", "err", "error", "sigma", "noise"),
    *("phase", "theta", "θ", "phi", "angle", "ref", "reference", "monitor", "sensitivity"),
    *("direction", "status", "flag", "overload", "comment", "position", "pos"),
)


@dataclass(frozen=True)
class Signal:
    columns: tuple[int, ...]
    """One, or the two components of a vector."""
    is_field: bool = False


def column_named(table: Table, name: str, flag: str) -> int:
    name = name.strip()
    tests = (
        lambda other: other == name,
        lambda other: other.lower() == name.lower(),
        lambda other: is_number(name) and name[-1].isdigit() and _same_number(other, name),
        lambda other: name.lower() in parse_heading(other).words or other.startswith(f"{name} "),
    )
    numbered = name.isdecimal() and 1 <= int(name) <= len(table.names)
    for test in tests[: 1 if numbered else None]:
        matches = [column for column, other in enumerate(table.names) if test(other)]
        if matches and len({table.names[column] for column in matches}) == 1:
            return matches[0]
    if numbered:
        return int(name) - 1
    raise FabkitError(f"{flag} '{name}' names no single column among {list_columns(table)}")


def _same_number(a: str, b: str) -> bool:
    try:
        return bool(np.isclose(float(a), float(b), rtol=1e-6, atol=0))
    except ValueError:
        return False


def list_columns(table: Table, columns: list[int] | None = None) -> str:
    labels = [table.label(column) for column in columns or range(len(table.names))]
    return list_some(labels, LISTED_COLUMNS)


def _varies(table: Table, column: int) -> bool:
    values = table.values[:, column]
    return any(np.fmax.reduce(some) > np.fmin.reduce(some) for some in (values[::997], values))


def _only_counts(table: Table, column: int) -> bool:
    """A running number or a clock."""
    values = table.values[:SAMPLED_ROWS, column]
    return len(values) > 8 and bool((values[1:] > values[:-1]).all())


def _forms_grid(table: Table, x: int, y: int) -> bool:
    points = table.values[:SAMPLED_ROWS, [x, y]]
    points = points[np.isfinite(points).all(1)]
    try:
        raster = find_raster(*points.T)
    except FabkitError:
        return False
    visits = raster.visits
    tidy = raster.fast_axis is not None and (min(raster.shape) > 2 or visits.max() == 1)
    return (visits > 0).mean() > 0.45 and raster.jitter < 0.25 and (tidy or visits.max() == 1)


def _named_axis(table: Table, axis: str, taken: int | None) -> int | None:
    """The column most like a stage's: a lock-in's X and Y share the letters."""
    ranked = []
    for column, name in enumerate(table.names):
        heading = parse_heading(name)
        electrical = heading.unit in VOLTS_PER_UNIT or heading.has(*LOCK_IN)
        both = heading.has("x") and heading.has("y")
        if column == taken or name == "X_Value" or not heading.has(axis) or electrical or both:
            continue
        values = table.values[:2000, column]
        ranked.append(
            (
                not _varies(table, column) and column not in table.text_columns,
                heading.has(*INDEX, "step", "error", "err", "velocity", "speed"),
                heading.unit not in MM_PER_UNIT and not heading.has("pos", "position", "stage"),
                len(np.unique(values)) > len(values) / 2,
                column,
            )
        )
    return min(ranked)[-1] if ranked else None


def _with_z(table: Table, x: int, y: int) -> tuple[int, int]:
    """A stage whose beam runs along x or y holds that still, and scans z instead."""
    if (z := _named_axis(table, "z", None)) is not None:
        for still, pair in ((x, (z, y)), (y, (x, z))):
            if not _varies(table, still) and _forms_grid(table, *pair):
                return pair
    return x, y


def find_axes(table: Table, selection: Selection) -> tuple[int, int] | None:
    """The columns of x and y: as asked, by name, or the first two that form a grid."""
    x, y = (
        column_named(table, name, flag) if name else None
        for name, flag in ((selection.x, "--x"), (selection.y, "--y"))
    )
    if not any(map(is_number, table.names[1:2])):  # a matrix's corner may say "x" too
        x = _named_axis(table, "x", y) if x is None else x
        y = _named_axis(table, "y", x) if y is None else y
    if x is not None and y is not None:
        return _with_z(table, x, y) if not (selection.x or selection.y) else (x, y)
    rows, width = table.values.shape
    if width > 12 and rows < 4 * width:
        return None
    usable = [c for c in range(min(width, 8)) if _varies(table, c) and not _only_counts(table, c)]
    headings = [parse_heading(name) for name in table.names]
    usable.sort(key=lambda column: headings[column].has(*INDEX))
    for pair in combinations(usable[:5], 2):
        first, second = pair[::-1] if pair[0] == y or pair[1] == x else pair
        if x in (None, first) and y in (None, second) and _forms_grid(table, first, second):
            backwards = headings[first].has("row", "vertical") or headings[second].has("horizontal")
            return (second, first) if backwards and x is None and y is None else (first, second)
    return None


def _pairs(table: Table, columns: list[int]) -> list[Signal]:
    """Real and imaginary parts, or a lock-in's X and Y."""
    headings = {column: parse_heading(table.names[column]) for column in columns}
    signals = []
    for first, second, is_field in COMPONENTS:
        a, b = ([c for c in columns if headings[c].has(*words)] for words in (first, second))
        signals += [Signal(pair, is_field) for pair in zip(a, b, strict=False)]
    # A network analyser heads both parts with their frequency.
    twins = [c for c in columns if c + 1 in headings and "" != table.names[c] == table.names[c + 1]]
    return signals + [Signal((c, c + 1), True) for c in twins if is_number(table.names[c])]


def _asked_signal(table: Table, value: str, others: list[int]) -> Signal:
    names = [value] if value in table.names else value.split(",")[:2]
    columns = tuple(column_named(table, name, "--value") for name in names)
    for pair in _pairs(table, others):
        twin = table.names[pair.columns[0]] == table.names[pair.columns[1]]
        if pair.columns == columns or (twin and columns == pair.columns[:1]):
            return pair
    return Signal(columns, len(columns) == 2)


def _follows_axis(table: Table, column: int, axes: tuple[int, int]) -> bool:
    """Whether a column is a position again, as when both set and reached ones are logged."""
    rows = table.values[:: len(table.values) // 2000 + 1]
    named = parse_heading(table.names[column]).has("x", "y")
    return named and any(abs(pearson(rows[:, column], rows[:, axis])) > 0.995 for axis in axes)


def find_signal(table: Table, axes: tuple[int, int], selection: Selection, log: Log) -> Signal:
    others = [column for column in range(len(table.names)) if column not in axes]
    if selection.value:
        return _asked_signal(table, selection.value, others)
    others = [column for column in others if not _follows_axis(table, column, axes)] or others
    headings = {column: parse_heading(table.names[column]) for column in others}
    filled = [c for c in others if not table.is_empty(c)]
    plain = [
        c for c in others if not headings[c].has(*BOOKKEEPING) and headings[c].unit not in ANGLES
    ]
    named = [
        c
        for c in plain
        if headings[c].has(*SIGNAL) or headings[c].unit in (*DECIBELS, *VOLTS_PER_UNIT)
    ]
    named = [c for c in named if table.names[c] != "X_Value"]
    plain = [c for c in plain if c in filled]
    varied = [c for c in plain if _varies(table, c) and not _only_counts(table, c)]
    unswept = [c for c in varied if not headings[c].has(*SWEPT) and not _in_blocks(table, c)]
    pairs = _pairs(table, [c for c in plain if _varies(table, c) or not headings[c].has("x", "y")])
    single = [c for c in named if not any(c in pair.columns for pair in pairs)]
    if len(pairs) == 1 and all(
        headings[c].has("r", "mag", "magnitude", "amplitude") for c in single
    ):
        return pairs[0]
    single = [c for c in single if c in varied] or ([] if pairs else single)
    single = single or ([] if pairs else unswept or varied or plain or filled[-1:] or others[-1:])
    signals = [Signal((column,)) for column in single] + pairs
    if not signals:
        raise FabkitError("has positions but no column of readings")
    if len(signals) > 1:
        log.doubt(
            f"several columns could be the reading: "
            f"{list_columns(table, [signal.columns[0] for signal in signals])}; choose with "
            "--value NAME, or --value RE,IM for two components",
            "showing the first",
        )
    return signals[0]


def _in_blocks(table: Table, column: int) -> bool:
    """Whether a column holds still for long runs and never returns, as z does between planes."""
    values = table.values[:, column]
    changes = int(np.count_nonzero(values[1:] != values[:-1]))
    return changes < len(values) / 9 and changes < len(np.unique(values))


def swept_columns(table: Table, used: tuple[int, ...]) -> list[int]:
    """Columns that may say which plane a reading belongs to."""
    return [
        column
        for column, name in enumerate(table.names)
        if column not in used
        and (parse_heading(name).has(*SWEPT) or (not name and _in_blocks(table, column)))
    ]
