"""Means and sample deviations by group, as in the paper's Fig. 4."""

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

SUMMARISED = {
    "pcc": ("pcc_mean", "pcc_sd"),
    "pcc_registered": ("pcc_registered_mean", "pcc_registered_sd"),
    "period_mm": ("period_mean_mm", "period_sd_mm"),
}
ALL_OBJECTS = "(all)"
LEAST_PERIOD_GAP = 0.07
"""Between unnamed targets, as a share. The paper's closest two lie 0.11 apart."""
Row = Mapping[str, Any]


def _one_target(name: str, periods_mm: np.ndarray) -> bool:
    """Periods of different targets have no meaningful mean."""
    if name or not len(periods_mm):
        return name != ALL_OBJECTS
    return np.diff(np.log(np.sort(periods_mm))).max(initial=0) < LEAST_PERIOD_GAP


def _summary(group: str, name: str, rows: list[Row]) -> dict[str, Any]:
    summary: dict[str, Any] = {"group": group, "object": name, "scans": len(rows)}
    for key, (mean, deviation) in SUMMARISED.items():
        values = np.array([row.get(key) for row in rows], float)
        values = values[np.isfinite(values)]
        if key == "period_mm" and not _one_target(name, values):
            values = values[:0]
        summary[mean] = float(values.mean()) if len(values) else None
        summary[deviation] = float(values.std(ddof=1)) if len(values) > 1 else None
    return summary | {
        "resolved": sum(bool(row.get("resolved")) for row in rows),
        "compared": sum(row.get("pcc_registered") is not None for row in rows),
    }


def _key(name: str) -> str:
    """People type one name in several ways."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(". ").split())


def summarise(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """A row for each object of each group, then one for the whole group if it has several."""
    groups: dict[str, dict[str, list[Row]]] = {}
    spellings: dict[str, str] = {}
    for row in rows:
        group, name = (spellings.setdefault(_key(row[k]), row[k]) for k in ("group", "object"))
        groups.setdefault(group, {}).setdefault(name, []).append(row)
    summaries = []
    for group, objects in groups.items():
        summaries += [_summary(group, name, members) for name, members in objects.items()]
        if len(objects) > 1:
            summaries.append(
                _summary(group, ALL_OBJECTS, [r for rs in objects.values() for r in rs])
            )
    return summaries
