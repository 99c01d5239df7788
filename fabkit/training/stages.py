"""What each recipe does with its budget."""

import math
from dataclasses import dataclass, replace

from fabkit.core.design import Design
from fabkit.optics.kernels import Shape
from fabkit.optics.printed import COARSE, MEDIUM, Fidelity
from fabkit.optics.window import exact_window, lit_window, object_window

# Reflections are left out: as modelled they only dim the light, and add noise to the gradient.
SEARCHING = replace(COARSE, reflections=False)
REFINING = replace(MEDIUM, reflections=False)
PAPER_OBJECTS_A_STEP, PAPER_DECAY = 4, 0.99
THIN_EFFICIENCY, SHARE_OF_UNABSORBED = 0.1, 1 / 6


@dataclass(frozen=True)
class Stage:
    name: str
    share: float
    """Of the time."""
    rates: dict[str, float]
    """Adam's first step for each part of the layers, in waves."""
    window: Shape
    batch: int
    fidelity: Fidelity = REFINING
    step_cost: float = 1
    """Roughly, beside the recipe's other stages. It turns shares of time into shares of steps."""
    trial_steps: int | None = None
    """Given, the stage tries one start after another for this long, and keeps the best."""
    light_margin: float = 1
    """How much more efficiency the stage's model reads than the fine one."""
    finishing: bool = False
    """Train under the design's tolerances, and end on whole print layers."""


def plan_stages(design: Design, from_layers: bool) -> list[Stage]:
    recipe, tight, lit = design.training, object_window(design), lit_window(design)
    if recipe.recipe == "paper":
        rates = {"pixels": recipe.learning_rate / (2 * math.pi)}
        batch = PAPER_OBJECTS_A_STEP * recipe.diffusers_per_epoch
        window = lit if recipe.minutes or recipe.steps else exact_window(design.grid.shape)
        return [Stage("training", 1, rates, window, batch)]
    if recipe.model == "thin":
        search = Stage("searching", 0.3, {"cell": 0.032}, tight, 2, trial_steps=500)
        rates = {"cell": 0.008, "zones": 0.008, "pixels": 0.008}
        refine = Stage("refining", 0.7, rates, lit, 4, step_cost=3)
        return [replace(refine, share=1)] if from_layers else [search, refine]
    search = Stage(
        "searching", 0.3, {"cell": 0.07}, tight, 1, SEARCHING, trial_steps=500, light_margin=1.3
    )
    rates = {"cell": 0.02, "zones": 0.01}
    refine = Stage("refining", 0.7, rates, tight, 1, step_cost=7, finishing=True)
    if from_layers:
        search = replace(search, rates={"pixels": 0.03}, window=lit, trial_steps=10**9)
        refine = replace(refine, rates={"pixels": 0.008}, window=lit)
    return [search, refine]


def efficiency_floor(design: Design) -> float:
    if design.training.least_efficiency:
        return design.training.least_efficiency
    if design.training.model == "thin":
        return THIN_EFFICIENCY
    resin_mm = design.layer_count * (design.plates.base_mm + design.max_thickness_mm) / 2
    resin_mm *= 1 + (design.diffuser.model == "plate") / design.layer_count
    absorption = 4 * math.pi * design.material.extinction / design.wavelength_mm
    return SHARE_OF_UNABSORBED * math.exp(-absorption * resin_mm)
