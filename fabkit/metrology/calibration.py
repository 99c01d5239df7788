"""From a detector's readings to linear power, by a table of known attenuations."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fabkit.core.errors import FabkitError

FLOOR_TOLERANCE = 0.03
"""Readings within this share of the table's range may wander at the floor or in saturation."""
EXPONENTS, FINE_STEPS = (1e-4, 0.5, 1.0), 200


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
        if np.abs(reading).max() > 1e30:
            raise FabkitError("a reading is over 1e30, which marks an overload; remove its row")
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

    def _law(self) -> tuple[float, float]:
        """The exponent and floor that make (P + floor) ** exponent straightest against the reading.

        An exponent near 0 is a logarithmic detector, 0.5 one of amplitude, and 1 one of power.
        """
        if len(self.power) < 3:
            return EXPONENTS[0], 0.0
        floors = np.geomspace(self.power[-1] / 1000, self.power[0] / 10, 100)
        curves = (self.power + floors[:, None]) ** np.reshape(EXPONENTS, (-1, 1, 1))
        curves -= curves.mean(-1, keepdims=True)
        straightness = (curves @ (self.reading - self.reading.mean())) ** 2 / (curves**2).sum(-1)
        row, column = np.unravel_index(np.argmax(straightness), straightness.shape)
        return EXPONENTS[row], float(floors[column])

    def linear(self, readings: np.ndarray) -> np.ndarray:
        """Monotone cubic interpolation; beyond the table, the detector's law goes straight on."""
        from scipy.interpolate import CubicSpline, PchipInterpolator

        (exponent, floor), sign = self._law(), np.sign(self.reading[0] - self.reading[-1])
        level, known = (self.power[::-1] + floor) ** exponent, sign * self.reading[::-1]
        fine = np.linspace(level[:-1], level[1:], FINE_STEPS, endpoint=False).T.ravel()
        fine = np.append(fine, level[-1])
        # A spline follows a detector's compression best, but may turn back at a sharp floor.
        curve = CubicSpline(level, known)(fine)
        if (np.diff(curve) <= 0).any():
            curve = PchipInterpolator(level, known)(fine)
        beyond = sign * readings - np.clip(sign * readings, known[0], known[-1])
        found = np.interp(sign * readings, curve, fine) + beyond * np.ptp(level) / np.ptp(known)
        found = np.minimum(found, level[-1] * np.exp(50 * exponent))  # short of overflow
        return np.sign(found) * np.abs(found) ** (1 / exponent) - floor

    def outside(self, readings: np.ndarray) -> tuple[int, int]:
        """How many readings are stronger, and how many weaker, than any in the table."""
        place = (readings - self.reading[0]) / (self.reading[-1] - self.reading[0])
        return int((place < -1e-9).sum()), int((place > 1 + 1e-9).sum())
