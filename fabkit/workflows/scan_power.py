"""From a file's readings to linear power, one by one, before any averaging."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.headings import DECIBELS, VOLTS_PER_UNIT, parse_heading
from fabkit.formats.scan_choices import Log, Readings
from fabkit.formats.scan_file import read_readings
from fabkit.metrology.calibration import Calibration
from fabkit.metrology.cleaning import dark_on_bright, hangs_from_top, usual_range
from fabkit.workflows.scan_options import ScanOptions


def _dark_reading(dark: float | str | Path, unit: str, options: ScanOptions) -> float:
    if not isinstance(dark, str | Path):
        return dark
    scan = read_readings(Path(dark), replace(options, step_mm=1, plane="mean"), Log())
    if unit and scan.unit and unit != scan.unit:
        raise FabkitError(f"its readings are in {unit}, and those of {dark} in {scan.unit}")
    if (options.quantity or scan.unit or unit) in DECIBELS:
        return float(10 * np.log10(np.nanmean(10 ** (scan.values / 10))))
    return float(np.nanmean(scan.values))


def linear_power(
    readings: Readings, raw: np.ndarray, options: ScanOptions, log: Log
) -> tuple[np.ndarray, int]:
    """`raw` is the readings on their grid. Also counts those outside the calibration."""
    given = (dark for dark in (options.dark, options.dark_end) if dark is not None)
    darks = np.resize([_dark_reading(dark, readings.unit, options) for dark in given], 2)
    values = readings.values if options.dark is None else np.append(readings.values, darks)
    outside = 0
    if isinstance(options.calibration, Calibration):
        values, outside = _by_table(values, readings, options.calibration, log)
    else:
        values = _by_quantity(values, readings, raw, options, log)
    if options.dark is not None:
        values = values[:-2] - np.linspace(values[-2], values[-1], len(readings.values))
        log.note(f"took off a dark reading of {darks[0]:g} at first and {darks[1]:g} at last")
    if options.drift != 1:
        values = values / np.linspace(1, options.drift, len(values))
        log.note(f"divided by a source power that went steadily from 1 to {options.drift:g}")
    return values, outside


def _by_table(
    values: np.ndarray, readings: Readings, table: Calibration, log: Log
) -> tuple[np.ndarray, int]:
    if readings.unit in VOLTS_PER_UNIT and table.unit in VOLTS_PER_UNIT:
        values = values * VOLTS_PER_UNIT[readings.unit] / VOLTS_PER_UNIT[table.unit]
    strong, weak = table.outside(values[: len(readings.values)])
    outside, known = strong + weak, np.isfinite(readings.values).sum()
    if strong > known / 2 or outside > 0.98 * known:
        raise FabkitError(
            f"{outside} of {known} readings lie outside the calibration's "
            f"{table.reading.min():g} to {table.reading.max():g}; check its unit and range"
        )
    log.note(f"made linear by a calibration of {len(table.reading)} points")
    if outside:
        log.note(
            f"extrapolated {strong} readings stronger and {weak} weaker than the calibration",
            warn=True,
        )
    return table.linear(values), outside


def _by_quantity(
    values: np.ndarray, readings: Readings, raw: np.ndarray, options: ScanOptions, log: Log
) -> np.ndarray:
    quantity = options.quantity or (
        "db" if readings.unit in DECIBELS else "amplitude" if readings.is_field else None
    )
    if quantity == "db":
        log.note("turned decibels into linear power")
        return 10 ** (values / 10)
    if quantity == "amplitude":
        log.note("squared the field's magnitude to get power (--quantity power keeps it)")
        return values**2
    if (options.polarity or _polarity(raw, readings.unit, quantity, log)) == "negative":
        log.note("changed the sign of a negative-going signal (--polarity)", not options.polarity)
        return -values
    if not quantity and parse_heading(readings.name).has("amplitude", "amp", "magnitude", "mag"):
        log.note("took the amplitudes as power; if they are a field's, --quantity amplitude", True)
    else:
        log.note("took the readings as proportional to power")
    return values


def _polarity(raw: np.ndarray, unit: str, quantity: str | None, log: Log) -> str:
    low, _, high = usual_range(raw)
    if hangs_from_top(raw) and high < -0.3 * low:
        return "negative"
    # A column headed v may be any value, and no lock-in puts out -11 V.
    if not quantity and unit in ("", "v") and -200 < low < -11 and high <= 0:
        log.doubt(
            f"readings from {low:.3g} to {high:.3g} with no unit look like decibels; pass "
            "--quantity db, or --quantity power if they are linear",
            "showing them as they are",
        )
    elif dark_on_bright(raw):
        log.note(
            "the scan is dark on a bright ground; --polarity negative says that readings fall as "
            "power rises, and --polarity positive that they don't",
            warn=True,
        )
    return "positive"
