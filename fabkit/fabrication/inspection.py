"""Everything that is checked of one part's mesh, when it is built and when it is read back."""

import numpy as np
from manifold3d import Manifold

from fabkit.fabrication import rules
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.frame import Frame
from fabkit.fabrication.limits import Findings, size_findings
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.plates import envelope
from fabkit.fabrication.solids import solid_of
from fabkit.fabrication.soundness import solid_faults

RELIEF_ROLES = ("layer", "diffuser")


def inspect_part(
    drawn: Mesh, role: str, compensation: Compensation, frame: Frame
) -> tuple[Findings, Manifold | None]:
    """Soundness and print rules, and the solid as it will print, if the mesh is one."""
    printer = frame.design.printer
    found = size_findings(np.ptp(drawn.bounds_mm, axis=0), printer)
    if unsound := solid_faults(drawn):
        found.faults += unsound
        return found, None
    printed = compensation.printed(drawn)
    solid = envelope(printed, frame.relief) if role in RELIEF_ROLES else solid_of(printed)
    if solid.is_empty():
        found.faults.append("its relief does not fill the design's aperture")
        return found, None
    found.add(rules.floor_findings(printed, printer, compensation.rounding_mm))
    if role != "coupon":  # which is there to go past the limits
        found.add(rules.section_findings(solid, printer, frame.engraving_mm))
    if role not in ("coupon", "holder"):
        found.add(rules.layer_findings(drawn, printer))
    return found, solid
