"""Tables of attenuation against reading."""

from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.formats.headings import DECIBELS, VOLTS_PER_UNIT, WATTS, Heading, parse_heading
from fabkit.formats.scan_columns import BOOKKEEPING, SIGNAL, list_columns
from fabkit.formats.table import Table, read_table
from fabkit.metrology.calibration import Calibration

ATTENUATION = ("attenuation", "atten", "att", "attn", "attenuator", "loss")


def _level_column(table: Table, headings: list[Heading], usable: list[int]) -> int:
    for test in (
        lambda heading: heading.has(*ATTENUATION),
        lambda heading: heading.unit in (*DECIBELS, *WATTS),
    ):
        if named := [column for column, heading in enumerate(headings) if test(heading)]:
            return named[0]
    # An attenuator moves in whole decibels, and a reading doesn't.
    whole = [
        c
        for c in usable
        if (table.values[:, c].round() == table.values[:, c]).all() and not table.names[c]
    ]
    if len(usable) == 2 and whole:
        return whole[0]
    raise FabkitError(
        f"can't tell the attenuation among {list_columns(table)}; head the columns "
        "attenuation_db and reading"
    )


def read_calibration(path: str | Path) -> Calibration:
    """One column of attenuation in dB, or of power in dBm or watts, and one of readings."""
    table = read_table(Path(path))
    headings = [parse_heading(name) for name in table.names]
    with naming(path):
        usable = [c for c in range(len(headings)) if not table.is_empty(c)]
        level = _level_column(table, headings, usable)
        others = [c for c, h in enumerate(headings) if c != level and not h.has(*BOOKKEEPING)]
        named = [
            c for c in others if headings[c].has(*SIGNAL) or headings[c].unit in VOLTS_PER_UNIT
        ]
        others = named or [column for column in others if column in usable]
        if len(others) != 1:
            raise FabkitError(
                f"needs one column of readings beside {table.label(level)}, and has "
                f"{list_columns(table, others) if others else 'none'}; head it `reading`"
            )
        levels, readings = (table.finite_column(column) for column in (level, others[0]))
        if headings[level].unit in WATTS:
            if (levels <= 0).any():
                raise FabkitError("a power is not positive; give the dark reading with --dark")
            levels = -10 * np.log10(levels)
        elif (not headings[level].has(*ATTENUATION) and headings[level].unit not in ("db", "")) or (
            levels <= 0
        ).all():
            levels = -levels
        return Calibration.from_table(levels, readings, headings[others[0]].unit)
