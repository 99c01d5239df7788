"""What a stack will show, and how well."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from fabkit.core.design import Design
from fabkit.core.deviations import Deviations
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.stack import Stack
from fabkit.core.targets import place_images
from fabkit.formats.objects import read_objects
from fabkit.optics.devices import pick_device
from fabkit.optics.printed import FINE, MEDIUM, Fidelity
from fabkit.optics.window import lit_window
from fabkit.training import judge
from fabkit.training.bench import Bench, Diffusers, Model
from fabkit.training.objects import Objects
from fabkit.workflows.sources import Source, load_stack

Data = str | Path | np.ndarray | Objects
MAX_OBJECT_PIXELS = 200_000_000


@dataclass(frozen=True)
class Evaluation(judge.Scores):
    """The scores of the plates as printed, with those that they should be read beside."""

    no_layers: judge.Scores
    ideal: judge.Scores | None
    """Of the same layers as thin screens, if they were designed as such. No print reaches these."""
    data: str
    count: int

    def flat(self) -> dict[str, object]:
        values = asdict(self)
        for beside in ("no_layers", "ideal"):
            others = values.pop(beside) or {}
            others.pop("pcc_standard_error", None)
            values |= {f"{key}_{beside}": value for key, value in others.items()}
        return {"model": "printed"} | values


def load_objects(data: Data, test: bool = False, progress: Progress = silent) -> Objects:
    """`strokes`, `mnist`, a path or an array. `test` gives objects that training leaves alone."""
    if isinstance(data, Objects):
        return data
    if isinstance(data, np.ndarray):
        objects = Objects.from_images("array", data)
    elif str(data).lower() == "strokes" and not Path(data).exists():
        return Objects()
    else:
        images, for_testing = read_objects(data, test, progress)
        objects = Objects.from_images(Path(data).name, images)
        test = test and not for_testing
    return objects.split()[1] if test else objects


def sample_objects(design: Design, data: Data, count: int, first: int | None = None) -> np.ndarray:
    """Test objects as amplitudes on the design's grid."""
    most = MAX_OBJECT_PIXELS // (design.grid.rows * design.grid.columns)
    if not 1 <= count <= most:
        raise FabkitError(f"--count must be from 1 to {most} for this grid, not {count}")
    images = load_objects(data, test=True).sample(count, first)
    return place_images(images, design.grid, design.object_side_mm).astype(np.float32)


def predict_images(
    stack: Source,
    amplitudes: np.ndarray,
    diffusers: Diffusers,
    *,
    model: Model = "printed",
    fidelity: Fidelity = FINE,
    deviations: Deviations | None = None,
    lit_only: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> np.ndarray:
    """The detector's intensity for (count, rows, columns) objects, each through its diffuser.

    A diffuser is a seed, the thickness map of a printed one, or None. `model` is `printed`, `thin`
    (ideal screens), `none` (no layers) or `lens` (the paper's, in their place). `lit_only` saves
    time by leaving out the dark margin.
    """
    stack = load_stack(stack)
    design, amplitudes = stack.design, np.asarray(amplitudes)
    if amplitudes.shape != (len(diffusers), *design.grid.shape):
        raise FabkitError(
            f"{len(diffusers)} diffusers on this grid need objects of shape "
            f"{(len(diffusers), *design.grid.shape)}, not {amplitudes.shape}"
        )
    if model not in get_args(Model):
        raise FabkitError(f"model must be one of {', '.join(get_args(Model))}, not {model!r}")
    if model in ("thin", "lens") and any(isinstance(one, np.ndarray) for one in diffusers):
        raise FabkitError(f"the {model} model takes diffusers by seed, not as printed plates")
    layers = stack.screens_rad if model == "thin" else stack.thickness_mm
    layers = layers[:0] if model == "none" else layers
    bench = Bench(
        design,
        model,
        fidelity=fidelity,
        window=lit_window(design) if lit_only else None,
        range_mm=_thickness_range(stack, diffusers),
        deviations=deviations,
        device=pick_device(device),
    )
    return bench.images(amplitudes, diffusers, layers, progress)


def _thickness_range(stack: Stack, diffusers: Sequence[object]) -> tuple[float, float]:
    plates = [one for one in diffusers if isinstance(one, np.ndarray)]
    ends = [*stack.range_mm, *(float(end(plate)) for plate in plates for end in (np.min, np.max))]
    return min(ends), max(ends)


def evaluate(
    source: Source,
    *,
    data: Data = "strokes",
    count: int = 48,
    first: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Evaluation:
    """Score the printed plates on `count` test objects, each through a new diffuser."""
    if not 0 <= seed < judge.TEST_SEEDS:
        raise FabkitError(f"--seed must be from 0 to {judge.TEST_SEEDS - 1}, not {seed}")
    stack = load_stack(source)
    design, chosen = stack.design, load_objects(data, test=True, progress=progress)
    objects = sample_objects(design, chosen, count, first)
    scene = np.concatenate([objects, judge.bar_objects(design, 2 * min(1 + count // 12, 10))])
    diffusers = judge.new_diffusers(len(scene), seed)

    def scores(model: Model, start: float, end: float) -> judge.Scores:
        shown = part_of(progress, start, end)
        images = predict_images(stack, scene, diffusers, model=model, device=device, progress=shown)
        return judge.score(images[:count], objects, images[count:], design)

    return Evaluation(
        **asdict(scores("printed", 0, 0.9)),
        no_layers=scores("none", 0.9, 0.95),
        ideal=None if stack.phase_rad is None else scores("thin", 0.95, 1),
        data=chosen.name,
        count=count,
    )


def pcc_change(before: Stack, after: Stack, count: int = 8) -> float:
    """The PCC gained, from the same objects and diffusers on both sides, on a quicker model."""
    objects, diffusers = sample_objects(before.design, "strokes", count), judge.new_diffusers(count)
    images = (
        predict_images(stack, objects, diffusers, fidelity=MEDIUM, lit_only=True)
        for stack in (before, after)
    )
    old, new = (judge.pcc_of(some, objects).mean() for some in images)
    return float(new - old)
