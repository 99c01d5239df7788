"""Measuring each scan of an experiment."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError, naming
from fabkit.core.scan import Scan
from fabkit.formats.experiment_table import Entry
from fabkit.formats.files import checksum
from fabkit.formats.manifest import MANIFEST_FILE, read_manifest
from fabkit.metrology.beam import measure_beam
from fabkit.metrology.pcc import scan_pcc
from fabkit.metrology.period import PeriodFit, fit_period
from fabkit.metrology.reference import Reference
from fabkit.metrology.registration import Placement
from fabkit.workflows.experiment_files import BEAM, DARK, beside, find_object, named_in
from fabkit.workflows.measure import grid_figures, history, period_figures, ready_to_compare
from fabkit.workflows.references import load_reference
from fabkit.workflows.scan import bright_on_dark, read_scan
from fabkit.workflows.scan_options import ScanOptions
from fabkit.workflows.sources import PRESETS, load_design

KEPT_REFERENCES, KEPT_POINTS_A_SIDE = 64, 128
LEAST_LIKENESS = 0.3
"""Noise registers to a PCC under this."""
COLUMNS = (
    *("file", "group", "object", "pcc", "pcc_registered", "pcc_sd", "shift_x_mm", "shift_y_mm"),
    *("rotation_deg", "pcc_predicted", "resolved", "period_mm", "period_sd_mm", "contrast"),
    *("angle_deg", "reason", "centroid_x_mm", "centroid_y_mm", "width_x_mm", "width_y_mm"),
    *("uniformity", "nx", "ny", "step_x_mm", "step_y_mm", "masked", "simulated", "kit"),
    *("diffuser", "warnings", "error", "sha256"),
)


@dataclass(frozen=True, eq=False)
class Measured:
    """A scan's row of results, and what its pictures need."""

    row: dict[str, Any]
    scan: Scan | None = None
    seen: Scan | None = None
    """The reference on the scan's points, registered."""
    fit: PeriodFit | None = None
    source: str = ""
    """The object as `load_reference` takes it, or "" if there is none to predict from."""
    placement: Placement = field(default_factory=Placement)


@dataclass
class Measurer:
    """What the scans share. Designs and references are loaded once."""

    folder: Path
    options: ScanOptions
    reference: str = ""
    reference_step_mm: float | None = None
    kit: str = ""
    rotate: bool = False
    background: bool = True
    _designs: dict[str, Design] = field(default_factory=dict)
    _diffusers: dict[str, dict[str, int]] = field(default_factory=dict)
    _references: dict[tuple[Any, ...], tuple[Reference, str]] = field(default_factory=dict)

    def design(self, kit: str) -> Design | None:
        if kit and kit not in self._designs:
            self._designs[kit] = load_design(kit)
        return self._designs.get(kit)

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

    def diffuser_seeds(self, kit: str) -> dict[str, int]:
        """By name. A run or a preset has none."""
        if kit not in self._diffusers and kit and Path(kit, MANIFEST_FILE).is_file():
            self._diffusers[kit] = read_manifest(Path(kit)).diffuser_seeds
        return self._diffusers.get(kit, {})

    def _options(self, entry: Entry) -> ScanOptions:
        own = {key: getattr(entry, key) for key in ("step_mm", "plane")}
        for key in ("calibration", "flat", "dark"):
            given = getattr(entry, key)
            own[key] = beside(self.folder, given) if given and isinstance(given, str) else given
        return replace(self.options, **{k: v for k, v in own.items() if v not in (None, "")})

    def _kit(self, entry: Entry) -> str:
        path = beside(self.folder, entry.kit)
        is_preset = entry.kit.lower() in PRESETS and not path.exists()
        return self.kit if not entry.kit else entry.kit if is_preset else str(path)

    def measure(self, entry: Entry) -> Measured:
        """A scan that can't be read or measured gets a row with its `error`."""
        kit, path = self._kit(entry), beside(self.folder, entry.file)
        row: dict[str, Any] = dict.fromkeys(COLUMNS) | {"steps": [], "warnings": []}
        row |= {"file": entry.file, "group": entry.group, "object": entry.object}
        row |= {"kit": kit or None, "diffuser": entry.diffuser or None}
        try:
            if not entry.file:
                raise FabkitError(f"a row for '{entry.object or entry.group}' names no file")
            with naming(path):
                return self._measure(path, entry, kit, dict(row))
        except (ValueError, OSError, MemoryError) as error:
            named = isinstance(error, FabkitError)
            return Measured(row | {"error": str(error) if named else f"{path}: {error}"})

    def _measure(self, path: Path, entry: Entry, kit: str, row: dict[str, Any]) -> Measured:
        options = self._options(entry)
        scan = read_scan(path, replace(options, roi_mm=None))
        row["object"], source = find_object(entry, self.folder, kit, self.reference)
        row["diffuser"] = entry.diffuser or named_in(entry.file, self.diffuser_seeds(kit)) or None
        found: dict[str, Any] = {"warnings": ()}
        seen, placement = None, Placement()
        if source:
            reference, how = self.load_reference(source, kit, scan, options)
            scan = ready_to_compare(scan, reference, how, options)
            result = scan_pcc(scan, reference, self.rotate)
            found, placement = asdict(result), result.placement
            seen = replace(scan, values=placement.seen(reference, *scan.points_mm))
            source = source if reference.dark_beyond else ""  # another scan is not an object
        elif options.roi_mm:
            scan = scan.within(*options.roi_mm)
        if row["object"] == BEAM:
            found = asdict(measure_beam(scan, (self.design(kit) or Design()).object_side_mm))
        elif not seen:
            scan = bright_on_dark(scan, options)
        fit = fit_period(scan, self.background)
        # A name may only say that a dark reading was taken off, so the scan must bear it out.
        shows_object = fit.resolved or found.get("pcc_registered", 0) > LEAST_LIKENESS
        if not (entry.object or shows_object) and named_in(entry.file, (DARK, "blocked")):
            row["object"], found, seen, source = DARK, {"warnings": ()}, None, ""
        has_bars = fit.resolved or not row["object"] or "bar" in Path(row["object"]).name.lower()
        found |= period_figures(fit) if has_bars else {}
        row |= found | grid_figures(scan) | history(scan, *found["warnings"])
        row |= {"masked": int((~scan.measured).sum()), "sha256": checksum(path)}
        small = scan.binned(KEPT_POINTS_A_SIDE), seen and seen.binned(KEPT_POINTS_A_SIDE)
        return Measured(row, *small, fit if has_bars else None, source, placement)
