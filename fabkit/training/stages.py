"""What each recipe does with its budget."""

import math
from dataclasses import dataclass, replace

from fabkit.core.design import Design
from fabkit.optics.kernels import Shape
from fabkit.optics.printed import COARSE, FINE, MEDIUM, Fidelity
from fabkit.optics.window import exact_window, lit_window, object_window

# Reflections are left out: they are the roughest part of the model, so no design leans on them.
SEARCHING = replace(COARSE, reflections=False)
REFINING = replace(MEDIUM, reflections=False)
POLISHING = replace(FINE, reflections=False)
PAPER_OBJECTS_A_STEP, PAPER_DECAY = 4, 0.99
THIN_EFFICIENCY, SHARE_OF_UNABSORBED = 0.1, 0.16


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
    with_errors: bool = False
    """Train under the design's tolerances."""
    snapped: bool = False
    """Train on whole print layers."""


def plan_stages(design: Design, from_layers: bool, on_lattice: bool = False) -> list[Stage]:
    """`on_lattice`: the given layers have cells, which stay tied together."""
    recipe, tight, lit = design.training, object_window(design), lit_window(design)
    if recipe.recipe == "paper":
        rates = {"pixels": recipe.learning_rate / (2 * math.pi)}
        batch = PAPER_OBJECTS_A_STEP * recipe.diffusers_per_epoch
        window = lit if recipe.minutes or recipe.steps else exact_window(design.grid.shape)
        return [Stage("training", 1, rates, window, batch)]
    if recipe.model == "thin":
        search = Stage("searching", 0.3, {"cell": 0.032}, tight, 2, trial_steps=500)
        rates = {"cell": 0.003, "zones": 0.003, "pixels": 0.006}
        refine = Stage("refining", 0.7, rates, lit, 4, step_cost=3)
        return [replace(refine, share=1)] if from_layers else [search, refine]
    search = Stage("searching", 0.5, {"cell": 0.08}, tight, 1, SEARCHING, trial_steps=500)
    rates = {"cell": 0.025, "zones": 0.008}
    refine = Stage("refining", 0.3, rates, tight, 1, step_cost=6, with_errors=True)
    if on_lattice:
        refine = replace(refine, share=0.8, rates={"cell": 0.012, "zones": 0.004})
    elif from_layers:
        search = replace(search, rates={"pixels": 0.03}, window=lit, trial_steps=10**9)
        refine = replace(refine, rates={"pixels": 0.008}, window=lit)
    rates = {part: rate / 3 for part, rate in refine.rates.items()}
    polish = replace(refine, name="polishing", share=0.2, rates=rates, fidelity=POLISHING)
    return [search, refine, replace(polish, step_cost=12, snapped=True)][on_lattice:]


def efficiency_floor(design: Design) -> float:
    if design.training.least_efficiency:
        return design.training.least_efficiency
    if design.training.model == "thin":
        return THIN_EFFICIENCY
    resin_mm = design.layer_count * (design.plates.base_mm + design.max_thickness_mm) / 2
    resin_mm *= 1 + (design.diffuser.model == "plate") / design.layer_count
    absorption = 4 * math.pi * design.material.extinction / design.wavelength_mm
    return float(f"{SHARE_OF_UNABSORBED * math.exp(-min(absorption * resin_mm, 60)):.2g}")
