"""The pixels of a map, seen from the detector: column 0 at -x, row 0 at +y."""

from typing import Annotated

import numpy as np
from pydantic import Field

from fabkit.core.sampling import centres_mm
from fabkit.core.section import Section, at_least_mm

MAX_PIXELS_A_SIDE = 4096


class Grid(Section):
    """The pixels of every layer. Each is a flat terrace."""

    rows: int = Field(240, ge=1, le=MAX_PIXELS_A_SIDE)
    """Pixels along y."""
    columns: int = Field(240, ge=1, le=MAX_PIXELS_A_SIDE)
    """Pixels along x."""
    pitch_mm: Annotated[float, at_least_mm(0.02)] = 0.3
    """Width of a pixel. About 0.4 wavelengths works well."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def width_mm(self) -> float:
        return self.columns * self.pitch_mm

    @property
    def height_mm(self) -> float:
        return self.rows * self.pitch_mm

    @property
    def x_mm(self) -> np.ndarray:
        return centres_mm(self.columns, self.pitch_mm)

    @property
    def y_mm(self) -> np.ndarray:
        """Descending, as rows run."""
        return -centres_mm(self.rows, self.pitch_mm)
