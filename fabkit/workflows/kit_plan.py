"""What a kit will hold, settled before anything is meshed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from fabkit.core.design import ROUNDING_MM
from fabkit.core.errors import FabkitError, naming
from fabkit.core.parts import MAX_LAYER_PIXELS
from fabkit.core.stack import Stack
from fabkit.fabrication.catalogue import Part, fixed_parts, relief_parts
from fabkit.fabrication.fit import DISTANCE_TOLERANCE_MM
from fabkit.fabrication.heights import diffuser_thickness, snap, unwrapped_diffusers
from fabkit.fabrication.holder import Holder
from fabkit.fabrication.layout import Layout, lay_out
from fabkit.fabrication.terraces import check_thickness
from fabkit.formats.design_file import design_toml
from fabkit.workflows.advice import check_frames_fit, scan_warnings
from fabkit.workflows.kit_inputs import Picture, diffuser_seeds, stencil_openings


@dataclass(frozen=True)
class Plan:
    stack: Stack
    layout: Layout
    holder: Holder
    unwrapped_mm: tuple[float, float] | None
    parts: list[Part]
    warnings: list[str]

    @cached_property
    def design_sha256(self) -> str:
        return hashlib.sha256(design_toml(self.stack.design).encode()).hexdigest()


def _printable(stack: Stack) -> tuple[Stack, list[str]]:
    """On the print layers, which differ from training's when the printer has been changed."""
    design = stack.design
    if (pixels := design.grid.rows * design.grid.columns) > MAX_LAYER_PIXELS:
        raise FabkitError(
            f"a kit's layers hold at most {MAX_LAYER_PIXELS:,} pixels, not {pixels:,}; "
            "`fabkit mesh` makes larger bare plates"
        )
    step = design.printer.layer_height_mm
    thickness = snap(stack.thickness_mm.astype(float), step)
    for number, layer in enumerate(thickness, 1):
        with naming(f"layer_{number}"):
            check_thickness(layer)
        if layer.max() > design.max_thickness_mm + ROUNDING_MM:
            row, column = np.unravel_index(layer.argmax(), layer.shape)
            raise FabkitError(
                f"layer_{number} is {layer.max():g} mm thick at row {row}, column {column}, over "
                f"plates.max_thickness_mm ({design.max_thickness_mm:g}); raise that"
            )
    moved = float(np.abs(thickness - stack.thickness_mm).max())
    warnings = [f"the layers moved by up to {moved:.3f} mm to lie on {step:g} mm print layers"]
    return replace(stack, thickness_mm=thickness), warnings * (moved > 1e-4)


def plan_kit(
    stack: Stack,
    objects: Mapping[str, Picture] | None = None,
    *,
    folder: Path = Path(),
    data: str | Path = "mnist",
    only: str | None = None,
) -> Plan:
    stack, warnings = _printable(stack)
    design, seeds = stack.design, diffuser_seeds(stack)
    check_frames_fit(design)
    unwrapped = None
    if design.parts.wrap_diffusers:
        maps = np.stack([diffuser_thickness(design, seed) for seed in seeds.values()])
    else:
        maps, mean = unwrapped_diffusers(design, list(seeds.values()))
        unwrapped = mean, float(maps.max())
    layout = lay_out(design, unwrapped)
    if (upstream := -layout.diffuser_plane_mm) > DISTANCE_TOLERANCE_MM:
        warnings.append(
            f"unwrapped diffusers are too deep for the first gap, so their middle lies "
            f"{upstream:g} mm nearer the object than designed"
        )
    holder = Holder(layout.frame, layout.front_mm, layout.wall_mm)
    openings, left_out = stencil_openings(design, objects, folder=folder, data=data, only=only)
    diffusers = dict(zip(seeds, zip(seeds.values(), maps, strict=True), strict=True))
    parts = [
        *relief_parts(layout, stack.thickness_mm, diffusers),
        *fixed_parts(layout, holder, openings),
    ]
    return Plan(
        stack, layout, holder, unwrapped, parts, warnings + left_out + scan_warnings(design)
    )
