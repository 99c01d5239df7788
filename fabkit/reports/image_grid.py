"""Simulated images side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from fabkit.reports.pictures import COLOURS, stretch_contrast

PANEL_INCHES = 1.45
Rows = Mapping[str, Sequence[np.ndarray] | np.ndarray]


def image_grid(
    rows: Rows,
    columns: Sequence[str],
    captions: Mapping[str, Sequence[str]] | None = None,
) -> Figure:
    """A labelled row of pictures for each name, their contrast stretched for display."""
    size = (PANEL_INCHES * len(columns) + 0.6, (PANEL_INCHES + 0.12) * len(rows) + 0.4)
    figure = Figure(size, layout="constrained")
    panels = figure.subplots(len(rows), len(columns), squeeze=False)
    for line, (name, images) in zip(panels, rows.items(), strict=True):
        line[0].set_ylabel(name, fontsize=9, parse_math=False)
        for number, (axes, image) in enumerate(zip(line, images, strict=True)):
            axes.imshow(stretch_contrast(image), COLOURS, vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
            if captions and name in captions:
                axes.set_xlabel(captions[name][number], fontsize=8, labelpad=2)
    for axes, title in zip(panels[0], columns, strict=True):
        axes.set_title(title, fontsize=9, parse_math=False)
    return figure


def pcc_captions(values: Sequence[float] | np.ndarray) -> list[str]:
    return [f"PCC {value:.2f}" for value in values]
