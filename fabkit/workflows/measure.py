"""One scan in, its figures out. A file or numbers; all but `inspect_scan` take a `Scan` too."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.core.scan import Scan
from fabkit.formats.atomic import check_new_file, new_file
from fabkit.formats.scan_file import ScanData, name_of
from fabkit.metrology.beam import measure_beam
from fabkit.metrology.cleaning import dark_on_bright
from fabkit.metrology.pcc import scan_pcc
from fabkit.metrology.period import PeriodFit, fit_period
from fabkit.metrology.reference import Reference
from fabkit.workflows.scan import bright_on_dark, load_scan, read_scan
from fabkit.workflows.scan_options import ScanOptions

if TYPE_CHECKING:  # designs load on use, since `inspect` and `period` need none
    from fabkit.workflows.sources import Source

Figures = dict[str, Any]
"""What a command prints, under its JSON keys."""


def check_plot(plot: str | Path | None, force: bool) -> None:
    if plot is not None:
        if Path(plot).suffix.lower() not in (".png", ".pdf"):
            raise FabkitError(f"{plot}: --plot writes .png or .pdf")
        check_new_file(Path(plot), force)


def save_plot(plot: str | Path, figure: Any, force: bool) -> None:
    from fabkit.reports.page import figure_bytes

    with new_file(Path(plot), force) as draft:
        draft.write_bytes(figure_bytes(figure, draft.suffix.lower()[1:]))


def history(scan: Scan, *warnings: str) -> Figures:
    return {
        "simulated": scan.simulated,
        "steps": list(scan.steps),
        "warnings": [*scan.warnings, *warnings],
    }


def grid_figures(scan: Scan) -> Figures:
    steps = {"step_x_mm": scan.step_x_mm, "step_y_mm": scan.step_y_mm}
    return {"nx": len(scan.x_mm), "ny": len(scan.y_mm), **steps}


def inspect_scan(
    path: ScanData,
    options: ScanOptions | None = None,
    plot: str | Path | None = None,
    force: bool = False,
) -> Figures:
    """What was read and inferred. An ambiguity, which stops other commands, is a warning here."""
    check_plot(plot, force)
    loaded = load_scan(path, options, guessing=True)
    scan, readings = loaded.scan, loaded.readings
    row, column = np.unravel_index(np.nanargmax(scan.values), scan.values.shape)
    known = scan.values[scan.measured]
    places = {
        "x_range_mm": scan.x_mm[[0, -1]].tolist(),
        "y_range_mm": scan.y_mm[[-1, 0]].tolist(),
        "peak_x_mm": float(scan.x_mm[column]),
        "peak_y_mm": float(scan.y_mm[row]),
    }
    if plot is not None:
        from fabkit.reports.scan_figures import scan_figure

        save_plot(plot, scan_figure(scan), force)
    return {
        **grid_figures(scan),
        **(places if readings.scaled else dict.fromkeys(["step_x_mm", "step_y_mm", *places])),
        "peak_reading": loaded.peak_reading,
        "reading_unit": readings.unit or None,
        "value_min": float(known.min()),
        "value_max": float(known.max()),
        "value_mean": float(known.mean()),
        "value_sd": float(known.std()),
        "missing": loaded.missing,
        "spikes": loaded.spikes,
        "dropouts": loaded.dropouts,
        "clipped": loaded.clipped,
        "outside_calibration": loaded.outside_calibration,
        "fast_axis": readings.raster.fast_axis,
        "serpentine": readings.raster.serpentine,
        "lag_mm": loaded.lag_mm,
        **history(scan),
    }


def ready_to_compare(whole: Scan, target: Reference, how: str, options: ScanOptions) -> Scan:
    """The region is cut last, since a reference picture may have the whole scan's shape."""
    scan = whole if dark_on_bright(target.picture.values) else bright_on_dark(whole, options)
    return (scan.within(*options.roi_mm) if options.roi_mm else scan).after(f"reference: {how}")


def measure_pcc(
    path: ScanData,
    reference: str | Path,
    options: ScanOptions | None = None,
    *,
    design: "Source | None" = None,
    reference_step_mm: float | None = None,
    rotate: bool = False,
    plot: str | Path | None = None,
    force: bool = False,
) -> Figures:
    """PCC against `bars:PERIOD`, a kit's stencil, a picture or another scan."""
    from fabkit.workflows.references import load_reference
    from fabkit.workflows.sources import load_design

    check_plot(plot, force)
    options = options or ScanOptions()
    scan = read_scan(path, replace(options, roi_mm=None))
    stated = None if design is None else load_design(design)
    target, how = load_reference(reference, scan, stated, reference_step_mm, options)
    with naming(name_of(path)):
        scan = ready_to_compare(scan, target, how, options)
        result = scan_pcc(scan, target, rotate)
    if plot is not None:
        from fabkit.reports.scan_figures import pcc_figure

        save_plot(plot, pcc_figure(scan, target, result), force)
    return asdict(result) | history(scan, *result.warnings)


def period_figures(fit: PeriodFit) -> Figures:
    return {
        "resolved": fit.resolved,
        "period_mm": fit.period_mm,
        "period_sd_mm": fit.period_sd_mm,
        "period_interval_mm": fit.interval_mm,
        "contrast": fit.contrast,
        "direction": fit.direction,
        "angle_deg": fit.angle_deg,
        "lattice_mm": fit.lattice_mm,
        "reason": fit.reason or None,
    }


def measure_period(
    path: ScanData,
    options: ScanOptions | None = None,
    *,
    background: bool = True,
    angle_deg: float | None = None,
    plot: str | Path | None = None,
    force: bool = False,
) -> Figures:
    """The period of three bars, or the reason why there is none."""
    check_plot(plot, force)
    scan = bright_on_dark(read_scan(path, options), options or ScanOptions())
    fit = fit_period(scan, background, angle_deg)
    if plot is not None:
        from fabkit.reports.scan_figures import period_figure

        save_plot(plot, period_figure(scan, fit), force)
    return period_figures(fit) | history(scan)


def measure_bare_beam(
    path: ScanData, options: ScanOptions | None = None, design: "Source" = "form3"
) -> Figures:
    """Centroid, width, and uniformity over the design's object."""
    from fabkit.workflows.sources import load_design

    scan = read_scan(path, options)
    with naming(name_of(path)):
        beam = measure_beam(scan, load_design(design).object_side_mm)
    return asdict(beam) | history(scan, *beam.warnings)
