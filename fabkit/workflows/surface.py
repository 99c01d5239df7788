"""A profilometer map against a kit's part, and what that means for the next print."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError, naming
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.scan import Scan
from fabkit.fabrication.compensation import Compensation
from fabkit.formats.headings import MM_PER_UNIT, mm_per
from fabkit.formats.scan_choices import Log, Selection
from fabkit.formats.scan_file import read_readings
from fabkit.formats.stack_folder import kit_of
from fabkit.metrology.surface import SurfaceFit, as_printed, compare_surface, levelled
from fabkit.workflows.measure import Figures, check_plot, grid_figures, save_plot
from fabkit.workflows.sources import Source, load_design, load_stack
from fabkit.workflows.surface_part import PartHeights, read_part

PLAUSIBLE_GAIN = (0.5, 2.0)
PREDICTED_OBJECTS = 16


def _read(path: Path, selection: Selection, unit: str | None) -> tuple[Scan, float | None]:
    """The map in the file's own numbers, and millimetres for each if the file or the user says."""
    log = Log()
    readings = read_readings(path, selection, log)
    raster = readings.raster
    scan = Scan(
        raster.mean(readings.values),
        raster.x,
        raster.y,
        steps=tuple(log.steps),
        warnings=tuple(log.warnings),
    )
    return scan, mm_per(unit, "--unit") if unit else MM_PER_UNIT.get(readings.unit)


def read_surface(
    path: str | Path, selection: Selection | None = None, unit: str | None = None
) -> Scan:
    """Heights in mm, NaN where the instrument gave none."""
    scan, scale = _read(Path(path), selection or Selection(), unit)
    if scale is None:
        raise FabkitError(
            f"{path}: doesn't give the unit of its heights; pass --unit m, mm, um or nm"
        )
    return replace(scan, values=scan.values * scale)


def _unit_by_part(scan: Scan, thickness_mm: np.ndarray) -> str:
    """Units lie a thousand apart, and no print is thirty times off."""
    depth = np.diff(np.nanquantile(levelled(scan), [0.05, 0.95]))[0] or 1
    wanted = thickness_mm.max() / 2 or 1
    return min(
        ("m", "mm", "um", "nm"), key=lambda unit: abs(np.log(depth * MM_PER_UNIT[unit] / wanted))
    )


def _map_figures(scan: Scan) -> Figures:
    microns = 1e3 * scan.values[scan.measured]
    return {
        **grid_figures(scan),
        "missing": scan.values.size - microns.size,
        "height_min_um": float(microns.min()),
        "height_max_um": float(microns.max()),
        "peak_to_valley_um": float(np.ptp(microns)),
        "height_rms_um": float(microns.std()),
    }


def _fit_figures(fit: SurfaceFit, drawn: Compensation, design: Design | None) -> Figures:
    rad_per_mm = 2 * np.pi / design.wave_mm if design else np.nan
    return {
        "height_gain": fit.height_gain,
        "height_gain_sd": fit.height_gain_sd,
        "xy_scale": fit.pose.scale,
        "xy_scale_sd": fit.scale_sd,
        "warp_um": 1e3 * fit.warp_mm,
        "rms_error_um": 1e3 * fit.rms_error_mm,
        "rms_error_rad": rad_per_mm * fit.rms_error_mm,
        "rms_residual_um": 1e3 * fit.rms_residual_mm,
        "rms_residual_rad": rad_per_mm * fit.rms_residual_mm,
        "mirrored": fit.pose.mirrored,
        "rotation_deg": fit.pose.rotation_deg,
        "shift_x_mm": fit.pose.shift_x_mm,
        "shift_y_mm": fit.pose.shift_y_mm,
        "match": fit.match,
        "points": fit.points,
        "outliers": fit.outliers,
        # The part was drawn with this compensation already in it.
        "design_lines": [
            "[printer]",
            f"xy_scale = {drawn.xy_scale * fit.pose.scale:.4f}",
            f"z_scale = {drawn.z_scale * fit.height_gain:.4f}",
        ],
    }


def _prediction(kit: Path, layer: int, fit: SurfaceFit, part_pitch_mm: float) -> Figures:
    from fabkit.workflows.evaluate import evaluate, pcc_change

    stack = load_stack(kit)
    thickness = stack.thickness_mm.copy()
    thickness[layer] = as_printed(thickness[layer], stack.design.grid.pitch_mm, fit, part_pitch_mm)
    designed = evaluate(stack, count=PREDICTED_OBJECTS).pcc
    change = pcc_change(stack, replace(stack, thickness_mm=thickness))
    return {"pcc_designed": designed, "pcc_predicted": designed + change}


def _compare(
    path: Path, part: PartHeights, selection: Selection, unit: str | None, progress: Progress
) -> tuple[Scan, SurfaceFit]:
    scan, scale = _read(path, selection, unit)
    if scale is None:
        scale = MM_PER_UNIT[unit := _unit_by_part(scan, part.thickness_mm)]
        scan = scan.after(f"heights have no unit: taken as {unit}, which suits the part (--unit)")
    scan = replace(scan, values=scan.values * scale)
    with naming(path):
        fit = compare_surface(scan, part.thickness_mm, part.pitch_mm, progress, part.terrace_mm)
        if not PLAUSIBLE_GAIN[0] < fit.height_gain < PLAUSIBLE_GAIN[1]:
            raise FabkitError(
                f"the relief is {fit.height_gain:.3g} times the design's; check --unit"
            )
    if fit.pose.mirrored:
        scan = scan.after(
            "the print is mirrored, unless the map was saved with its bottom row first; check "
            "the part's lettering",
            warn=True,
        )
    return scan, fit


def measure_surface(
    path: str | Path,
    against: str | Path | None = None,
    selection: Selection | None = None,
    *,
    unit: str | None = None,
    design: Source | None = None,
    predict: bool = True,
    plot: str | Path | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Figures:
    """The map's own figures and its errors `against` a part's STL. A layer gets a PCC too."""
    check_plot(plot, force)
    error = None
    if against is None:
        scan = read_surface(path, selection, unit)
        figures = _map_figures(scan)
    else:
        part, searching = read_part(stl := Path(against)), part_of(progress, 0, 0.4)
        scan, fit = _compare(Path(path), part, selection or Selection(), unit, searching)
        kit, layer = kit_of(stl), re.fullmatch(r"layer_(\d+)", stl.stem)
        stated = load_design(source) if (source := design or kit) else None
        figures = _map_figures(scan) | _fit_figures(fit, part.compensation, stated)
        if predict and kit and layer:
            progress("predicting the image", 0.4)
            figures |= _prediction(kit, int(layer[1]) - 1, fit, part.pitch_mm)
        error = Scan.centred(fit.local_error_mm, part.pitch_mm)
    if plot is not None:
        from fabkit.reports.surface_figure import surface_figure

        save_plot(plot, surface_figure(replace(scan, values=levelled(scan)), error), force)
    return figures | {"steps": list(scan.steps), "warnings": list(scan.warnings)}
