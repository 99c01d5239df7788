"""Tables of slab thickness against what came through."""

from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.formats.headings import ANGLES, DECIBELS, MM_PER_UNIT, parse_heading
from fabkit.formats.scan_columns import IMAGINARY, REAL, list_columns
from fabkit.formats.table import Table, read_table
from fabkit.metrology.slabs import Slabs

MAX_SLABS, THICKNESS_RANGE_MM = 1000, (0.02, 200)
DEVIATIONS = ("sd", "std", "err", "error")


def _column(
    table: Table, *words: str, units: tuple[str, ...] = ()
) -> tuple[np.ndarray, str] | None:
    for column, heading in enumerate(map(parse_heading, table.names)):
        if (heading.has(*words) or heading.unit in units) and not heading.has(*DEVIATIONS):
            return table.finite_column(column), heading.unit
    return None


def _thickness_mm(table: Table) -> np.ndarray:
    if not (found := _column(table, "thickness", "thick", "d", units=tuple(MM_PER_UNIT))):
        raise FabkitError(f"has no column headed thickness_mm among {list_columns(table)}")
    thickness = found[0] * MM_PER_UNIT.get(found[1], 1)
    least, most = THICKNESS_RANGE_MM
    if len(odd := table.lines[(thickness != 0) & ((thickness < least) | (thickness > most))]):
        raise FabkitError(
            f"line {odd[0]}: that is no slab's thickness in mm; put the unit in the heading, "
            "as in thickness_um"
        )
    return thickness


def _field(table: Table) -> tuple[np.ndarray, np.ndarray | None, bool]:
    """Amplitude, phase, and whether the heading says that they are relative to the open beam."""
    real, imaginary = _column(table, *REAL), _column(table, *IMAGINARY)
    if real and imaginary:
        return np.hypot(real[0], imaginary[0]), np.arctan2(imaginary[0], real[0]), False
    phase = None
    if found := _column(table, "phase", "theta", units=ANGLES):
        if found[1] not in ANGLES:
            raise FabkitError("the phase has no unit; head it phase_deg or phase_rad")
        phase = np.radians(found[0]) if found[1] == "deg" else found[0]
    if (found := _column(table, "loss", "attenuation")) and found[1] == "db":
        return 10 ** (-np.abs(found[0]) / 20), phase, True
    if found := _column(table, units=DECIBELS):
        return 10 ** (np.clip(found[0], -600, 600) / 20), phase, False
    if found := _column(table, "amplitude", "magnitude", "mag", "field"):
        return found[0], phase, False
    if found := _column(table, "power", "intensity", "transmittance"):
        return np.sqrt(found[0].clip(0)), phase, False
    raise FabkitError(
        f"has no column headed amplitude, power or power_db among {list_columns(table)}"
    )


def read_slabs(path: str | Path) -> Slabs:
    """A row of thickness 0 is the open beam. Without one, only ratios of amplitude are used."""
    table = read_table(Path(path))
    with naming(path):
        if len(table.values) > MAX_SLABS:
            raise FabkitError(f"over the limit of {MAX_SLABS:,} rows")
        thickness = _thickness_mm(table)
        amplitude, phase, relative = _field(table)
        if len(dark := table.lines[amplitude <= 0]):
            raise FabkitError(
                f"line {dark[0]}: the reading isn't positive; if it is in dB, head it power_db"
            )
    air = thickness == 0
    if air.any():
        amplitude = amplitude / amplitude[air].mean()
        phase = None if phase is None else phase - np.angle(np.exp(1j * phase[air]).mean())
    return Slabs(
        thickness[~air],
        amplitude[~air],
        None if phase is None else phase[~air],
        relative or bool(air.any()),
    )
