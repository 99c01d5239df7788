"""Scoring a stack's images of objects that it has not met, through new diffusers."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.ndimage import gaussian_filter

from fabkit.core.design import Design
from fabkit.core.targets import BAR_COUNT, BAR_LENGTH_PERIODS, bar_target
from fabkit.optics.window import fit
from fabkit.training import scores

# As shares of the object's side. At the paper's 48 mm: blurs of 0.5 to 3 mm, and 10.8 mm bars.
BLURS = (1 / 96, 1 / 48, 1 / 32, 1 / 24, 1 / 16)
BAR_PERIOD = 0.225
FIRST_TEST_SEED, SEEDS_A_TEST, TEST_SEEDS = 2**32, 2**20, 2**32


@dataclass(frozen=True)
class Scores:
    """Means over the objects."""

    pcc: float
    pcc_standard_error: float
    pcc_central: float
    """Over the square that an object fills."""
    pcc_best_blur: float
    """After the most helpful Gaussian blur. PCC rewards smoothness, so compare this too."""
    efficiency: float
    bar_contrast: float


def new_diffusers(count: int, seed: int = 0) -> list[int]:
    """Seeds that training never uses."""
    return [FIRST_TEST_SEED + seed * SEEDS_A_TEST + number for number in range(count)]


def pcc_of(images: np.ndarray, objects: np.ndarray) -> np.ndarray:
    return scores.pcc(torch.tensor(images).double(), torch.tensor(objects).double()).numpy()


def efficiency_of(images: np.ndarray, objects: np.ndarray) -> np.ndarray:
    return scores.efficiency(torch.tensor(images), torch.tensor(objects)).numpy()


def central(images: np.ndarray, design: Design) -> np.ndarray:
    side = round(design.object_side_mm / design.grid.pitch_mm)
    return fit(torch.tensor(images), (side, side)).numpy()


def bar_objects(design: Design, count: int) -> np.ndarray:
    """Upright and level in turn."""
    period = BAR_PERIOD * design.object_side_mm
    return np.array([bar_target(design.grid, period, 90 * number) for number in range(count)])


def bar_contrast(images: np.ndarray, design: Design) -> float:
    """(bars - gaps) / (bars + gaps), in the images of `bar_objects`."""
    period, grid = BAR_PERIOD * design.object_side_mm, design.grid
    x, y = np.abs(grid.x_mm) / period, np.abs(grid.y_mm[:, None]) / period
    contrasts = []
    for number, (image, bars) in enumerate(
        zip(images, bar_objects(design, len(images)), strict=True)
    ):
        across, along = (y, x) if number % 2 else (x, y)
        gaps = (across < BAR_COUNT / 2 - 0.25) & (along < BAR_LENGTH_PERIODS / 2) & (bars < 0.5)
        bright, dark = np.average(image, weights=bars), image[gaps].mean() if gaps.any() else np.nan
        contrasts.append((bright - dark) / (bright + dark))
    return float(np.mean(contrasts))


def score(images: np.ndarray, objects: np.ndarray, bars: np.ndarray, design: Design) -> Scores:
    each = pcc_of(images, objects)
    widths = np.array(BLURS) * design.object_side_mm / design.grid.pitch_mm
    blurred = (pcc_of(gaussian_filter(images, width, axes=(1, 2)), objects) for width in widths)
    return Scores(
        pcc=float(each.mean()),
        pcc_standard_error=float(each.std(ddof=1) / len(each) ** 0.5) if len(each) > 1 else np.nan,
        pcc_central=float(pcc_of(central(images, design), central(objects, design)).mean()),
        pcc_best_blur=float(max(values.mean() for values in blurred)),
        efficiency=float(efficiency_of(images, objects).mean()),
        bar_contrast=bar_contrast(bars, design),
    )
