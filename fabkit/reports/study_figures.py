"""Plots of one figure against another."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

Series = tuple[Sequence[float], Sequence[float | None], Sequence[float | None] | None]
"""x, y and its error bars. None leaves a gap."""
GUIDES = ("true", "paper", "whole")


def lines_figure(
    panels: Mapping[str, Mapping[str, Series]], x_labels: str | Sequence[str], y_label: str
) -> Figure:
    figure = Figure((1.6 + 3 * len(panels), 3.6), layout="constrained")
    row = figure.subplots(1, len(panels), sharey=True, squeeze=False)[0]
    labels = [x_labels] * len(panels) if isinstance(x_labels, str) else x_labels
    for axes, label, (title, series) in zip(row, labels, panels.items(), strict=True):
        for name, (x, y, spread) in series.items():
            if name in GUIDES:
                axes.plot(
                    x, np.array(y, float), "x--" if name == "paper" else ":", c="k", label=name
                )
            else:
                bars = None if spread is None else np.array(spread, float)
                axes.errorbar(x, np.array(y, float), bars, fmt="o-", ms=4, capsize=2, label=name)
        axes.set(title=title, xlabel=label, xticks=x)
        axes.legend(fontsize=8)
    row[0].set_ylabel(y_label)
    return figure
