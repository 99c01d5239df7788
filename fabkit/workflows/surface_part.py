"""The heights that an STL file should print with, to compare a measured map against."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.raster import solid_depth
from fabkit.formats.manifest import read_manifest
from fabkit.formats.stl import read_stl
from fabkit.formats.text import check_file
from fabkit.workflows.kit_contents import part_thickness
from fabkit.workflows.references import kit_of

SAMPLES_A_SIDE, TERRACE_MM = 1440, 0.3
"""For parts whose pixels are unknown."""


@dataclass(frozen=True, eq=False)
class Part:
    thickness_mm: np.ndarray
    pitch_mm: float
    terrace_mm: float
    compensation: Compensation
    """What the file was drawn with."""


def read_part(path: Path) -> Part:
    """A kit's layer or diffuser on its own pixels; any other mesh finely sampled."""
    check_file(path)
    entries = read_manifest(kit).parts if (kit := kit_of(path)) else []
    entry = next((entry for entry in entries if entry.name == path.stem), None)
    compensation = entry.compensation if entry else Compensation()
    if entry and entry.role in ("layer", "diffuser"):
        thickness, pitch_mm = part_thickness(path)
        return Part(thickness, pitch_mm, pitch_mm, compensation)
    mesh = compensation.printed(read_stl(path))
    size, centre = np.ptp(mesh.bounds_mm, axis=0), mesh.bounds_mm.mean(0)
    pitch_mm = max(float(size[:2].max()) / SAMPLES_A_SIDE, 1e-6)
    shape = int(size[1] / pitch_mm) + 2, int(size[0] / pitch_mm) + 2
    thickness = solid_depth(mesh, shape, pitch_mm, (centre[0], centre[1])).round(5)
    return Part(thickness, pitch_mm, max(TERRACE_MM, 2 * pitch_mm), compensation)
