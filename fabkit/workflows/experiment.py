"""A whole experiment: every scan measured, then one table and one report."""

from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from pathlib import Path

from fabkit import __version__
from fabkit.core.errors import FabkitError, list_some
from fabkit.core.progress import Progress, part_of, silent
from fabkit.core.scan import Scan
from fabkit.formats.atomic import check_new_folder, new_folder, unused_name
from fabkit.formats.calibration_file import read_calibration
from fabkit.formats.experiment_table import results_csv
from fabkit.formats.files import check_file, checksum
from fabkit.formats.json_file import json_text
from fabkit.metrology.groups import SUMMARISED, summarise
from fabkit.workflows.experiment_files import RESULTS_JSON, find_entries
from fabkit.workflows.experiment_predictions import predict_scans
from fabkit.workflows.experiment_scans import COLUMNS, Measured, Measurer
from fabkit.workflows.measure import Figures
from fabkit.workflows.scan_options import ScanOptions

FORMAT_VERSION = 1
REPORT, RESULTS_CSV, GROUPS_CSV = "report.html", "results.csv", "groups.csv"
MOST_FIT_PLOTS, MOST_LISTED, MOST_NAMED = 12, 20, 5


@dataclass(frozen=True)
class Experiment:
    folder: Path
    """Holds report.html, results.csv, groups.csv and results.json."""
    scans: list[Figures] = field(repr=False)
    """A row for each scan. One that failed has only its names and an `error`."""
    groups: list[Figures]
    provenance: Figures = field(repr=False)
    warnings: list[str]

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def errors(self) -> list[str]:
        return [row["error"] for row in self.scans if row["error"]]

    def figures(self) -> Figures:
        return {
            "format_version": FORMAT_VERSION,
            "report": str(self.report),
            "analysed": len(self.scans) - len(self.errors),
            "failed": len(self.errors),
            "groups": self.groups,
            "scans": self.scans,
            "provenance": self.provenance,
            "warnings": [*self.errors[:MOST_LISTED], *self.warnings],
        }

    def overview(self) -> Figures:
        """The same, short enough for a terminal."""
        figures = {key: self.figures()[key] for key in ("report", "analysed", "failed", "warnings")}
        return figures | {"groups": [_group_line(row) for row in self.groups[:MOST_LISTED]]}


def _group_line(row: Figures) -> str:
    name = ", ".join(filter(None, (row["group"], row["object"] or "no object named")))
    means = [
        f", {key} {row[mean]:.3f}" + ("" if row[sd] is None else f" +/- {row[sd]:.3f}")
        for key, (mean, sd) in SUMMARISED.items()
        if row[mean] is not None
    ]
    some = f" ({row['compared']} with a PCC)" * (0 < row["compared"] < row["scans"])
    return f"{name}: scans {row['scans']}{some}{''.join(means)}"


def analyze(
    folder_or_table: str | Path,
    out: str | Path | None = None,
    options: ScanOptions | None = None,
    *,
    reference: str | Path | None = None,
    reference_step_mm: float | None = None,
    kit: str | Path | None = None,
    rotate: bool = False,
    background: bool = True,
    predict: bool = True,
    force: bool = False,
    progress: Progress = silent,
) -> Experiment:
    """Measure a folder of scans, or a table with file, object, group, kit and diffuser columns.

    `reference` and `kit` stand in where the table gives none. A bad scan costs only its own row.
    """
    source, options = Path(folder_or_table), options or ScanOptions()
    out = unused_name(Path(f"{source.resolve().stem}-analysis")) if out is None else Path(out)
    check_new_folder(out, force)
    given = {"reference": reference, "reference_step_mm": reference_step_mm, "kit": kit}
    provenance = _provenance(
        source, options, given | {"rotate": rotate, "no_background": not background}
    )
    inputs = (out, reference, options.calibration, options.flat, options.dark, options.dark_end)
    skipped = {Path(path).resolve() for path in inputs if isinstance(path, str | Path)}
    entries, folder, others = find_entries(source, skipped)
    if isinstance(options.calibration, str | Path):
        options = replace(options, calibration=read_calibration(options.calibration))
    measurer = Measurer(
        folder, options, str(reference or ""), reference_step_mm, str(kit or ""), rotate, background
    )
    scans = []
    for done, entry in enumerate(entries):
        progress("measuring scans", 0.6 * done / len(entries))
        scans.append(measurer.measure(entry))
    rows = [item.row for item in scans]
    if not (good := [row for row in rows if not row["error"]]):
        raise FabkitError(f"{source}: no scan could be analysed; the first: {rows[0]['error']}")
    predicted, warnings = predict_scans(
        measurer, scans if predict else [], part_of(progress, 0.6, 0.9)
    )
    warnings += _doubts(rows, others)
    result = Experiment(out, rows, summarise(good), provenance, warnings)
    progress("writing the report", 0.9)
    _write(result, _page(source, result, scans, predicted), force)
    return result


def _doubts(rows: list[Figures], other_files: list[str]) -> list[str]:
    doubts = []
    if flagged := sum(bool(row["warnings"]) for row in rows):
        doubts.append(f"{flagged} of {len(rows)} scans have warnings; see each in the report")
    if unmatched := [r["file"] for r in rows if r["kit"] and not (r["object"] or r["error"])]:
        doubts.append(
            f"no PCC for {list_some(unmatched, MOST_NAMED)}: "
            "no stencil of the kit is named in the file's name; "
            "rename it, pass --reference, or list the scans in a table"
        )
    if other_files:
        doubts.append(
            f"passed over {list_some(other_files, MOST_NAMED)}; a table can list any that is a scan"
        )
    return doubts


def _provenance(source: Path, options: ScanOptions, given: Figures) -> Figures:
    settings = {f.name: v for f in fields(options) if (v := getattr(options, f.name)) != f.default}
    settings |= {key: value for key, value in given.items() if value}
    paths = (Path(one) for one in (source, *settings.values()) if isinstance(one, str | Path))
    for path in (files := [path for path in paths if path.is_file()]):
        check_file(path)
    return {
        "source": str(source),
        "analysed": datetime.now(UTC).isoformat(timespec="seconds"),
        "fabkit": __version__,
        "settings": {key: str(value) for key, value in settings.items()},
        "sha256": {str(path): checksum(path) for path in files},
    }


def _write(result: Experiment, page: str, force: bool) -> None:
    with new_folder(result.folder, force) as draft:
        for name, text in (
            (RESULTS_CSV, results_csv(result.scans, COLUMNS)),
            (GROUPS_CSV, results_csv(result.groups, list(result.groups[0]))),
            (RESULTS_JSON, json_text(result.figures())),
            (REPORT, page),
        ):
            (draft / name).write_text(text, "utf-8", errors="replace")


def _page(
    source: Path, result: Experiment, scans: list[Measured], predicted: dict[int, tuple[str, Scan]]
) -> str:
    from fabkit.reports.experiment_report import Card, experiment_page
    from fabkit.reports.page import figure_bytes
    from fabkit.reports.pictures import thumbnail_png
    from fabkit.reports.scan_figures import period_figure

    cards, plots = [], 0
    for index, item in enumerate(scans):
        pictures = [("simulated scan" if item.row["simulated"] else "measured", item.scan)]
        pictures += [predicted.get(index, ("", None)), ("object", item.seen)]
        card = Card(item.row, {caption: thumbnail_png(scan) for caption, scan in pictures if scan})
        if item.scan and item.fit and (item.fit.resolved or item.source) and plots < MOST_FIT_PLOTS:
            card.fit, plots = figure_bytes(period_figure(item.scan, item.fit)), plots + 1
        cards.append(card)
    title = f"Analysis of {source.resolve().name}"
    return experiment_page(title, cards, result.groups, result.provenance, result.warnings)
