"""Every printed part of a kit, each with its place and the way to draw it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from manifold3d import Manifold
from shapely import Geometry

from fabkit.core.design import Design
from fabkit.fabrication import coupon, fixtures, stencils
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.frame import Frame, whole_layers
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.layout import Layout, Station
from fabkit.fabrication.mesh import Mesh
from fabkit.fabrication.plates import framed_plate
from fabkit.fabrication.solids import mesh_of, translation


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    role: str
    about: str
    draw: Callable[[], Mesh]
    """Makes the mesh to print: laid on the platform, with `compensation` applied."""
    compensation: Compensation
    placement: np.ndarray | None = None
    """From the print to the assembly. None for a tool that is no part of it."""
    fitted: bool = False
    """In the assembly as shown. Other parts with a place are swapped for a fitted one."""
    foil: Geometry | None = None
    thickness_mm: np.ndarray | None = None
    seed: int | None = None


def _part(
    design: Design, name: str, role: str, about: str, solid: Callable[[], Manifold], **rest: Any
) -> Part:
    compensation = Compensation() if role == "coupon" else Compensation.of(design.printer)
    return Part(
        name, role, about, lambda: compensation.drawn(mesh_of(solid())), compensation, **rest
    )


def _at(station: Station, fitted: bool = True) -> dict[str, Any]:
    return {"placement": translation(z=station.z_mm), "fitted": fitted}


def _engraving(name: str) -> str:
    return name.removeprefix("object_").replace("_", " ").upper()


def relief_parts(
    layout: Layout, layers_mm: np.ndarray, diffusers: Mapping[str, tuple[int, np.ndarray]]
) -> Iterator[Part]:
    """`diffusers` gives each one's seed and thickness by name."""
    frame = layout.frame
    compensation = Compensation.of(frame.design.printer)
    for number, (thickness, station) in enumerate(zip(layers_mm, layout.layers, strict=True), 1):
        draw = partial(framed_plate, thickness, frame, station.length_mm, f"LAYER {number}", number)
        about = f"layer {number} of {len(layers_mm)}, counted from the source"
        yield Part(
            f"layer_{number}",
            "layer",
            about,
            draw,
            compensation,
            thickness_mm=thickness,
            **_at(station),
        )
    for index, (name, (seed, thickness)) in enumerate(diffusers.items()):
        draw = partial(framed_plate, thickness, frame, layout.diffuser.length_mm, f"DIFF {name}")
        place = _at(layout.diffuser, fitted=index == 0)
        yield Part(
            f"diffuser_{name}",
            "diffuser",
            f"seed {seed}",
            draw,
            compensation,
            thickness_mm=thickness,
            seed=seed,
            **place,
        )


def stencil_part(
    frame: Frame, name: str, opening: Geometry, station: Station, fitted: bool = False
) -> Part:
    is_object = name.startswith("object_")
    return _part(
        frame.design,
        name,
        "object" if is_object else "alignment",
        ("a stencil" if is_object else "marks the axis") + "; foil on the engraved face",
        partial(stencils.stencil, opening, frame, station.length_mm, _engraving(name)),
        foil=stencils.stencil_outline(opening, frame),
        **_at(station, fitted),
    )


def spacer_part(
    frame: Frame, name: str, station: Station, fitted: bool = True, clamped: bool = False
) -> Part:
    """A `clamped` spacer lies between two layers; any other passes over the clamp screws' heads."""
    length = station.length_mm
    solid = partial(fixtures.spacer, frame, length, f"{length:g} mm", not clamped)
    about = f"{length:g} mm" + ("" if fitted else f"; stands in for the {name.rpartition('_')[2]}")
    return _part(frame.design, name, "spacer", about, solid, **_at(station, fitted))


def shim_part(frame: Frame, thickness_mm: float) -> Part:
    solid = partial(fixtures.spacer, frame, thickness_mm, f"{thickness_mm:g} mm")
    about = "makes up a rim that printed short"
    return _part(frame.design, f"shim_{thickness_mm * 1000:.0f}um", "shim", about, solid)


def mask_part(frame: Frame, station: Station) -> Part:
    about = "keeps light out of the rims; foil on the flat face"
    solid = partial(fixtures.mask, frame, station.length_mm)
    return _part(
        frame.design, "mask", "mask", about, solid, foil=fixtures.mask_foil(frame), **_at(station)
    )


def carrier_part(frame: Frame, plate_half: tuple[float, float], thickness_mm: float) -> Part:
    solid = partial(fixtures.carrier, frame, plate_half, thickness_mm)
    return _part(frame.design, "carrier", "carrier", "a frame for a bare plate", solid)


def gauge_parts(frame: Frame, length_mm: float) -> Iterator[Part]:
    about = f"sets the detector {length_mm:g} mm behind the last rim"
    for index, solid in enumerate(fixtures.gauge(frame, length_mm)):
        name = f"gauge_{index + 1}" if index else "gauge"
        yield _part(frame.design, name, "gauge", about, solid.as_original)


def holder_parts(holder: Holder) -> Iterator[Part]:
    for name, solid in holder.solids().items():
        laid, placement = holder.laid_to_print(name, solid)
        about = "raises the beam" if "riser" in name else "lengthens the foot; joins by a dovetail"
        if name == "holder":
            about = f"carries everything, with the axis {holder.beam_height_mm:g} mm up"
        yield _part(
            holder.frame.design,
            name,
            "holder",
            about,
            laid.as_original,
            placement=placement,
            fitted=True,
        )


def coupon_parts(design: Design) -> Iterator[Part]:
    about = "print it first: it calibrates the printer"
    yield _part(design, "coupon", "coupon", about, partial(coupon.coupon, design))
    for number, thickness in enumerate(coupon.slab_thicknesses(design), 1):
        about = f"{thickness:g} mm, for measuring index and loss"
        yield _part(
            design,
            f"coupon_slab_{number}",
            "coupon",
            about,
            partial(coupon.slab, design, thickness),
        )


def fixed_parts(layout: Layout, holder: Holder, openings: Mapping[str, Geometry]) -> Iterator[Part]:
    """All but the reliefs. `openings` gives the stencils by name; the first is fitted."""
    frame, design = layout.frame, layout.frame.design
    for index, (name, opening) in enumerate(openings.items()):
        yield stencil_part(frame, name, opening, layout.object, fitted=index == 0)
    for name, station in layout.spacers.items():
        yield spacer_part(frame, name, station, clamped=station.z_mm > layout.layers[0].z_mm)
    yield spacer_part(frame, "spacer_no_object", layout.object, fitted=not openings)
    yield spacer_part(frame, "spacer_no_diffuser", layout.diffuser, fitted=False)
    yield mask_part(frame, layout.mask)
    yield from holder_parts(holder)
    least = design.printer.least_pillar_mm
    if frame.detector_room_mm >= least:
        yield from gauge_parts(frame, frame.detector_room_mm)
    shims = {whole_layers(design, mm) for mm in design.parts.shims_mm if mm >= least}
    yield from (shim_part(frame, thickness) for thickness in sorted(shims))
    yield from coupon_parts(design)
