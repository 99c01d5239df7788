"""Reading a kit's meshes back, and finding what they will print as."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.stack import Stack
from fabkit.fabrication.fit import DISTANCE_TOLERANCE_MM, Body, fit_faults
from fabkit.fabrication.frame import Frame
from fabkit.fabrication.hardware import bought_parts
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.inspection import (
    RELIEF_ROLES,
    inspect_part,
)
from fabkit.fabrication.layout import Layout, lay_out
from fabkit.fabrication.limits import Findings, fine_feature_warning, fine_features
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.raster import relief_thickness
from fabkit.fabrication.shape import shape_fault, shape_of
from fabkit.formats.arrays import read_array
from fabkit.formats.files import checksum
from fabkit.formats.manifest import Entry, Manifest, diffuser_file, read_manifest
from fabkit.formats.stack_folder import DESIGN_FILE, read_stack
from fabkit.formats.stl import read_stl
from fabkit.workflows.threads import each_part

HEIGHT_TOLERANCE_MM = 1e-3
OFF_CENTRE_PIXELS = ((0.4, 0.4), (-0.4, -0.4))


@dataclass(frozen=True)
class KitCheck:
    faults: list[str]
    warnings: list[str]
    stack: Stack | None
    """The layers as their files will print, at the distances that the manifest gives them."""
    diffusers: dict[str, np.ndarray]
    """The thickness that each will print with, by its short name, such as B1."""


@dataclass(frozen=True)
class _Read:
    findings: Findings
    body: Body | None = None
    thickness_mm: np.ndarray | None = None


def _wanted_maps(kit: Path, manifest: Manifest, stack: Stack) -> dict[str, np.ndarray]:
    maps = {f"layer_{number}": layer for number, layer in enumerate(stack.thickness_mm, 1)}
    for entry in manifest.parts:
        if entry.role == "diffuser":
            maps[entry.name] = read_array(kit / diffuser_file(entry.name))
    return maps


def _lookalikes(name: str, maps: dict[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    own = maps[name]
    yield "mirrored left to right", own[:, ::-1]
    yield "mirrored top to bottom", own[::-1]
    yield "mirrored about a diagonal", own.T
    yield from (("turned", np.rot90(own, turns)) for turns in (1, 2, 3))
    yield from ((f"that of {other}", maps[other]) for other in maps if other != name)


def _relief_fault(
    mesh: Mesh, found: np.ndarray, entry: Entry, maps: dict[str, np.ndarray], frame: Frame
) -> str | None:
    design, compensation = frame.design, entry.compensation

    def differs(thickness: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        if thickness.shape != wanted.shape:
            return np.ones(thickness.shape, bool)
        expected = compensation.printed_heights(compensation.drawn_heights(wanted))
        return np.abs(thickness - expected) > HEIGHT_TOLERANCE_MM

    if entry.name not in maps:
        return "the design has no such layer"
    wrong = differs(found, maps[entry.name])
    if wrong.any():
        for likeness, other in _lookalikes(entry.name, maps):
            if not differs(found, other).any():
                return f"its relief is {likeness}"
    for within in OFF_CENTRE_PIXELS if design.parts.surface == "terraced" else ():
        wrong |= differs(
            relief_thickness(mesh, design.grid, compensation, within), maps[entry.name]
        )
    if not wrong.any():
        return None
    row, column = np.argwhere(wrong)[0]
    return (
        f"{wrong.sum():,} pixels differ from the wanted thickness, first row {row}, column {column}"
    )


def _read_part(kit: Path, frame: Frame, maps: dict[str, np.ndarray], entry: Entry) -> _Read:
    path = kit / entry.file
    if not path.is_file():
        return _Read(
            Findings([f"the file is missing; `fabkit build --only {entry.name}` makes it"])
        )
    try:
        mesh = read_stl(path)
    except FabkitError as error:
        return _Read(Findings([str(error).removeprefix(f"{path}: ")]))
    findings, solid = inspect_part(mesh, entry.role, entry.compensation, frame)
    faults, thickness = [shape_fault(shape_of(mesh), entry.shape)], None
    if entry.role in RELIEF_ROLES:
        thickness = relief_thickness(mesh, frame.design.grid, entry.compensation)
        faults.insert(0, _relief_fault(mesh, thickness, entry, maps, frame))
    findings.faults[:0] = filter(None, faults)
    if not findings.faults and checksum(path) != entry.sha256:
        findings.warnings.append("the file has been saved again, though its shape is as built")
    if solid is None or entry.placement is None:
        return _Read(findings, None, thickness)
    body = Body(entry.name, entry.role, solid, np.array(entry.placement), entry.fitted)
    return _Read(findings, body, thickness)


def _planes_mm(manifest: Manifest, layout: Layout, findings: Findings) -> list[float] | None:
    """z of the foil, the diffuser, each layer and the detector, as the manifest places them."""
    design = layout.frame.design
    stations = {f"layer_{number}": at for number, at in enumerate(layout.layers, 1)}
    by_role = {"diffuser": layout.diffuser, "object": layout.object, "alignment": layout.object}
    moved_mm = {}
    for entry in manifest.parts:
        station = stations.get(entry.name) or by_role.get(entry.role)
        if station is None or entry.placement is None:
            continue
        placement = np.array(entry.placement)
        along = placement[2, 3] - station.z_mm
        if entry.fitted:
            moved_mm[station] = along
        if abs(along) > DISTANCE_TOLERANCE_MM:
            findings.faults.append(f"{entry.name} is placed {along:+.3f} mm from the design's z")
        placement[2, 3] = 0
        if not np.allclose(placement, np.eye(4), rtol=0, atol=1e-4):
            findings.faults.append(f"{entry.name} is placed off the axis, or turned")
    if abs(off := manifest.detector_z_mm - design.detector_z_mm) > DISTANCE_TOLERANCE_MM:
        findings.faults.append(f"the detector is placed {off:+.3f} mm from the design's z")
    if missing := [name for name, station in stations.items() if station not in moved_mm]:
        findings.faults.append(f"the manifest does not place {', '.join(missing)}")
        return None
    return [
        layout.object.end_mm + moved_mm.get(layout.object, 0),
        layout.diffuser_plane_mm + moved_mm.get(layout.diffuser, 0),
        *(z + moved_mm[at] for z, at in zip(design.layer_planes_mm, layout.layers, strict=True)),
        manifest.detector_z_mm,
    ]


def _as_placed(wanted: Stack, layers: list[np.ndarray], planes_mm: list[float]) -> Stack | None:
    first, *gaps, last = (round(b - a, 6) for a, b in pairwise(planes_mm))
    distances = {
        "object_to_diffuser_mm": first,
        "layer_gaps_mm": gaps,
        "last_layer_to_detector_mm": last,
    }
    try:
        design = wanted.design.changed(distances=distances)
    except FabkitError:
        return None  # the misplacement is already among the faults
    return Stack(design, np.stack(layers), None, wanted.known_diffuser_seeds)


def check_kit(kit: str | Path, progress: Progress = silent) -> KitCheck:
    """Soundness, print rules, relief and fit of a kit, judged from its STL files' geometry."""
    kit = Path(kit)
    manifest, wanted = read_manifest(kit), read_stack(kit)
    design, findings = wanted.design, Findings()
    if checksum(kit / DESIGN_FILE) != manifest.design_sha256:
        findings.warnings.append(f"{DESIGN_FILE} has been edited since the kit was built")
    layout = lay_out(design, manifest.unwrapped_diffuser_mm)
    entries = {entry.name: entry for entry in manifest.parts}
    job = partial(_read_part, kit, layout.frame, _wanted_maps(kit, manifest, wanted))
    read = dict(
        zip(entries, each_part(job, entries, design, part_of(progress, 0, 0.9)), strict=True)
    )
    for name, part in read.items():
        findings.add(part.findings, entries[name].file)

    planes = _planes_mm(manifest, layout, findings)
    if not findings.faults:  # a faulty part would only be reported again, as a misfit
        progress("checking the fit", 0.9)
        holder = Holder(layout.frame, layout.front_mm, layout.wall_mm)
        bodies = [part.body for part in read.values() if part.body]
        bodies += map(Body.bought, bought_parts(layout, holder))
        rounding = max(entry.compensation.rounding_mm for entry in manifest.parts)
        findings.faults += fit_faults(bodies, design, rounding)

    maps = {name: part.thickness_mm for name, part in read.items() if part.thickness_mm is not None}
    names = [f"layer_{number}" for number in range(1, design.layer_count + 1)]
    stack = None
    if planes and all(name in maps and maps[name].min() > 0 for name in names):
        stack = _as_placed(wanted, [maps[name] for name in names], planes)
    if stack and any(
        counts := fine_features(stack.thickness_mm, design.grid.pitch_mm, design.printer)
    ):
        findings.warnings.append(fine_feature_warning(*counts))
    diffusers = {
        name.removeprefix("diffuser_"): thickness
        for name, thickness in maps.items()
        if entries[name].role == "diffuser"
    }
    return KitCheck(findings.faults, findings.warnings, stack, diffusers)
