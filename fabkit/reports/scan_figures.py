"""Figures of one scan: as read, beside its reference, and with its bars fitted."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from fabkit.core.scan import Scan
from fabkit.metrology.pcc import PccResult
from fabkit.metrology.period import PeriodFit
from fabkit.metrology.reference import Reference
from fabkit.reports.pictures import INK, draw_scan

ACCENT = "#d55e00"


def _title(scan: Scan) -> str:
    return f"{'Simulated scan' if scan.simulated else 'Scan'}, contrast stretched"


def scan_figure(scan: Scan) -> Figure:
    figure = Figure((5, 4.6), layout="constrained")
    draw_scan(figure.subplots(), scan, _title(scan))
    return figure


def pcc_figure(scan: Scan, reference: Reference, result: PccResult) -> Figure:
    figure = Figure((11, 3.7), layout="constrained")
    measured, target, scatter = figure.subplots(1, 3)
    seen = result.placement.seen(reference, *scan.points_mm)
    draw_scan(measured, scan, _title(scan))
    moved = f"Reference, moved by ({result.shift_x_mm:.2f}, {result.shift_y_mm:.2f}) mm"
    draw_scan(target, replace(scan, values=seen), moved)
    every = seen.size // 5000 * 2 + 1
    scatter.plot(
        seen.ravel()[::every], scan.values.ravel()[::every], ".", ms=2, color=INK, alpha=0.5
    )
    scatter.set(xlabel="reference", ylabel="power")
    scatter.set_title(
        f"PCC {result.pcc:.3f} as placed, {result.pcc_registered:.3f} registered", fontsize=10
    )
    return figure


def period_figure(scan: Scan, fit: PeriodFit) -> Figure:
    figure = Figure((9.5, 3.9))  # fixed margins: a report draws a dozen, and layout is slow
    margins = {"left": 0.07, "right": 0.98, "bottom": 0.13, "top": 0.92, "wspace": 0.25}
    axes = figure.subplot_mosaic(
        "sp;sr", height_ratios=[3, 1], width_ratios=[2, 3], gridspec_kw=margins
    )
    draw_scan(axes["s"], scan, _title(scan))
    title = (
        f"Period {fit.period_mm:.3f} ± {fit.period_sd_mm:.3f} mm"
        if fit.resolved
        else f"Not resolved: {fit.reason}"
    )
    axes["p"].set_title(title, fontsize=10, wrap=True)
    axes["p"].set_ylabel("mean along the bars" + ", cells evened" * bool(fit.lattice_mm))
    axes["p"].sharex(axes["r"])
    axes["p"].tick_params(labelbottom=False)
    axes["r"].set(xlabel="across the bars, mm", ylabel="residual")
    if fit.profile is None:
        return figure
    position, value = fit.profile.position_mm, fit.profile.value
    fine = np.linspace(position[0], position[-1], 400)
    axes["p"].plot(position, value, "o", ms=3, color=INK, label="data")
    axes["p"].plot(fine, fit.curve(fine), color=ACCENT, label="three Gaussians")
    axes["p"].margins(y=0.2)
    axes["p"].legend(fontsize=8, ncols=2, frameon=False, loc="upper right")
    for centre in fit.centres_mm:
        axes["p"].axvline(centre, ymax=0.87, color=ACCENT, lw=0.7, ls=":")
    axes["r"].axhline(0, color=ACCENT, lw=0.7)
    axes["r"].plot(position, value - fit.curve(position), "o", ms=2, color=INK)
    return figure
