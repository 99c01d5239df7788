"""Transfer functions of free space and resin, in the order of an unshifted FFT."""

import math
from functools import lru_cache

import numpy as np
import torch

Shape = tuple[int, int]

# A sampled kernel holds while its fringes stay this far under Nyquist and its peak spans pixels.
NYQUIST_MARGIN, LEAST_DISTANCE_PIXELS = 0.9, 4
LEAST_QUADRATURE_PIXELS, STEEPEST_SLOPE = 2048, 8.0


def _sampled_kernel(y: np.ndarray, x: np.ndarray, wavelength: float, distance: float) -> np.ndarray:
    """Eq. 7 at whole offsets, with every length in pixels."""
    r = np.sqrt(y[:, None] ** 2 + x**2 + distance**2)
    near_and_far = 1 / (2 * np.pi * r) + 1 / (1j * wavelength)
    return distance / r**2 * near_and_far * np.exp(2j * np.pi * r / wavelength)


def _band_limited_kernel(
    y: np.ndarray, x: np.ndarray, wavelength: float, distance: float
) -> np.ndarray:
    """The same without the waves that the grid can't hold, which sampling would fold back in."""
    corner_sine = min(wavelength / math.sqrt(2), 1.0)
    slope = corner_sine / max(math.sqrt(1 - corner_sine**2), 1 / STEEPEST_SLOPE)
    nodes = int(max(len(y), len(x)) + max(LEAST_QUADRATURE_PIXELS / 2, distance * slope))
    f = (np.arange(nodes) + 0.5) / (2 * nodes)
    across = np.cos(2 * np.pi * np.outer(f, x)) / nodes
    kernel = np.zeros((len(y), len(x)), complex)
    for band in np.array_split(f, nodes // 256):
        fz = np.sqrt(wavelength**-2 - band[:, None] ** 2 - f**2 + 0j)
        down = np.cos(2 * np.pi * np.outer(y, band)) / nodes
        kernel += down @ (np.exp(2j * np.pi * distance * fz) @ across)
    return kernel


@lru_cache(maxsize=16)
def linear_transfer(
    shape: Shape,
    pitch_mm: float,
    wavelength_mm: float,
    distance_mm: float,
    dtype: torch.dtype = torch.complex64,
) -> torch.Tensor:
    """Rayleigh-Sommerfeld diffraction, exact between points under half of `shape` apart."""
    wavelength, distance = wavelength_mm / pitch_mm, distance_mm / pitch_mm
    y, x = (np.arange(size // 2 + 1) for size in shape)
    farthest = max(y[-1], x[-1])
    fringe = farthest / (wavelength * math.hypot(farthest, distance) or 1)
    resolved = fringe < NYQUIST_MARGIN / 2 and distance >= LEAST_DISTANCE_PIXELS
    quadrant = (_sampled_kernel if resolved else _band_limited_kernel)(y, x, wavelength, distance)
    rows, columns = (np.minimum(np.arange(size), size - np.arange(size)) for size in shape)
    return torch.fft.fft2(torch.from_numpy(quadrant[np.ix_(rows, columns)])).to(dtype)


def turn(phase: torch.Tensor, size: torch.Tensor | None = None) -> torch.Tensor:
    """size x exp(i phase). Several times quicker on a CPU than torch's own ways."""
    parts = phase.cos(), phase.sin()
    return torch.complex(*(parts if size is None else (part * size for part in parts)))


class PlaneWaves:
    """The plane waves of a periodic window."""

    def __init__(self, shape: Shape, pitch_mm: float, wavelength_mm: float, device: torch.device):
        self.shape, self.pitch_mm, self.device = shape, pitch_mm, device
        self.k = 2 * math.pi / wavelength_mm
        self.ky, self.kx = (
            2 * math.pi * torch.fft.fftfreq(size, pitch_mm, device=device) for size in shape
        )

    def kz(self, index: complex) -> torch.Tensor:
        """Waves that can't propagate get a positive imaginary part, and so decay."""
        square = (self.k * complex(index)) ** 2
        real = square.real - self.ky[:, None] ** 2 - self.kx**2
        size = (real**2 + square.imag**2).sqrt()
        larger = ((size + real.abs()) / 2).sqrt()
        smaller = square.imag / 2 / larger.clamp(min=1e-20)
        moving = real >= 0
        return torch.complex(larger.where(moving, smaller), smaller.where(moving, larger))

    def shift(self, down_mm: float, right_mm: float) -> torch.Tensor:
        """Moves a field towards higher rows and columns."""
        return turn(-self.ky * down_mm)[:, None] * turn(-self.kx * right_mm)

    def rotate(self, spectrum: torch.Tensor, angle_rad: float) -> torch.Tensor:
        """Turn a field anticlockwise as seen from the detector, by three exact shears."""
        down, right = (
            (torch.arange(size, device=self.device) - (size - 1) / 2) * self.pitch_mm
            for size in self.shape
        )
        along_x = turn(-math.tan(angle_rad / 2) * down[:, None] * self.kx)
        along_y = turn(math.sin(angle_rad) * self.ky[:, None] * right)
        fft, ifft = torch.fft.fft, torch.fft.ifft
        field = ifft(ifft(spectrum, dim=-2) * along_x, dim=-1)
        field = ifft(fft(field, dim=-2) * along_y, dim=-2)
        return fft(fft(field, dim=-1) * along_x, dim=-2)


def advance(kz: torch.Tensor, distance_mm: float) -> torch.Tensor:
    """exp(i kz distance), with what has all but died set to zero: denormal numbers are slow."""
    decay = torch.threshold((-distance_mm * kz.imag).clamp(min=-30).exp(), 1e-9, 0)
    return turn(distance_mm * kz.real, decay)
