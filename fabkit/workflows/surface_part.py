"""The heights that an STL file should print with, to compare a measured map against."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.raster import relief_thickness, solid_depth
from fabkit.formats.files import check_file
from fabkit.formats.stl import read_stl
from fabkit.workflows.kit_contents import kit_entry

SAMPLES_A_SIDE, TERRACE_MM = 1440, 0.3
"""For parts whose pixels are unknown."""


@dataclass(frozen=True, eq=False)
class PartHeights:
    thickness_mm: np.ndarray
    pitch_mm: float
    terrace_mm: float
    compensation: Compensation
    """What the file was drawn with."""


def read_part(path: Path) -> PartHeights:
    """A kit's layer or diffuser on its own pixels; any other mesh finely sampled."""
    check_file(path)
    mesh, found = read_stl(path), kit_entry(path)
    compensation = found[0].compensation if found else Compensation()
    if found and found[0].role in ("layer", "diffuser"):
        thickness, pitch_mm = relief_thickness(mesh, found[1], compensation), found[1].pitch_mm
        return PartHeights(thickness, pitch_mm, pitch_mm, compensation)
    mesh = compensation.printed(mesh)
    size, centre = np.ptp(mesh.bounds_mm, axis=0), mesh.bounds_mm.mean(0)
    pitch_mm = max(float(size[:2].max()) / SAMPLES_A_SIDE, 1e-6)
    shape = int(size[1] / pitch_mm) + 2, int(size[0] / pitch_mm) + 2
    thickness = solid_depth(mesh, shape, pitch_mm, (centre[0], centre[1])).round(5)
    return PartHeights(thickness, pitch_mm, max(TERRACE_MM, 2 * pitch_mm), compensation)
