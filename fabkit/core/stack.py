"""A design together with its layers."""

from dataclasses import dataclass, replace

import numpy as np

from fabkit.core.design import Design
from fabkit.core.errors import FabkitError


@dataclass(frozen=True, eq=False)
class Stack:
    """Layers as (layers, rows, columns), in the order that the light meets them."""

    design: Design
    thickness_mm: np.ndarray
    """Resin at each pixel, base included."""
    phase_rad: np.ndarray | None = None
    """The ideal screens, if the layers were designed as such."""
    known_diffuser_seeds: tuple[int, ...] = ()
    """The last diffusers met in training, for `Design.diffuser_height_mm`."""

    @property
    def screens_rad(self) -> np.ndarray:
        """The phase as designed, or else the delay of the plates."""
        if self.phase_rad is not None:
            return self.phase_rad
        return 2 * np.pi * self.thickness_mm / self.design.wave_mm

    @property
    def range_mm(self) -> tuple[float, float]:
        """The design's range of thickness, widened to hold layers that go beyond it."""
        low = min(self.design.plates.base_mm, float(self.thickness_mm.min()))
        return low, max(self.design.max_thickness_mm, float(self.thickness_mm.max()))

    def with_printed_diffusers(self) -> "Stack":
        """The same, with a diffuser's seed standing for its plate in the kit.

        Unwrapped diffusers are too deep for the model, and stay as the design says.
        """
        if not self.design.parts.wrap_diffusers:
            return self
        return replace(self, design=self.design.changed(diffuser={"model": "plate"}))

    def __post_init__(self) -> None:
        wanted = (self.design.layer_count, *self.design.grid.shape)
        for name, layers in (("thickness", self.thickness_mm), ("phase", self.phase_rad)):
            if layers is None:
                continue
            if layers.shape != wanted:
                raise FabkitError(
                    f"the {name} has shape {layers.shape}, but the design's layers, rows and "
                    f"columns are {wanted}"
                )
            if not np.isfinite(layers).all():
                layer, row, column = np.argwhere(~np.isfinite(layers))[0]
                raise FabkitError(
                    f"the {name} of layer {layer + 1} is not a number at row {row}, column {column}"
                )
        if self.thickness_mm.min() < 0:
            layer, row, column = np.argwhere(self.thickness_mm < 0)[0]
            raise FabkitError(
                f"the thickness of layer {layer + 1} is negative at row {row}, column {column}"
            )
        if 0 < (thickest := self.thickness_mm.max()) < self.design.plates.base_mm / 20:
            raise FabkitError(
                f"the thickness is at most {thickest:.3g} mm, base included, which looks like "
                "metres; lengths are in millimetres"
            )

    def __repr__(self) -> str:
        size = " x ".join(map(str, self.thickness_mm.shape))
        low, high = self.thickness_mm.min(), self.thickness_mm.max()
        return f"Stack({self.design.name!r}, {size} pixels, {low:g} to {high:g} mm thick)"
