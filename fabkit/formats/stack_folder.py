"""The files that runs and kits share: the design and its layers."""

import json
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.core.stack import Stack
from fabkit.formats.atomic import new_folder, write_text
from fabkit.formats.design_file import design_toml, read_design
from fabkit.formats.json_file import json_text

DESIGN_FILE, LAYERS_FILE = "design.toml", "layers.json"
THICKNESS_FILE, PHASE_FILE, CHECKPOINT_FILE = "thickness.npy", "phase.npy", "checkpoint.npz"
FORMAT_VERSION, LAST_TABLE = 1, "parts"


def write_stack(folder: Path, stack: Stack) -> None:
    """All the files or none, so that a new design never stands beside old layers."""
    about = {
        "format_version": FORMAT_VERSION,
        "has_phase": stack.phase_rad is not None,
        "known_diffuser_seeds": stack.known_diffuser_seeds,
    }
    with new_folder(folder, force=True) as draft:
        write_text(draft / DESIGN_FILE, design_toml(stack.design))
        write_text(draft / LAYERS_FILE, json_text(about))
        np.save(draft / THICKNESS_FILE, stack.thickness_mm)
        if stack.phase_rad is not None:
            np.save(draft / PHASE_FILE, stack.phase_rad)
    if stack.phase_rad is None:  # that of a replaced stack would pass for this one's
        (folder / PHASE_FILE).unlink(missing_ok=True)


def _read_layers(path: Path) -> np.ndarray:
    try:
        # Mapping checks the header against the file's size before any memory is taken.
        return np.asarray(np.load(path, mmap_mode="r")).astype(float, casting="same_kind")
    except (ValueError, EOFError, TypeError):
        raise FabkitError(f"{path}: not a complete array of numbers") from None


def read_stack(folder: Path) -> Stack:
    if not (folder / THICKNESS_FILE).is_file():
        raise FabkitError(
            f"{folder}: holds no {THICKNESS_FILE}; if its training was stopped, "
            "finish it with `fabkit train --resume`"
        )
    try:
        about = json.loads((folder / LAYERS_FILE).read_bytes())
        version, has_phase = about["format_version"], about["has_phase"]
        seeds = tuple(np.array(about["known_diffuser_seeds"], np.uint64).ravel().tolist())
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise FabkitError(f"{folder / LAYERS_FILE}: damaged ({error})") from None
    if version != FORMAT_VERSION:
        raise FabkitError(f"{folder}: written in format {version} by a newer fabkit; upgrade")
    design = read_design(folder / DESIGN_FILE)
    if LAST_TABLE not in design.model_fields_set:  # defaults would stand in for what is lost
        raise FabkitError(f"{folder / DESIGN_FILE}: cut short, for it has no [{LAST_TABLE}] table")
    thickness = _read_layers(folder / THICKNESS_FILE)
    phase = _read_layers(folder / PHASE_FILE) if has_phase else None
    with naming(folder):
        return Stack(design, thickness, phase, seeds)


def kit_of(part: Path) -> Path | None:
    """The kit that an STL file lies in, if any."""
    kit = part.resolve().parent.parent
    return kit if (kit / DESIGN_FILE).is_file() else None
