"""Fig. 3: the period of three bars, as read from their image."""

from collections.abc import Sequence

import numpy as np

from fabkit.core.design import Design
from fabkit.core.scan import Scan
from fabkit.core.stack import Stack
from fabkit.core.targets import bar_target
from fabkit.metrology.period import fit_period
from fabkit.reports.study_figures import Series, lines_figure
from fabkit.training.bench import Model
from fabkit.workflows.studies.result import Claim, Findings, Study, Value
from fabkit.workflows.studies.setting import DIFFUSERS_AN_EPOCH, StudySetting

PERIODS_OF_THE_SIDE = (0.15, 0.175, 0.2, 0.225, 0.25)
PAPER_NEW = (6.7, 9.2, 9.6, 10.7, 11.95)
COARSE_TARGETS, MOST_ERROR = 3, 0.03


def bar_periods(design: Design) -> list[float]:
    """7.2 to 12 mm in the paper's set-up."""
    return [share * design.object_side_mm for share in PERIODS_OF_THE_SIDE]


def period_value(
    name: str, period_mm: float, scans: list[Scan], paper: float | None
) -> tuple[Value, float]:
    """The periods that are read, and their mean absolute error as a share of the truth."""
    fits = [fit_period(scan, angle_deg=0).period_mm for scan in scans]
    found = np.array([period for period in fits if period is not None])
    error = float(np.abs(found / period_mm - 1).mean()) if len(found) else np.inf
    note = f"{len(found)} of {len(fits)} resolved" + f"; mean error {error:.1%}" * bool(len(found))
    mean = float(found.mean()) if len(found) else None
    spread = float(found.std(ddof=1)) if len(found) > 1 else None
    return Value(f"period of {period_mm:.3g} mm, {name}", mean, spread, paper, note), error


def periods(setting: StudySetting) -> Study:
    design, new = setting.design, setting.new_diffusers
    few = max(3, setting.sizes.printed_fields // 3)
    cases: dict[str, tuple[Stack, Sequence[int], Model]] = {
        "fast recipe, new": (setting.fast(), new, "thin"),
        "printed plates, new": (setting.best("printed"), new[:few], "printed"),
    }
    for count in DIFFUSERS_AN_EPOCH:
        stack = setting.by_epochs(count)
        cases[f"n = {count}, known"] = (stack, stack.known_diffuser_seeds[: len(new)], "thin")
        cases[f"n = {count}, new"] = (stack, new, "thin")
    truths, values, errors = bar_periods(design), {}, {}
    for done, (name, (stack, seeds, model)) in enumerate(cases.items()):
        setting.progress(f"periods: {name}", done / len(cases))
        read = []
        for period, paper in zip(truths, PAPER_NEW, strict=True):
            bars = np.array([bar_target(design.grid, period)] * len(seeds))
            images = setting.images(stack, bars, seeds, model)
            scans = [Scan.centred(image, design.grid.pitch_mm) for image in images]
            read.append(period_value(name, period, scans, paper if name.endswith("new") else None))
        values[name], errors[name] = zip(*read, strict=True)

    def panel(*words: str) -> dict[str, Series]:
        chosen = {name: row for name, row in values.items() if all(word in name for word in words)}
        return {
            name: (truths, [one.ours for one in row], [one.spread for one in row])
            for name, row in chosen.items()
        }

    beside: dict[str, Series] = {"true": (truths, truths, None)}
    panels = {
        "known diffusers": beside | panel("n =", "known"),
        "new diffusers": beside | panel("n =", "new") | {"paper": (truths, PAPER_NEW, None)},
        "fabkit's recipes": beside | panel("fast") | panel("printed"),
    }
    claims = [
        Claim(
            f"The three coarsest targets each read within 3 % on average ({name} diffusers)",
            max(errors[name][-COARSE_TARGETS:]) <= MOST_ERROR,
        )
        for name in (f"n = {DIFFUSERS_AN_EPOCH[-1]}, new", "fast recipe, new")
    ]
    findings = Findings(
        "Fig. 3: measured against true period",
        "Three Gaussians and a constant are fitted across each simulated image. Images in which "
        "three bars are not resolved give no period, and are counted.",
        [value for row in values.values() for value in row],
        claims,
    )
    return findings, lines_figure(panels, "true period, mm", "measured period, mm")
