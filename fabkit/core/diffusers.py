"""Random phase diffusers (Eqs. 2-5)."""

from functools import lru_cache
from typing import Annotated, Literal

import numpy as np

from fabkit.core.grid import Grid
from fabkit.core.sampling import centres_mm
from fabkit.core.section import Section, at_least_mm

Reading = Literal["pictured", "written", "stated-length"]

SMOOTHING_WAVELENGTHS: dict[Reading, float] = {
    "pictured": 1.6,
    "written": 4.0,
    "stated-length": 4.0 / 2**0.5,
}
# The paper smooths noise of deviation 8 wavelengths that is drawn once every 0.4 wavelengths.
NOISE_WAVELENGTHS, NOISE_PITCH_WAVELENGTHS = 8.0, 0.4
KERNEL_REACH = 4


class Diffuser(Section):
    """The random diffusers that the stack must see through."""

    reading: Reading = "pictured"
    """The paper's width as pictured (matches its figures), written or stated-length."""
    smoothing_mm: Annotated[float, at_least_mm(0.02)] | None = None
    """Deviation of the Gaussian that smooths the surface. Unset: the reading's, by wavelength."""
    height_rms_mm: Annotated[float, at_least_mm(0.005)] | None = None
    """Roughness of the surface. Unset: what the paper's noise leaves after that smoothing."""
    model: Literal["screen", "plate"] = "screen"
    """Simulate diffusers as thin screens, or as the printed plates of the kit."""

    def surface(self, wavelength_mm: float) -> tuple[float, float]:
        """Smoothing and rms height in mm."""
        smoothing = self.smoothing_mm or SMOOTHING_WAVELENGTHS[self.reading] * wavelength_mm
        noise = NOISE_WAVELENGTHS * NOISE_PITCH_WAVELENGTHS * wavelength_mm**2
        return smoothing, self.height_rms_mm or noise / (2 * np.sqrt(np.pi) * smoothing)


@lru_cache(maxsize=4)
def smoothing_matrix(count: int, pitch_mm: float, smoothing_mm: float) -> np.ndarray:
    """Turns unit white noise into smooth noise of unit variance at `count` pixel centres.

    Noise drawn once per smoothing length has the statistics of noise drawn at every pixel (to
    1e-4), needs far fewer numbers, and makes a seed give the same surface at any pitch.
    """
    knots = int(np.ceil(round(count * pitch_mm / smoothing_mm, 6))) + 2 * KERNEL_REACH + 1
    offsets = centres_mm(count, pitch_mm)[:, None] - centres_mm(knots, smoothing_mm)
    kernel = np.exp(-0.5 * (offsets / smoothing_mm) ** 2) / np.pi**0.25
    return np.where(kernel > 1e-8, kernel, 0)  # denormal tails would slow every product


def white_noise(seed: int, shape: tuple[int, int]) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape)


def random_height_mm(grid: Grid, smoothing_mm: float, rms_mm: float, seed: int) -> np.ndarray:
    """A diffuser's surface about a mean of zero. The paper's mean is only a constant phase."""
    down, across = (smoothing_matrix(count, grid.pitch_mm, smoothing_mm) for count in grid.shape)
    return rms_mm * down @ white_noise(seed, (down.shape[1], across.shape[1])) @ across.T
