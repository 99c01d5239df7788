"""Layers as solid plates: air, a flat face, the base, and terraced relief in depth."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property

import torch
from torch.fft import fft2, ifft2
from torch.nn.functional import avg_pool2d

from fabkit.core.design import Design
from fabkit.core.deviations import Deviations
from fabkit.core.errors import FabkitError
from fabkit.optics.intensity import intensity_of
from fabkit.optics.kernels import PlaneWaves, Shape, advance, linear_transfer
from fabkit.optics.relief import Slices, cross_relief
from fabkit.optics.window import fit, padded_window, resample_spectrum

MAX_SAMPLES, MAX_SLICES = 6000**2, 2000
LONG_GAP_WINDOWS = 1 / 8


@dataclass(frozen=True)
class Fidelity:
    """How finely plates are simulated, in terms that hold at any wavelength."""

    samples_per_wave: float
    """The least number of samples across one wavelength in resin."""
    slices_per_wave: float
    """The least number of slices in relief that delays the light by one wave."""
    reflections: bool = True
    """Lose the light that the faces reflect."""
    passive: bool = True
    """Scale away any power that the method creates in a relief."""

    def oversampling(self, design: Design) -> int:
        pitch_waves = design.grid.pitch_mm * design.material.index / design.wavelength_mm
        return math.ceil(pitch_waves * self.samples_per_wave)


COARSE = Fidelity(samples_per_wave=1.3, slices_per_wave=3.5)
MEDIUM = Fidelity(samples_per_wave=2.6, slices_per_wave=10)
FINE = Fidelity(samples_per_wave=2.6, slices_per_wave=20)


def _power(spectrum: torch.Tensor) -> torch.Tensor:
    parts = torch.view_as_real(spectrum.detach()).flatten(1)
    return torch.stack([row @ row for row in parts])[:, None, None]


class PrintedModel:
    """From the diffuser to the detector, through plates whose thickness lies in `range_mm`.

    The rim is foil-covered and passes nothing. With `periodic` the aperture repeats instead.
    With `bare` the layers are taken out, and only a printed diffuser can be in the way.
    """

    def __init__(
        self,
        design: Design,
        fidelity: Fidelity = FINE,
        *,
        range_mm: tuple[float, float] | None = None,
        deviations: Deviations | None = None,
        window: Shape | None = None,
        periodic: bool = False,
        bare: bool = False,
        device: str = "cpu",
    ):
        self.design, self.fidelity, self.periodic = design, fidelity, periodic
        self.window = window or (design.grid.shape if periodic else padded_window(design))
        self.oversampling = factor = fidelity.oversampling(design)
        # An axis of one periodic pixel is a cut, and has nothing to resolve.
        down, across = (1 if size == 1 else factor for size in self.window)
        self._factors = down, across
        shape = (self.window[0] * self._factors[0], self.window[1] * self._factors[1])
        self.shape = shape
        if math.prod(shape) > MAX_SAMPLES:
            raise FabkitError(
                f"the printed model needs {shape[0]} x {shape[1]} samples for this grid, over its "
                f"limit of {MAX_SAMPLES:,}; use a smaller aperture"
            )
        self._waves = PlaneWaves(
            shape, design.grid.pitch_mm / factor, design.wavelength_mm, torch.device(device)
        )
        self._deviations = deviations or Deviations()
        moves = self._deviations.axial_mm or (0.0,) * design.layer_count
        placed = [face + move for face, move in zip(design.flat_faces_mm, moves, strict=True)]
        self._faces_mm = [] if bare else placed
        self._low, high = range_mm or (design.plates.base_mm, design.max_thickness_mm)
        self._slice_count = max(
            1, math.ceil((high - self._low) / design.wave_mm * fidelity.slices_per_wave)
        )
        if self._slice_count > MAX_SLICES:
            raise FabkitError(
                f"relief {(high - self._low) / design.wave_mm:.0f} waves deep needs over the "
                f"printed model's {MAX_SLICES} slices; wrap it, or lower plates.max_thickness_mm"
            )
        self._slice_mm = max(high - self._low, 1e-6) / self._slice_count
        self._build_kernels()

    def _build_kernels(self) -> None:
        waves, errors = self._waves, self._deviations
        index = self.design.material.complex_index + errors.index
        self._in_air, in_resin = waves.kz(1), waves.kz(index)
        crossed = self._slice_mm * (1 + errors.height_scale)
        scale = 1 / math.prod(waves.shape)
        transfers = advance(torch.stack([self._in_air, in_resin]), crossed).mul_(scale)
        delay = waves.k * (index - 1) * crossed
        self._slices = Slices(self._slice_count, transfers, delay, self._factors)
        self._base = advance(in_resin, self._low)
        if self.fidelity.reflections:
            # Fresnel: every wave at the flat face, and normal incidence on the terraces.
            both = self._in_air / (self._in_air + in_resin + 1e-12) * (4 * index / (1 + index))
            self._base *= both / intensity_of(both).clamp(min=1).sqrt()
        self._depth_mm = self._low + self._slice_count * crossed

    def _gap(self, number: int, start_mm: float) -> torch.Tensor:
        """Across the air to the plate of this number and through its base, or to the detector."""
        faces = self._faces_mm
        # The field moves into each plate's own frame, so that its terraces stay on the samples.
        places = [(0.0, 0.0), *(self._deviations.shift_mm or [(0.0, 0.0)] * len(faces)), (0.0, 0.0)]
        (x, y), (next_x, next_y) = places[number : number + 2]
        moved = self._waves.shift(next_y - y, x - next_x)
        if number < len(faces):
            return self._air(faces[number] - start_mm) * moved * self._base
        return self._air(self.design.detector_z_mm - start_mm) * moved / moved.numel()

    @cached_property
    def _gaps(self) -> list[torch.Tensor]:
        starts = [0.0, *(face + self._depth_mm for face in self._faces_mm)]
        return [self._gap(number, start) for number, start in enumerate(starts)]

    @cached_property
    def _from_printed_diffuser(self) -> torch.Tensor:
        return self._gap(0, self._depth_mm - self.design.plane_depth_mm)

    def _air(self, distance_mm: float) -> torch.Tensor:
        waves = self._waves
        # Errors can close a gap, and then the plates rest on each other.
        if distance_mm < -1e-6 and self._deviations == Deviations():
            raise FabkitError(
                f"the plates overlap by {-distance_mm:.3g} mm: they are too thick for "
                "distances.layer_gaps_mm"
            )
        if self.periodic or distance_mm < LONG_GAP_WINDOWS * min(waves.shape) * waves.pitch_mm:
            return advance(self._in_air, max(distance_mm, 0))
        # Over a long gap, plane waves would come round the window. Whole wavelengths keep
        # the cached kernel in use whatever the spacing error.
        wavelength = self.design.wavelength_mm
        whole = math.floor(distance_mm / wavelength) * wavelength
        far = linear_transfer(waves.shape, waves.pitch_mm, wavelength, whole).to(waves.device)
        return far * advance(self._in_air, distance_mm - whole)

    def _relief(self, spectrum: torch.Tensor, thickness_mm: torch.Tensor) -> torch.Tensor:
        level = (fit(thickness_mm, self.window, self._low) - self._low) / self._slice_mm
        opening = None
        if any(map(operator.lt, thickness_mm.shape, self.window)):
            down, across = self._factors
            pixels = fit(spectrum.new_ones(thickness_mm.shape), self.window)
            opening = pixels.repeat_interleave(across, 1).repeat_interleave(down, 0)
        leaving = cross_relief(spectrum, level, self._slices, opening)
        if not self.fidelity.passive:
            return leaving
        allowed = _power(spectrum) / _power(leaving).clamp(min=1e-30)
        if leaving.is_cpu and (allowed >= 1).all():
            return leaving
        return leaving * allowed.clamp(max=1).sqrt()

    def samples(
        self,
        spectrum: torch.Tensor,
        thickness_mm: torch.Tensor,
        diffusers_mm: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The detector's field on the model's samples.

        `spectrum` is at z = 0, or at the flat face of printed diffusers if those are given.
        """
        gaps = self._gaps
        if diffusers_mm is not None:
            pairs = zip((spectrum * self._base).split(1), diffusers_mm, strict=True)
            spectrum = torch.cat([self._relief(*pair) for pair in pairs])
            gaps = [self._from_printed_diffuser, *gaps[1:]]
        turns = self._deviations.rotation_deg or (0.0,) * len(self._faces_mm)
        facing = 0.0
        for gap, plate, angle in zip(gaps[:-1], thickness_mm, turns, strict=True):
            spectrum = self._relief(self._rotate(spectrum, facing - angle) * gap, plate)
            facing = angle
        return ifft2(self._rotate(spectrum, facing) * gaps[-1], norm="forward")

    def _rotate(self, spectrum: torch.Tensor, angle_deg: float) -> torch.Tensor:
        return self._waves.rotate(spectrum, math.radians(angle_deg)) if angle_deg else spectrum

    def __call__(
        self,
        field: torch.Tensor,
        thickness_mm: torch.Tensor,
        diffusers_mm: torch.Tensor | None = None,
    ) -> torch.Tensor:
        """The mean intensity over each pixel of the detector's plane, for a batch of fields."""
        spectrum = resample_spectrum(fft2(fit(field, self.window)), self.shape)
        intensity = intensity_of(self.samples(spectrum, thickness_mm, diffusers_mm))
        if self.oversampling > 1:
            intensity = avg_pool2d(intensity, self._factors)
        return fit(intensity, (field.shape[-2], field.shape[-1]))
