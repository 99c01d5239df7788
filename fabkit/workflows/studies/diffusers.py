"""The paper's supplement: finer diffusers, pruned layers, and the diffusers' statistics."""

from dataclasses import replace

import numpy as np

from fabkit.core.diffuser_statistics import diffuser_statistics
from fabkit.core.diffusers import SMOOTHING_WAVELENGTHS
from fabkit.reports.image_grid import image_grid, pcc_captions
from fabkit.reports.study_figures import lines_figure
from fabkit.training import judge
from fabkit.workflows.studies.result import Claim, Findings, Study, Value
from fabkit.workflows.studies.setting import StudySetting

SHOWN = 4
DISCS_WAVELENGTHS, PAPER_DISC, NO_LOSS = (24, 40, 56, 80), 80, 0.005
PAPER_LENGTH_WAVELENGTHS = 10


def finer(setting: StudySetting) -> Study:
    usual, design = setting.fast(), setting.design
    smoothing = design.diffuser.surface(design.wavelength_mm)[0]
    fine = replace(usual, design=usual.design.changed(diffuser={"smoothing_mm": smoothing / 2}))
    objects = setting.shown(SHOWN)
    rows, values = {}, []
    for name, stack in (("as trained", usual), ("finer", fine)):
        rows[name] = setting.images(stack, objects, setting.new_diffusers[:1] * SHOWN)
        for what, mean in (
            ("stack", setting.mean(stack)),
            ("no layers", setting.mean(stack, model="none")),
        ):
            values.append(Value(f"PCC, diffusers {name}, {what}", mean.pcc, mean.spread))
    findings = Findings(
        "A finer diffuser than in training",
        "The same noise is smoothed over half the width, which also makes it twice as rough.",
        values,
        [],
    )
    captions = {name: pcc_captions(judge.pcc_of(images, objects)) for name, images in rows.items()}
    return findings, image_grid({"object": objects} | rows, [""] * SHOWN, captions)


def pruning(setting: StudySetting) -> Study:
    stack, grid = setting.fast(), setting.design.grid
    across = 2 * np.hypot(grid.x_mm, grid.y_mm[:, None]) / setting.design.wavelength_mm
    whole = setting.mean(stack)
    means = {
        disc: setting.mean(replace(stack, phase_rad=stack.screens_rad * (across <= disc)))
        for disc in DISCS_WAVELENGTHS
    }
    values = [
        Value(f"PCC, a disc of {disc} wavelengths", one.pcc, one.spread)
        for disc, one in means.items()
    ]
    kept = whole.pcc - means[PAPER_DISC].pcc <= NO_LOSS
    findings = Findings(
        "Layers pruned to a central disc",
        "Outside the disc each screen is flat and clear. The paper lost nothing at 80 wavelengths.",
        [*values, Value("PCC, whole layers", whole.pcc, whole.spread)],
        [Claim(f"A disc of {PAPER_DISC} wavelengths loses at most {NO_LOSS}", kept)],
    )
    series = {
        "pruned": (DISCS_WAVELENGTHS, [one.pcc for one in means.values()], None),
        "whole": (DISCS_WAVELENGTHS, [whole.pcc] * len(means), None),
    }
    return findings, lines_figure({"": series}, "diameter, wavelengths", "PCC")


def readings(setting: StudySetting) -> Study:
    values, surfaces = [], []
    for reading in SMOOTHING_WAVELENGTHS:
        own = {"reading": reading, "smoothing_mm": None, "height_rms_mm": None}
        design = setting.design.changed(diffuser=own)
        found = diffuser_statistics(design, setting.sizes.statistics, setting.progress)
        length = found.correlation_length_mm / design.wavelength_mm
        pairs = f"pairs differ by {found.pair_difference_rad:.2f} rad on average"
        values += [
            Value(
                f"L in wavelengths, {reading}",
                length,
                None,
                PAPER_LENGTH_WAVELENGTHS,
                f"{found.phase_rms_rad:.2f} rad rms",
            ),
            Value(f"share of pairs over pi/2, {reading}", found.different_pairs, None, 1, pairs),
        ]
        surfaces.append(design.diffuser_height_mm(0) / design.wave_mm % 1)
    findings = Findings(
        "Correlation length and the pi/2 rule",
        f"Over {setting.sizes.statistics} diffusers, for each reading of the paper's width.",
        values,
        [],
    )
    return findings, image_grid({"wrapped phase": surfaces}, list(SMOOTHING_WAVELENGTHS))
