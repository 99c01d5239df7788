"""Where a training run has got to."""

from dataclasses import dataclass, field

import numpy as np

from fabkit.training.cells import Lattice

Values = dict[str, np.ndarray]


@dataclass
class Point:
    """A point of the training curve. PCC and efficiency are the training model's own."""

    step: int
    seconds: float
    stage: str
    trial: int
    kind: str
    """`training`: the mean since the last point. `validation`: on unseen objects and diffusers."""
    pcc: float
    efficiency: float


@dataclass
class State:
    """With the arrays of `Trainer.arrays`, all that is needed to go on."""

    step: int = 0
    seconds: float = 0.0
    stage: int = 0
    trial: int = 0
    trial_steps: int = 0
    trial_began: float = 0.0
    lattice: Lattice | None = None
    best_lattice: Lattice | None = None
    best_merit: float | None = None
    light_weight: float = 0.0
    recent_light: float = 1.0
    """Efficiency over its floor."""
    epoch: int = 0
    validated_step: int = 0
    sums: tuple[int, float, float] = (0, 0.0, 0.0)
    known_diffusers: list[int] = field(default_factory=list)
    curve: list[Point] = field(default_factory=list)
