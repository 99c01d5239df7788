"""How much of each error a design can bear."""

import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.recipe import Tolerances
from fabkit.core.stack import Stack
from fabkit.fabrication.play import fixture_play
from fabkit.formats.atomic import check_new_folder, new_folder
from fabkit.formats.json_file import json_text
from fabkit.optics.devices import pick_device
from fabkit.reports.page import render_page
from fabkit.reports.sweeps import sweeps_figure
from fabkit.training.sensitivity import PLACEMENTS, Sensitivity
from fabkit.workflows.evaluate import Data, sample_objects
from fabkit.workflows.light_budget import Light, Signal, signal_over_noise
from fabkit.workflows.sources import Source, load_stack

REPORT, FIGURES, FORMAT_VERSION = "tolerance.html", "tolerance.json", 1
MOST_LEVELS, LEVEL_FACTOR, MOST_DRAWS = 6, 2.5, 10_000
NAMES = {
    "shift_mm": "shift, mm",
    "rotation_deg": "rotation, degrees",
    "spacing_mm": "spacing, mm",
    "index": "index",
    "height_scale": "height scale",
    "xy_scale": "XY scale",
    "wavelength": "wavelength, relative",
    "beam": "beam falloff",
}


@dataclass(frozen=True)
class Sweep:
    error: str
    """Its key under [tolerances]."""
    expected: float
    """The design's tolerance."""
    loss_at_expected: float
    bearable: float
    """The error that costs the allowed PCC, in the worse direction."""
    bearable_sd: float | None
    """Its standard error, from the scatter between objects."""
    limit_found: bool
    """False: even the largest error tried, `bearable`, cost less."""
    fixture: float | None
    """The play of the kit's fixture, for the errors that it decides."""
    held: bool
    """Whether that play, or else the expected error, is bearable."""
    levels: list[float] = field(repr=False)
    losses: list[float] = field(repr=False)


@dataclass(frozen=True)
class Tolerance:
    pcc: float
    """With no errors."""
    allowed_loss: float
    sweeps: list[Sweep]
    """The error that costs most at its expected size comes first."""
    joint_losses: list[float] = field(repr=False)
    """Of stacks with every error at once, each drawn uniformly within its tolerance."""
    signal: Signal | None
    report: Path | None

    def flat(self) -> dict[str, object]:
        return {
            "pcc": self.pcc,
            "allowed_loss": self.allowed_loss,
            "matters_most": self.sweeps[0].error,
            "fixture_holds": all(one.held for one in self.sweeps if one.fixture is not None),
            "joint_loss_mean": float(np.mean(self.joint_losses)),
            "joint_loss_95": float(np.quantile(self.joint_losses, 0.95)),
            "errors": [asdict(one) for one in self.sweeps],
            "signal": self.signal and asdict(self.signal),
            "report": self.report and str(self.report),
        }


def _largest(stack: Stack, key: str) -> float:
    """Where a sweep stops: beyond it the plates would touch, or the error is no longer one."""
    design = stack.design
    air = min(design.distances.layer_gaps_mm) - stack.range_mm[1]
    most = {
        "shift_mm": design.object_side_mm / 16,
        "rotation_deg": 5,
        "spacing_mm": max(air / 2, 0.01),
        "index": min(0.5, design.material.delta_n / 2),
        "height_scale": 0.25,
        "beam": 0.95,
    }
    return max(most.get(key, 0.1), getattr(design.tolerances, key))


def _reach(losses: dict[float, float], allowed: float) -> float:
    """Near a trained optimum the loss grows as the square of the error."""
    (low, low_loss), (high, high_loss) = list(losses.items())[-2:]
    if high_loss <= allowed:
        return abs(high)
    return math.sqrt(np.interp(allowed, (low_loss, high_loss), (low**2, high**2)))


def _crossing(
    judge: Sensitivity, key: str, losses: dict[float, float], allowed: float
) -> tuple[float, float | None]:
    """The error that costs `allowed`, and its standard error, from one more case at its reach."""
    (low, low_loss), (high, high_loss) = list(losses.items())[-2:]
    guess = math.copysign(_reach(losses, allowed), high)
    each = judge.losses({key: guess})
    losses[guess] = float(each.mean())
    ends = (guess, high) if losses[guess] <= allowed else (low, guess)
    size = abs(float(np.interp(allowed, [losses[end] for end in ends], ends)))
    slope = (high_loss - low_loss) / abs(high - low)
    return size, float(each.std(ddof=1) / len(each) ** 0.5 / slope) if len(each) > 1 else None


def _one_way(
    judge: Sensitivity, key: str, first: float, largest: float, allowed: float
) -> dict[float, float]:
    """Losses at growing errors of the sign of `first`, until one is over `allowed`."""
    losses, size = {0.0: 0.0}, abs(first)
    while True:
        level = math.copysign(size, first)
        losses[level] = float(judge.losses({key: level}).mean())
        if losses[level] > allowed or size >= largest or len(losses) > MOST_LEVELS:
            return losses
        size = min(size * LEVEL_FACTOR, largest)


def _sweep(stack: Stack, judge: Sensitivity, key: str, allowed: float) -> Sweep:
    expected, largest = getattr(stack.design.tolerances, key), _largest(stack, key)
    first = expected or min(getattr(Tolerances(), key), largest)
    signs = (1,) if key in (*PLACEMENTS, "beam") else (1, -1)
    ways = [_one_way(judge, key, sign * first, largest, allowed) for sign in signs]
    # Only the way that gives out first is followed to its crossing.
    worse = min(ways, key=lambda way: _reach(way, allowed))
    found = max(worse.values()) > allowed
    bearable, sd = (
        _crossing(judge, key, worse, allowed) if found else (_reach(worse, allowed), None)
    )
    losses = dict(sorted(pair for way in ways for pair in way.items()))
    play = getattr(fixture_play(stack.design), key) if key in PLACEMENTS else None
    return Sweep(
        error=key,
        expected=expected,
        loss_at_expected=max(losses[sign * expected] for sign in signs),
        bearable=bearable,
        bearable_sd=sd,
        limit_found=found,
        fixture=play,
        held=(expected if play is None else play) <= bearable,
        levels=list(losses),
        losses=list(losses.values()),
    )


def _joint_loss(stack: Stack, judge: Sensitivity, draw: int) -> float:
    rng, limits = np.random.default_rng([draw, 1]), stack.design.tolerances.model_dump()
    errors = {key: limit * rng.uniform(-(key != "beam"), 1) for key, limit in limits.items()}
    return judge.loss(errors | {key: limits[key] for key in PLACEMENTS}, draw)


def tolerance(
    source: Source,
    out: str | Path | None = None,
    *,
    data: Data = "strokes",
    count: int = 6,
    draws: int = 24,
    allowed_loss: float = 0.02,
    light: Light | None = None,
    force: bool = False,
    device: str = "auto",
    progress: Progress = silent,
) -> Tolerance:
    """Sweep each error, then all at once, on `count` objects. Write a report in `out` if given."""
    if not (0 < allowed_loss < 1 and 1 <= draws <= MOST_DRAWS):
        raise FabkitError(f"--loss must lie between 0 and 1, and --draws from 1 to {MOST_DRAWS}")
    if out is not None:
        check_new_folder(Path(out), force)
    stack, device = load_stack(source), pick_device(device)
    objects = sample_objects(stack.design, data, count)
    judge, sweeps, joint = Sensitivity(stack, objects, device), [], []
    for number, key in enumerate(NAMES):
        part_of(progress, 0, 0.8)(f"sweeping {NAMES[key]}", number / len(NAMES))
        sweeps.append(_sweep(stack, judge, key, allowed_loss))
    for draw in range(draws):
        part_of(progress, 0.8, 1)("all errors at once", draw / draws)
        joint.append(_joint_loss(stack, judge, draw))
    result = Tolerance(
        pcc=float(judge.nominal.mean()),
        allowed_loss=allowed_loss,
        sweeps=sorted(sweeps, key=lambda sweep: -sweep.loss_at_expected),
        joint_losses=joint,
        signal=signal_over_noise(stack, objects, light, device) if light else None,
        report=None if out is None else Path(out, REPORT),
    )
    if out is not None:
        _write_report(Path(out), stack, result, count, force)
    return result


def _write_report(out: Path, stack: Stack, result: Tolerance, count: int, force: bool) -> None:
    figures = result.flat()
    curves = {NAMES[one.error]: (one.levels, one.losses, one.expected) for one in result.sweeps}
    plots = sweeps_figure(curves, result.allowed_loss, result.joint_losses)
    title = f"Tolerances of {stack.design.name}"
    page = render_page(REPORT, title, plots=plots, names=NAMES, count=count, **figures)
    with new_folder(out, force) as draft:
        (draft / REPORT).write_text(page, "utf-8")
        stored = {"format_version": FORMAT_VERSION} | figures
        (draft / FIGURES).write_text(json_text(stored), "utf-8")
