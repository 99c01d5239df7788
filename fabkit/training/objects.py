"""Where objects come from, and which of them are kept back from training."""

import hashlib
from dataclasses import dataclass

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.training.strokes import stroke_images

HELD_OUT_SHARE = 1 / 6
"""MNIST's last 10,000 training digits, and the same share of any other set."""
GENERATED_STREAM, GENERATED_EPOCH = 7, 50_000


@dataclass(frozen=True, eq=False)
class Objects:
    """Pictures that are bright where open, or None for generated strokes."""

    name: str = "strokes"
    images: np.ndarray | None = None

    @classmethod
    def from_images(cls, name: str, images: np.ndarray) -> "Objects":
        """Check the pictures and leave out those of one shade, which have no PCC."""
        images = np.asarray(images)
        if images.ndim != 3 or images.size == 0:
            raise FabkitError(f"{name}: has shape {images.shape}, not (count, rows, columns)")
        darkest, brightest = images.min((1, 2)), images.max((1, 2))
        if (wrong := ~(np.isfinite(brightest) & (darkest >= 0))).any():
            raise FabkitError(
                f"{name}: picture {wrong.argmax()} holds a negative value or one that is not a "
                "number; objects are amplitudes from 0 (opaque) upwards"
            )
        if not (usable := brightest > darkest).any():
            raise FabkitError(f"{name}: every picture is blank")
        return cls(name, images if usable.all() else images[usable])

    @property
    def fingerprint(self) -> str:
        if self.images is None:
            return self.name
        return hashlib.sha256(np.ascontiguousarray(self.images).data).hexdigest()

    @property
    def epoch_size(self) -> int:
        """How many objects there are to train on."""
        return GENERATED_EPOCH if self.images is None else len(self.images)

    def _amplitudes(self, numbers: np.ndarray) -> np.ndarray:
        assert self.images is not None
        chosen = self.images[numbers].astype(float)
        return chosen / chosen.max((1, 2), keepdims=True)

    def split(self) -> tuple["Objects", "Objects"]:
        """Those to train on and those to validate on. A handful must serve for both."""
        kept = 0 if self.images is None else int(len(self.images) * HELD_OUT_SHARE)
        if self.images is None or kept == 0:
            return self, self
        return Objects(self.name, self.images[:-kept]), Objects(self.name, self.images[-kept:])

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.images is None:
            return stroke_images(count, rng)
        return self._amplitudes(rng.integers(len(self.images), size=count))

    def sample(self, count: int, first: int | None = None) -> np.ndarray:
        """Always the same objects: spread evenly over the set, or those from `first` on."""
        if first is not None and first < 0:
            raise FabkitError(f"--first counts from 0, so it can't be {first}")
        if self.images is None:
            rng = np.random.default_rng([GENERATED_STREAM, first or 0])
            return stroke_images(count, rng)
        if first is None:
            return self._amplitudes(np.arange(count) * len(self.images) // count)
        if first > len(self.images) - count:
            raise FabkitError(
                f"{self.name}: has {len(self.images)} pictures, so not {count} from number {first}"
            )
        return self._amplitudes(np.arange(first, first + count))
