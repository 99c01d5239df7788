"""Making one part of a kit: its mesh, its checks, its files and its entry in the manifest."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fabkit import __version__
from fabkit.fabrication.catalogue import Part
from fabkit.fabrication.fit import Body
from fabkit.fabrication.hardware import bought_parts
from fabkit.fabrication.inspection import inspect_part
from fabkit.fabrication.limits import (
    Findings,
    fine_features,
)
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.shape import shape_of
from fabkit.fabrication.solids import mesh_of
from fabkit.formats import manifest as manifests
from fabkit.formats.atomic import write_text
from fabkit.formats.files import checksum
from fabkit.formats.manifest import Entry, Manifest, Purchase
from fabkit.formats.outlines import outline_svg
from fabkit.formats.stl import write_stl
from fabkit.formats.three_mf import write_3mf
from fabkit.workflows.kit_plan import Plan

MOST_SHOWN_FACES = 1_000_000


@dataclass(frozen=True)
class Made:
    entry: Entry
    findings: Findings
    body: Body | None
    shown: Mesh | None
    """In its place, for the assembly's model."""


def _in_folder(path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    return path


def make_part(plan: Plan, kit: Path, part: Part) -> Made:
    """Draw and check one part, and write its files."""
    design, mesh = plan.stack.design, part.draw()
    findings, solid = inspect_part(mesh, part.role, part.compensation, plan.layout.frame)
    stl = _in_folder(kit / manifests.stl_file(part.name))
    write_stl(stl, [mesh])
    write_3mf(_in_folder(kit / "3mf" / f"{part.name}.3mf"), mesh, part.name)
    if part.foil is not None:
        write_text(kit / "foil" / f"{part.name}.svg", outline_svg(part.foil, part.name))
    pits = pillars = None
    if part.thickness_mm is not None:
        pits, pillars = fine_features(part.thickness_mm, design.grid.pitch_mm, design.printer)
        if part.role == "diffuser":
            np.save(_in_folder(kit / manifests.diffuser_file(part.name)), part.thickness_mm)
    body = shown = None
    if solid is not None and part.placement is not None:
        body = Body(part.name, part.role, solid, part.placement, part.fitted)
        if part.fitted:
            whole = len(mesh.faces) <= MOST_SHOWN_FACES
            shown = (part.compensation.printed(mesh) if whole else mesh_of(solid)).placed(
                part.placement
            )
    entry = Entry(
        name=part.name,
        role=part.role,
        about=part.about,
        sha256=checksum(stl),
        design_sha256=plan.design_sha256,
        triangles=len(mesh.faces),
        shape=shape_of(mesh),
        compensation=part.compensation,
        placement=None if part.placement is None else (part.placement.round(6) + 0).tolist(),
        fitted=part.fitted,
        seed=part.seed,
        pit_pixels=pits,
        pillar_pixels=pillars,
    )
    return Made(entry, findings, body, shown)


def findings_of(plan: Plan, made: Iterable[Made]) -> Findings:
    """The warnings of the plan and its parts. A fault stops the build."""
    findings = Findings(warnings=list(plan.warnings))
    for part in made:
        findings.add(part.findings, part.entry.name)
    findings.stop_at_faults()
    return findings


def manifest_of(plan: Plan, entries: list[Entry]) -> Manifest:
    design, bought = plan.stack.design, bought_parts(plan.layout, plan.holder)
    return Manifest(
        made_by=f"fabkit {__version__}",
        design_name=design.name,
        design_sha256=plan.design_sha256,
        detector_z_mm=design.detector_z_mm,
        unwrapped_diffuser_mm=plan.unwrapped_mm,
        parts=entries,
        bought=[Purchase(count=item.count, description=item.description) for item in bought],
    )
