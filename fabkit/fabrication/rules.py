"""Print rules. What can't print is a fault; what may print badly is a warning."""

from itertools import pairwise

import numpy as np
from manifold3d import CrossSection, JoinType, Manifold

from fabkit.core.printer import Printer
from fabkit.fabrication.limits import Findings
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.solids import mesh_of
from fabkit.fabrication.soundness import where

LEAST_LENGTH_MM = 1.0
"""A thin piece shorter than this is only the tip of a corner."""


def floor_findings(printed: Mesh, printer: Printer, slack_mm: float = 0) -> Findings:
    """Every part stands on the platform, so its lowest raised vertex tops its thinnest floor."""
    raised = printed.vertices[printed.vertices[:, 2] > 0]
    if not len(raised) or raised[:, 2].min() >= printer.least_pillar_mm - slack_mm - 1e-5:
        return Findings()
    lowest = raised[raised[:, 2].argmin()]
    thin = f"{lowest[2]:.3g} mm thick at {where(lowest)}"
    return Findings([f"it is {thin}, under the least wall of {printer.least_pillar_mm:g} mm"])


def layer_findings(drawn: Mesh, printer: Printer) -> Findings:
    """For a part whose faces are all level or upright."""
    heights, step = np.unique(drawn.vertices[:, 2]).astype(float), printer.layer_height_mm
    between = heights[np.abs(heights - np.rint(heights / step) * step) > 1e-4]
    if not len(between):
        return Findings()
    place = f"a face at z = {between[-1]:.4g} mm lies between the {step:g} mm print layers"
    return Findings(warnings=[f"{place}, and will print up to {step / 2:g} mm off"])


def _rolled(section: CrossSection, radius_mm: float) -> CrossSection:
    return section.offset(radius_mm, JoinType.Miter).offset(-radius_mm, JoinType.Miter)


def _middle(section: CrossSection, z: float) -> str:
    return where(np.append(np.reshape(section.bounds(), (2, 2)).mean(0), z))


def _long_pieces(section: CrossSection) -> list[CrossSection]:
    return [
        piece
        for piece in section.decompose()
        if np.hypot(*np.ptp(np.reshape(piece.bounds(), (2, 2)), axis=0)) > LEAST_LENGTH_MM
    ]


def _thin_walls(section: CrossSection, least_mm: float) -> list[CrossSection]:
    """Thin pieces that are long, or that are all that joins two thicker ones."""
    kept = _rolled(section, -0.49 * least_mm)
    lost = section - kept.offset(0.01, JoinType.Miter)
    if len(kept.decompose()) > len(section.decompose()):
        return sorted(lost.decompose(), key=CrossSection.area, reverse=True)
    return _long_pieces(lost)


def _holes(section: CrossSection) -> list[CrossSection]:
    loops = (CrossSection([loop[::-1]]) for loop in section.to_polygons())
    return [loop for loop in loops if not loop.is_empty()]


def section_findings(solid: Manifold, printer: Printer, engraving_mm: float) -> Findings:
    """Thin walls, narrow holes and cups, in a slice between each two levels of the part."""
    limits, found = printer.limits, Findings()
    heights = mesh_of(solid).corners[:, :, 2].round(4)
    levels = np.unique(heights[np.ptp(heights, axis=1) == 0])
    below = CrossSection()
    for bottom, top in pairwise(levels.tolist()):
        z = (bottom + top) / 2
        section = solid.slice(z)
        is_lettering = bottom > 0 and top - bottom <= engraving_mm + printer.layer_height_mm
        if not is_lettering:
            if thin := _thin_walls(section, limits.least_wall_mm):
                least = f"{limits.least_wall_mm:g} mm"
                found.faults.append(f"a wall at {_middle(thin[0], z)} is thinner than {least}")
            filled = _rolled(section, 0.49 * limits.least_hole_mm)
            holes = _holes(section)
            narrow = [hole for hole in holes if (hole - filled).is_empty()]
            if narrow := narrow + _long_pieces(filled - section.offset(0.01, JoinType.Miter)):
                least = f"{limits.least_hole_mm:g} mm"
                found.warnings.append(
                    f"a hole at {_middle(narrow[0], z)} is under {least} and may fill"
                )
            if cups := [hole for hole in holes if (hole - below).area() < 1e-6 * hole.area()]:
                found.warnings.append(
                    f"a cup at {_middle(cups[0], z)} has no drain and traps resin"
                )
        below = section
    return Findings(found.faults[:1], found.warnings[:2])
