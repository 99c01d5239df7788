"""Judging layers during training, always on the same unseen objects and diffusers."""

import torch

from fabkit.core.design import Design
from fabkit.training.judge import TEST_SEEDS, new_diffusers
from fabkit.training.layers import Layers
from fabkit.training.lesson import Lesson
from fabkit.training.objects import Objects
from fabkit.training.stages import Stage
from fabkit.training.team import Team

COUNTS = {"printed": 28, "thin": 48}


class Validation:
    def __init__(self, design: Design, stage: Stage, objects: Objects, team: Team):
        self._lesson, self._team = Lesson(design, stage, objects, team), team
        self._count = max(COUNTS[design.training.model], team.size)
        mine = slice(team.rank, None, team.size)
        self._amplitudes, self._fields = self._lesson.light(objects.sample(self._count)[mine])
        # Beyond those of `evaluate`, so that choosing a start never flatters a test.
        self._seeds = new_diffusers(self._count, TEST_SEEDS)[mine]

    @torch.no_grad()
    def score(self, layers: Layers) -> tuple[float, float]:
        """Mean PCC and efficiency."""
        bench = self._lesson.bench
        maps = layers.maps(bench.shape, snapped=True)
        sums, size = maps.new_zeros(2), bench.batch_size
        for start in range(0, len(self._seeds), size):
            some = slice(start, start + size)
            _, *figures = self._lesson.measure(
                self._amplitudes[some], self._fields[some], self._seeds[some], maps
            )
            sums += torch.stack(figures).sum(1)
        self._team.add_up([sums])
        pcc, efficiency = (sums / self._count).tolist()
        return pcc, efficiency
