"""The scans of an experiment: finding them, and measuring each."""

import hashlib
import re
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.formats.arrays import BINARY_SUFFIXES
from fabkit.formats.experiment_table import MAX_SCANS, Entry, read_experiment
from fabkit.formats.scan_file import naming
from fabkit.formats.stack_folder import DESIGN_FILE
from fabkit.formats.text import SPREADSHEETS
from fabkit.metrology.beam import measure_beam
from fabkit.metrology.pcc import Placement, scan_pcc
from fabkit.metrology.period import PeriodFit, fit_period
from fabkit.metrology.reference import Reference
from fabkit.workflows.measure import period_figures
from fabkit.workflows.references import load_reference, parse_bars
from fabkit.workflows.scan import ScanOptions, read_scan
from fabkit.workflows.sources import PRESETS, load_design

SCAN_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".lvm",
    ".asc",
    ".xyz",
    *SPREADSHEETS,
    *BINARY_SUFFIXES,
)
RESULTS_JSON = "results.json"
BEAM_NAMES = ("beam", "bare beam", "bare", "open")
KEPT_REFERENCES, KEPT_POINTS_A_SIDE = 64, 128
COLUMNS = (
    *("file", "group", "object", "pcc", "pcc_registered", "pcc_sd", "shift_x_mm", "shift_y_mm"),
    *("rotation_deg", "pcc_predicted", "resolved", "period_mm", "period_sd_mm", "contrast"),
    *("angle_deg", "reason", "centroid_x_mm", "centroid_y_mm", "width_x_mm", "width_y_mm"),
    *("uniformity", "nx", "ny", "step_x_mm", "step_y_mm", "masked", "simulated", "kit"),
    *("diffuser", "warnings", "error", "sha256"),
)


def find_entries(source: Path, skipped: set[Path]) -> tuple[list[Entry], Path]:
    """The scans, and the folder their paths start from. In a folder, subfolders are the groups."""
    if not source.is_dir():
        return read_experiment(source), source.parent
    entries, folders = [], [source]
    for folder in folders:
        for path in sorted(folder.iterdir(), key=_natural_order):
            if path.name.startswith((".", "~$", "__MACOSX")) or path.resolve() in skipped:
                continue
            if path.is_dir():
                ours = (path / RESULTS_JSON).exists() or (path / DESIGN_FILE).exists()
                folders += [] if ours or path.is_symlink() else [path]
            elif path.suffix.lower() in SCAN_SUFFIXES and path.stem.lower() not in (
                "readme",
                "notes",
                "results",
            ):
                name = path.relative_to(source)
                entries.append(Entry(name.as_posix(), group="/".join(name.parts[:-1])))
        if len(entries) + len(folders) > MAX_SCANS:
            raise FabkitError(f"{source}: over the limit of {MAX_SCANS:,} scans")
    if not entries:
        raise FabkitError(f"{source}: holds no scan files")
    return entries, source


def _natural_order(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path.name.lower())


def _plain(name: str) -> str:
    return "_" + re.sub(r"[\W_]+", "_", name.lower()).strip("_") + "_"


@dataclass(frozen=True, eq=False)
class Measured:
    """A scan's row of results, and what its pictures need."""

    row: dict[str, Any]
    scan: Scan | None = None
    seen: Scan | None = None
    """The reference on the scan's points, registered."""
    fit: PeriodFit | None = None
    source: str = ""
    """The object as `load_reference` takes it."""
    placement: Placement = field(default_factory=Placement)


@dataclass
class Bench:
    """What the scans share. Designs and references are loaded once."""

    folder: Path
    options: ScanOptions
    reference: str = ""
    reference_step_mm: float | None = None
    kit: str = ""
    rotate: bool = False
    background: bool = True
    _designs: dict[str, Design] = field(default_factory=dict)
    _references: dict[tuple[Any, ...], tuple[Reference, str]] = field(default_factory=dict)

    def _path(self, name: str) -> Path:
        return self.folder / name.replace("\\", "/")

    def design(self, kit: str) -> Design | None:
        if kit and kit not in self._designs:
            self._designs[kit] = load_design(kit)
        return self._designs.get(kit)

    def _object(self, entry: Entry, kit: str) -> tuple[str, str]:
        """The object's name and its source. Unlisted, it may be in the file's name."""
        name = entry.object
        if name.lower() in BEAM_NAMES or (
            not name and _plain(Path(entry.file).stem).startswith(("_beam_", "_bare_beam_"))
        ):
            return BEAM_NAMES[0], ""
        if not name and self.reference:
            return self.reference, self.reference
        stencils = (
            {
                _plain(p.stem.removeprefix("object_")): p
                for p in Path(kit, "stl").glob("object_*.stl")
            }
            if kit
            else {}
        )
        if not name:
            key = max(
                (key for key in stencils if key in _plain(Path(entry.file).stem)),
                key=len,
                default="",
            )
            return (
                (stencils[key].stem.removeprefix("object_"), str(stencils[key]))
                if key
                else ("", "")
            )
        if parse_bars(name):
            return name, name
        if stencil := stencils.get(_plain(name.removeprefix("object_"))):
            return name, str(stencil)
        if not self._path(name).is_file():
            known = ", ".join(path.stem.removeprefix("object_") for path in stencils.values())
            raise FabkitError(
                f"its object '{name}' is not a file, bars:PERIOD, beam or one of the kit's ({known or 'no kit given'})"
            )
        return name, str(self._path(name))

    def load_reference(
        self, source: str, kit: str, scan: Scan, options: ScanOptions
    ) -> tuple[Reference, str]:
        key = source, kit, scan.values.shape, *(round(edge, 2) for edge in scan.extent_mm), options
        if key not in self._references:
            if len(self._references) >= KEPT_REFERENCES:
                self._references.pop(next(iter(self._references)))
            self._references[key] = load_reference(
                source, scan, self.design(kit), self.reference_step_mm, options
            )
        return self._references[key]

    def _options(self, entry: Entry) -> ScanOptions:
        own: dict[str, Any] = {
            key: self._path(name)
            for key in ("calibration", "flat")
            if (name := getattr(entry, key))
        }
        own |= {
            key: value
            for key in ("step_mm", "dark", "plane")
            if (value := getattr(entry, key)) not in (None, "")
        }
        return replace(self.options, **own)

    def measure(self, entry: Entry) -> Measured:
        """A scan that can't be read or measured gets a row with its `error`."""
        kit = self.kit
        if entry.kit:
            kit = (
                entry.kit
                if entry.kit.lower() in PRESETS and not self._path(entry.kit).exists()
                else str(self._path(entry.kit))
            )
        row: dict[str, Any] = dict.fromkeys(COLUMNS) | {
            "steps": [],
            "warnings": [],
            "kit": kit or None,
        }
        row |= {
            "file": entry.file,
            "group": entry.group,
            "object": entry.object,
            "diffuser": entry.diffuser or None,
        }
        try:
            if not entry.file:
                raise FabkitError(f"a row for '{entry.object or entry.group}' names no file")
            with naming(path := self._path(entry.file)):
                return self._measure(path, entry, kit, dict(row))
        except (FabkitError, OSError) as error:
            return Measured(row | {"error": str(error)})

    def _measure(self, path: Path, entry: Entry, kit: str, row: dict[str, Any]) -> Measured:
        options = self._options(entry)
        whole = read_scan(path, replace(options, roi_mm=None))
        scan = whole.within(*options.roi_mm) if options.roi_mm else whole
        with path.open("rb") as file:
            row["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        row["object"], source = self._object(entry, kit)
        found: dict[str, Any] = {"warnings": ()}
        seen, fit, placement = None, None, Placement()
        if row["object"] == BEAM_NAMES[0]:
            found = asdict(measure_beam(scan, (self.design(kit) or Design()).object_side_mm))
        elif source:
            reference, how = self.load_reference(source, kit, whole, options)
            scan, result = scan.after(f"reference: {how}"), scan_pcc(scan, reference, self.rotate)
            found, placement = asdict(result), result.placement
            seen = replace(scan, values=placement.seen(reference, *scan.points_mm)).binned(
                KEPT_POINTS_A_SIDE
            )
        if not row["object"] or "bar" in Path(row["object"]).name.lower():
            fit = fit_period(scan, self.background)
            found |= period_figures(fit)
        row |= found | {
            "nx": len(scan.x_mm),
            "ny": len(scan.y_mm),
            "step_x_mm": scan.step_x_mm,
            "step_y_mm": scan.step_y_mm,
            "masked": int((~scan.measured).sum()),
            "simulated": scan.simulated,
            "steps": list(scan.steps),
            "warnings": [*scan.warnings, *found["warnings"]],
        }
        return Measured(row, scan.binned(KEPT_POINTS_A_SIDE), seen, fit, source, placement)
