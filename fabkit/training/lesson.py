"""One step's objects, diffusers and errors, and the gradient that they give.

Everything random follows from the seed and the step's number, so a resumed run, or one spread
over processes, meets just what an unbroken one would.
"""

from dataclasses import replace

import numpy as np
import torch

from fabkit.core.design import Design
from fabkit.core.deviations import draw_deviations
from fabkit.core.targets import placing_matrices
from fabkit.optics.window import fit
from fabkit.training import scores
from fabkit.training.bench import Bench
from fabkit.training.judge import FIRST_TEST_SEED
from fabkit.training.objects import Objects
from fabkit.training.stages import PAPER_OBJECTS_A_STEP, Stage
from fabkit.training.strokes import bar_images
from fabkit.training.team import Team

ROUND_STEPS = 4
"""Objects and errors last this long, since lighting them costs as much as a step's optics."""
ROUNDS_A_ROTATION = 4
FIRST_TRAINING_SEED = 2**20
"""Lower seeds are the user's, such as those of a kit's new diffusers."""
GPU_BATCH = 8
OBJECT_STREAM, DIFFUSER_STREAM, EPOCH_STREAM = range(3)


def _seeds(count: int, *key: int) -> list[int]:
    rng = np.random.default_rng(key)
    return rng.integers(FIRST_TRAINING_SEED, FIRST_TEST_SEED, count).tolist()


def epoch_diffusers(design: Design, epoch: int) -> list[int]:
    """The seeds of an epoch of the paper's recipe."""
    return _seeds(design.training.diffusers_per_epoch, design.training.seed, EPOCH_STREAM, epoch)


class Lesson:
    def __init__(self, design: Design, stage: Stage, objects: Objects, team: Team):
        self.design, self._stage, self._objects, self._team = design, stage, objects, team
        self.bench = Bench(
            design,
            design.training.model,
            fidelity=stage.fidelity,
            window=stage.window,
            device=team.device,
        )
        self._as_paper = design.training.recipe == "paper"
        each = stage.batch * (1 if team.device == "cpu" else GPU_BATCH)
        self.batch = design.training.batch or (stage.batch if self._as_paper else each * team.size)
        self._round = -1

    def light(self, images: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        """Pictures as amplitudes on the window, and their fields at the diffuser."""
        design, bench = self.design, self.bench
        matrices = placing_matrices(images.shape, design.grid, design.object_side_mm)
        down, across = (bench.tensor(matrix[matrix.any(1)]) for matrix in matrices)
        amplitudes = down @ bench.tensor(images) @ across.T
        return fit(amplitudes, bench.shape), bench.illuminate(amplitudes, bench.prints_diffusers)

    def _begin_round(self, number: int) -> None:
        design, team = self.design, self._team
        rng = np.random.default_rng([design.training.seed, OBJECT_STREAM, number])
        count = min(self.batch, PAPER_OBJECTS_A_STEP) if self._as_paper else self.batch
        mine = np.arange(team.rank, self.batch, team.size) % count
        needed, places = np.unique(mine, return_inverse=True)
        shows_bars = not self._as_paper and rng.random() < design.training.bar_share
        images = (bar_images if shows_bars else self._objects.draw)(count, rng)
        if len(mine):
            self._amplitudes, self._fields = self.light(images[needed])
        self._round, self._places = number, places.tolist()
        if self._stage.with_errors:
            errors = draw_deviations(design.tolerances, design.layer_count, rng)
            turning = number % ROUNDS_A_ROTATION == 0
            self.bench.deviate(errors if turning else replace(errors, rotation_deg=()))

    def diffusers(self, step: int, epoch: int) -> list[int]:
        """One seed for each field of the step."""
        if not self._as_paper:
            return _seeds(self.batch, self.design.training.seed, DIFFUSER_STREAM, step)
        seeds, first = epoch_diffusers(self.design, epoch), step * self.batch
        # Each object meets every diffuser in turn. Staggering them varies a small batch too.
        stride = max(1, len(seeds) // PAPER_OBJECTS_A_STEP)
        turns = (divmod(turn, PAPER_OBJECTS_A_STEP) for turn in range(first, first + self.batch))
        return [seeds[(lap + stride * place) % len(seeds)] for lap, place in turns]

    def measure(
        self, amplitudes: torch.Tensor, fields: torch.Tensor, seeds: list[int], maps: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each image, its PCC over the whole aperture, and its efficiency."""
        images, grid = self.bench.through_seeds(fields, seeds, maps), self.design.grid
        pcc = scores.pcc(images, amplitudes, grid.rows * grid.columns)
        return images, pcc, scores.efficiency(images, amplitudes)

    def learn(self, maps: torch.Tensor, step: int, epoch: int, light_weight: float) -> torch.Tensor:
        """Back-propagate this process's share of the loss; return its share of PCC and light."""
        number = step if self._as_paper else step // ROUND_STEPS
        if number != self._round:
            self._begin_round(number)
        seeds = self.diffusers(step, epoch)[self._team.rank :: self._team.size]
        leaf, sums = maps.detach().requires_grad_(), maps.new_zeros(2)
        leaf.grad, size = torch.zeros_like(leaf), self.bench.batch_size
        for start in range(0, len(seeds), size):
            places = self._places[start : start + size]
            amplitudes, fields = self._amplitudes[places], self._fields[places]
            images, pcc, light = self.measure(amplitudes, fields, seeds[start : start + size], leaf)
            if self._as_paper:
                loss = scores.energy_penalty(images, amplitudes) - pcc
            else:
                loss = -light_weight * light.clamp(min=1e-20).log() - pcc
            (loss.sum() / self.batch).backward()
            sums += torch.stack([pcc.sum(), light.sum()]).detach()
        maps.backward(leaf.grad)
        return sums / self.batch
