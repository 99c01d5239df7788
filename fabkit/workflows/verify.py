"""Proving a kit from its STL files: what is wrong with them, and the image that they will form."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.stack import Stack
from fabkit.formats.atomic import check_new_file, unused_name, write_text
from fabkit.formats.manifest import read_manifest
from fabkit.reports.image_grid import image_grid, pcc_captions
from fabkit.reports.page import render_page
from fabkit.training import judge
from fabkit.workflows.evaluate import Data, Evaluation, evaluate, load_objects, predict_images
from fabkit.workflows.kit_check import KitCheck, check_kit
from fabkit.workflows.kit_contents import kit_objects

REPORT = "verify.html"
MOST_SHOWN = 6


@dataclass(frozen=True)
class Verification:
    faults: list[str]
    warnings: list[str]
    evaluation: Evaluation | None
    """Of the layers as read back, through new diffusers. None if they can't be read."""
    kit_figures: dict[str, float]
    """Of the kit's own stencils, through its printed diffusers."""
    report: Path

    def flat(self) -> dict[str, object]:
        scores = self.evaluation.flat() if self.evaluation else {"pcc": None}
        found = {"ok": not self.faults, "faults": self.faults, "warnings": self.warnings}
        return found | scores | self.kit_figures | {"report": self.report}


def _diffusers(
    kit: Path, stack: Stack, printed: dict[str, np.ndarray]
) -> dict[str, int | np.ndarray]:
    """Each diffuser as its plate, or as its seed if it is unwrapped and too deep to model."""
    seeds = read_manifest(kit).diffuser_seeds
    return {
        name: plate if stack.design.parts.wrap_diffusers else seeds[name]
        for name, plate in printed.items()
    }


def _own_images(
    kit: Path, check: KitCheck, stack: Stack, device: str, progress: Progress
) -> tuple[Figure | None, dict[str, float]]:
    objects = dict(list(kit_objects(kit, stack.design.grid).items())[:MOST_SHOWN])
    diffusers = _diffusers(kit, stack, check.diffusers)
    if not (objects and diffusers):
        return None, {}
    # A kit lists the diffusers met in training first, and new ones are the fairer test.
    names = [list(diffusers)[-1 - number % len(diffusers)] for number in range(len(objects))]
    amplitudes, met = np.array(list(objects.values())), [diffusers[name] for name in names]
    bare = predict_images(stack, amplitudes, met, model="none", device=device)
    formed = predict_images(stack, amplitudes, met, device=device, progress=progress)
    images = {"no layers": bare, "printed plates": formed}
    pcc = {name: judge.pcc_of(some, amplitudes) for name, some in images.items()}
    figure = image_grid(
        {"object": amplitudes} | images,
        [f"{one}, {name}" for one, name in zip(objects, names, strict=True)],
        {name: pcc_captions(values) for name, values in pcc.items()},
    )
    return figure, {
        "pcc_kit_parts": float(pcc["printed plates"].mean()),
        "pcc_kit_parts_no_layers": float(pcc["no layers"].mean()),
        "efficiency_kit_parts": float(judge.efficiency_of(formed, amplitudes).mean()),
    }


def verify(
    kit: str | Path,
    out: str | Path | None = None,
    *,
    data: Data = "strokes",
    count: int = 48,
    force: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Verification:
    """Read a kit's meshes back, and write a page of pictures: `out`, or a new one in the kit."""
    kit = Path(kit)
    report = Path(out or (kit if os.access(kit, os.W_OK) else Path()) / REPORT)
    check_new_file(report, force or out is None)
    objects = load_objects(data, test=True, progress=progress)
    check = check_kit(kit, part_of(progress, 0, 0.25))
    scores, images, layers, own = None, None, None, dict[str, float]()
    if stack := check.stack:
        shown = part_of(progress, 0.25, 0.85)
        scores = evaluate(stack, data=objects, count=count, device=device, progress=shown)
        names = [f"layer {number + 1}" for number in range(stack.design.layer_count)]
        layers = image_grid({"thickness": stack.thickness_mm}, names)
        if not check.faults:
            images, own = _own_images(kit, check, stack, device, part_of(progress, 0.85, 1))
    page = render_page(
        REPORT,
        f"Check of {kit.resolve().name}",
        faults=check.faults,
        warnings=check.warnings,
        scores=scores,
        images=images,
        layers=layers,
    )
    unchanged = report.is_file() and report.read_bytes() == page.encode()
    if not unchanged:
        report = report if out is not None or force else unused_name(report)
        write_text(report, page, force)
    return Verification(check.faults, check.warnings, scores, own, report)
