"""Figs. 1b, 2 and 4: what the images look like."""

from itertools import product

import numpy as np

from fabkit.core.scan_plan import sample_picture, simulate_scan
from fabkit.core.targets import bar_target
from fabkit.metrology.correlation import pearson
from fabkit.reports.image_grid import image_grid, pcc_captions
from fabkit.training import judge
from fabkit.training.bench import Model
from fabkit.workflows.studies.periods import bar_periods, period_value
from fabkit.workflows.studies.result import Claim, Findings, Study, Value
from fabkit.workflows.studies.setting import DIFFUSERS_AN_EPOCH, StudySetting

SHOWN, PRINTED_EACH = 3, 3
PAPER_MEASURED_PCC = 0.47
PAPER_MEASURED_PERIODS = {"known": (10.851, 12.269), "new": (11.233, 12.225)}


def lens(setting: StudySetting) -> Study:
    stack, objects = setting.fast(), setting.shown(SHOWN)
    ways: dict[str, Model] = {"free space": "none", "lens": "lens", "stack": "thin"}
    means = {name: setting.mean(stack, model=model) for name, model in ways.items()}
    clear = setting.mean(stack, [None], "lens", fields=setting.sizes.printed_fields)
    diffusers = setting.new_diffusers[:1] * SHOWN
    images = {
        name: setting.images(stack, objects, diffusers, model) for name, model in ways.items()
    }
    captions = {name: pcc_captions(judge.pcc_of(some, objects)) for name, some in images.items()}
    paper = {"free space": 0.53, "stack": 0.745}
    values = [
        Value(f"PCC, {name}", one.pcc, one.spread, paper.get(name)) for name, one in means.items()
    ]
    wins = means["stack"].pcc > max(means["lens"].pcc, means["free space"].pcc)
    findings = Findings(
        "Fig. 1b: free space, a lens and the stack",
        "Thin screens by the fast recipe, through new diffusers. The lens's image is turned "
        "upright. The paper's figure for free space is of one digit.",
        [*values, Value("PCC, lens with no diffuser", clear.pcc)],
        [Claim("The stack is above both the lens and free space", wins)],
    )
    return findings, image_grid({"object": objects} | images, [""] * SHOWN, captions)


def _scene(setting: StudySetting) -> tuple[np.ndarray, list[str]]:
    periods = bar_periods(setting.design)[-2:]
    bars = [bar_target(setting.design.grid, period) for period in periods]
    objects = np.array([*setting.shown(SHOWN), *bars])
    return objects, [""] * SHOWN + [f"{period:.3g} mm" for period in periods]


def objects(setting: StudySetting) -> Study:
    stack, (scene, titles) = setting.by_epochs(DIFFUSERS_AN_EPOCH[-1]), _scene(setting)
    kinds = {"known": stack.known_diffuser_seeds, "new": setting.new_diffusers}
    rows, captions, values = {"object": scene}, {}, []
    for kind, seeds in kinds.items():
        pairs = [setting.images(stack, scene, [seed] * len(scene)) for seed in seeds]
        pcc = np.array([judge.pcc_of(images, scene) for images in pairs])
        for number in range(2):
            name = f"{kind} diffuser {number + 1}"
            rows[name], captions[name] = pairs[number], pcc_captions(pcc[number])
        for name, some in (("objects", pcc[:, :SHOWN]), ("bars", pcc[:, SHOWN:])):
            values.append(
                Value(f"PCC of the {name} shown, {kind}", some.mean(), some.mean(1).std(ddof=1))
            )
    method = "Thin screens trained on 20 diffusers an epoch. Known diffusers are the last epoch's."
    findings = Findings(
        "Fig. 2: objects and bars through known and new diffusers", method, values, []
    )
    return findings, image_grid(rows, titles, captions)


def scans(setting: StudySetting) -> Study:
    (scene, titles), design = _scene(setting), setting.design
    seen = [sample_picture(one, design.grid, design.scan).values for one in scene]
    rows, captions, values = {"object": seen}, {}, []
    for model, kind in product(("thin", "printed"), PAPER_MEASURED_PERIODS):
        stack, name = setting.best(model), f"trained {model}, {kind}"
        seeds = (stack.known_diffuser_seeds if kind == "known" else setting.new_diffusers)[
            :PRINTED_EACH
        ]
        taken = [
            [
                simulate_scan(image, design.grid, design.scan, seed)
                for image in setting.images(stack, scene, [seed] * len(scene), "printed")
            ]
            for seed in seeds
        ]
        pcc = np.array(
            [
                [pearson(scan.values, one) for scan, one in zip(row, seen, strict=True)]
                for row in taken
            ]
        )
        rows[name], captions[name] = [scan.values for scan in taken[0]], pcc_captions(pcc[0])
        each = pcc[:, :SHOWN].mean(1)
        values.append(Value(f"PCC, {name}", each.mean(), each.std(ddof=1), PAPER_MEASURED_PCC))
        for number, period in enumerate(bar_periods(design)[-2:]):
            bars, paper = (
                [row[SHOWN + number] for row in taken],
                PAPER_MEASURED_PERIODS[kind][number],
            )
            values.append(period_value(name, period, bars, paper)[0])
    findings = Findings(
        "Fig. 4: scans of the printed stack",
        "Simulated scans of solid plates, with the design's detector, step and noise, through "
        "three diffusers of each kind. The paper's values are measured, on layers trained as thin "
        "screens.",
        values,
        [],
    )
    return findings, image_grid(rows, titles, captions)
