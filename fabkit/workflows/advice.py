"""What would spoil a design that is otherwise sound, found before any long work."""

import math

import numpy as np

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.fabrication.layout import lay_out
from fabkit.fabrication.limits import size_findings

LEAST_FRESNEL_LENGTHS = 10
"""Across the object. Layers resolve about one, and the presets' objects span 14."""
LEAST_SCANNED = 0.7
"""Of the object's side. Digits and bars fill about three quarters of it."""


def check_frames_fit(design: Design) -> None:
    plate = np.array([*lay_out(design).frame.half, 0]) * 2 / design.printer.xy_scale
    if too_large := size_findings(plate, design.printer).faults:
        raise FabkitError(
            f"layer_1, with its frame: {too_large[0].replace(' x 0 mm', ' mm')}. A relief can't be "
            "split: use a smaller grid, a smaller scan or a larger printer.profile"
        )


def scan_warnings(design: Design) -> list[str]:
    scan, side = design.scan, design.object_side_mm
    points = min(scan.rows, scan.columns)
    if points * scan.step_mm >= LEAST_SCANNED * side:
        return []
    return [
        f"the scan covers {points * scan.step_mm:g} mm of objects {side:.3g} mm wide; raise "
        f"scan.step_mm to {0.85 * side / points:.2g}, or add scan.rows and scan.columns"
    ]


def design_warnings(design: Design) -> list[str]:
    """Reasons not to spend the time to train this design as it stands."""
    warnings = scan_warnings(design)
    least = LEAST_FRESNEL_LENGTHS * math.sqrt(design.wavelength_mm * design.detector_z_mm)
    if design.object_side_mm < least:
        warnings.append(
            f"objects {design.object_side_mm:.3g} mm wide will image poorly at this wavelength; "
            f"make object_size_mm and the aperture at least {math.ceil(least)} mm, or shorten the "
            "distances from the diffuser to the detector"
        )
    try:
        check_frames_fit(design)
    except FabkitError as error:
        warnings.append(f"`build` will refuse this design: {error}")
    return warnings
