"""One offline page for a whole experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from fabkit.metrology.groups import ALL_OBJECTS
from fabkit.reports.page import render_page

MOST_OBJECTS_CHARTED, MOST_GROUPS_CHARTED = 16, 10


@dataclass
class Card:
    """A scan's results, with its pictures as PNG by caption."""

    row: dict[str, Any]
    pictures: dict[str, bytes] = field(default_factory=dict)
    fit: bytes | None = None


def _chart(groups: Sequence[Mapping[str, Any]]) -> Figure | None:
    panels = [
        (label, mean, deviation, rows)
        for label, mean, deviation in (
            ("PCC, registered", "pcc_registered_mean", "pcc_registered_sd"),
            ("period, mm", "period_mean_mm", "period_sd_mm"),
        )
        if (rows := [row for row in groups if row[mean] is not None])
    ]
    names = list(dict.fromkeys(row["group"] for row in groups))
    if not panels or len(names) > MOST_GROUPS_CHARTED:
        return None
    figure = Figure((9.5, 3.5), layout="constrained")
    for axes, (label, mean, deviation, rows) in zip(figure.subplots(1, 2), panels, strict=False):
        objects = sorted(dict.fromkeys(row["object"] for row in rows), key=ALL_OBJECTS.__eq__)
        objects = objects if len(objects) <= MOST_OBJECTS_CHARTED else objects[-1:]
        for index, name in enumerate(names):
            own = [row for row in rows if row["group"] == name and row["object"] in objects]
            x = [
                objects.index(row["object"]) + 0.5 * ((index + 0.5) / len(names) - 0.5)
                for row in own
            ]
            errors = np.array([row[deviation] for row in own], float)
            axes.errorbar(
                x, [row[mean] for row in own], errors, fmt="o", capsize=3, color=f"C{index}"
            )
        axes.set_xticks(
            range(len(objects)),
            [name[-24:] for name in objects],
            parse_math=False,
            rotation=20,
            ha="right",
        )
        axes.set(ylabel=label, xlim=(-0.6, len(objects) - 0.4))
        axes.grid(axis="y", alpha=0.3)
    for unused in figure.axes[len(panels) :]:
        unused.remove()
    if any(names):
        legend = figure.legend(
            figure.axes[0].containers,
            [f" {n[:30]}" for n in names],
            loc="outside right upper",
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return figure


def experiment_page(
    title: str,
    cards: Sequence[Card],
    groups: Sequence[Mapping[str, Any]],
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
