"""Running the paper's studies into one folder, and keeping those that are finished."""

import csv
import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, part_of, silent
from fabkit.formats.atomic import check_new_folder, new_file, write_text
from fabkit.formats.design_file import design_toml
from fabkit.formats.json_file import json_text
from fabkit.optics.devices import pick_device
from fabkit.reports.page import figure_bytes, render_page
from fabkit.workflows.studies import beyond, diffusers, imaging, periods, training
from fabkit.workflows.studies.result import Findings, Study, Value
from fabkit.workflows.studies.setting import StudySetting

STUDIES: dict[str, Callable[[StudySetting], Study]] = {
    study.__name__: study
    for study in (
        imaging.lens,
        imaging.objects,
        periods.periods,
        imaging.scans,
        training.memory,
        training.depth,
        diffusers.finer,
        diffusers.pruning,
        diffusers.readings,
        beyond.printing,
        beyond.unlike,
    )
}
REPORT, NUMBERS, SETTINGS, FORMAT_VERSION = "report.html", "numbers.csv", "settings.json", 1
Stored = TypeVar("Stored")


@dataclass(frozen=True)
class Reproduction:
    report: Path
    studies: dict[str, Findings]
    """All that are finished in the folder."""

    @property
    def verdicts(self) -> list[str]:
        claims = (claim for study in self.studies.values() for claim in study.claims)
        return [f"{'holds' if claim.holds else 'FAILS'}: {claim.text}" for claim in claims]

    def flat(self) -> dict[str, object]:
        return asdict(self)


def _claim_folder(setting: StudySetting) -> None:
    """Finished parts are kept, so they must come from the same settings."""
    folder = Path(setting.folder)
    check_new_folder(folder, force=True)
    wanted = {
        "format_version": FORMAT_VERSION,
        "budget": setting.budget,
        "data": setting.training_objects.fingerprint,
        "design": hashlib.sha256(design_toml(setting.design).encode()).hexdigest(),
    }
    if not (folder / SETTINGS).is_file():
        if any(entry.name != "runs" for entry in folder.glob("*")):
            raise FabkitError(f"{folder} holds other files; choose another folder")
        write_text(folder / SETTINGS, json_text(wanted))
    found = _read(folder / SETTINGS, dict)
    if differing := [key for key in wanted if found.get(key) != wanted[key]]:
        raise FabkitError(
            f"{folder} was begun with another {', '.join(differing)}; choose another folder"
        )


def _read(path: Path, kind: type[Stored]) -> Stored:
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValueError:
        raise FabkitError(f"{path}: damaged; delete it to have it made again") from None


def _save(folder: Path, name: str, study: Study) -> None:
    findings, figure = study
    for kind in ("png", "pdf"):
        with new_file(folder / "figures" / f"{name}.{kind}", force=True) as draft:
            draft.write_bytes(figure_bytes(figure, kind))
    write_text(folder / "studies" / f"{name}.json", json_text(asdict(findings)), force=True)


def _numbers_csv(studies: dict[str, Findings]) -> str:
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["study", *(field.name for field in fields(Value))])
    table.writerows([name, *astuple(one)] for name in studies for one in studies[name].values)
    return text.getvalue()


def reproduce(
    setting: StudySetting, only: Sequence[str] = (), progress: Progress = silent
) -> Reproduction:
    """Run every study, or `only` some, unless finished; then report on all that are."""
    if unknown := [name for name in only if name not in STUDIES]:
        raise FabkitError(f"no study is called '{unknown[0]}'; use {', '.join(STUDIES)}")
    pick_device(setting.device)
    _claim_folder(setting)
    folder = Path(setting.folder)
    saved = {name: folder / "studies" / f"{name}.json" for name in STUDIES}
    waiting = [name for name in only or STUDIES if not saved[name].is_file()]
    for done, name in enumerate(waiting):
        setting.progress = part_of(progress, done / len(waiting), (done + 1) / len(waiting))
        setting.progress(name, 0)
        _save(folder, name, STUDIES[name](setting))
    studies = {name: _read(path, Findings) for name, path in saved.items() if path.is_file()}
    page = render_page(
        "reproduce.html",
        "The paper's studies, run again",
        studies=studies,
        pictures={name: (folder / "figures" / f"{name}.png").read_bytes() for name in studies},
        design=setting.design.name,
        data=setting.training_objects.name,
        budget=setting.budget,
    )
    write_text(folder / NUMBERS, _numbers_csv(studies), force=True)
    write_text(folder / REPORT, page, force=True)
    return Reproduction(folder / REPORT, studies)
