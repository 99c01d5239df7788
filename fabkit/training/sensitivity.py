"""How a stack's PCC changes with each error of printing, assembly and lighting."""

import numpy as np

from fabkit.core.design import Design
from fabkit.core.deviations import Deviations, draw_deviations
from fabkit.core.recipe import Tolerances
from fabkit.core.stack import Stack
from fabkit.fabrication.heights import diffuser_thickness
from fabkit.optics.printed import MEDIUM
from fabkit.optics.window import lit_window
from fabkit.training import judge
from fabkit.training.bench import Bench, Diffusers

PLACEMENTS = ("shift_mm", "rotation_deg", "spacing_mm")
"""Errors that differ from plate to plate. The others are one number for the whole stack."""
OBJECTS_A_DRAW = 2
Errors = dict[str, float]
"""By the keys of `Tolerances`: a limit for `PLACEMENTS`, and a signed value for the rest."""


def _as_made(design: Design, errors: Errors) -> Design:
    """The same parts, all shrunk or grown alike, under light of another wavelength."""
    scale = 1 + errors.get("xy_scale", 0)
    smoothing, rms = design.diffuser.surface(design.wavelength_mm)

    def changed(table: str, **values: object) -> dict[str, object]:
        return {table: getattr(design, table).model_copy(update=values)}

    made = design.model_copy(
        update={"wavelength_mm": design.wavelength_mm * (1 + errors.get("wavelength", 0))}
        | changed("grid", pitch_mm=design.grid.pitch_mm * scale)
        | changed("diffuser", smoothing_mm=smoothing * scale, height_rms_mm=rms)
        | changed("plates", max_thickness_mm=design.max_thickness_mm)
    )
    # A plate's plane depends on the wavelength, but its faces must stay where they are.
    moved, apart = made.plane_depth_mm - design.plane_depth_mm, design.distances
    gaps = (apart.layer_gaps_mm[0] + moved, *apart.layer_gaps_mm[1:])
    last = apart.last_layer_to_detector_mm - moved
    return made.model_copy(
        update=changed("distances", layer_gaps_mm=gaps, last_layer_to_detector_mm=last)
    )


class Sensitivity:
    """Every case meets the same objects, diffusers and random draws, so differences are precise."""

    def __init__(self, stack: Stack, objects: np.ndarray, device: str = "cpu"):
        self._stack, self._objects, self._device = stack, objects, device
        seeds = judge.new_diffusers(len(objects))
        printed = stack.design.diffuser.model == "plate"
        self._diffusers: Diffusers = [
            diffuser_thickness(stack.design, seed) if printed else seed for seed in seeds
        ]
        self.nominal = self._pcc({}, 0, slice(None))

    def _pcc(self, errors: Errors, draw: int, some: slice) -> np.ndarray:
        stack, design = self._stack, self._stack.design
        limits = Tolerances.model_construct(None, **{key: errors.get(key, 0) for key in PLACEMENTS})
        drawn = draw_deviations(limits, design.layer_count, np.random.default_rng(draw))
        whole = errors.get("index", 0), errors.get("height_scale", 0)
        bench = Bench(
            _as_made(design, errors),
            fidelity=MEDIUM,
            window=lit_window(design),
            range_mm=stack.range_mm,
            deviations=Deviations(drawn.shift_mm, drawn.rotation_deg, drawn.axial_mm, *whole),
            device=self._device,
        )
        radius = np.hypot(design.grid.x_mm, design.grid.y_mm[:, None]) / (design.object_side_mm / 2)
        beam = (1 - errors.get("beam", 0)) ** (radius**2 / 2)
        images = bench.images(self._objects[some] * beam, self._diffusers[some], stack.thickness_mm)
        return judge.pcc_of(images, self._objects[some])

    def loss(self, errors: Errors, draw: int = 0) -> float:
        """The PCC lost by one stack with these errors, on a few of the objects."""
        first = draw * OBJECTS_A_DRAW % len(self._objects)
        some = slice(first, first + OBJECTS_A_DRAW)
        return float((self.nominal[some] - self._pcc(errors, draw, some)).mean())

    def losses(self, errors: Errors) -> np.ndarray:
        """The same for each object. Where plates err at random, each meets another stack."""
        if not errors.keys() & set(PLACEMENTS):
            return self.nominal - self._pcc(errors, 0, slice(None))
        draws = range(len(self._objects))
        return self.nominal - np.concatenate([self._pcc(errors, n, slice(n, n + 1)) for n in draws])
