"""What the studies share: a design, a budget, trained stacks and one way of scoring them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, silent
from fabkit.core.stack import Stack
from fabkit.core.targets import place_images
from fabkit.formats.stack_folder import THICKNESS_FILE
from fabkit.training import judge
from fabkit.training.bench import Diffusers, Model
from fabkit.training.objects import Objects
from fabkit.workflows.evaluate import Data, load_objects, predict_images
from fabkit.workflows.run import train
from fabkit.workflows.sources import Source, load_design, load_stack

DIFFUSERS_AN_EPOCH = (1, 10, 15, 20)
FIELDS_AT_ONCE, MOST_SHOWN = 64, 4


@dataclass(frozen=True)
class Budget:
    fast_steps: int
    epochs: dict[str, float]
    """Changes to the paper's recipe that shorten it."""
    objects: int
    fields: int
    """Of one figure as thin screens. Objects and diffusers are shared out among them."""
    diffusers: int
    printed_fields: int
    statistics: int


BUDGETS = {
    "quick": Budget(
        1200, {"epochs": 20, "steps": 600, "batch": 4, "learning_rate": 0.15}, 24, 24, 3, 3, 200
    ),
    "default": Budget(
        9000,
        {"epochs": 50, "steps": 6000, "batch": 4, "learning_rate": 0.06},
        240,
        240,
        20,
        24,
        2000,
    ),
    "paper": Budget(200_000, {}, 10_000, 200_000, 20, 2000, 2000),
}


@dataclass(frozen=True)
class Mean:
    pcc: float
    spread: float | None
    """Sample deviation of the diffusers' means."""
    central: float
    efficiency: float


@dataclass
class StudySetting:
    """Trained stacks are kept in `folder`, and not trained again."""

    folder: str | Path
    budget: str = "default"
    data: Data = "strokes"
    source: Source = "paper"
    fashion: str | Path | None = None
    device: str = "auto"
    progress: Progress = field(default=silent, repr=False)

    def __post_init__(self) -> None:
        if self.budget.lower() not in BUDGETS:
            raise FabkitError(f"--budget must be {', '.join(BUDGETS)}, not '{self.budget}'")
        self.budget = self.budget.lower()
        self.sizes = BUDGETS[self.budget]
        self.new_diffusers = judge.new_diffusers(self.sizes.diffusers)

    @cached_property
    def design(self) -> Design:
        plain = load_design(self.source).model_copy(update={"training": Design().training})
        return plain.changed(training={"model": "thin"})

    @cached_property
    def training_objects(self) -> Objects:
        return load_objects(self.data)

    @cached_property
    def test_objects(self) -> Objects:
        return load_objects(self.data, test=True)

    def _trained(self, name: str, design: Design) -> Stack:
        run = Path(self.folder, "runs", name)
        if (run / THICKNESS_FILE).is_file():
            return load_stack(run)
        return train(
            design,
            run,
            data=self.training_objects,
            resume=True,
            summarise=False,
            device=self.device,
            progress=lambda stage, done: self.progress(f"{name}: {stage}", done),
        ).stack

    def fast(self, layers: int | None = None) -> Stack:
        """Thin screens by the fast recipe; the last gap repeats in a deeper stack."""
        gaps = self.design.distances.layer_gaps_mm
        gaps = (gaps + gaps[-1:] * (layers or 0))[:layers]
        changes = {
            "distances": {"layer_gaps_mm": gaps},
            "training": {"steps": self.sizes.fast_steps},
        }
        return self._trained(f"fast-{len(gaps)}-layers", self.design.changed(**changes))

    def by_epochs(self, diffusers: int) -> Stack:
        recipe = {"recipe": "paper", "diffusers_per_epoch": diffusers} | self.sizes.epochs
        return self._trained(f"epochs-of-{diffusers}", self.design.changed(training=recipe))

    def best(self, model: str) -> Stack:
        """The bundled layers for `thin` or `printed`, or new ones if those don't suit."""
        design = self.design.changed(training={"model": model})
        try:
            return load_stack(design)
        except FabkitError:
            shorter = design.changed(training={"steps": self.sizes.fast_steps // 2})
            return self.fast() if model == "thin" else self._trained(model, shorter)

    def placed(self, images: np.ndarray) -> np.ndarray:
        return place_images(images, self.design.grid, self.design.object_side_mm)

    def shown(self, count: int) -> np.ndarray:
        """The test objects that the figures show."""
        return self.placed(self.test_objects.sample(MOST_SHOWN)[:count])

    def images(
        self, stack: Stack, objects: np.ndarray, diffusers: Diffusers, model: Model = "thin"
    ) -> np.ndarray:
        return predict_images(stack, objects, diffusers, model=model, device=self.device)

    def mean(
        self,
        stack: Stack,
        diffusers: Sequence[int | None] | None = None,
        model: Model = "thin",
        *,
        pictures: np.ndarray | None = None,
        fields: int | None = None,
    ) -> Mean:
        """Scores of test objects, or of `pictures`, through new diffusers by default."""
        fields = fields or self.sizes.fields
        diffusers = (diffusers or self.new_diffusers)[:fields]
        if pictures is None:
            pictures = self.test_objects.sample(min(fields, self.sizes.objects))
        turns, scores = np.arange(fields), []
        met = turns * len(diffusers) // fields
        for some in np.array_split(turns, -(-fields // FIELDS_AT_ONCE)):
            objects = self.placed(pictures[some % len(pictures)])
            images = self.images(stack, objects, [diffusers[one] for one in met[some]], model)
            middles = (judge.central(both, self.design) for both in (images, objects))
            each = judge.pcc_of(images, objects), judge.pcc_of(*middles)
            scores.append([*each, judge.efficiency_of(images, objects)])
        pcc, central, efficiency = np.concatenate(scores, 1)
        by_diffuser = np.bincount(met, pcc) / np.bincount(met)
        spread = float(by_diffuser.std(ddof=1)) if len(by_diffuser) > 1 else None
        return Mean(float(pcc.mean()), spread, float(central.mean()), float(efficiency.mean()))
