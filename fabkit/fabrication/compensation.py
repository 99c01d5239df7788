"""Drawing parts so that they print at size, and reading such files back."""

from dataclasses import dataclass

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.printer import Printer
from fabkit.fabrication.heights import snap
from fabkit.fabrication.mesh import Mesh


@dataclass(frozen=True)
class Compensation:
    """A print comes out `xy_scale` times as wide, and `z_scale * z - z_offset_mm` high."""

    xy_scale: float = 1.0
    z_scale: float = 1.0
    z_offset_mm: float = 0.0
    layer_height_mm: float = 0.0

    def __post_init__(self) -> None:
        if not (0.5 < self.xy_scale < 2 and 0.5 < self.z_scale < 2):
            raise FabkitError("no printer has such a scale")

    @classmethod
    def of(cls, printer: Printer) -> "Compensation":
        return cls(printer.xy_scale, printer.z_scale, printer.z_offset_mm, printer.layer_height_mm)

    @property
    def moves_heights(self) -> bool:
        return (self.z_scale, self.z_offset_mm) != (1, 0)

    @property
    def rounding_mm(self) -> float:
        """The most that a height changes when it is put back on the print layers."""
        return self.moves_heights * self.layer_height_mm * self.z_scale / 2

    def drawn_heights(self, wanted_mm: np.ndarray, on_layers: bool = True) -> np.ndarray:
        if not self.moves_heights:
            return wanted_mm
        drawn = snap(
            (wanted_mm + self.z_offset_mm) / self.z_scale, on_layers * self.layer_height_mm
        )
        if (drawn[wanted_mm > 0] <= 0).any():
            raise FabkitError(
                f"printer.z_offset_mm: {self.z_offset_mm:g} mm takes away the whole of a floor "
                f"{wanted_mm[wanted_mm > 0].min():g} mm thick; thicken it, or measure again"
            )
        return np.where(wanted_mm > 0, drawn, 0)

    def printed_heights(self, drawn_mm: np.ndarray) -> np.ndarray:
        return np.where(drawn_mm > 0, drawn_mm * self.z_scale - self.z_offset_mm, drawn_mm)

    def drawn(self, wanted: Mesh) -> Mesh:
        """The mesh to print. Its faces stay on the print layers, unless that would merge two."""
        levels, level_of = np.unique(wanted.vertices[:, 2].astype(float), return_inverse=True)
        heights = self.drawn_heights(levels)
        if not np.diff(heights).all():
            heights = self.drawn_heights(levels, on_layers=False)
        vertices = np.column_stack([wanted.vertices[:, :2] / self.xy_scale, heights[level_of]])
        return Mesh(vertices, wanted.faces).welded()

    def printed(self, drawn: Mesh) -> Mesh:
        """What the printer makes of a mesh."""
        x, y, z = drawn.vertices.T.astype(float)
        vertices = np.column_stack([x * self.xy_scale, y * self.xy_scale, self.printed_heights(z)])
        return Mesh(vertices, drawn.faces)
