"""Where the reference lies in a scan. The reference is moved; the scan is never touched."""

from dataclasses import dataclass, replace

import numpy as np

from fabkit.core.scan import Scan
from fabkit.metrology.correlation import SlidingPearson, pearson
from fabkit.metrology.reference import Reference
from fabkit.metrology.sampling_error import deviation_of_sum

SEARCH_POINTS_A_SIDE, FIT_POINTS_A_SIDE = 64, 200
BLURS_IN_STEPS = (0, 0.5, 1, 2, 3.5)
SEARCHED_ANGLES_DEG = (0, -5, 5, -10, 10, -15, 15, -20, 20, -25, 25, -30, 30)
REACH = 0.3
"""How far the reference is slid, as a share of the scan's size."""
LEAST_OVERLAP = 0.5
MAX_ITERATIONS, TOLERANCE_IN_STEPS = 15, 0.01


@dataclass(frozen=True)
class Placement:
    """The reference is turned anticlockwise about its centre, then moved."""

    shift_x_mm: float = 0.0
    shift_y_mm: float = 0.0
    rotation_deg: float = 0.0
    blur_mm: float = 0.0
    """Used only to find the place: sharp edges between scan points would hide small shifts."""

    def is_far(self, scan: Scan) -> bool:
        """Whether the shift is more likely the stage's origin than a misalignment."""
        moved = np.abs([self.shift_x_mm, self.shift_y_mm])
        return bool((moved > np.diff(scan.extent_mm)[::2] / 4).any())

    def seen(self, reference: Reference, x_mm: np.ndarray, y_mm: np.ndarray) -> np.ndarray:
        x, y = x_mm - self.shift_x_mm, y_mm - self.shift_y_mm
        if self.rotation_deg:
            cos, sin = np.cos(np.radians(self.rotation_deg)), np.sin(np.radians(self.rotation_deg))
            x0, y0 = reference.picture.centre_mm
            x, y = x0 + (x - x0) * cos + (y - y0) * sin, y0 + (y - y0) * cos - (x - x0) * sin
        return reference.read(x, y, self.blur_mm)


class CoarseSearch:
    """Tries every shift by whole steps that leaves the two centres near each other."""

    def __init__(self, scan: Scan, reference: Reference, rotation_deg: float = 0.0):
        self.scan = scan = scan.binned(SEARCH_POINTS_A_SIDE)
        self._steps = np.array([scan.step_x_mm, scan.step_y_mm])
        apart = np.subtract(scan.centre_mm, reference.picture.centre_mm) / self._steps
        sizes = np.array(scan.values.shape[::-1])
        reference_sizes = np.diff(reference.picture.extent_mm)[::2] / self._steps
        # A small scan of part of the object says where it lies; a stage's own origin doesn't.
        on_target = (np.abs(apart) < reference_sizes / 2) & (np.abs(apart) > sizes / 2)
        on_target &= sizes < reference_sizes / 2
        self._reach = np.ceil(REACH * sizes).astype(int)
        self._centre = np.where(on_target, 0, np.rint(apart)) * self._steps
        across, down = (np.arange(-r, n + r) for r, n in zip(self._reach, sizes, strict=True))
        x_mm, y_mm = scan.x_mm[0] + across * scan.step_x_mm, scan.y_mm[0] - down * scan.step_y_mm
        blur_mm = _blur_mm(self._steps.max(), 1) if reference.dark_beyond else 0.0
        self._start = Placement(self._centre[0], self._centre[1], rotation_deg, blur_mm)
        self._sliding = SlidingPearson(self._start.seen(reference, x_mm[None, :], y_mm[:, None]))

    def best(self, values: np.ndarray | None = None) -> tuple[float, Placement]:
        """The best correlation, and its place, for the scan or for other values on its points."""
        scores, counts = self._sliding.scores(self.scan.values if values is None else values)
        scores[counts < LEAST_OVERLAP * counts.max()] = -1
        down, across = np.ogrid[: scores.shape[0], : scores.shape[1]]
        # Long bars fit equally well anywhere along their length: then stay put.
        distance = np.abs(down - self._reach[1]) + np.abs(across - self._reach[0])
        row, column = np.unravel_index(np.argmax(scores - 1e-6 * distance), scores.shape)
        x, y = self._centre + self._steps * (self._reach[0] - column, row - self._reach[1])
        return float(scores[row, column]), replace(self._start, shift_x_mm=x, shift_y_mm=y)


def _blur_mm(step_mm: float, steps: float) -> float:
    """Rounded, so that scans with nearly the same step share the reference's tables."""
    return float(f"{step_mm * steps:.2g}")


def _moved(place: Placement, change: np.ndarray) -> Placement:
    x, y, turn = (*change, 0.0)[:3]
    return Placement(
        place.shift_x_mm + x, place.shift_y_mm + y, place.rotation_deg + turn, place.blur_mm
    )


def _climb(
    scan: Scan, reference: Reference, place: Placement, nudges: np.ndarray
) -> tuple[float, Placement, np.ndarray]:
    """Gauss-Newton on scan = gain x reference + offset. Returns PCC, place and its deviations."""
    points = scan.points_mm
    seen = place.seen(reference, *points)
    score, deviations = pearson(scan.values, seen), np.full(len(nudges), np.nan)
    for _ in range(MAX_ITERATIONS if score > 0 else 0):
        slopes = [
            _moved(place, nudge).seen(reference, *points)
            - _moved(place, -nudge).seen(reference, *points)
            for nudge in np.diag(nudges / 10)
        ]
        columns = np.array([*slopes, seen, np.ones_like(seen)])
        known = scan.measured & np.isfinite(columns).all(0)
        columns[:, ~known] = 0
        values = np.where(known, scan.values, 0)
        flat = columns.reshape(len(columns), -1)
        influence = np.linalg.pinv(flat @ flat.T, rcond=1e-12, hermitian=True) @ flat
        solution = influence @ values.ravel()
        if solution[-2] <= 0:
            break
        to_move = nudges / 5 / solution[-2]
        rest = values - (solution @ flat).reshape(values.shape)
        terms = influence[:-2].reshape(-1, *values.shape) * rest
        change = np.clip(solution[:-2] * to_move, -nudges, nudges)
        improved = False
        while not improved and (np.abs(change) > TOLERANCE_IN_STEPS * nudges).any():
            trial = _moved(place, change).seen(reference, *points)
            if improved := (trial_score := pearson(scan.values, trial)) > score:
                place, seen, score = _moved(place, change), trial, trial_score
            change = change / 2
        if not improved or (np.abs(change) < 2 * TOLERANCE_IN_STEPS * nudges).all():
            pinned = np.abs(flat[:-2]).max(1) > 1e-9 * np.abs(flat[-2]).max()
            return score, place, np.where(pinned, deviation_of_sum(terms) * to_move, np.nan)
    return score, place, deviations


def register(
    scan: Scan, reference: Reference, search: CoarseSearch, rotate: bool = False
) -> tuple[Placement, np.ndarray]:
    """The best place, and the standard errors of its x, y and, if asked, rotation."""
    starts = [search.best()]
    if rotate:
        starts += [CoarseSearch(scan, reference, angle).best() for angle in SEARCHED_ANGLES_DEG[1:]]
    place = max(starts, key=lambda start: start[0])[1]
    stride = -(-max(scan.values.shape) // FIT_POINTS_A_SIDE)
    if min(scan.values.shape) >= 8 * stride:
        scan = scan.part(slice(None, None, stride), slice(None, None, stride))
    step = max(search.scan.step_x_mm, search.scan.step_y_mm)
    turn = np.degrees(4 / max(search.scan.values.shape))
    nudges = np.array([step, step, turn][: 2 + rotate])
    best = _climb(scan, reference, place, nudges)
    # An image is its object blurred, and the blur that fits best pins the place best.
    blurs = [replace(best[1], blur_mm=_blur_mm(step, steps)) for steps in BLURS_IN_STEPS]
    scores = np.nan_to_num(
        [pearson(scan.values, p.seen(reference, *scan.points_mm)) for p in blurs]
    )
    index = int(np.argmax(scores))
    for other in blurs[:2] if index < 2 else [blurs[index]]:
        if other.blur_mm != place.blur_mm:
            best = max(best, _climb(scan, reference, other, nudges), key=lambda fit: fit[0])
    return best[1], best[2]
