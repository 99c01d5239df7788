"""What a kit's parts are optically, read from their STL files."""

from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.grid import Grid
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.raster import open_share
from fabkit.formats.design_file import read_design
from fabkit.formats.manifest import MANIFEST_FILE, Entry, read_manifest
from fabkit.formats.stack_folder import DESIGN_FILE, kit_of
from fabkit.formats.stl import read_stl

FRAME_HOLES_MM = 11.0
"""A frame's holes lie within this of its edge."""
CORNER_HOLE_VERTICES = 100


def kit_entry(stl_path: Path) -> tuple[Entry, Grid] | None:
    """What its kit says of an STL file, if it is part of one."""
    if (kit := kit_of(stl_path)) and (kit / MANIFEST_FILE).is_file():
        for entry in read_manifest(kit).parts:
            if entry.name == stl_path.stem:
                return entry, read_design(kit / DESIGN_FILE).grid
    return None


def _inside_the_holes(mesh: Mesh) -> tuple[float, float]:
    """Half the lit size of a stencil that is not in a kit: all of it, less a fabkit frame's rim."""
    x, y = np.abs(mesh.bounds_mm[:, :2]).min(0)
    from_edges = (x, y) - np.abs(mesh.vertices[:, :2])
    in_corners = ((from_edges > 1) & (from_edges < FRAME_HOLES_MM)).all(1)
    has_corner_holes = in_corners.sum() >= CORNER_HOLE_VERTICES
    return (x - FRAME_HOLES_MM, y - FRAME_HOLES_MM) if has_corner_holes else (x, y)


def stencil_amplitude(stl_path: str | Path, grid: Grid) -> np.ndarray:
    """The open share of each pixel of a stencil as it will print, seen from the detector.

    Screw holes and whatever lies beyond the plate are dark, as the mask makes them.
    """
    stl_path = Path(stl_path)
    mesh, found = read_stl(stl_path), kit_entry(stl_path)
    if found and found[0].role in ("layer", "diffuser"):
        raise FabkitError(f"{stl_path}: a {found[0].role}, not a stencil; give an object_*.stl")
    mesh = (found[0].compensation if found else Compensation()).printed(mesh)
    half = (found[1].width_mm / 2, found[1].height_mm / 2) if found else _inside_the_holes(mesh)
    share = open_share(mesh, grid, half)
    if not share.any():
        raise FabkitError(f"{stl_path}: has no opening along z where the scan looks")
    return share


def kit_objects(kit: str | Path, grid: Grid) -> dict[str, np.ndarray]:
    """Each stencil's amplitude by its short name, such as digit_2 for stl/object_digit_2.stl."""
    return {
        entry.name.removeprefix("object_"): stencil_amplitude(Path(kit, entry.file), grid)
        for entry in read_manifest(Path(kit)).parts
        if entry.role == "object"
    }
