"""Figures of merit (Eqs. 1 and 11-13), for batches of images."""

import torch

# Eq. 12's penalty on light outside the object, and its reward for light on it.
ALPHA, BETA = 1.0, 0.5
PIXELS = (-2, -1)


def pcc(images: torch.Tensor, objects: torch.Tensor, pixels: int | None = None) -> torch.Tensor:
    """Pearson correlation over a frame of `pixels`, of which any not given are dark."""
    pixels = pixels or images.shape[-2] * images.shape[-1]
    image_sum, object_sum = images.sum(PIXELS), objects.sum(PIXELS)
    shared = (images * objects).sum(PIXELS) - image_sum * object_sum / pixels
    image_spread = (images * images).sum(PIXELS) - image_sum**2 / pixels
    object_spread = (objects * objects).sum(PIXELS) - object_sum**2 / pixels
    return shared / (image_spread * object_spread).clamp(min=1e-30).sqrt()


def efficiency(images: torch.Tensor, objects: torch.Tensor) -> torch.Tensor:
    """The power that lands on the object's outline, over the power that left it."""
    return (images * objects.sign()).sum(PIXELS) / (objects * objects).sum(PIXELS)


def energy_penalty(images: torch.Tensor, objects: torch.Tensor) -> torch.Tensor:
    """Eq. 12."""
    inside = objects.sign()
    return (images * (ALPHA - (ALPHA + BETA) * inside)).sum(PIXELS) / inside.sum(PIXELS)
