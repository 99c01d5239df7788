"""The design: everything that decides what is trained, printed and measured."""

import math
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from fabkit.core.diffusers import Diffuser, random_height_mm
from fabkit.core.errors import FabkitError
from fabkit.core.grid import Grid
from fabkit.core.material import Material
from fabkit.core.parts import Parts
from fabkit.core.printer import Printer
from fabkit.core.recipe import Tolerances, Training
from fabkit.core.scan_plan import ScanPlan
from fabkit.core.section import Section, at_least_mm

MAX_LAYERS = 32
ROUNDING_MM = 1e-6

Gap = Annotated[float, at_least_mm(0.1), Field(le=5000)]


class Distances(Section):
    """Between the planes of the parts. A plate's plane is the middle of its relief."""

    object_to_diffuser_mm: Gap = 40.0
    """From the object's foil to the diffuser."""
    layer_gaps_mm: tuple[Gap, ...] = Field((2.0,) * 4, min_length=1, max_length=MAX_LAYERS)
    """One for each layer: diffuser to layer 1, layer 1 to layer 2, and so on."""
    last_layer_to_detector_mm: Gap = 7.0
    """From the last layer to the detector's aperture."""


class Plates(Section):
    """The depth of resin in each layer."""

    base_mm: Annotated[float, at_least_mm(0.05)] = 0.6
    """Resin under the lowest terrace."""
    max_thickness_mm: Annotated[float, at_least_mm(0.05)] | None = None
    """Height of the highest terrace, base included. Unset: base plus one wave, up to 0.1 mm."""
    air_mm: float = Field(0.3, ge=0)
    """Least air between a relief and the next part, left for warp."""


class Design(Section):
    """A fabkit design. Lengths are in millimetres."""

    format_version: Literal[1] = 1
    """The version of this file's format."""
    name: str = Field("design", min_length=1, max_length=80)
    """Engraved on the parts and shown in reports."""
    wavelength_mm: Annotated[float, at_least_mm(0.05), Field(le=100)] = 0.75
    """In air: 299.79 divided by the frequency in GHz."""
    object_size_mm: Annotated[float, at_least_mm(0.5)] | None = None
    """Side of the square that an object's image fills. Unset: two thirds of the aperture."""
    grid: Grid = Grid()
    distances: Distances = Distances()
    material: Material = Material()
    plates: Plates = Plates()
    diffuser: Diffuser = Diffuser()
    training: Training = Training()
    tolerances: Tolerances = Tolerances()
    scan: ScanPlan = ScanPlan()
    printer: Printer = Printer()
    parts: Parts = Parts()

    @property
    def layer_count(self) -> int:
        return len(self.distances.layer_gaps_mm)

    @property
    def wave_mm(self) -> float:
        """The depth of resin that delays the light by one wave."""
        return self.wavelength_mm / self.material.delta_n

    @property
    def max_thickness_mm(self) -> float:
        step = self.printer.layer_height_mm
        if self.plates.max_thickness_mm is not None:
            return self.plates.max_thickness_mm
        wanted = self.plates.base_mm + math.ceil(self.wave_mm * 10 - ROUNDING_MM) / 10
        return round(math.ceil(wanted / step - ROUNDING_MM) * step, 6)

    @property
    def object_side_mm(self) -> float:
        return self.object_size_mm or min(self.grid.width_mm, self.grid.height_mm) * 2 / 3

    @property
    def plane_depth_mm(self) -> float:
        """From a plate's flat face to its plane: the base and half a wave, in print layers."""
        step = self.printer.layer_height_mm
        return round(round((self.plates.base_mm + self.wave_mm / 2) / step) * step, 6)

    @property
    def layer_planes_mm(self) -> tuple[float, ...]:
        """z of each layer's plane. The diffuser's is at 0."""
        return tuple(accumulate(self.distances.layer_gaps_mm))

    @property
    def flat_faces_mm(self) -> tuple[float, ...]:
        """z of each layer's flat face. A printed diffuser's is at -plane_depth_mm."""
        return tuple(round(plane - self.plane_depth_mm, 6) for plane in self.layer_planes_mm)

    @property
    def detector_z_mm(self) -> float:
        return self.layer_planes_mm[-1] + self.distances.last_layer_to_detector_mm

    def diffuser_height_mm(self, seed: int) -> np.ndarray:
        """The unwrapped surface of the diffuser with this seed, about a mean of zero."""
        return random_height_mm(self.grid, *self.diffuser.surface(self.wavelength_mm), seed)

    def changed(self, **changes: Any) -> "Design":
        """A checked copy: `design.changed(wavelength_mm=0.8, grid={"rows": 120})`."""
        values = self.model_dump()
        for key, value in changes.items():
            merges = isinstance(value, dict) and isinstance(values.get(key), dict)
            values[key] = values[key] | value if merges else value
        return parse_design(values)

    @model_validator(mode="after")
    def _refuse_what_cannot_be_built(self) -> Self:
        self._check_thickness()
        self._check_room()
        aperture = min(self.grid.width_mm, self.grid.height_mm)
        if self.object_side_mm > aperture + ROUNDING_MM:
            raise ValueError(
                f"object_size_mm: {self.object_side_mm:g} mm is wider than the {aperture:g} mm "
                "aperture; lower it or enlarge the grid"
            )
        return self

    def _check_thickness(self) -> None:
        step, base, top = self.printer.layer_height_mm, self.plates.base_mm, self.max_thickness_mm
        for key, value in (("base_mm", base), ("max_thickness_mm", top)):
            if abs(value / step - round(value / step)) > 1e-4:
                raise ValueError(
                    f"plates.{key}: {value:g} mm is not a whole number of {step:g} mm print "
                    f"layers; write {math.ceil(value / step) * step:g}"
                )
        if top < base + self.wave_mm - step:
            raise ValueError(
                f"plates.max_thickness_mm: {top:g} mm leaves no room for one wave of relief "
                f"({self.wave_mm:.4g} mm) on the {base:g} mm base; raise it, or leave it unset"
            )

    def _check_room(self) -> None:
        needed = self.max_thickness_mm + self.plates.air_mm
        apart = self.distances
        for key, gap, least in (
            ("layer_gaps_mm", min(apart.layer_gaps_mm), needed),
            (
                "last_layer_to_detector_mm",
                apart.last_layer_to_detector_mm,
                needed - self.plane_depth_mm,
            ),
            (
                "object_to_diffuser_mm",
                apart.object_to_diffuser_mm,
                self.plane_depth_mm + self.plates.air_mm,
            ),
        ):
            if gap < least - ROUNDING_MM:
                raise ValueError(
                    f"distances.{key}: plates {self.max_thickness_mm:g} mm thick with "
                    f"{self.plates.air_mm:g} mm of air don't fit in {gap:g} mm; make it at least "
                    f"{least:g}, or lower plates.base_mm"
                )


def parse_design(values: dict[str, Any], source: str = "design") -> Design:
    """Check a design's tables, naming every key at fault."""
    try:
        return Design.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = ".".join(part for part in fault["loc"] if isinstance(part, str))
            cause = fault["msg"].removeprefix("Value error, ")
            if fault["type"] != "value_error":
                cause += f", not {fault['input']!r:.60}"
            if fault["type"] != "too_short" or not fault["input"]:
                faults.append(f"{source}: {key}: {cause}" if key else f"{source}: {cause}")
        raise FabkitError("\n".join(dict.fromkeys(faults))) from None
