"""One fixture by itself, for a kit's plates or for anyone's."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.fabrication import catalogue
from fabkit.fabrication.catalogue import Part
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.inspection import inspect_part
from fabkit.fabrication.layout import Layout, Station, lay_out, spacer_stations
from fabkit.fabrication.limits import Findings
from fabkit.formats.atomic import check_new_file, new_file
from fabkit.formats.outlines import outline_svg
from fabkit.workflows.kit_inputs import object_name, stencil_openings
from fabkit.workflows.plate import mesh_path, write_mesh
from fabkit.workflows.sources import Source, load_design

KINDS = ("spacer", "shim", "mask", "holder", "gauge", "carrier", "pinhole", "crosshair", "coupon")
MOST_LENGTH_MM, APERTURE_STEP_MM = 5000.0, 0.1


@dataclass(frozen=True)
class Fixture:
    files: list[Path]
    plate_mm: tuple[float, float]
    """Outside size of the frames that it suits."""
    warnings: list[str]


def _around(design: Design, aperture_mm: tuple[float, float]) -> Design:
    if not all(1 <= side <= 400 for side in aperture_mm):
        raise FabkitError(f"--aperture: both sides must be from 1 to 400 mm, not {aperture_mm}")
    columns, rows = (round(side / APERTURE_STEP_MM) for side in aperture_mm)
    grid = {"rows": rows, "columns": columns, "pitch_mm": APERTURE_STEP_MM}
    return design.changed(grid=grid, object_size_mm=None)


def _parts(kind: str, layout: Layout, length_mm: float | None, data: str | Path) -> list[Part]:
    frame, design = layout.frame, layout.frame.design
    if kind in ("spacer", "shim", "carrier") and length_mm is None:
        raise FabkitError(f"a {kind} needs --length, its size along the beam in mm")
    length = length_mm or 0.0
    match kind:
        case "spacer" | "shim":
            stations = spacer_stations(design, kind, 0, length)
            return [catalogue.spacer_part(frame, name, at) for name, at in stations.items()]
        case "carrier":
            return [catalogue.carrier_part(frame, frame.aperture, length)]
        case "mask":
            return [catalogue.mask_part(frame, Station(0, length or layout.mask.length_mm))]
        case "holder":
            front = layout.wall_mm - length if length else layout.front_mm
            return list(catalogue.holder_parts(Holder(frame, front, layout.wall_mm)))
        case "gauge":
            return list(catalogue.gauge_parts(frame, length or frame.detector_room_mm))
        case "coupon":
            return list(catalogue.coupon_parts(design))
    is_object = ":" in kind
    if not is_object and kind not in KINDS:
        raise FabkitError(
            f"no part is called '{kind}'; use {', '.join(KINDS)} or an object such as bars:12"
        )
    name = object_name(kind) if is_object else kind
    design = design.changed(parts={"objects": [kind] * is_object})
    openings, left_out = stencil_openings(design, data=data, only=name)
    if name not in openings:
        raise FabkitError(left_out[0])
    station = replace(layout.object, length_mm=length or layout.object.length_mm)
    return [catalogue.stencil_part(frame, name, openings[name], station)]


def make_fixture(
    kind: str,
    out: str | Path,
    *,
    design: Source = "form3",
    length_mm: float | None = None,
    aperture_mm: tuple[float, float] | None = None,
    data: str | Path = "mnist",
    force: bool = False,
) -> Fixture:
    """Write one of `KINDS`, or an object such as "bars:12", as STL or 3MF. It needs no layers.

    `length_mm` is its size along the beam; for a holder, that of all that it carries. Further
    pieces, and the foil's drawing, go beside `out`.
    """
    out, chosen = mesh_path(out), load_design(design)
    if length_mm is not None and not 0.001 <= length_mm <= MOST_LENGTH_MM:
        raise FabkitError(
            f"--length must be over 0 and at most {MOST_LENGTH_MM:g} mm, not {length_mm:g}"
        )
    layout = lay_out(_around(chosen, aperture_mm) if aperture_mm else chosen)
    parts = _parts(kind, layout, length_mm, data)
    meshes, findings = {}, Findings()
    for index, part in enumerate(parts):
        path = out.with_stem(out.stem + part.name.removeprefix(kind)) if index else out
        meshes[path] = part.draw()
        findings.add(
            inspect_part(meshes[path], part.role, part.compensation, layout.frame)[0], part.name
        )
    findings.stop_at_faults()
    foils = {out.with_suffix(".svg"): outline_svg(p.foil, p.name) for p in parts if p.foil}
    files = [*meshes, *foils]
    for path in files:
        check_new_file(path, force)
    with ExitStack() as drafts:
        for path, mesh in meshes.items():
            write_mesh(drafts.enter_context(new_file(path, force)), mesh, path.stem)
        for path, drawing in foils.items():
            drafts.enter_context(new_file(path, force)).write_bytes(drawing.encode())
    width, height = layout.frame.half
    return Fixture(files, (2 * width, 2 * height), findings.warnings)
