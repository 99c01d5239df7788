"""A measured or simulated picture, with where each of its points lies."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.sampling import centres_mm


@dataclass(frozen=True, eq=False)
class Scan:
    """Values on an even grid, seen from the detector: column 0 at -x, row 0 at +y."""

    values: np.ndarray
    """(rows, columns), NaN where nothing was measured."""
    x_mm: np.ndarray
    """Ascending."""
    y_mm: np.ndarray
    """Descending."""
    lag_x_mm: np.ndarray | float = 0.0
    """(rows, 1): how far each row truly lies from `x_mm`. So no value is interpolated."""
    lag_y_mm: np.ndarray | float = 0.0
    """(columns,): the same, where y was the fast axis."""
    simulated: bool = False
    steps: tuple[str, ...] = ()
    """What was inferred and done since the file, in order."""
    warnings: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.y_mm), len(self.x_mm)) or min(self.values.shape) < 2:
            raise FabkitError(
                f"values of shape {self.values.shape} at {len(self.x_mm)} x and {len(self.y_mm)} y "
                "positions are not a 2-D scan"
            )
        if not (self.step_x_mm > 0 and self.step_y_mm > 0):
            raise FabkitError("a scan's step must be positive: x ascends and y descends")

    @classmethod
    def centred(cls, values: np.ndarray, step_mm: float, step_y_mm: float | None = None) -> Self:
        """A bare matrix, centred on the axis."""
        values = np.asarray(values, float)
        if values.ndim != 2:
            raise FabkitError(f"an array of shape {values.shape} is not a 2-D scan")
        rows, columns = values.shape
        return cls(values, centres_mm(columns, step_mm), -centres_mm(rows, step_y_mm or step_mm))

    @property
    def step_x_mm(self) -> float:
        return float(self.x_mm[-1] - self.x_mm[0]) / (len(self.x_mm) - 1)

    @property
    def step_y_mm(self) -> float:
        return float(self.y_mm[0] - self.y_mm[-1]) / (len(self.y_mm) - 1)

    @property
    def centre_mm(self) -> tuple[float, float]:
        return float(self.x_mm[0] + self.x_mm[-1]) / 2, float(self.y_mm[0] + self.y_mm[-1]) / 2

    @property
    def extent_mm(self) -> tuple[float, float, float, float]:
        """Left, right, bottom and top edges of the pixels."""
        x, y = self.step_x_mm / 2, self.step_y_mm / 2
        return self.x_mm[0] - x, self.x_mm[-1] + x, self.y_mm[-1] - y, self.y_mm[0] + y

    @property
    def measured(self) -> np.ndarray:
        return np.isfinite(self.values)

    @property
    def points_mm(self) -> tuple[np.ndarray, np.ndarray]:
        """x and y of every value, lag included. They broadcast to the shape of `values`."""
        return self.x_mm[None, :] + self.lag_x_mm, self.y_mm[:, None] + self.lag_y_mm

    def after(self, step: str, warn: bool = False, **changes: Any) -> Self:
        """A changed copy that records the step taken."""
        warnings = (*self.warnings, step) if warn else self.warnings
        return replace(self, steps=(*self.steps, step), warnings=warnings, **changes)

    def transposed(self) -> Self:
        """With x and y swapped."""
        return replace(
            self,
            values=np.flip(self.values.T),
            x_mm=self.y_mm[::-1],
            y_mm=self.x_mm[::-1],
            lag_x_mm=np.flip(self.lag_y_mm)[:, None] if np.ndim(self.lag_y_mm) else 0.0,
            lag_y_mm=np.flip(np.ravel(self.lag_x_mm)) if np.ndim(self.lag_x_mm) else 0.0,
        )

    def flipped_x(self) -> Self:
        """With x negated, as for a stage whose x runs the other way."""
        return replace(
            self,
            values=self.values[:, ::-1],
            x_mm=-self.x_mm[::-1],
            lag_x_mm=-self.lag_x_mm,
            lag_y_mm=np.flip(self.lag_y_mm),
        )

    def flipped_y(self) -> Self:
        return self.transposed().flipped_x().transposed()

    def part(self, rows: slice, columns: slice) -> Self:
        return replace(
            self,
            values=self.values[rows, columns],
            x_mm=self.x_mm[columns],
            y_mm=self.y_mm[rows],
            lag_x_mm=np.asarray(self.lag_x_mm)[rows] if np.ndim(self.lag_x_mm) else 0.0,
            lag_y_mm=np.asarray(self.lag_y_mm)[columns] if np.ndim(self.lag_y_mm) else 0.0,
        )

    def within(self, left: float, right: float, bottom: float, top: float) -> Self:
        """The points in a region of interest, given in mm."""
        columns, rows = (
            np.flatnonzero((axis >= min(ends) - 1e-9) & (axis <= max(ends) + 1e-9))
            for axis, ends in ((self.x_mm, (left, right)), (self.y_mm, (bottom, top)))
        )
        region = f"x {left:g} to {right:g} mm, y {bottom:g} to {top:g} mm"
        if min(len(rows), len(columns)) < 2:
            raise FabkitError(
                f"the region {region} misses the scan, which covers x {self.x_mm[0]:g} to "
                f"{self.x_mm[-1]:g} mm, y {self.y_mm[-1]:g} to {self.y_mm[0]:g} mm"
            )
        part = self.part(slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
        return part.after(f"kept the region {region}")

    def binned(self, most: int) -> Self:
        """Block means with at most `most` points a side: for searching, never for a PCC."""
        return self.blocks(*(-(-count // most) for count in self.values.shape))

    def blocks(self, down: int, across: int) -> Self:
        """Means over blocks of this many rows and columns."""
        if down == across == 1:
            return self
        rows, columns = len(self.y_mm) // down, len(self.x_mm) // across
        blocks = self.values[: rows * down, : columns * across].reshape(rows, down, -1, across)
        known = np.isfinite(blocks)
        with np.errstate(invalid="ignore"):
            values = np.where(known, blocks, 0).sum((1, 3)) / known.sum((1, 3))
        x_mm = self.x_mm[: columns * across].reshape(-1, across).mean(1)
        y_mm = self.y_mm[: rows * down].reshape(-1, down).mean(1)
        return replace(self, values=values, x_mm=x_mm, y_mm=y_mm, lag_x_mm=0.0, lag_y_mm=0.0)
