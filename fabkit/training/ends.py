"""Into training from given layers, and out of it to a stack that can be trusted."""

import numpy as np
import torch

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError
from fabkit.core.stack import Stack
from fabkit.fabrication.heights import screens_as_plates, snap
from fabkit.optics.fields import lossless_gain
from fabkit.training.layers import Layers, soften

MOST_GAIN, MOST_SOFTENINGS, MOST_OVERSHOOT = 1.01, 12, 1.2


def _within_the_model(design: Design, thickness_mm: np.ndarray) -> np.ndarray:
    """Printable plates, softened if need be until the model creates no power in them."""
    unchanged = {"pixels": np.zeros_like(thickness_mm)}
    for _ in range(MOST_SOFTENINGS):
        with torch.no_grad():
            layers = Layers(design, None, unchanged, thickness_mm, "cpu")
            printable = layers.maps(design.grid.shape, snapped=True).double().numpy()
        printable = snap(printable, design.printer.layer_height_mm)
        if lossless_gain(design, printable) <= MOST_GAIN:
            return printable
        thickness_mm = soften(torch.from_numpy(thickness_mm)).numpy()
    raise FabkitError("the relief is too fine for the printed model; use a coarser grid.pitch_mm")


def starting_maps(design: Design, given: Stack) -> np.ndarray:
    """Someone's layers as this design's phase or thickness."""
    wanted = (design.layer_count, *design.grid.shape)
    if given.thickness_mm.shape != wanted:
        raise FabkitError(
            f"--start: its layers, rows and columns are {given.thickness_mm.shape}, and the "
            f"design's {wanted}"
        )
    if design.training.model == "thin":
        return given.screens_rad
    # The same delay in this design's resin. A little too much is cut off, and more is wrapped.
    base = design.plates.base_mm
    relief = (given.thickness_mm - given.design.plates.base_mm) / given.design.wave_mm
    thickness = base + relief * design.wave_mm
    if thickness.max() - base > MOST_OVERSHOOT * (design.max_thickness_mm - base):
        thickness = screens_as_plates(design, given.screens_rad)
    return _within_the_model(design, thickness)


def finished_stack(design: Design, maps: np.ndarray, known_diffusers: list[int]) -> Stack:
    if design.training.model == "printed":
        return Stack(design, _within_the_model(design, maps), None, tuple(known_diffusers))
    phase = maps % (2 * np.pi)
    return Stack(design, screens_as_plates(design, phase), phase, tuple(known_diffusers))
