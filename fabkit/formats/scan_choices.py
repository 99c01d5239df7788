"""The user's overrides for reading a scan file, and the log of what was inferred instead."""

from dataclasses import dataclass, field

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.metrology.gridding import Raster


@dataclass(frozen=True)
class Selection:
    """Whatever is left as None is inferred from the file."""

    step_mm: float | None = None
    """The step of a bare matrix."""
    step_y_mm: float | None = None
    """For oblong pixels."""
    grid_step_mm: float | None = None
    """The grid to gather a table's positions on."""
    x: str | None = None
    """A column or array, by name or by number from 1."""
    y: str | None = None
    value: str | None = None
    """The same, or two joined by a comma for real and imaginary parts."""
    key: str | None = None
    """The array or sheet."""
    plane: str | None = None
    """Which of several planes, from 1 in the file's order, or "mean"."""
    xy_unit: str | None = None

    def __post_init__(self) -> None:
        steps = self.step_mm, self.step_y_mm, self.grid_step_mm
        for flag, step in zip(("--step", "--step-y", "--grid-step"), steps, strict=True):
            if step is not None and not 1e-9 < step < 1e6:
                raise FabkitError(f"{flag} must be a positive length in mm, not {step:g}")


@dataclass
class Log:
    guessing: bool = False
    """Whether to go on past an ambiguity with a warning. Only for looking at a file."""
    steps: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def note(self, step: str, warn: bool = False) -> None:
        self.steps.append(step)
        if warn:
            self.warnings.append(step)

    def doubt(self, question: str, guess: str) -> None:
        if not self.guessing:
            raise FabkitError(question)
        self.note(f"{question} ({guess})", warn=True)


@dataclass(frozen=True, eq=False)
class Readings:
    """A file's readings in the order taken, not yet linear and not yet averaged."""

    values: np.ndarray
    """Magnitudes, where the file has two components."""
    raster: Raster
    """In mm."""
    name: str = ""
    unit: str = ""
    is_field: bool = False
    """Whether they are the magnitude of a complex field, whose square is power."""
    bare: bool = False
    """Whether the file gives no positions."""
    scaled: bool = True
    """False if the step is unknown and the raster only counts points."""
    simulated: bool = False
