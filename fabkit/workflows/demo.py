"""The whole journey on the bundled design: a kit, simulated scans of it, and their analysis."""

import csv
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.scan_plan import simulate_scan
from fabkit.formats.atomic import new_folder
from fabkit.formats.manifest import read_manifest
from fabkit.formats.scan_file import write_scan
from fabkit.workflows.evaluate import predict_images
from fabkit.workflows.experiment import Experiment, analyze
from fabkit.workflows.kit import GUIDE_FILE, build_kit
from fabkit.workflows.kit_contents import kit_objects
from fabkit.workflows.sources import Source, load_stack

KIT, SCANS, ANALYSIS, TABLE = "kit", "scans", "analysis", "experiment.csv"


@dataclass(frozen=True)
class Demo:
    kit: Path
    guide: Path
    scans: Path
    """Simulated, not measured."""
    experiment: Experiment


def _simulate_scans(folder: Path, progress: Progress) -> None:
    stack, kit = load_stack(folder / KIT).with_printed_diffusers(), folder / KIT
    design, objects = stack.design, kit_objects(kit, stack.design.grid)
    seeds = read_manifest(kit).diffuser_seeds
    new = [name for name, seed in seeds.items() if seed not in stack.known_diffuser_seeds]
    cases = list(product(objects, new))
    amplitudes = np.array([objects[name] for name, _ in cases])
    images = predict_images(stack, amplitudes, [seeds[one] for _, one in cases], progress=progress)
    rows = [("file", "object", "group", "kit", "diffuser")]
    for number, ((name, diffuser), image) in enumerate(zip(cases, images, strict=True)):
        file = f"{name}_{diffuser}.csv"
        scan = simulate_scan(image, design.grid, design.scan, seed=number)
        write_scan(folder / SCANS / file, scan, f"Simulated: {name} through diffuser {diffuser}")
        rows.append((file, name, "new diffusers", f"../{KIT}", diffuser))
    with (folder / SCANS / TABLE).open("w", encoding="utf-8", newline="") as table:
        csv.writer(table).writerows(rows)


def demo(
    out: str | Path = "fabkit-demo",
    source: Source = "form3",
    *,
    force: bool = False,
    progress: Progress = silent,
) -> Demo:
    """Build the kit, simulate scans through its new diffusers, and analyse them from the files."""
    out = Path(out)
    with new_folder(out, force) as draft:
        build_kit(source, draft / KIT, progress=part_of(progress, 0, 0.35))
        _simulate_scans(draft, part_of(progress, 0.35, 0.6))
    table, shown = out / SCANS / TABLE, part_of(progress, 0.6, 1)
    experiment = analyze(table, out / ANALYSIS, force=force, progress=shown)
    return Demo(out / KIT, out / KIT / GUIDE_FILE, out / SCANS, experiment)
