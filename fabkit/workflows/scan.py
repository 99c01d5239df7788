"""From a scan file to clean linear power on a grid, with a record of every step."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fabkit.core.detector import Detector
from fabkit.core.errors import FabkitError, naming
from fabkit.core.scan import Scan
from fabkit.formats.calibration_file import read_calibration
from fabkit.formats.headings import DECIBELS, MM_PER_UNIT
from fabkit.formats.scan_choices import Log, Readings
from fabkit.formats.scan_file import ScanData, name_of, read_readings
from fabkit.metrology.cleaning import (
    clipped_count,
    dark_on_bright,
    find_outliers,
    lost_zeros,
    zero_padding,
)
from fabkit.metrology.lag import row_lag, rows_alternate
from fabkit.workflows.scan_options import ScanOptions
from fabkit.workflows.scan_power import linear_power

DIMMEST_FLAT = 0.1
PLACING = ("transpose", "flip", "centre", "roi_mm")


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


def read_scan(path: ScanData | Scan, options: ScanOptions | None = None) -> Scan:
    """Linear power on a grid. An ambiguous file raises an error that names the option to set.

    A matrix or a data frame is read like a file. A `Scan` is clean already, and is only placed.
    """
    if not isinstance(path, Scan):
        return load_scan(path, options).scan
    options = options or ScanOptions()
    if options != ScanOptions(**{name: getattr(options, name) for name in PLACING}):
        raise FabkitError(f"a Scan has been read, so it takes only {', '.join(PLACING)}")
    return _placed(path, options)


def load_scan(
    path: ScanData, options: ScanOptions | None = None, guessing: bool = False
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
    readings = read_readings(path, options, log)
    with naming(name_of(path)), np.errstate(over="ignore"):
        if readings.unit in MM_PER_UNIT:  # heights, whose sharp features are real
            scan = _gridded(readings, readings.raster.mean(readings.values), log)
            peak = float(np.nanmax(scan.values))
            loaded = LoadedScan(scan, readings, int((~scan.measured).sum()), peak_reading=peak)
        else:
            loaded = _clean_power(readings, options, log)
        scan = loaded.scan if flat is None else _flattened(loaded.scan, flat)
        return replace(loaded, scan=_placed(scan, options))


def bright_on_dark(scan: Scan, options: ScanOptions) -> Scan:
    """For an object known to be bright on dark: the reverse is a negative-going signal."""
    if options.polarity or options.calibration or not dark_on_bright(scan.values):
        return scan
    step = "changed the sign, since the object is bright on dark (--polarity)"
    return scan.after(step, warn=True, values=-scan.values)


def _gridded(readings: Readings, grid: np.ndarray, log: Log, masked: int = 0) -> Scan:
    raster = readings.raster
    if missing := np.count_nonzero(np.isnan(grid)) - masked:
        log.note(
            f"{missing} of {grid.size} points were not measured and stay out of every figure",
            warn=True,
        )
    steps, warnings = tuple(log.steps), tuple(log.warnings)
    return Scan(
        grid, raster.x, raster.y, simulated=readings.simulated, steps=steps, warnings=warnings
    )


def _clean_power(readings: Readings, options: ScanOptions, log: Log) -> LoadedScan:
    raw = readings.raster.mean(readings.values)
    if not options.keep_zeros and (padding := zero_padding(raw)).any():
        log.note(f"masked {padding.sum()} zeros that pad an aborted scan (--keep-zeros)", warn=True)
        readings, raw = _masked(readings, raw, padding)
    lost = 0
    trusted = options.keep_zeros or options.keep_outliers or readings.unit in DECIBELS
    if not trusted and (lost := int((zeros := lost_zeros(raw)).sum())):
        log.note(f"masked {lost} dropouts to exactly zero (--keep-zeros)", warn=True)
        readings, raw = _masked(readings, raw, zeros)
    if np.isnan(raw).all():
        raise FabkitError("holds nothing but zeros and gaps")
    if readings.raster.fast_axis is None and not options.keep_rows and rows_alternate(raw):
        log.note("turned every second row round, as it was stored backwards (--keep-rows)", True)
        readings = replace(readings, raster=readings.raster.odd_rows_reversed())
        raw = readings.raster.mean(readings.values)
    power, outside = linear_power(readings, raw, options, log)
    scan = _gridded(
        readings, raw if power is readings.values else readings.raster.mean(power), log, lost
    )
    if not scan.measured.any():
        raise FabkitError("no reading gives a finite power; check --quantity")
    missing = int(np.isnan(scan.values).sum()) - lost
    loaded = LoadedScan(scan, readings, missing, dropouts=lost, outside_calibration=outside)
    return _with_peak(_without_lag(_without_outliers(loaded, options), options), raw)


def _masked(readings: Readings, raw: np.ndarray, mask: np.ndarray) -> tuple[Readings, np.ndarray]:
    values = np.where(mask.ravel()[readings.raster.cell], np.nan, readings.values)
    return replace(readings, values=values), np.where(mask, np.nan, raw)


def _with_peak(loaded: LoadedScan, raw: np.ndarray) -> LoadedScan:
    scan = loaded.scan
    brightest, known = scan.values == np.fmax.reduce(scan.values, None), scan.measured
    peak, kept = float(raw.flat[brightest.argmax()]), raw.ravel() if known.all() else raw[known]
    if clipped := clipped_count(kept, at_top=peak >= kept.mean()):
        scan = scan.after(f"{clipped} readings are clipped at {peak:g}, so peaks are lost", True)
    return replace(loaded, scan=scan, clipped=clipped, peak_reading=peak)


def _without_outliers(loaded: LoadedScan, options: ScanOptions) -> LoadedScan:
    scan = loaded.scan
    spikes, dropouts = find_outliers(scan.values)
    for kind, found in (("spike", spikes), ("dropout", dropouts)):
        if found.any():
            row, column = np.unravel_index(np.argmax(found), found.shape)
            what = f"{found.sum()} {kind}{'s' * int(found.sum() > 1)}"
            what += f", first at ({scan.x_mm[column]:g}, {scan.y_mm[row]:g})"
            if options.keep_outliers:
                scan = scan.after(f"kept {what}", warn=True)
            else:
                values = np.where(found, np.nan, scan.values)
                scan = scan.after(f"masked {what} (--keep-outliers)", warn=True, values=values)
    fallen = loaded.dropouts + int(dropouts.sum())
    return replace(loaded, scan=scan, spikes=int(spikes.sum()), dropouts=fallen)


def _without_lag(loaded: LoadedScan, options: ScanOptions) -> LoadedScan:
    scan, raster, lag = loaded.scan, loaded.readings.raster, options.lag_mm
    for axis in raster.fast_axis or "xy":
        lines = scan.values if axis == "x" else scan.values.T
        if options.lag_mm is None and raster.serpentine is not False:
            lag = row_lag(lines) * (scan.step_x_mm if axis == "x" else -scan.step_y_mm)
        if lag:
            offsets = lag / 2 * (2 * (np.arange(len(lines)) % 2) - 1)
            change = {"lag_x_mm": offsets[:, None]} if axis == "x" else {"lag_y_mm": offsets}
            step = f"corrected a lag of {lag:.3g} mm along {axis} between alternate lines (--lag)"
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
