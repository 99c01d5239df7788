"""Any one map as a bare plate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.core.printer import Printer
from fabkit.core.progress import Progress, silent
from fabkit.fabrication import units
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.heights import (
    TURN,
    phase_to_thickness,
    snap,
    thickness_as_wrapped,
    within_one_turn,
)
from fabkit.fabrication.limits import fine_feature_warning, fine_features, size_findings
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.smooth_surface import smooth_plate
from fabkit.fabrication.terraces import check_thickness, terrace_bands, terraced_plate
from fabkit.formats.arrays import read_array
from fabkit.formats.atomic import check_new_file, new_file
from fabkit.formats.printer_file import printer_settings
from fabkit.formats.stl import write_stl
from fabkit.formats.three_mf import write_3mf

MAX_PIXELS_A_SIDE, MAX_STREAMED_PIXELS, MAX_WHOLE_PIXELS = 20_000, 100_000_000, 4_000_000
LEAST_PITCH_MM = 0.002
SHOWS_PROGRESS_PIXELS = 1_000_000
SUSPECT_DELTA_N = 1.3
"""No resin's is so high, so it is probably the index itself."""
SUSPECT_JUMPS = 0.1


@dataclass(frozen=True)
class Plate:
    file: Path
    rows: int
    columns: int
    size_mm: tuple[float, float, float]
    least_thickness_mm: float
    triangles: int
    resin_ml: float
    warnings: list[str]


def _check_range(
    flag: str, value: float, least: float, most: float, may_be_zero: bool = False
) -> None:
    if not (least <= value <= most or (may_be_zero and value == 0)):
        hint = "; lengths are in millimetres" if 0 < value < least else ""
        zero = "0, or " if may_be_zero else ""
        raise FabkitError(f"{flag} must be {zero}from {least:g} to {most:g}, not {value:g}{hint}")


def _map_thickness(
    values: np.ndarray,
    unit: str,
    *,
    base_mm: float,
    layer_height_mm: float,
    wave_mm: float | None,
    rewrap: bool,
) -> tuple[np.ndarray, list[str]]:
    """The thickness for a map of phase or height, and warnings. Phase needs `wave_mm`.

    Phase between 0 and one cycle is kept as it is, unless `rewrap`. Any other is wrapped, with the
    constant added that makes the least wall.
    """
    warnings: list[str] = []
    if units.check_unit(unit) in units.MILLIMETRES_IN:
        relief = units.in_millimetres(values, unit)
        thickness = snap(base_mm + relief, layer_height_mm)
    elif wave_mm is None:
        raise FabkitError("a phase map needs --wavelength and --delta-n (the index less 1)")
    else:
        relief, warnings = units.in_radians(values, unit)
        sizes = {"wave_mm": wave_mm, "base_mm": base_mm, "layer_height_mm": layer_height_mm}
        if rewrap or not within_one_turn(relief):
            thickness = phase_to_thickness(relief, weight=None, **sizes)
        else:
            thickness = thickness_as_wrapped(relief, **sizes)
            # Phase that hovers about 0 jumps by a whole wave wherever it dips below.
            if (np.abs(np.diff(relief)) > 0.9 * TURN).sum() > SUSPECT_JUMPS * relief.size:
                warnings.append("the phase wraps between many pixels; --rewrap may smooth it")
    units.check_relief_survives(relief, thickness, layer_height_mm)
    check_thickness(thickness)
    return thickness, warnings


def _one_map(values: np.ndarray, layer: int | None, most_pixels: int) -> np.ndarray:
    layers = units.as_layers(values)
    if layer is None and len(layers) > 1:
        raise FabkitError(f"holds {len(layers)} layers; choose one with --layer, counting from 1")
    if layer is not None and not 1 <= layer <= len(layers):
        raise FabkitError(f"has no layer {layer}; its layers are 1 to {len(layers)}")
    chosen = layers[(layer or 1) - 1]
    if chosen.size > most_pixels or max(chosen.shape) > MAX_PIXELS_A_SIDE:
        raise FabkitError(
            f"{chosen.shape[0]} x {chosen.shape[1]} pixels is over the limit of {most_pixels:,}, "
            f"and {MAX_PIXELS_A_SIDE:,} a side"
        )
    return chosen


def _reported(bands: Iterable[Mesh], height_mm: float, progress: Progress) -> Iterator[Mesh]:
    for band in bands:
        progress("meshing", 0.5 - float(band.vertices[0, 1]) / height_mm)
        yield band


def _size_mm(thickness: np.ndarray, pitch_mm: float) -> np.ndarray:
    return np.append(np.multiply(thickness.shape[::-1], pitch_mm), thickness.max()).round(6)


def _print_warnings(thickness: np.ndarray, pitch_mm: float, printer: Printer) -> list[str]:
    fit = size_findings(_size_mm(thickness, pitch_mm), printer)
    warnings = fit.faults + fit.warnings
    if thickness.min() < printer.least_pillar_mm - 1e-6:
        warnings.append(f"it is {thickness.min():g} mm thick in places, under the least wall")
    if any(counts := fine_features(thickness, pitch_mm, printer)):
        warnings.append(fine_feature_warning(*counts))
    return warnings


def mesh_plate(
    source: str | Path | np.ndarray,
    out: str | Path,
    *,
    unit: str,
    pitch_mm: float,
    base_mm: float = 0.6,
    wavelength_mm: float | None = None,
    delta_n: float | None = None,
    layer_height_mm: float | None = None,
    key: str | None = None,
    layer: int | None = None,
    rewrap: bool = False,
    smooth: bool = False,
    printer: Printer | str | Path | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Plate:
    """Write a map, or a file that holds one, as STL or 3MF.

    `printer` gives the warnings, the compensation and the default layer height. It may be a
    profile's name or a file, and is a Form 3 by default. A layer height of 0 snaps nothing.
    """
    out = mesh_path(out)
    if not isinstance(printer, Printer):
        printer = Printer.model_validate(printer_settings(printer) if printer else {})
    if layer_height_mm is None:
        layer_height_mm = printer.layer_height_mm
    check_new_file(out, force)
    units.check_unit(unit)
    _check_range("--pitch", pitch_mm, LEAST_PITCH_MM, 1000)
    _check_range("--base", base_mm, 0.002, 1000, may_be_zero=True)
    _check_range("--layer-height", layer_height_mm, 1e-4, 10, may_be_zero=True)
    wave_mm = None
    if wavelength_mm is not None and delta_n is not None:
        _check_range("--wavelength", wavelength_mm, 1e-4, 1000)
        _check_range("--delta-n", delta_n, 1e-4, 10)
        wave_mm = wavelength_mm / delta_n

    streams = out.suffix.lower() == ".stl" and not smooth
    values = source if isinstance(source, np.ndarray) else read_array(source, key)
    with naming("the map" if isinstance(source, np.ndarray) else source):
        values = _one_map(values, layer, MAX_STREAMED_PIXELS if streams else MAX_WHOLE_PIXELS)
        thickness, warnings = _map_thickness(
            values,
            unit,
            base_mm=base_mm,
            layer_height_mm=layer_height_mm,
            wave_mm=wave_mm,
            rewrap=rewrap,
        )
    if unit in units.RADIANS_IN and delta_n and delta_n > SUSPECT_DELTA_N:
        warnings.append(f"--delta-n {delta_n:g} means an index of {1 + delta_n:g}; is that so?")
    warnings += _print_warnings(thickness, pitch_mm, printer)

    compensation = replace(Compensation.of(printer), layer_height_mm=layer_height_mm)
    thickness, pitch_mm = compensation.drawn_heights(thickness), pitch_mm / printer.xy_scale
    rows, columns = thickness.shape
    size = _size_mm(thickness, pitch_mm)
    with new_file(out, force) as draft:
        if streams:
            shown = progress if thickness.size >= SHOWS_PROGRESS_PIXELS else silent
            triangles = write_stl(
                draft, _reported(terrace_bands(thickness, pitch_mm), size[1], shown)
            )
        else:
            mesh = (smooth_plate if smooth else terraced_plate)(thickness, pitch_mm).welded()
            triangles = write_mesh(draft, mesh, out.stem)
    resin_ml = float(thickness.sum()) * pitch_mm**2 / 1000
    return Plate(
        out,
        rows,
        columns,
        tuple(size.tolist()),
        float(thickness.min()),
        triangles,
        resin_ml,
        warnings,
    )


def mesh_path(out: str | Path) -> Path:
    if Path(out).suffix.lower() not in (".stl", ".3mf"):
        raise FabkitError(f"{out}: a part's name must end in .stl or .3mf")
    return Path(out)


def write_mesh(path: Path, mesh: Mesh, name: str) -> int:
    """As 3MF or as STL, by the path's suffix. Returns the number of triangles."""
    if path.suffix.lower() == ".3mf":
        write_3mf(path, mesh, name)
        return len(mesh.faces)
    return write_stl(path, [mesh])
