"""Finding an experiment's scans, and the object that each shows."""

import re
from collections.abc import Iterable
from pathlib import Path

from fabkit.core.errors import FabkitError
from fabkit.core.targets import parse_bars
from fabkit.formats.arrays import BINARY_SUFFIXES
from fabkit.formats.experiment_table import MAX_SCANS, Entry, read_experiment
from fabkit.formats.files import natural_order
from fabkit.formats.stack_folder import DESIGN_FILE
from fabkit.formats.text import SPREADSHEETS

TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".lvm", ".asc", ".xyz")
SCAN_SUFFIXES = (*TEXT_SUFFIXES, *SPREADSHEETS, ".xls", *BINARY_SUFFIXES)
RESULTS_JSON = "results.json"
NOT_SCANS = ("readme", "notes", "results")
BEAM, BEAM_NAMES = "beam", ("_beam_", "_bare_beam_", "_bare_", "_open_")
DARK = "dark"


def find_entries(source: Path, skipped: set[Path]) -> tuple[list[Entry], Path, list[str]]:
    """The scans, the folder that their paths start from, and the other files there.

    In a folder, subfolders are the groups.
    """
    if not source.is_dir():
        return read_experiment(source), source.parent, []
    entries, folders, others = [], [source], []
    for folder in folders:
        for path in sorted(folder.iterdir(), key=lambda path: natural_order(path.name.lower())):
            if path.name.startswith((".", "~$", "__MACOSX")) or path.resolve() in skipped:
                continue
            if path.is_dir():
                ours = (path / RESULTS_JSON).exists() or (path / DESIGN_FILE).exists()
                folders += [] if ours or path.is_symlink() else [path]
            elif path.stem.lower() in NOT_SCANS:
                continue
            elif path.suffix.lower() in SCAN_SUFFIXES:
                name = path.relative_to(source)
                group = "/".join(name.parts[:-1]).encode(errors="replace").decode()
                entries.append(Entry(name.as_posix(), group=group))
            else:
                others.append(path.relative_to(source).as_posix())
        if len(entries) + len(folders) > MAX_SCANS:
            raise FabkitError(f"{source}: over the limit of {MAX_SCANS:,} scans")
    if not entries:
        raise FabkitError(f"{source}: holds no scan files")
    return entries, source, others


def _plain(name: str) -> str:
    return "_" + re.sub(r"[\W_]+", "_", name.lower()).strip("_") + "_"


def named_in(file: str, names: Iterable[str]) -> str:
    """The longest name that the file's holds, however its words are joined, or ""."""

    def held(name: str) -> bool:
        words = re.findall(r"[^\W\d_]+|\d+(?:\.\d+)?", name)
        pattern = r"[\W_]*".join(word.replace(".", "[.,_p]") for word in words)
        # Neither bars_12.8 nor bars_12_at_45 is bars_12.
        longer = r"\d|[.,p]\d|[\W_]*(at|@)[\W_]*\d" if name.startswith("bars") else r"\d"
        longer = longer if name[-1:].isdigit() else "[a-z]"
        return bool(re.search(f"(?<![a-z]){pattern}(?!{longer})", Path(file).stem, re.IGNORECASE))

    return max(filter(held, names), key=len, default="")


def beside(folder: Path, name: str) -> Path:
    """A table's path, which may have been typed on Windows."""
    return folder / name.replace("\\", "/")


def find_object(entry: Entry, folder: Path, kit: str, fallback: str) -> tuple[str, str]:
    """The object's name, and its source for `load_reference`. The file's name may give it."""
    name, stem = entry.object, _plain(Path(entry.file).stem)
    if _plain(name) in BEAM_NAMES or (not name and stem.startswith(BEAM_NAMES[:2])):
        return BEAM, ""
    if _plain(name) == _plain(DARK):
        return DARK, ""
    if not name and fallback:
        return fallback, fallback
    paths = sorted(Path(kit, "stl").glob("object_*.stl")) if kit else []
    stencils = {path.stem.removeprefix("object_"): str(path) for path in paths}
    if not name:
        name = named_in(entry.file, stencils)
        return name, stencils.get(name, "")
    if bars := parse_bars(name):  # one spelling, so that equal targets are averaged together
        return f"bars:{bars[0]:g}" + f"@{bars[1]:g}" * bool(bars[1]), name
    for known, path in stencils.items():
        if _plain(name) in (_plain(known), _plain(Path(path).stem), _plain(Path(path).name)):
            return known, path
    if not beside(folder, name).is_file():
        raise FabkitError(
            f"its object '{name}' is not a file, bars:PERIOD, beam, dark or one of the kit's "
            f"({', '.join(stencils) or 'no kit given'})"
        )
    return name, str(beside(folder, name))
