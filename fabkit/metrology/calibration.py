"""From a detector's readings to linear power, by a table of known attenuations."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fabkit.core.errors import FabkitError

FLOOR_TOLERANCE = 0.03
"""Readings within this share of the table's range may wander at the floor or in saturation."""


@dataclass(frozen=True, eq=False)
class Calibration:
    reading: np.ndarray
    """Strictly monotone, from the strongest signal to the weakest."""
    power: np.ndarray
    """Linear, 1 with no attenuation."""
    unit: str = ""

    @classmethod
    def from_table(cls, attenuation_db: np.ndarray, reading: np.ndarray, unit: str = "") -> Self:
        """Repeats are averaged. Either slope will do, and rows lost in the floor are left out."""
        levels, which = np.unique(attenuation_db, return_inverse=True)
        means = np.bincount(which, reading) / np.bincount(which)
        if len(levels) < 2 or means[0] == means[-1] or np.ptp(levels) > 300:
            raise FabkitError(
                "a calibration needs different readings at two or more attenuations within 300 dB"
            )
        fall = (means - means[0]) / (means[-1] - means[0])
        kept = [0]
        for index in range(1, len(levels)):
            if fall[index] > fall[kept[-1]] + 1e-9:
                kept.append(index)
            elif np.ptp(fall[kept[-1] :]) < FLOOR_TOLERANCE:
                break
            elif np.ptp(fall[: index + 1]) < FLOOR_TOLERANCE:
                kept = [index]
            else:
                raise FabkitError(
                    f"the reading turns back between {levels[kept[-1]]:g} and {levels[index]:g} dB "
                    f"({means[kept[-1]]:g}, then {means[index]:g}); mend or remove the wrong row"
                )
        return cls(means[kept], 10 ** (-levels[kept] / 10), unit)

    def _floor(self) -> float:
        """The P0 that makes log(P + P0) straightest against the reading.

        It is the noise floor of a logarithmic detector, and very large for a linear one.
        """
        if len(self.power) < 3:
            return 0.0
        trials = np.geomspace(self.power[-1] / 100, self.power[0] * 1000, 200)
        curves = np.log(self.power + trials[:, None])
        along = self.reading - self.reading.mean()
        curves -= curves.mean(1, keepdims=True)
        return float(trials[np.argmax((curves @ along) ** 2 / (curves**2).sum(1))])

    def linear(self, readings: np.ndarray) -> np.ndarray:
        """Monotone cubic interpolation; beyond the table, the detector's law goes straight on."""
        from scipy.interpolate import PchipInterpolator

        floor, order = self._floor(), np.argsort(self.reading)
        known, level = self.reading[order], np.log(self.power[order] + floor)
        inside = np.clip(readings, known[0], known[-1])
        slope = (level[-1] - level[0]) / (known[-1] - known[0])
        logarithm = PchipInterpolator(known, level)(inside) + slope * (readings - inside)
        return np.exp(np.minimum(logarithm, level.max() + 50)) - floor

    def outside(self, readings: np.ndarray) -> tuple[int, int]:
        """How many readings are stronger, and how many weaker, than any in the table."""
        place = (readings - self.reading[0]) / (self.reading[-1] - self.reading[0])
        return int((place < -1e-9).sum()), int((place > 1 + 1e-9).sum())
