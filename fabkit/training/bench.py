"""The simulated experiment: a plane wave, an object, a diffuser, the layers and the detector."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import torch

from fabkit.core.design import Design
from fabkit.core.deviations import Deviations
from fabkit.core.diffusers import smoothing_matrix, white_noise
from fabkit.core.progress import Progress, silent
from fabkit.fabrication.heights import diffuser_thickness
from fabkit.optics.devices import keep_freed_memory
from fabkit.optics.free_space import diffract
from fabkit.optics.intensity import intensity_of
from fabkit.optics.kernels import Shape, turn
from fabkit.optics.lens import lens_images
from fabkit.optics.printed import FINE, Fidelity, PrintedModel
from fabkit.optics.thin import ThinModel
from fabkit.optics.window import fit

Model = Literal["printed", "thin", "none", "lens"]
Diffusers = Sequence[int | np.ndarray | None]
"""For each object: a seed, the thickness of a printed diffuser, or None for no diffuser."""

# Batches of about this many samples stay in a CPU's cache; a GPU wants far more.
CPU_BATCH_SAMPLES, GPU_BATCH_SAMPLES = 270_000, 20_000_000


class Bench:
    """Forms images over the whole aperture, or over `window` alone where that is smaller."""

    def __init__(
        self,
        design: Design,
        model: Model = "printed",
        *,
        fidelity: Fidelity = FINE,
        window: Shape | None = None,
        range_mm: tuple[float, float] | None = None,
        deviations: Deviations | None = None,
        device: str = "cpu",
    ):
        keep_freed_memory()
        self.design, self.model, self.device = design, model, device
        self._fidelity, self._window, self._range_mm = fidelity, window, range_mm
        grid = design.grid
        rows, columns = map(min, grid.shape, window or grid.shape)
        self.shape = (rows, columns)
        self.deviate(deviations)
        smoothing, rms = design.diffuser.surface(design.wavelength_mm)
        self._rms_rad = 2 * np.pi * rms / design.wave_mm
        whole = (self.tensor(smoothing_matrix(n, grid.pitch_mm, smoothing)) for n in grid.shape)
        self._down, self._across = (
            fit(matrix, (size, matrix.shape[1]))
            for matrix, size in zip(whole, self.shape, strict=True)
        )

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.array(values, np.float32)).to(self.device)

    def deviate(self, deviations: Deviations | None) -> None:
        """Rebuild the plates' model with these errors."""
        if self.model == "thin":
            self._thin = ThinModel(self.design, self._window, self.device)
            self._samples = self._thin.window
            return
        self._printed = PrintedModel(
            self.design,
            self._fidelity,
            range_mm=self._range_mm,
            deviations=deviations,
            window=self._window,
            bare=self.model == "none",
            device=self.device,
        )
        self._samples = self._printed.shape

    @property
    def batch_size(self) -> int:
        """How many fields to take at once."""
        samples = CPU_BATCH_SAMPLES if self.device == "cpu" else GPU_BATCH_SAMPLES
        return max(1, samples // (self._samples[0] * self._samples[1]))

    @property
    def prints_diffusers(self) -> bool:
        return self.design.diffuser.model == "plate" and self.model in ("printed", "none")

    def _hop(self, fields: torch.Tensor, distance_mm: float) -> torch.Tensor:
        sampling = (self.design.grid.pitch_mm, self.design.wavelength_mm)
        return diffract(fields, self.shape, *sampling, distance_mm)

    def illuminate(self, amplitudes: torch.Tensor, plates: bool) -> torch.Tensor:
        """The objects' light at the diffuser's plane, or at its flat face if it is a plate."""
        distance = self.design.distances.object_to_diffuser_mm
        distance -= self.design.plane_depth_mm if plates else 0
        return torch.cat([self._hop(some, distance) for some in amplitudes.split(2)])

    def screens(self, seeds: Sequence[int]) -> torch.Tensor:
        knots = (self._down.shape[1], self._across.shape[1])
        noise = self.tensor(np.stack([white_noise(seed, knots) for seed in seeds]) * self._rms_rad)
        return turn(self._down @ noise @ self._across.T)

    def plates(self, diffusers: Sequence[int | np.ndarray]) -> torch.Tensor:
        maps = [
            diffuser_thickness(self.design, one) if isinstance(one, int) else one
            for one in diffusers
        ]
        return fit(self.tensor(np.stack(maps)), self.shape)

    def detect(
        self, fields: torch.Tensor, layers: torch.Tensor, plates: torch.Tensor | None = None
    ) -> torch.Tensor:
        """Intensity at the detector; differentiable in the layers' phase or thickness."""
        if self.model == "thin":
            return self._thin(fields, layers)
        if self.model == "lens":
            return lens_images(fields, self.design)
        if self.model == "none" and plates is None:
            return intensity_of(self._hop(fields, self.design.detector_z_mm))
        return self._printed(fields, layers, plates)

    def through_seeds(
        self, fields: torch.Tensor, seeds: Sequence[int], layers: torch.Tensor
    ) -> torch.Tensor:
        if self.prints_diffusers:
            return self.detect(fields, layers, self.plates(seeds))
        return self.detect(fields * self.screens(seeds), layers)

    @torch.no_grad()
    def images(
        self,
        amplitudes: np.ndarray,
        diffusers: Diffusers,
        layers: np.ndarray,
        progress: Progress = silent,
    ) -> np.ndarray:
        """One image over the whole aperture for each object and its diffuser."""
        maps = fit(self.tensor(layers), self.shape)
        images = np.empty(amplitudes.shape, np.float32)
        size = self.batch_size
        for kind in dict.fromkeys(map(type, diffusers)):
            alike = [n for n, diffuser in enumerate(diffusers) if type(diffuser) is kind]
            for start in range(0, len(alike), size):
                chosen = alike[start : start + size]
                batch = self._batch(amplitudes[chosen], [diffusers[n] for n in chosen], maps)
                images[chosen] = fit(batch, self.design.grid.shape).cpu().numpy()
                progress("simulating", (chosen[-1] + 1) / len(images))
        return images

    def _batch(self, amplitudes: np.ndarray, diffusers: list, maps: torch.Tensor) -> torch.Tensor:
        given = isinstance(diffusers[0], np.ndarray)
        plates = given or (self.prints_diffusers and diffusers[0] is not None)
        fields = self.illuminate(self.tensor(amplitudes), plates)
        if given or diffusers[0] is None:
            return self.detect(fields, maps, self.plates(diffusers) if given else None)
        return self.through_seeds(fields, [int(seed) for seed in diffusers], maps)
