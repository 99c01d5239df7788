"""What a detector with a rectangular aperture reads from a picture of flat pixels."""

import numpy as np

from fabkit.core.scan import Scan


def _running_sums(values: np.ndarray) -> np.ndarray:
    sums = np.zeros((values.shape[0] + 1, values.shape[1] + 1))
    sums[1:, 1:] = values.cumsum(0).cumsum(1)
    return sums


def _edges(position: np.ndarray, width: float, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Four indices into running sums, and the weights that give the mean over `width` pixels."""
    ends = np.minimum(np.maximum(np.add.outer((-width / 2, width / 2), position), 0), count)
    whole = np.minimum(ends.astype(np.intp), count - 1)
    share = (ends - whole) / width
    weights = np.concatenate([1 / width - share, share])
    weights[::2] *= -1
    return np.concatenate([whole, whole + 1]), weights


class Detector:
    """Reads one picture at any points: the exact mean over the aperture, in constant time each."""

    def __init__(
        self,
        picture: Scan,
        width_mm: float,
        height_mm: float,
        dark_beyond: bool = True,
        least_known: float = 0.999,
    ):
        """Beyond the picture lies darkness or, without `dark_beyond`, the unknown.

        A reading is NaN unless the share `least_known` of its aperture is known.
        """
        self._corner, self._least_known = picture.extent_mm[::3], least_known
        self._steps = picture.step_x_mm, picture.step_y_mm
        self._size = width_mm / picture.step_x_mm, height_mm / picture.step_y_mm
        known = picture.measured
        self._sums = _running_sums(np.where(known, picture.values, 0))
        self._known = None if dark_beyond and known.all() else _running_sums(known)

    def read(self, x_mm: np.ndarray, y_mm: np.ndarray) -> np.ndarray:
        """Readings at points given as 2-D arrays that broadcast together."""
        (left, top), (step_x, step_y), (height, width) = self._corner, self._steps, self._sums.shape
        rows, down = _edges((top - y_mm) / step_y, self._size[1], height - 1)
        columns, across = _edges((x_mm - left) / step_x, self._size[0], width - 1)

        def mean(sums: np.ndarray) -> np.ndarray:
            if y_mm.shape[1] == 1 and x_mm.shape[0] == 1:  # a plain grid takes one axis at a time
                lines = np.einsum("krc,kr->cr", sums[rows[..., 0]], down[..., 0])
                return np.einsum("kcr,kc->rc", lines[columns[:, 0]], across[:, 0])
            flat, starts = sums.ravel(), rows * sums.shape[1]
            lines = np.array([(flat[start + columns] * across).sum(0) for start in starts])
            return (lines * down).sum(0)

        readings = mean(self._sums)
        if self._known is None:
            return readings
        known = mean(self._known)
        return readings / np.where(known > self._least_known, known, np.nan)
