"""Figs. 5 to 7: what the number of diffusers an epoch, and the number of layers, do."""

from itertools import pairwise

import numpy as np

from fabkit.reports.study_figures import Series, lines_figure
from fabkit.training.lesson import epoch_diffusers
from fabkit.workflows.studies.result import Claim, Findings, Study, Value
from fabkit.workflows.studies.setting import DIFFUSERS_AN_EPOCH, Mean, StudySetting

KINDS = ("last epoch's", "earlier", "new", "no")
PAPER_BY_N = {
    1: (0.872, 0.560, 0.553, 0.650),
    10: (0.809, 0.731, 0.727, 0.787),
    15: (0.801, 0.749, 0.746, 0.800),
    20: (0.788, 0.746, 0.745, 0.798),
}
PAPER_BY_DEPTH = {2: 0.545, 4: 0.745, 5: 0.772}
EQUAL_WITHIN, CLEARLY = 0.015, 0.03
EPOCHS_BACK = (0, 1, 2, 4, 8, 16)


def memory(setting: StudySetting) -> Study:
    means: dict[int, list[Mean]] = {}
    curves: dict[str, Series] = {}
    for count in DIFFUSERS_AN_EPOCH:
        stack = setting.by_epochs(count)
        design, last = stack.design, stack.design.training.epochs - 1
        epochs = np.linspace(0, last * 3 // 4, setting.sizes.diffusers).astype(int).tolist()
        earlier = [epoch_diffusers(design, one)[turn % count] for turn, one in enumerate(epochs)]
        groups = (stack.known_diffuser_seeds, earlier, setting.new_diffusers, [None])
        means[count] = [setting.mean(stack, diffusers) for diffusers in groups]
        fields = setting.sizes.fields // 3
        recalled = [
            setting.mean(stack, epoch_diffusers(design, last - back), fields=fields)
            for back in EPOCHS_BACK
        ]
        curves[f"n = {count}"] = (EPOCHS_BACK, [one.pcc for one in recalled], None)
    values = [
        Value(f"PCC, n = {count}, {kind} diffusers", one.pcc, one.spread, paper)
        for count, row in means.items()
        for kind, one, paper in zip(KINDS, row, PAPER_BY_N[count], strict=True)
    ]
    table = np.array([[one.pcc for one in row] for row in means.values()])
    known, earlier_pcc, new, none = table.T
    claims = [
        Claim("No diffuser is above new ones, for each n", all(none > new)),
        Claim(
            "The last epoch's diffusers are above earlier ones, for each n",
            all(known > earlier_pcc),
        ),
        Claim(
            f"Earlier diffusers equal new ones within {EQUAL_WITHIN}",
            all(abs(earlier_pcc - new) <= EQUAL_WITHIN),
        ),
        Claim(
            f"n = 1 is worst on new diffusers, by at least {CLEARLY}",
            bool(new[0] + CLEARLY <= min(new[1:])),
        ),
    ]
    recipe = stack.design.training
    steps = f"{recipe.steps} steps of {recipe.batch} fields" if recipe.steps else "every object"
    findings = Findings(
        "Figs. 5 and 6: diffusers an epoch",
        f"Thin screens by the paper's recipe: {recipe.epochs} epochs, over {steps}, from a "
        f"rate of {recipe.learning_rate:g} rad. Earlier diffusers come from the first three "
        "quarters of the epochs.",
        values,
        claims,
    )
    panels = {
        name: {
            f"{kind} diffusers": (DIFFUSERS_AN_EPOCH, column, None)
            for kind, column in zip(KINDS, np.transpose(rows), strict=True)
        }
        for name, rows in (("fabkit", table), ("paper", np.array(list(PAPER_BY_N.values()))))
    }
    return findings, lines_figure(
        panels | {"memory": curves}, ("n", "n", "epochs before the last"), "PCC"
    )


def depth(setting: StudySetting) -> Study:
    means = {layers: setting.mean(setting.fast(layers)) for layers in PAPER_BY_DEPTH}
    values = [
        Value(
            f"PCC, {layers} layers",
            one.pcc,
            one.spread,
            PAPER_BY_DEPTH[layers],
            f"central square {one.central:.3f}",
        )
        for layers, one in means.items()
    ]
    pcc, counts = [one.pcc for one in means.values()], list(means)
    claims = [
        Claim("5 layers are above 4, and 4 above 2", all(a < b for a, b in pairwise(pcc))),
        Claim(
            "Every depth beats the paper's PCC",
            all(means[n].pcc > PAPER_BY_DEPTH[n] for n in means),
        ),
    ]
    method = "Thin screens by the fast recipe, through new diffusers. The paper names no window."
    series: dict[str, Series] = {
        "whole frame": (counts, pcc, [one.spread for one in means.values()]),
        "central square": (counts, [one.central for one in means.values()], None),
        "paper": (counts, list(PAPER_BY_DEPTH.values()), None),
    }
    findings = Findings("Fig. 7: the number of layers", method, values, claims)
    return findings, lines_figure({"": series}, "layers", "PCC")
