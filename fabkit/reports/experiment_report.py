"""One offline page for a whole experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fabkit.metrology.groups import ALL_OBJECTS, SUMMARISED, Row
from fabkit.reports.page import render_page

MOST_OBJECTS_CHARTED, MOST_GROUPS_CHARTED = 16, 10


@dataclass
class Card:
    """A scan's results, with its pictures as PNG by caption."""

    row: dict[str, Any]
    pictures: dict[str, bytes] = field(default_factory=dict)
    fit: bytes | None = None


def _panel(axes: Axes, rows: list[Row], names: list[str], mean: str, deviation: str) -> None:
    objects = sorted(dict.fromkeys(row["object"] for row in rows), key=ALL_OBJECTS.__eq__)
    objects = objects if len(objects) <= MOST_OBJECTS_CHARTED else objects[-1:]
    for index, name in enumerate(names):
        own = [row for row in rows if row["group"] == name and row["object"] in objects]
        aside = 0.5 * ((index + 0.5) / len(names) - 0.5)
        x = [objects.index(row["object"]) + aside for row in own]
        y, errors = (np.array([row[key] for row in own], float) for key in (mean, deviation))
        # The space keeps a name that starts with an underscore in the legend.
        axes.errorbar(x, y, errors, fmt="o", capsize=3, color=f"C{index}", label=f" {name[:30]}")
    labels = [name[-24:] for name in objects]
    axes.set_xticks(range(len(objects)), labels, parse_math=False, rotation=20, ha="right")
    axes.set_xlim(-0.6, len(objects) - 0.4)
    axes.grid(axis="y", alpha=0.3)


def _chart(groups: Sequence[Row]) -> Figure | None:
    panels = [
        (label, SUMMARISED[key], rows)
        for label, key in (("PCC, registered", "pcc_registered"), ("period, mm", "period_mm"))
        if (rows := [row for row in groups if row[SUMMARISED[key][0]] is not None])
    ]
    names = list(dict.fromkeys(row["group"] for *_, rows in panels for row in rows))
    if not panels or len(names) > MOST_GROUPS_CHARTED:
        return None
    figure = Figure((1.5 + 4 * len(panels), 3.5), layout="constrained")
    for place, (label, keys, rows) in enumerate(panels):
        _panel(figure.add_subplot(1, len(panels), place + 1, ylabel=label), rows, names, *keys)
    if any(names):
        entries = figure.axes[0].get_legend_handles_labels()
        for text in figure.legend(*entries, loc="outside right upper", frameon=False).get_texts():
            text.set_parse_math(False)
    return figure


def experiment_page(
    title: str,
    cards: Sequence[Card],
    groups: Sequence[Row],
    provenance: Mapping[str, Any],
    warnings: Sequence[str],
) -> str:
    return render_page(
        "experiment.html",
        title,
        cards=[card for card in cards if not card.row["error"]],
        failed=[card.row for card in cards if card.row["error"]],
        simulated=sum(bool(card.row["simulated"]) for card in cards),
        groups=groups,
        chart=_chart(groups),
        provenance=provenance,
        warnings=warnings,
    )
