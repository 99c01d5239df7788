"""Training a design into a run's folder, and going on after a stop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fabkit import __version__
from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.stack import Stack
from fabkit.formats import run_folder
from fabkit.formats.atomic import new_file, write_text
from fabkit.formats.files import damage_named
from fabkit.formats.json_file import json_text
from fabkit.formats.run_folder import Checkpoint
from fabkit.formats.stack_folder import CHECKPOINT_FILE, write_stack
from fabkit.reports.curve import curve_figure
from fabkit.reports.page import figure_bytes
from fabkit.training.ends import finished_stack, starting_maps
from fabkit.training.loop import Trainer
from fabkit.training.objects import Objects
from fabkit.training.stages import efficiency_floor
from fabkit.training.state import Point
from fabkit.training.team import Team, join_team
from fabkit.workflows.advice import design_warnings
from fabkit.workflows.evaluate import Data, Evaluation, evaluate, load_objects
from fabkit.workflows.imported_layers import Imported, import_layers
from fabkit.workflows.resuming import is_finished, open_run, refuse_other_settings
from fabkit.workflows.sources import Source, load_design, load_stack

DEFAULT_MINUTES, CHECKPOINT_SECONDS, SUMMARY_OBJECTS = 10, 5, 12
TRAINING_SHARE, NEAR_THE_FLOOR = 0.97, 0.85


@dataclass(frozen=True)
class Run:
    folder: Path | None
    stack: Stack
    steps: int
    minutes: float
    curve: list[Point] = field(repr=False)
    evaluation: Evaluation | None
    """On a few held-out objects; `evaluate` takes more. None without `summarise`."""
    warnings: list[str]

    def flat(self) -> dict[str, object]:
        own = {"run": str(self.folder), "steps": self.steps, "minutes": self.minutes}
        return (
            own | (self.evaluation.flat() if self.evaluation else {}) | {"warnings": self.warnings}
        )


def _dimness_warnings(design: Design, reached: float) -> list[str]:
    floor = efficiency_floor(design)
    if design.training.recipe != "fast" or reached >= NEAR_THE_FLOOR * floor:
        return []
    return [
        f"the efficiency in training, {reached:.2g}, is under its floor of {floor:g}; train "
        "for longer, or lower training.least_efficiency so that PCC is not spent on it"
    ]


def _with_budget(
    design: Design, minutes: float | None, steps: int | None, seed: int | None
) -> Design:
    recipe, changes = design.training, dict[str, object]()
    if minutes is not None or steps is not None:
        changes = {"minutes": minutes, "steps": steps}
    elif recipe.recipe == "fast" and not (recipe.minutes or recipe.steps):
        changes = {"minutes": DEFAULT_MINUTES}
    return design.changed(training=changes | ({} if seed is None else {"seed": seed}))


def _trainer(
    design: Design,
    objects: Objects,
    team: Team,
    first: np.ndarray | None,
    saved: Checkpoint | None,
    run: Path | None,
) -> Trainer:
    trainer = Trainer(design, objects, team, first, saved.state if saved else None)
    if run and saved:
        with damage_named(run / CHECKPOINT_FILE, "this design's checkpoint"):
            trainer.restore(saved.arrays)
    return trainer


def _save_results(run: Path, result: Run) -> None:
    design = result.stack.design
    floor = efficiency_floor(design) if design.training.recipe == "fast" else None
    write_text(run / run_folder.CURVE_TABLE, run_folder.curve_csv(result.curve), force=True)
    with new_file(run / run_folder.CURVE_PICTURE, force=True) as draft:
        draft.write_bytes(figure_bytes(curve_figure(result.curve, floor)))
    summary = {"format_version": run_folder.FORMAT_VERSION, "fabkit": __version__} | result.flat()
    write_text(run / run_folder.SUMMARY_FILE, json_text(summary), force=True)


def train(
    source: Source = "form3",
    out: str | Path | None = None,
    *,
    data: Data | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int | None = None,
    start: Source | Imported | None = None,
    resume: bool = False,
    force: bool = False,
    summarise: bool = True,
    device: str = "auto",
    progress: Progress = silent,
) -> Run:
    """Train a design's layers on `data` (default: strokes), and save them in `out` if given.

    `start` gives layers to refine. `resume` goes on from the checkpoint in `out`, with the
    settings and data that it was started with. `summarise` ends with a short evaluation.
    """
    began, run = time.monotonic(), None if out is None else Path(out)
    design, first, notes = load_design(source), None, list[str]()
    if isinstance(start, Imported):
        start, notes = import_layers(design, start)
        design = start.design
    with join_team(device) as team:
        saved = open_run(team, run, resume, force) if run else None
        if run and saved:
            kept = saved.design.training.model_dump(include={"minutes", "steps", "seed"})
            design = design if saved.start is None else saved.design
            design = _with_budget(design.changed(training=kept), minutes, steps, seed)
            refuse_other_settings(run, saved.design, design)
            first, began = saved.start, began - saved.state.seconds
        else:
            design = _with_budget(design, minutes, steps, seed)
            first = None if start is None else starting_maps(design, load_stack(start))
        data = data if data is not None else saved.data if saved else "strokes"
        objects = load_objects(data, progress=progress)
        if saved and saved.fingerprint != objects.fingerprint:
            raise FabkitError(f"{run} was started on other objects ({saved.data}); give those")
        trainer = _trainer(design, objects, team, first, saved, run)
        writes = team.leads and run is not None and not (trainer.finished and is_finished(run))
        origin = (_where(data, objects), objects.fingerprint, first)

        def save() -> None:
            if run and writes:
                now = Checkpoint(design, *origin, trainer.state, trainer.arrays())
                run_folder.write_checkpoint(run, now)

        _run_to_the_end(trainer, began, save, progress if team.leads else silent)
    stack = finished_stack(design, trainer.maps(), trainer.state.known_diffusers)
    if run and writes:
        write_stack(run, stack)
    evaluation = None
    if summarise and team.leads:
        shown, held_out = part_of(progress, TRAINING_SHARE, 1), objects.split()[1]
        evaluation = evaluate(
            stack, data=held_out, count=SUMMARY_OBJECTS, device=team.device, progress=shown
        )
    state = trainer.state
    notes += design_warnings(design) + _dimness_warnings(design, state.curve[-1].efficiency)
    folder = run if team.leads else None
    result = Run(folder, stack, state.step, state.seconds / 60, state.curve, evaluation, notes)
    if run and writes:
        _save_results(run, result)
    return result


def _where(data: Data, objects: Objects) -> str:
    is_path = isinstance(data, str | Path) and Path(data).exists()
    return str(Path(str(data)).resolve()) if is_path else objects.name


def _run_to_the_end(
    trainer: Trainer, began: float, save: Callable[[], None], progress: Progress
) -> None:
    saved_at = -math.inf
    while not trainer.finished:
        if (now := time.monotonic()) - saved_at > CHECKPOINT_SECONDS:
            save()
            saved_at = now
        progress(trainer.status, TRAINING_SHARE * trainer.progress)
        trainer.step(now - began)
    save()
