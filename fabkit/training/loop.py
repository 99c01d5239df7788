"""The training loop: trials of Adam, stage by stage, until the budget is spent."""

import math
from itertools import accumulate

import numpy as np
import torch
from torch.optim.adam import adam

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.training.cells import candidate_lattice, lattice_of, starting_cell, varied_cell
from fabkit.training.layers import Layers
from fabkit.training.lesson import Lesson, epoch_diffusers
from fabkit.training.objects import Objects
from fabkit.training.stages import PAPER_DECAY, PAPER_OBJECTS_A_STEP, efficiency_floor, plan_stages
from fabkit.training.state import Point, State, Values
from fabkit.training.team import Team
from fabkit.training.validation import Validation

WARM_UP_STEPS = 10
VALIDATIONS, LEAST_STEPS_APART = 6, 100
CURVE_POINTS = 400
# The reward for light rises steeply under the floor, and its level drifts until the floor is met.
LIGHT_WEIGHTS, LIGHT_STEEPNESS, LIGHT_DRIFT, LIGHT_MEMORY = (0.002, 0.3), 4, 0.01, 0.05
FIRST_LIGHT_WEIGHT = {"printed": 0.02, "thin": 0.003}
# The search tries fresh starts for this share of its time, and then variations of the best.
EXPLORING_SHARE, LEAST_FRESH_TRIALS = 0.45, 5
START_STREAM = 11


class Trainer:
    """Call `step` until `finished`. The design's training gives either minutes or steps."""

    def __init__(
        self,
        design: Design,
        objects: Objects,
        team: Team,
        start: np.ndarray | None = None,
        saved: State | None = None,
    ):
        """With a `saved` state, call `restore` next."""
        self.design, self._team, self._start = design, team, start
        self._objects, held_out = objects.split()
        lattice = None if start is None else lattice_of(start, design)
        self.stages = plan_stages(design, start is not None, lattice is not None)
        by_steps = design.training.minutes is None
        shares = [stage.share / (stage.step_cost if by_steps else 1) for stage in self.stages]
        self._ends = [end / sum(shares) for end in accumulate(shares)]
        an_epoch = math.ceil(self._objects.epoch_size / PAPER_OBJECTS_A_STEP)
        self._steps = design.training.steps or design.training.epochs * an_epoch
        self._floor = efficiency_floor(design)
        # The search's own model can be fooled, so the next stage's judges it.
        judging = next(stage for stage in self.stages if not stage.trial_steps)
        self._validation = Validation(design, judging, held_out, team)
        self.state, self._best = saved or State(best_lattice=lattice), Values()
        if saved is None:
            self._begin_trial()
            if start is not None and self.stages[0].trial_steps:
                self._judge_trial()  # so that the search can only improve on what was given

    def restore(self, arrays: Values) -> None:
        """Take back what `arrays` gave."""
        groups: dict[str, Values] = {key: {} for key in ("now", "best", "mean", "square")}
        for key, array in arrays.items():
            group, name = key.split(".")
            groups[group][name] = array
        self._best = groups["best"]
        self._set_up(groups["now"])
        for moments, group in ((self._means, "mean"), (self._squares, "square")):
            for name, moment in moments.items():
                moment.copy_(torch.from_numpy(groups[group][name]))

    def arrays(self) -> Values:
        groups = {"now": self.layers.values(), "best": self._best}
        for group, moments in (("mean", self._means), ("square", self._squares)):
            groups[group] = {name: moment.cpu().numpy() for name, moment in moments.items()}
        return {f"{key}.{name}": one for key, some in groups.items() for name, one in some.items()}

    @property
    def finished(self) -> bool:
        return self.state.stage == len(self.stages)

    @property
    def spent(self) -> float:
        """The share of the budget."""
        minutes = self.design.training.minutes
        return self.state.seconds / (60 * minutes) if minutes else self.state.step / self._steps

    @property
    def progress(self) -> float:
        """The share of the time, which in a run by steps is not that of the steps."""
        times = accumulate(stage.share for stage in self.stages)
        return float(np.interp(self.spent, [0, *self._ends], [0, *times]))

    @property
    def status(self) -> str:
        checks = (point for point in reversed(self.state.curve) if point.kind == "validation")
        stage = self.stages[self.state.stage]
        scores = [point.pcc for point in checks]
        shown = max(scores, default=0) if stage.trial_steps else next(iter(scores), 0)
        return f"{stage.name}, step {self.state.step}" + (f", PCC {shown:.3f}" if scores else "")

    def _set_up(self, values: Values) -> None:
        stage = self.stages[min(self.state.stage, len(self.stages) - 1)]
        self.lesson = Lesson(self.design, stage, self._objects, self._team)
        self.layers = Layers(
            self.design, self.state.lattice, values, self._start, self._team.device
        )
        for name in stage.rates:
            self.layers.free(name)
        moving = {name: part for name, part in self.layers.parts.items() if name in stage.rates}
        self._means = {name: torch.zeros_like(part) for name, part in moving.items()}
        self._squares = {name: torch.zeros_like(part) for name, part in moving.items()}

    def _begin_trial(self) -> None:
        design, state = self.design, self.state
        state.trial_steps, state.trial_began, state.recent_light = 0, self.spent, 1.0
        if state.stage == 0 or self.stages[state.stage - 1].trial_steps:
            state.light_weight = FIRST_LIGHT_WEIGHT[design.training.model]
        state.lattice, values = state.best_lattice, self._best
        if self.stages[state.stage].trial_steps and self._start is None:
            rng = np.random.default_rng([design.training.seed, START_STREAM, state.trial])
            exploring = self.spent < EXPLORING_SHARE * self._ends[state.stage]
            if exploring or state.trial < LEAST_FRESH_TRIALS or state.lattice is None:
                state.lattice = candidate_lattice(design, state.trial)
                values = {"cell": starting_cell(design, state.lattice, rng)}
            else:
                values = {"cell": varied_cell(design, state.lattice, values["cell"], rng)}
        self._set_up(values)

    def _trial_share(self) -> float:
        state, stage = self.state, self.stages[self.state.stage]
        left = self._ends[state.stage] - state.trial_began
        by_budget = (self.spent - state.trial_began) / left if left > 0 else 1.0
        return max(by_budget, state.trial_steps / (stage.trial_steps or math.inf))

    def step(self, seconds: float) -> None:
        """Take one step. `seconds` is the time that the run has used so far."""
        state, stage, recipe = self.state, self.stages[self.state.stage], self.design.training
        share = min(self._trial_share(), 1)
        state.epoch = min(int(share * recipe.epochs + 1e-9), recipe.epochs - 1)
        maps = self.layers.maps(self.lesson.bench.shape, stage.snapped)
        weight = float(
            np.clip(state.light_weight / state.recent_light**LIGHT_STEEPNESS, *LIGHT_WEIGHTS)
        )
        figures = self.lesson.learn(maps, state.step, state.epoch, weight)
        # The leader's clock travels with the gradients, so that all stop at the same step.
        clock = figures.new_tensor([seconds * self._team.leads])
        parts = self.layers.parts
        self._team.add_up(
            [figures, clock, *(part.grad for part in parts.values() if part.grad is not None)]
        )
        pcc, efficiency = figures.tolist()
        if not math.isfinite(pcc + efficiency):
            raise FabkitError(
                f"an object of step {state.step + 1} lets no light through on this grid; check "
                "that the pictures are not mere lines, and that object_size_mm spans many pixels"
            )
        self._update(share)
        state.step, state.trial_steps, state.seconds = (
            state.step + 1,
            state.trial_steps + 1,
            clock.item(),
        )
        self._note(pcc, efficiency)
        if self._trial_share() >= 1 - 1e-9:
            self._end_trial()
        elif self._validation_is_due(share):
            self._validate()

    @torch.no_grad()
    def _update(self, share: float) -> None:
        state, stage = self.state, self.stages[self.state.stage]
        as_paper = self.design.training.recipe == "paper"
        pace = min(1, (state.trial_steps + 1) / WARM_UP_STEPS) * (1 - share)
        for name, part in self.layers.parts.items():
            if name in stage.rates and part.grad is not None:
                adam(
                    [part],
                    [part.grad],
                    [self._means[name]],
                    [self._squares[name]],
                    [],
                    [part.new_tensor(state.trial_steps)],
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999 if as_paper else 0.99,
                    lr=stage.rates[name] * (PAPER_DECAY**state.epoch if as_paper else pace),
                    weight_decay=0,
                    eps=1e-10,
                    maximize=False,
                )
            part.grad = None
        if stage.trial_steps:
            self.layers.hold_in_range()

    def _note(self, pcc: float, efficiency: float) -> None:
        state = self.state
        state.recent_light += LIGHT_MEMORY * (efficiency / self._floor + 1e-6 - state.recent_light)
        drift = math.exp(LIGHT_DRIFT * np.clip(1 - state.recent_light, -0.5, 0.5))
        state.light_weight = float(np.clip(state.light_weight * drift, *LIGHT_WEIGHTS))
        count, pccs, lights = state.sums
        state.sums = count, pccs, lights = count + 1, pccs + pcc, lights + efficiency
        if len(state.curve) < self.spent * CURVE_POINTS and count >= WARM_UP_STEPS:
            self._record("training", pccs / count, lights / count)
            state.sums = (0, 0.0, 0.0)

    def _record(self, kind: str, pcc: float, efficiency: float) -> None:
        state, name = self.state, self.stages[self.state.stage].name
        state.curve.append(
            Point(state.step, state.seconds, name, state.trial, kind, pcc, efficiency)
        )

    def _validation_is_due(self, share_before: float) -> bool:
        state = self.state
        crossed = int(self._trial_share() * VALIDATIONS) > int(share_before * VALIDATIONS)
        waited = state.step - state.validated_step >= LEAST_STEPS_APART
        return crossed and waited and not self.stages[state.stage].trial_steps

    def _validate(self) -> tuple[float, float]:
        figures = self._validation.score(self.layers)
        self._record("validation", *figures)
        self.state.validated_step = self.state.step
        return figures

    def _judge_trial(self) -> None:
        state = self.state
        pcc, efficiency = self._validate()
        exchange = 2 * FIRST_LIGHT_WEIGHT[self.design.training.model]
        merit = pcc + exchange * math.log(np.clip(efficiency / self._floor, 1e-6, 1.5))
        if state.best_merit is None or merit > state.best_merit:
            state.best_merit, state.best_lattice = merit, state.lattice
            self._best = self.layers.values()

    def _end_trial(self) -> None:
        state, stage = self.state, self.stages[self.state.stage]
        if not stage.trial_steps:
            state.best_merit = None
        self._judge_trial()
        state.known_diffusers = self._last_diffusers()
        another_fits = 2 * self.spent - state.trial_began <= self._ends[state.stage] + 1e-9
        state.stage += not (stage.trial_steps and another_fits)
        state.trial, state.sums = state.trial + 1, (0, 0.0, 0.0)
        if self.spent >= 1:
            state.stage = len(self.stages)
        if not self.finished:
            self._begin_trial()
        elif stage.trial_steps:
            state.lattice = state.best_lattice
            self._set_up(self._best)

    def _last_diffusers(self) -> list[int]:
        state, recipe = self.state, self.design.training
        if recipe.recipe == "paper":
            return epoch_diffusers(self.design, state.epoch)
        steps = range(state.step - 1, state.step - 1 - state.trial_steps, -1)
        count = recipe.diffusers_per_epoch
        return [seed for step in steps[:count] for seed in self.lesson.diffusers(step, 0)][:count]

    def maps(self) -> np.ndarray:
        """The whole layers: phase in radians, or thickness in millimetres."""
        with torch.no_grad():
            return self.layers.maps(self.design.grid.shape, snapped=True).cpu().double().numpy()
