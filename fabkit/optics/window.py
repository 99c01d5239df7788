"""The window of pixels that a simulation runs on, which may crop or pad the aperture."""

import math

import torch
from torch.nn.functional import pad

from fabkit.core.design import Design
from fabkit.core.sampling import fast_size
from fabkit.optics.kernels import Shape, turn

# How far light strays sideways for each millimetre of travel: most of it, and nearly all of it.
USUAL_SLOPE, STEEP_SLOPE = 0.6, 2.0
LEAST_MARGIN_PIXELS = 16


def fit(maps: torch.Tensor, shape: Shape, value: float = 0.0) -> torch.Tensor:
    """Crop or pad the last two axes about their centre. Fitting back undoes the move."""
    edges = []
    for have, want in zip(maps.shape[:-3:-1], shape[::-1], strict=True):
        before = int((want - have) / 2)
        edges += [before, want - have - before]
    return pad(maps, edges, value=value) if any(edges) else maps


def resample_spectrum(spectrum: torch.Tensor, shape: Shape) -> torch.Tensor:
    """The spectrum of the same field, sampled at the centres of more or fewer cells."""
    for axis, want in zip((-2, -1), shape, strict=True):
        have = spectrum.shape[axis]
        if have == want:
            continue
        kept = min(have, want)
        orders = torch.arange(-(kept // 2), (kept + 1) // 2, device=spectrum.device)
        recentred = turn(math.pi * orders * (1 / want - 1 / have)) * (want / have)
        waves = spectrum.index_select(axis, orders % have) * recentred.view(-1, *[1] * (-1 - axis))
        resized = list(spectrum.shape)
        resized[axis] = want
        spectrum = spectrum.new_zeros(resized).index_copy_(axis, orders % want, waves)
    return spectrum


def exact_window(shape: Shape) -> Shape:
    """Wide enough that convolution is linear."""
    return fast_size(2 * shape[0] - 1), fast_size(2 * shape[1] - 1)


def padded_window(design: Design) -> Shape:
    """The aperture and the margin that light can reach before the next rim stops it."""
    apart = design.distances
    longest = max(*apart.layer_gaps_mm, apart.last_layer_to_detector_mm)
    margin = max(LEAST_MARGIN_PIXELS, STEEP_SLOPE * longest / design.grid.pitch_mm)
    rows, columns = (fast_size(size + min(size, margin)) for size in design.grid.shape)
    return rows, columns


def _central_window(design: Design, side_mm: float) -> Shape:
    wanted = fast_size(side_mm / design.grid.pitch_mm)
    rows, columns = (
        wanted if wanted <= size else padded
        for size, padded in zip(design.grid.shape, padded_window(design), strict=True)
    )
    return rows, columns


def lit_window(design: Design) -> Shape:
    """The part of the aperture that objects light, where that is smaller; for training."""
    side = design.object_side_mm
    # Detail a tenth of the object's size is the coarsest that matters, and spreads this far.
    diffracted = design.distances.object_to_diffuser_mm * design.wavelength_mm / (side / 10)
    return _central_window(design, side + max(USUAL_SLOPE * design.detector_z_mm, diffracted))


def object_window(design: Design) -> Shape:
    """The object's own square, which is enough to train a pattern that repeats beyond it."""
    return _central_window(design, design.object_side_mm)
