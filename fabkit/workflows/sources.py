"""Finding the design and the layers that a name or a path stands for."""

from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Protocol, runtime_checkable

import numpy as np

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.stack import Stack
from fabkit.formats.atomic import write_text
from fabkit.formats.design_file import design_toml, read_design
from fabkit.formats.stack_folder import CHECKPOINT_FILE, DESIGN_FILE, read_stack

PRESETS = ("form3", "paper")


@runtime_checkable
class Trained(Protocol):
    """What `train` returns."""

    @property
    def stack(self) -> Stack: ...


Source = str | PathLike[str] | Design | Stack | Trained


def _preset_file(name: str, suffix: str) -> Path:
    return Path(str(files("fabkit.designs") / f"{name}{suffix}"))


def load_design(source: Source) -> Design:
    """The design of a preset's name, a TOML file, a run or a kit."""
    if isinstance(source, Design | Stack | Trained):
        return source if isinstance(source, Design) else load_stack(source).design
    path = Path(source)
    if (path / DESIGN_FILE).is_file():
        return read_design(path / DESIGN_FILE)
    if path.is_file():
        return read_design(path)
    if str(source).lower() in PRESETS:
        return read_design(_preset_file(str(source).lower(), ".toml"))
    if (path / CHECKPOINT_FILE).is_file():
        raise FabkitError(f"{source}: its training was stopped; finish it with `train --resume`")
    cause = f"holds no {DESIGN_FILE}" if path.is_dir() else "no such file or folder"
    raise FabkitError(f"{source}: {cause}; give a run, a design file, {' or '.join(PRESETS)}")


def init_design(out: str | Path, preset: Source = "form3", force: bool = False) -> Design:
    """Write a design file with every setting and its explanation.

    The name is engraved on the parts, so a preset's gives way to the file's.
    """
    design, stem = load_design(preset), Path(out).stem.encode(errors="replace").decode()
    if preset in PRESETS and stem not in ("design", ""):
        design = design.changed(name=stem[:80])
    write_text(Path(out), design_toml(design), force)
    return design


def _optics(design: Design) -> dict[str, object]:
    """The settings that layers are trained for and are wrong without."""
    return {
        "wavelength_mm": design.wavelength_mm,
        "grid": design.grid,
        "distances": design.distances,
        "material.index": design.material.index,
        "plates": (design.plates.base_mm, design.max_thickness_mm),
        "diffuser": design.diffuser.surface(design.wavelength_mm),
    }


def load_stack(source: Source) -> Stack:
    """A design with its layers. A design with a preset's optics gets that preset's layers."""
    if isinstance(source, Stack | Trained):
        return source if isinstance(source, Stack) else source.stack
    if not isinstance(source, Design) and (Path(source) / DESIGN_FILE).is_file():
        return read_stack(Path(source))
    design = load_design(source)
    preset = "paper" if design.training.model == "thin" else "form3"
    wanted, bundled = _optics(design), _optics(load_design(_preset_file(preset, ".toml")))
    if differing := [key for key in wanted if wanted[key] != bundled[key]]:
        name = design.name if isinstance(source, Design) else source
        raise FabkitError(
            f"{name} has no trained layers, and those of {preset} don't suit its "
            f"{', '.join(differing)}; run `fabkit train` on it and give the run's folder, "
            "or give `fabkit build` your own with --layers"
        )
    with np.load(_preset_file(preset, ".npz")) as saved:
        phase = saved["phase_rad"].astype(float) if "phase_rad" in saved else None
        seeds = tuple(saved["known_diffuser_seeds"].tolist())
        return Stack(design, saved["thickness_mm"], phase, seeds)
