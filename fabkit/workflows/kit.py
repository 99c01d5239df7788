"""Building a print kit, or one part of it again."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.stack import Stack
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.fit import Body, fit_faults
from fabkit.fabrication.hardware import bought_parts
from fabkit.fabrication.limits import (
    Findings,
    fine_feature_warning,
    without_fine_features,
)
from fabkit.fabrication.solids import mesh_of
from fabkit.formats import manifest as manifests
from fabkit.formats.atomic import check_new_file, check_new_folder, new_folder, write_text
from fabkit.formats.design_file import design_toml
from fabkit.formats.glb import write_glb
from fabkit.formats.manifest import Entry, Manifest
from fabkit.formats.stack_folder import write_stack
from fabkit.formats.stage_positions import stage_positions_csv
from fabkit.workflows.imported_layers import Imported, import_layers
from fabkit.workflows.kit_inputs import Picture
from fabkit.workflows.kit_part import findings_of, make_part, manifest_of
from fabkit.workflows.kit_plan import Plan, plan_kit
from fabkit.workflows.sources import Source, load_design, load_stack
from fabkit.workflows.threads import each_part

GUIDE_FILE, ASSEMBLY_FILE, POSITIONS_FILE = "guide.html", "assembly.glb", "scan_positions.csv"


@dataclass(frozen=True)
class Kit:
    """What a build wrote."""

    folder: Path
    parts: list[str]
    resin_ml: float
    pit_pixels: int
    """In the layers: pixels of pits so narrow that they may fill."""
    pillar_pixels: int
    pcc_change: float | None
    """Predicted, if every such pit fills and every such pillar is lost. None: not computed."""
    warnings: list[str]

    def __fspath__(self) -> str:
        return str(self.folder)


def _summary(out: Path, entries: Sequence[Entry], warnings: list[str]) -> Kit:
    layers = [entry for entry in entries if entry.role == "layer"]
    return Kit(
        folder=out,
        parts=[entry.name for entry in entries],
        resin_ml=round(sum(entry.shape.volume_mm3 for entry in entries) / 1000, 1),
        pit_pixels=sum(entry.pit_pixels or 0 for entry in layers),
        pillar_pixels=sum(entry.pillar_pixels or 0 for entry in layers),
        pcc_change=None,
        warnings=warnings,
    )


def _with_cost_of_fine_features(kit: Kit, stack: Stack, predict: bool) -> Kit:
    if not (kit.pit_pixels or kit.pillar_pixels):
        return replace(kit, pcc_change=0.0)
    change = None
    warning = fine_feature_warning(kit.pit_pixels, kit.pillar_pixels)
    if predict:
        from fabkit.workflows.evaluate import pcc_change

        design = stack.design
        coarse = Stack(
            design, without_fine_features(stack.thickness_mm, design.grid.pitch_mm, design.printer)
        )
        change = round(pcc_change(stack, coarse), 3) + 0
        warning += f"; if all do, the predicted PCC changes by {change:+.3f}"
    return replace(kit, pcc_change=change, warnings=[*kit.warnings, warning])


def _build_whole(plan: Plan, out: Path, force: bool, predict: bool, progress: Progress) -> Kit:
    from fabkit.reports.guide import guide_page
    from fabkit.reports.kit_views import ROLE_COLOURS

    design = plan.stack.design
    with new_folder(out, force) as draft:
        parts = {part.name: part for part in plan.parts}
        made = each_part(partial(make_part, plan, draft), parts, design, part_of(progress, 0, 0.6))
        findings = findings_of(plan, made)

        progress("checking the fit", 0.6)
        hardware = [Body.bought(item) for item in bought_parts(plan.layout, plan.holder)]
        bodies = [part.body for part in made if part.body] + hardware
        rounding = Compensation.of(design.printer).rounding_mm
        Findings(fit_faults(bodies, design, rounding)).stop_at_faults()

        progress("weighing fine features", 0.7)
        manifest = manifest_of(plan, [part.entry for part in made])
        kit = _summary(out, manifest.parts, findings.warnings)
        kit = _with_cost_of_fine_features(kit, plan.stack, predict)

        progress("drawing the guide", 0.8)
        shown = [(p.entry.name, p.shown, ROLE_COLOURS[p.entry.role]) for p in made if p.shown]
        shown += [(body.name, mesh_of(body.solid), ROLE_COLOURS[body.role]) for body in hardware]
        write_glb(draft / ASSEMBLY_FILE, shown)
        page = guide_page(
            plan.layout, plan.holder, plan.parts, bodies, manifest.model_dump(), kit.warnings
        )
        write_text(draft / GUIDE_FILE, page)
        write_text(draft / POSITIONS_FILE, stage_positions_csv(design.scan))
        write_stack(draft, plan.stack)
        manifests.write_manifest(draft, manifest)
    for report in out.glob("verify*.html"):
        if re.fullmatch(r"verify(-\d+)?", report.stem):  # it vouches for the parts that are gone
            report.unlink()
    progress("done", 1)
    return kit


def _check_same_kit(plan: Plan, out: Path, manifest: Manifest) -> None:
    """A part made again may have a new calibration, or be a new object or diffuser, and no more."""
    old, new = load_stack(out), plan.stack
    calibration = {"xy_scale", "z_scale", "z_offset_mm", "hole_allowance_mm"}
    free = {"printer": calibration, "parts": {"objects", "diffusers"}}
    before, after = (stack.design.model_dump(exclude=free) for stack in (old, new))
    changed = [key for key in before if before[key] != after[key]]
    changed += ["layers"] * (not np.array_equal(old.thickness_mm, new.thickness_mm))
    changed += ["diffusers' depth"] * (plan.unwrapped_mm != manifest.unwrapped_diffuser_mm)
    if changed:
        raise FabkitError(
            f"{out} was built with other {', '.join(changed)}, so a single new part might not "
            "suit it; build the whole kit again"
        )


def _build_one(plan: Plan, out: Path, name: str, force: bool) -> Kit:
    part = next((part for part in plan.parts if part.name == name), None)
    if part is None:
        names = ", ".join(part.name for part in plan.parts)
        raise FabkitError(f"--only: this kit has no part '{name}'; it has {names}")
    check_new_file(out / manifests.stl_file(name), force)
    if not (out / manifests.MANIFEST_FILE).exists():
        with new_folder(out, force) as draft:
            made = make_part(plan, draft, part)
            findings = findings_of(plan, [made])
            write_stack(draft, plan.stack)
            manifests.write_manifest(draft, manifest_of(plan, [made.entry]))
        return _summary(out, [made.entry], findings.warnings)

    manifest = manifests.read_manifest(out)
    _check_same_kit(plan, out, manifest)
    entries = {entry.name: entry for entry in manifest.parts}
    if name in entries or part.role in ("object", "diffuser"):  # a newcomer is a spare
        part = replace(part, fitted=name in entries and entries[name].fitted)
    with new_folder(out, force=True, adding=True) as draft:
        made = make_part(plan, draft, part)
        findings = findings_of(plan, [made])
        if (made_from := made.entry.design_sha256) != manifest.design_sha256:
            write_text(draft / "designs" / f"{made_from[:12]}.toml", design_toml(plan.stack.design))
        parts = list((entries | {name: made.entry}).values())
        manifests.write_manifest(draft, manifest.model_copy(update={"parts": parts}))
    return _summary(out, [made.entry], findings.warnings)


def build_kit(
    source: Source,
    out: str | Path,
    *,
    layers: Imported | None = None,
    changes: Mapping[str, Any] | None = None,
    only: str | None = None,
    objects: Mapping[str, Picture] | None = None,
    data: str | Path = "mnist",
    predict: bool = True,
    force: bool = False,
    progress: Progress = silent,
) -> Kit:
    """Write all that is needed to print, assemble and align a stack, the same bytes every time.

    `layers` takes the place of the source's own. `changes` goes to `Design.changed`.
    `objects` adds stencils by name, each a shapely outline in millimetres or a picture. `data` is
    where `mnist:N` objects come from. `only` names one part to make again. `predict` simulates
    what narrow pits and pillars would cost, which takes a few seconds and loads torch.
    """
    out = Path(out)
    if only is None:
        check_new_folder(out, force)
    else:
        only = only.removesuffix(".stl")
    folder = Path(source).parent if isinstance(source, str | PathLike) else Path()
    if layers is None:
        stack, warnings = load_stack(source), list[str]()
        stack = replace(stack, design=stack.design.changed(**changes or {}))
    elif not isinstance(layers, Imported):
        raise FabkitError("layers need their unit: give fabkit.Imported(layers, 'rad'), or 'mm'")
    else:
        stack, warnings = import_layers(load_design(source).changed(**changes or {}), layers)
    plan = plan_kit(stack, objects, folder=folder, data=data, only=only)
    plan = replace(plan, warnings=warnings + plan.warnings)
    if only is None:
        return _build_whole(plan, out, force, predict, progress)
    return _build_one(plan, out, only, force)
