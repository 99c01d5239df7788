"""What the user can say about a scan, over what is inferred from its file."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.formats.scan_choices import Selection
from fabkit.metrology.calibration import Calibration

CHOICES = {
    "quantity": ("power", "amplitude", "db"),
    "polarity": ("positive", "negative"),
    "flip": ("x", "y", "xy"),
}


@dataclass(frozen=True)
class ScanOptions(Selection):
    """Overrides and corrections. Whatever is left as None is inferred from the file, or skipped."""

    quantity: str | None = None
    """What the readings are: power, amplitude (to be squared) or db."""
    polarity: str | None = None
    """negative if readings fall as power rises."""
    calibration: str | Path | Calibration | None = None
    dark: float | str | Path | None = None
    """The reading with the beam blocked, or a scan of such readings."""
    dark_end: float | str | Path | None = None
    """The same after the scan, if it drifted."""
    drift: float = 1.0
    """The source's power at the end of the scan over that at its start."""
    flat: str | Path | None = None
    """A scan of the bare beam to divide by."""
    keep_outliers: bool = False
    keep_zeros: bool = False
    keep_rows: bool = False
    """Never turn alternate rows of a matrix round."""
    lag_mm: float | None = None
    """How far even rows lie towards +x from odd rows, or even columns towards +y. 0 for none."""
    transpose: bool = False
    flip: str | None = None
    """x, y or xy: the axes to negate, after any transpose."""
    centre: bool = False
    """Put the scan's middle on the axis."""
    roi_mm: tuple[float, float, float, float] | None = None
    """Left, right, bottom, top."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("dark", "dark_end"):
            with suppress(TypeError, ValueError):  # what is not a number is a file
                object.__setattr__(self, name, float(getattr(self, name)))
        for name, allowed in CHOICES.items():
            if getattr(self, name) not in (None, *allowed):
                raise FabkitError(
                    f"--{name} takes {', '.join(allowed)}, not '{getattr(self, name)}'"
                )
        darks = [dark for dark in (self.dark, self.dark_end) if isinstance(dark, float)]
        numbers = [*darks, self.lag_mm or 0, self.drift]
        if not (np.isfinite(numbers).all() and self.drift > 0):
            raise FabkitError("--dark, --dark-end and --lag must be finite, and --drift positive")
        if self.dark is None and self.dark_end is not None:
            raise FabkitError("--dark-end needs --dark, the same reading before the scan")
