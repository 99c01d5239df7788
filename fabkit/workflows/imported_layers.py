"""Layers that were designed elsewhere, and the design that fits them."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from fabkit.core.design import MAX_LAYERS, ROUNDING_MM, Design
from fabkit.core.errors import FabkitError, naming
from fabkit.core.stack import Stack
from fabkit.fabrication import units
from fabkit.fabrication.heights import (
    screens_as_plates,
    snap,
    thickness_as_wrapped,
    within_one_turn,
)
from fabkit.formats.array_names import list_arrays, maps_among, named_array, only_map
from fabkit.formats.arrays import read_arrays
from fabkit.formats.files import natural_order
from fabkit.workflows.sources import Source, load_design

Layers = str | Path | np.ndarray


@dataclass(frozen=True)
class Imported:
    """Files or arrays of layers, in the order that the light meets them."""

    sources: Sequence[Layers]
    unit: str | None
    keys: Sequence[str] = ()
    """Each names an array in every file, or several with * and ?."""
    pitch_mm: float | None = None
    """What the layers were made for, like the next three. None: as the design says."""
    wavelength_mm: float | None = None
    delta_n: float | None = None
    gap_mm: float | None = None
    rewrap: bool = True
    """Add to each layer the constant phase that wraps least. False keeps its own walls."""

    def __post_init__(self) -> None:
        """One file, array or key needs no list round it."""
        if isinstance(self.sources, str | Path) or hasattr(self.sources, "shape"):
            object.__setattr__(self, "sources", [self.sources])
        object.__setattr__(self, "sources", [_file_or_array(one) for one in self.sources])
        if isinstance(self.keys, str):
            object.__setattr__(self, "keys", [self.keys])


def _file_or_array(source: Any) -> Layers:
    """A tensor, or a cell array as scipy.io.loadmat gives it, is an array too."""
    if isinstance(source, str | Path):
        return source
    array = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    return np.array(array.ravel("F").tolist()) if array.dtype.hasobject else array


def _arrays(source: Layers, keys: Sequence[str]) -> list[tuple[str, np.ndarray]]:
    if isinstance(source, np.ndarray):
        return [("the array", source)]
    arrays, chosen = read_arrays(source), []
    if not keys:
        mend = "name the layers in order with --key, repeated, or with a pattern such as 'phi*'"
        with naming(source):
            return [(str(source), only_map(arrays, mend))]
    for key in keys:
        if (array := named_array(arrays, key)) is not None:
            chosen.append((f"{source}: {key}", array))
            continue
        names = [name for name in maps_among(arrays) if fnmatchcase(name, key)]
        if not names:
            raise FabkitError(
                f"{source}: no array is named '{key}'; --key takes {list_arrays(arrays)}"
            )
        chosen += [(f"{source}: {name}", arrays[name]) for name in sorted(names, key=natural_order)]
    return chosen


def _named_maps(sources: Sequence[Layers], keys: Sequence[str]) -> list[tuple[str, np.ndarray]]:
    maps: list[tuple[str, np.ndarray]] = []
    for source in sources:
        for name, array in _arrays(source, keys):
            with naming(name):
                layers = units.as_layers(array)
            if len(maps) + len(layers) > MAX_LAYERS:
                raise FabkitError(f"{name}: makes more than the {MAX_LAYERS} layers that fit a kit")
            several = len(layers) > 1
            maps += [
                (f"{name}: layer {n}" if several else name, m) for n, m in enumerate(layers, 1)
            ]
    for name, layer in maps:
        if layer.shape != maps[0][1].shape:
            raise FabkitError(
                f"{name} has the shape {layer.shape}, but {maps[0][0]} has {maps[0][1].shape}"
            )
    return maps


def _made_for(design: Design, layers: Imported) -> Design:
    changes: dict[str, Any] = {}
    if layers.pitch_mm is not None:
        changes["grid"] = {"pitch_mm": layers.pitch_mm}
    if layers.wavelength_mm is not None:
        changes["wavelength_mm"] = layers.wavelength_mm
    if layers.delta_n is not None:
        changes["material"] = {"index": round(1 + layers.delta_n, 9)}
    if layers.gap_mm is not None:
        changes["distances"] = {"layer_gaps_mm": [layers.gap_mm] * design.layer_count}
    try:
        return design.changed(**changes)
    except FabkitError as error:
        raise FabkitError(str(error).replace("layer_gaps_mm", "layer_gaps_mm (--gap)")) from None


def _fitted(design: Design, count: int, shape: tuple[int, ...]) -> tuple[Design, list[str]]:
    """The design with the layers' count and shape."""
    apart = design.distances
    gaps = apart.layer_gaps_mm
    if (count, shape) == (len(gaps), design.grid.shape):
        return design, []
    if shape != design.grid.shape and shape[::-1] == design.grid.shape:
        raise FabkitError(
            f"the layers have {shape[0]} rows and {shape[1]} columns, and the design the reverse; "
            "transpose them, or swap grid.rows and grid.columns"
        )
    if count != len(gaps) and len(set(gaps)) > 1:
        raise FabkitError(
            f"distances.layer_gaps_mm lists {len(gaps)} unequal gaps, for {count} layers"
        )
    design = design.changed(
        grid={"rows": shape[0], "columns": shape[1]},
        distances={"layer_gaps_mm": gaps if count == len(gaps) else gaps[:1] * count},
    )
    return design, [
        f"the design now has the files' {count} x {shape[0]} x {shape[1]} pixels; check that they "
        f"were made for --pitch {design.grid.pitch_mm:g} --wavelength {design.wavelength_mm:g} "
        f"--delta-n {design.material.delta_n:g} --gap {gaps[0]:g}, with the object "
        f"{apart.object_to_diffuser_mm:g} mm before the diffuser and the detector "
        f"{apart.last_layer_to_detector_mm:g} mm behind the last layer"
    ]


def _around_heights(design: Design, heights: np.ndarray) -> tuple[Stack, list[str]]:
    """A constant thickness is only a constant phase, so thin maps are raised onto the base."""
    base, step = design.plates.base_mm, design.printer.layer_height_mm
    has_base = heights.min() >= base - step / 2
    added = 0 if has_base else base - heights.min()
    thickness = snap(heights + added, step)
    notes = [f"{added:.3g} mm is added to every height, for a base of {base:g} mm"] * (not has_base)
    if thickness.max() > design.max_thickness_mm + ROUNDING_MM:
        design = design.changed(plates={"max_thickness_mm": float(thickness.max())})
    return Stack(design, thickness), notes


def _plate(design: Design, phase_rad: np.ndarray, rewrap: bool) -> tuple[np.ndarray, bool]:
    """Its thickness, and whether walls that its maker had placed have moved."""
    own = thickness_as_wrapped(
        phase_rad,
        wave_mm=design.wave_mm,
        base_mm=design.plates.base_mm,
        layer_height_mm=design.printer.layer_height_mm,
    ).clip(None, design.max_thickness_mm)
    if not rewrap:
        return own, False
    thickness = screens_as_plates(design, phase_rad[None])[0]
    return thickness, within_one_turn(phase_rad) and np.ptp(thickness - own) > design.wave_mm / 2


def import_layers(design: Source, layers: Imported) -> tuple[Stack, list[str]]:
    """The stack, with the design changed to the layers' shape and count, and warnings."""
    unit, sources, warnings = units.check_unit(layers.unit), layers.sources, []
    names = [str(source) for source in sources if not isinstance(source, np.ndarray)]
    if len(names) == len(sources) and names == sorted(names) != sorted(names, key=natural_order):
        sources = sorted(names, key=natural_order)  # a shell lists layer10 before layer2
        warnings.append(f"the files are taken in the order {', '.join(map(str, sources))}")
    maps = _named_maps(sources, layers.keys)
    if not maps:
        raise FabkitError("--layers needs at least one file")
    design, adapted = _fitted(_made_for(load_design(design), layers), len(maps), maps[0][1].shape)
    step, converted, printed, moved = design.printer.layer_height_mm, [], [], []
    for number, (name, values) in enumerate(maps, 1):
        with naming(name):
            if unit in units.MILLIMETRES_IN:
                layer = units.in_millimetres(values, unit)
                thickness = snap(layer, step)
            else:
                layer, assumed = units.in_radians(values, unit)
                warnings += [f"{name}: {warning}" for warning in assumed]
                thickness, has_moved = _plate(design, layer, layers.rewrap)
                moved += [str(number)] * int(has_moved)
            units.check_relief_survives(layer, thickness, step)
        converted.append(layer)
        printed.append(thickness)
    if moved:
        warnings.append(
            f"a constant phase was added to layer {', '.join(moved)}, so that it wraps least; if "
            "its walls were designed where they are, pass --no-rewrap"
        )
    if unit in units.RADIANS_IN:
        return Stack(design, np.stack(printed), np.stack(converted)), warnings + adapted
    stack, notes = _around_heights(design, np.stack(converted))
    return stack, warnings + adapted + notes
