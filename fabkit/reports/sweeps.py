"""The PCC that each error costs."""

from collections.abc import Mapping

from matplotlib.figure import Figure

Curve = tuple[list[float], list[float], float]
"""Errors, the PCC lost at each, and the error that is expected."""


def sweeps_figure(curves: Mapping[str, Curve], allowed: float, joint: list[float]) -> Figure:
    figure = Figure((9, 7.5), layout="constrained")
    *panels, last = figure.subplots(3, 3).flat
    for axes, (name, (levels, losses, expected)) in zip(panels, curves.items(), strict=True):
        axes.axvspan(-expected if levels[0] < 0 else 0, expected, color="C0", alpha=0.15, lw=0)
        axes.axhline(allowed, color="C3", ls="--", lw=1)
        axes.plot(levels, losses, "o-", ms=4)
        axes.set(xlabel=name, ylabel="PCC lost")
    last.hist(joint, bins=10, color="C0")
    last.set(xlabel="PCC lost, all errors at once", ylabel="stacks")
    last.locator_params(nbins=4)
    return figure
