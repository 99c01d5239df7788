"""What a `--reference` stands for: bars, a kit's stencil, a picture or another scan."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError, naming
from fabkit.core.scan import Scan
from fabkit.core.targets import parse_bars, place_images
from fabkit.formats.calibration_file import read_calibration
from fabkit.formats.files import check_file
from fabkit.formats.images import IMAGE_SUFFIXES, read_image
from fabkit.formats.scan_choices import Log, Readings, Selection
from fabkit.formats.scan_file import read_readings
from fabkit.formats.stack_folder import kit_of
from fabkit.metrology.reference import Reference
from fabkit.workflows.scan import read_scan
from fabkit.workflows.scan_options import ScanOptions
from fabkit.workflows.sources import load_design

DIGIT_SHAPE = (28, 28)


def _on_points(picture: np.ndarray, scan: Scan) -> Reference:
    return Reference.of_scan(Scan(picture.astype(float), scan.x_mm, scan.y_mm))


def _stencil(path: Path, design: Design | None) -> Reference:
    from fabkit.workflows.kit_contents import stencil_amplitude

    design = design or load_design(kit_of(path) or Design())
    return Reference.of_object(
        stencil_amplitude(path, design.grid), design.grid.pitch_mm, design.scan
    )


def load_reference(
    name: str | Path,
    scan: Scan,
    design: Design | None = None,
    pitch_mm: float | None = None,
    options: ScanOptions | None = None,
) -> tuple[Reference, str]:
    """The reference, and how it was placed. `options` are those of the scan.

    A picture without positions or `pitch_mm` is placed by its shape: on the scan's points, on the
    design's grid, or else, like a training image, over the object's square.
    """
    options, stated = options or ScanOptions(), design
    design = design or Design()
    if bars := parse_bars(str(name)):
        return Reference.of_bars(*bars, design.scan), f"three bars of period {bars[0]:g} mm"
    if pitch_mm is not None and not 1e-6 < pitch_mm < 1e6:
        raise FabkitError(f"--reference-step must be a positive length in mm, not {pitch_mm:g}")
    check_file(path := Path(name))
    with naming(path):
        if path.suffix.lower() == ".stl":
            return _stencil(path, stated), "the stencil as built"
        if is_image := path.suffix.lower() in IMAGE_SUFFIXES:
            picture = read_image(path)
        else:
            readings = read_readings(path, Selection(), Log(guessing=True))
            if readings.scaled:
                return _other_scan(path, readings, options)
            readings = read_readings(path, Selection(step_mm=1), Log())
            picture = readings.raster.mean(readings.values)
        if pitch_mm is None and picture.shape == scan.values.shape:
            return _on_points(picture, scan), "a picture with one value for each scan point"
        if pitch_mm is None and picture.shape == design.grid.shape:
            pitch_mm = design.grid.pitch_mm
        elif pitch_mm is None and (is_image or picture.shape == DIGIT_SHAPE):
            picture = place_images(picture, design.grid, design.object_side_mm)
            how = f"a picture, filling the {design.object_side_mm:g} mm object (--reference-step)"
            return Reference.of_object(picture, design.grid.pitch_mm, design.scan), how
        if not (pitch_mm := pitch_mm or options.step_mm):
            raise FabkitError("a bare matrix; give the size of its pixels with --reference-step MM")
        how = f"a picture with pixels of {pitch_mm:g} mm, centred on the axis"
        return Reference.of_object(picture, pitch_mm, design.scan), how


def _other_scan(path: Path, readings: Readings, options: ScanOptions) -> tuple[Reference, str]:
    """A calibration carries over only to a scan that the same detector could have made.

    Overrides that name one file's columns or plane do so only if it can't be read without them.
    """
    table = options.calibration
    table = read_calibration(table) if isinstance(table, str | Path) else table
    strays = sum(table.outside(readings.values)) / len(readings.values) if table else 0
    shared = ScanOptions(centre=options.centre)
    how = "another scan, at its own positions"
    if (table or options.flat) and strays < 0.25 and not readings.simulated:
        shared = replace(shared, calibration=table, dark=options.dark, flat=options.flat)
        how += ", calibrated alike"
    try:
        scan = read_scan(path, shared)
    except FabkitError:
        names = [field.name for field in fields(Selection)] + ["quantity"]
        scan = read_scan(path, replace(shared, **{name: getattr(options, name) for name in names}))
    return Reference.of_scan(scan), how
