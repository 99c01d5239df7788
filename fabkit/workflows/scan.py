"""From a scan file to clean linear power on a grid, with a record of every step."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fabkit.core.detector import Detector
from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.formats.calibration_file import read_calibration
from fabkit.formats.headings import DECIBELS, MM_PER_UNIT, VOLTS_PER_UNIT
from fabkit.formats.scan_choices import Log, Readings, Selection
from fabkit.formats.scan_file import naming, read_readings
from fabkit.metrology.calibration import Calibration
from fabkit.metrology.cleaning import clipped_count, find_outliers, hangs_from_top, zero_padding
from fabkit.metrology.lag import row_lag, rows_alternate

CHOICES = {
    "quantity": ("power", "amplitude", "db"),
    "polarity": ("positive", "negative"),
    "flip": ("x", "y", "xy"),
}
DIMMEST_FLAT = 0.1


@dataclass(frozen=True)
class ScanOptions(Selection):
    """Overrides and corrections. Whatever is left as None is inferred from the file, or skipped."""

    quantity: str | None = None
    """What the readings are: power, amplitude (to be squared) or db."""
    polarity: str | None = None
    """negative if readings fall as power rises."""
    calibration: str | Path | Calibration | None = None
    dark: float | None = None
    """The reading with the beam blocked."""
    dark_end: float | None = None
    """The same after the scan, if it drifted."""
    drift: float = 1.0
    """The source's power at the end of the scan over that at its start."""
    flat: str | Path | None = None
    """A scan of the bare beam to divide by."""
    keep_outliers: bool = False
    keep_zeros: bool = False
    keep_rows: bool = False
    """Never turn alternate rows of a matrix round."""
    lag_mm: float | None = None
    """How far even rows lie towards +x from odd rows, or even columns towards +y. 0 for none."""
    transpose: bool = False
    flip: str | None = None
    """x, y or xy: the axes to negate, after any transpose."""
    centre: bool = False
    """Put the scan's middle on the axis."""
    roi_mm: tuple[float, float, float, float] | None = None
    """Left, right, bottom, top."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in (None, *allowed):
                raise FabkitError(
                    f"--{name} takes {', '.join(allowed)}, not '{getattr(self, name)}'"
                )
        numbers = [self.dark or 0, self.dark_end or 0, self.lag_mm or 0, self.drift]
        if not (np.isfinite(numbers).all() and self.drift > 0):
            raise FabkitError("--dark, --dark-end and --lag must be finite, and --drift positive")
        if self.dark is None and self.dark_end is not None:
            raise FabkitError("--dark-end needs --dark, the same reading before the scan")


@dataclass(frozen=True, eq=False)
class LoadedScan:
    """A scan with what was found on the way to it."""

    scan: Scan
    readings: Readings
    missing: int
    spikes: int = 0
    dropouts: int = 0
    clipped: int = 0
    outside_calibration: int = 0
    lag_mm: float = 0.0
    peak_reading: float = np.nan
    """The file's own number at the brightest point."""


def read_scan(path: str | Path, options: ScanOptions | None = None) -> Scan:
    """Linear power on a grid. An ambiguous file raises an error that names the option to set."""
    return load_scan(path, options).scan


def load_scan(
    path: str | Path, options: ScanOptions | None = None, guessing: bool = False
) -> LoadedScan:
    options, log = options or ScanOptions(), Log(guessing)
    if isinstance(options.calibration, str | Path):
        options = replace(options, calibration=read_calibration(options.calibration))
    flat = None
    if options.flat is not None:
        unplaced = replace(
            options, flat=None, transpose=False, flip=None, centre=False, roi_mm=None
        )
        flat = read_scan(options.flat, replace(unplaced, drift=1.0, dark_end=None))
    readings = read_readings(Path(path), options, log)
    with naming(path), np.errstate(over="ignore"):
        if readings.unit in MM_PER_UNIT:  # heights, whose sharp features are real
            scan = _gridded(readings, readings.values, log)
            peak = float(np.nanmax(scan.values))
            loaded = LoadedScan(scan, readings, int((~scan.measured).sum()), peak_reading=peak)
        else:
            loaded = _clean_power(readings, options, log)
        scan = loaded.scan if flat is None else _flattened(loaded.scan, flat)
        return replace(loaded, scan=_placed(scan, options))


def _gridded(readings: Readings, values: np.ndarray, log: Log) -> Scan:
    raster = readings.raster
    grid = raster.mean(values)
    if missing := np.count_nonzero(np.isnan(grid)):
        log.note(
            f"{missing} of {grid.size} points were not measured and stay out of every figure",
            warn=True,
        )
    steps, warnings = tuple(log.steps), tuple(log.warnings)
    return Scan(
        grid, raster.x, raster.y, simulated=readings.simulated, steps=steps, warnings=warnings
    )


def _clean_power(readings: Readings, options: ScanOptions, log: Log) -> LoadedScan:
    raster, values = readings.raster, readings.values
    raw = raster.mean(values)
    if not options.keep_zeros and (padding := zero_padding(raw)).any():
        log.note(f"masked {padding.sum()} zeros that pad an aborted scan (--keep-zeros)", warn=True)
        values, raw = (
            np.where(padding.ravel()[raster.cell], np.nan, values),
            np.where(padding, np.nan, raw),
        )
    if np.isnan(raw).all():
        raise FabkitError("holds nothing but zeros and gaps")
    if raster.fast_axis is None and not options.keep_rows and rows_alternate(raw):
        log.note(
            "turned every second row round, as it was stored backwards (--keep-rows)", warn=True
        )
        order = np.arange(raw.size).reshape(raw.shape)
        order[1::2] = order[1::2, ::-1].copy()
        raster = replace(raster, cell=order.ravel()[raster.cell], fast_axis="x", serpentine=True)
        readings, raw = replace(readings, raster=raster), raster.mean(values)
    power, outside = _linear_power(replace(readings, values=values), raw, options, log)
    scan = _gridded(readings, power, log)
    if not scan.measured.any():
        raise FabkitError("no reading gives a finite power; check --quantity")
    loaded = LoadedScan(
        scan, readings, int(np.isnan(scan.values).sum()), outside_calibration=outside
    )
    loaded = _without_lag(_without_outliers(loaded, options), options)
    scan = loaded.scan
    peak = float(raw.flat[np.nanargmax(scan.values)])
    if clipped := clipped_count(
        np.where(scan.measured, raw, np.nan), at_top=peak >= np.nanmean(raw)
    ):
        scan = scan.after(
            f"{clipped} readings are clipped at {peak:g}, so the image's peaks are lost", warn=True
        )
    return replace(loaded, scan=scan, clipped=clipped, peak_reading=peak)


def _linear_power(
    readings: Readings, raw: np.ndarray, options: ScanOptions, log: Log
) -> tuple[np.ndarray, int]:
    """Reading by reading, before any averaging. Also counts those outside the calibration."""
    darks = [options.dark, options.dark if options.dark_end is None else options.dark_end]
    values = readings.values if options.dark is None else np.append(readings.values, darks)
    outside = 0
    if isinstance(table := options.calibration, Calibration):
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
                f"{strong} readings are stronger and {weak} weaker than the calibration covers; extrapolated",
                warn=True,
            )
        values = table.linear(values)
    else:
        values = _by_quantity(values, readings, raw, options, log)
    if options.dark is not None or options.drift != 1:
        elapsed = np.linspace(0, 1, len(readings.values))
        if options.dark is not None:
            values = values[:-2] - (values[-2] + (values[-1] - values[-2]) * elapsed)
            log.note(
                f"took off a dark reading of {darks[0]:g} at the start and {darks[1]:g} at the end"
            )
        if options.drift != 1:
            values = values / (1 + (options.drift - 1) * elapsed)
            log.note(f"divided by a source power that went steadily from 1 to {options.drift:g}")
    return values, outside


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
    sample = raw.ravel()[:: raw.size // 20_000 * 2 + 1]
    sample = sample if np.isfinite(sample).any() else raw
    low, high = np.quantile(sample[np.isfinite(sample)], [0.01, 0.99])
    hangs, polarity = hangs_from_top(raw), options.polarity
    if polarity is None and hangs and high < -0.3 * low:
        polarity = "negative"
    elif not (polarity or quantity or readings.unit) and -200 < low < -10 and high <= 0:
        log.doubt(
            f"readings from {low:.3g} to {high:.3g} with no unit look like decibels; pass "
            "--quantity db, or --quantity power if they are linear",
            "showing them as they are",
        )
    elif polarity is None and hangs and high - np.nanmedian(sample) < 0.3 * (high - low):
        log.note(
            "the scan is dark on a bright ground; if the detector's reading falls as power rises, "
            "pass --calibration or --polarity negative",
            warn=True,
        )
    if polarity == "negative":
        log.note(
            "changed the sign of a negative-going signal (--polarity)", warn=not options.polarity
        )
        return -values
    log.note("took the readings as proportional to power")
    return values


def _without_outliers(loaded: LoadedScan, options: ScanOptions) -> LoadedScan:
    scan = loaded.scan
    spikes, dropouts = find_outliers(scan.values)
    for kind, found in (("spike", spikes), ("dropout", dropouts)):
        if found.any():
            row, column = np.unravel_index(np.argmax(found), found.shape)
            what = f"{found.sum()} {kind}{'s' * int(found.sum() > 1)}, first at ({scan.x_mm[column]:g}, {scan.y_mm[row]:g})"
            if options.keep_outliers:
                scan = scan.after(f"kept {what}", warn=True)
            else:
                values = np.where(found, np.nan, scan.values)
                scan = scan.after(f"masked {what} (--keep-outliers)", warn=True, values=values)
    return replace(loaded, scan=scan, spikes=int(spikes.sum()), dropouts=int(dropouts.sum()))


def _without_lag(loaded: LoadedScan, options: ScanOptions) -> LoadedScan:
    scan, raster, lag = loaded.scan, loaded.readings.raster, options.lag_mm
    for axis in raster.fast_axis or "xy":
        lines = scan.values if axis == "x" else scan.values.T
        if options.lag_mm is None and raster.serpentine is not False:
            lag = row_lag(lines) * (scan.step_x_mm if axis == "x" else -scan.step_y_mm)
        if lag:
            offsets = lag / 2 * (2 * (np.arange(len(lines)) % 2) - 1)
            change = {"lag_x_mm": offsets[:, None]} if axis == "x" else {"lag_y_mm": offsets}
            step = f"corrected a lag of {lag:.3g} mm along {axis} between forward and reverse lines (--lag)"
            return replace(
                loaded, scan=scan.after(step, options.lag_mm is None, **change), lag_mm=lag
            )
    return loaded


def _flattened(scan: Scan, flat: Scan) -> Scan:
    beam = Detector(flat, flat.step_x_mm, flat.step_y_mm, dark_beyond=False)
    level = beam.read(scan.x_mm[None, :], scan.y_mm[:, None]) / np.nanmax(flat.values)
    lit = level > DIMMEST_FLAT
    if not (lit & scan.measured).any():
        raise FabkitError("the flat field lights none of the scan's points; check its positions")
    lost = int((scan.measured & ~lit).sum())
    step = f"divided by the flat field, masking {lost} points where it is dim or unmeasured"
    return scan.after(step, lost > 0, values=scan.values / np.where(lit, level, np.nan))


def _placed(scan: Scan, options: ScanOptions) -> Scan:
    if options.transpose:
        scan = scan.transposed().after("swapped x and y")
    for axis in options.flip or "":
        scan = (scan.flipped_x() if axis == "x" else scan.flipped_y()).after(f"negated {axis}")
    if options.centre:
        x, y = scan.centre_mm
        scan = scan.after(
            f"moved ({x:g}, {y:g}) onto the axis", x_mm=scan.x_mm - x, y_mm=scan.y_mm - y
        )
    if options.roi_mm and not (scan := scan.within(*options.roi_mm)).measured.any():
        raise FabkitError("nothing was measured in the region given by --roi")
    return scan
