"""Finding a height map on its part: any shift, turn or mirror image, at nearly its size."""

from dataclasses import dataclass, replace

import numpy as np

from fabkit.core.detector import Detector
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, silent
from fabkit.core.scan import Scan
from fabkit.metrology.correlation import SlidingPearson, gaussian_blur, pearson

SEARCH_POINTS_A_SIDE, FIT_POINTS = 56, 40_000
DETAIL_PIXELS = 2.5
CANDIDATES, SURE_MATCH, LEAST_MATCH = 8, 0.8, 0.6
MAX_ITERATIONS = 15


@dataclass(frozen=True)
class Pose:
    """The print is the part mirrored in x if so, scaled, turned anticlockwise, then moved."""

    shift_x_mm: float
    shift_y_mm: float
    rotation_deg: float
    scale: float = 1.0
    mirrored: bool = False

    def on_part(self, x_mm: np.ndarray, y_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where on the design these points of the map lie."""
        cos, sin = np.cos(np.radians(self.rotation_deg)), np.sin(np.radians(self.rotation_deg))
        x, y = (x_mm - self.shift_x_mm) / self.scale, (y_mm - self.shift_y_mm) / self.scale
        return (x * cos + y * sin) * (-1 if self.mirrored else 1), y * cos - x * sin

    def nudged(self, change: np.ndarray) -> "Pose":
        """Moved by x and y, then turned (radians) and stretched about the map's origin."""
        factor = (1 + change[3]) * np.exp(1j * change[2])
        shift = complex(self.shift_x_mm + change[0], self.shift_y_mm + change[1]) * factor
        turned = self.rotation_deg + float(np.degrees(change[2]))
        return Pose(shift.real, shift.imag, turned, self.scale * (1 + change[3]), self.mirrored)


def some_points(view: Scan, most: int) -> tuple[np.ndarray, ...]:
    """Rows and columns of measured points. A regular choice would beat against the pixels."""
    points = np.flatnonzero(view.measured)
    if len(points) > most:
        points = points[
            np.random.default_rng(0).random(len(points), np.float32) < most / len(points)
        ]
    return np.unravel_index(points, view.values.shape)


def bowl_terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Level, two tilts, then three terms of warp."""
    x, y = ((v - v.mean()) / (np.ptp(v) or 1) for v in (x, y))
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1)


def robust_solve(columns: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares with Huber's weights, so dust and dropouts don't pull. Also the weights."""
    weights = np.ones(len(values))
    for _ in range(6):
        weighted = columns.T * weights
        solution = np.linalg.lstsq(weighted @ columns, weighted @ values, rcond=1e-13)[0]
        rest = np.abs(values - columns @ solution)
        weights = np.minimum(1, (3 * np.median(rest) + 1e-6) / np.maximum(rest, 1e-300))
    return solution, weights


def _detail(values: np.ndarray) -> np.ndarray:
    """Relief without tilt or warp, and with the rim's tall edges cut down to its size."""
    smooth, weight = (
        gaussian_blur(v, DETAIL_PIXELS, DETAIL_PIXELS) for v in (values, values * 0 + 1)
    )
    detail = values - smooth / weight
    limit = np.nanquantile(np.abs(detail), 0.8) if np.isfinite(detail).any() else 0
    return np.clip(detail, -limit, limit) if limit > 1e-3 else detail


def _at_pitch(view: Scan, pitch_mm: float) -> Scan:
    """Block means about `pitch_mm` wide."""
    down, across = (max(1, round(pitch_mm / step)) for step in (view.step_y_mm, view.step_x_mm))
    return view.blocks(min(down, len(view.y_mm) // 2), min(across, len(view.x_mm) // 2))


class _Search:
    def __init__(self, view: Scan, part: Scan):
        size = np.diff(view.extent_mm)[::2]
        wanted = max(
            part.step_x_mm,
            view.step_x_mm,
            view.step_y_mm,
            np.sqrt(size.prod()) / SEARCH_POINTS_A_SIDE,
        )
        self.pitch = pitch = float(max(wanted, np.diff(part.extent_mm)[::2].max() / 400))
        if size.min() < 6 * pitch:
            raise FabkitError(
                f"the map covers {size[0]:.3g} x {size[1]:.3g} mm, too little to find on a part "
                f"with {part.step_x_mm:.3g} mm pixels; check --step, or measure more"
            )
        coarse = _at_pitch(view, pitch / 3)
        self.view = Detector(coarse, pitch, pitch, dark_beyond=False, least_known=0.5)
        self.radius = float(np.hypot(*size)) / 2
        _, right, _, top = part.extent_mm
        # The map may overhang the part, so the part is searched with a margin of the unknown.
        x, y = (
            np.arange(-(n := int((half + 1.05 * self.radius) / pitch)), n + 1) * pitch
            for half in (right, top)
        )
        self.x, self.y = x, -y
        field = Detector(part, pitch, pitch, dark_beyond=False).read(x[None, :], -y[:, None])
        self.sliding = SlidingPearson(_detail(field))
        self.window = np.arange(-(n := int(self.radius / pitch)), n + 1) * pitch
        self.part_points = np.isfinite(field).sum()

    def angles(self) -> list[float]:
        """Near the four square turns first."""
        count = 4 * int(np.ceil(np.pi / 2 * self.radius / self.pitch / 1.5))
        return sorted(
            np.arange(count) * 360 / count, key=lambda a: round(abs((a + 45) % 90 - 45), 6)
        )

    def best(self, angle_deg: float, mirrored: bool) -> tuple[float, Pose]:
        cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
        u, v = self.window[None, :] * (-1 if mirrored else 1), -self.window[:, None]
        window = _detail(self.view.read(u * cos - v * sin, u * sin + v * cos))
        scores, counts = self.sliding.scores(window)
        possible = min(np.isfinite(window).sum(), self.part_points)
        # A match over fewer points is likelier to be chance.
        scores = np.where(counts > 0.4 * possible, scores * np.sqrt(counts / max(possible, 1)), -1)
        row, column = np.unravel_index(np.argmax(scores), scores.shape)
        middle = len(self.window) // 2
        x, y = self.x[column + middle] * (-1 if mirrored else 1), self.y[row + middle]
        return float(scores[row, column]), Pose(
            y * sin - x * cos, -x * sin - y * cos, angle_deg, 1.0, mirrored
        )


def refine(view: Scan, part: Scan, pose: Pose, blur_mm: float) -> tuple[float, Pose, float]:
    """Gauss-Newton on map and design averaged over `blur_mm`. Gives match, pose, scale error."""
    coarse = _at_pitch(view, blur_mm)
    rows, columns = some_points(coarse, FIT_POINTS)
    x, y = coarse.x_mm[None, columns], coarse.y_mm[None, rows]
    heights = coarse.values[rows, columns]
    width = max(blur_mm, np.sqrt(coarse.step_x_mm * coarse.step_y_mm))
    design, reach = Detector(part, width, width, dark_beyond=False), np.hypot(x, y).max()
    nudges, bowl = 0.3 * width * np.array([1, 1, 1 / reach, 1 / reach]), bowl_terms(x[0], y[0])

    def expected(pose: Pose) -> np.ndarray:
        return design.read(*pose.on_part(x, y))[0]

    for _ in range(MAX_ITERATIONS):
        # Two slopes give all four: turning and stretching only move each point.
        by_x, by_y = (
            expected(pose.nudged(n)) - expected(pose.nudged(-n)) for n in np.diag(nudges)[:2]
        )
        by_turn, by_scale = (x[0] * by_y - y[0] * by_x) / reach, (x[0] * by_x + y[0] * by_y) / reach
        terms = np.column_stack([by_x, by_y, by_turn, by_scale, expected(pose), bowl])
        known = np.isfinite(terms).all(1)
        if known.sum() < 30:
            return -1.0, pose, np.inf
        terms, values = terms[known], heights[known]
        solution = np.linalg.lstsq(terms.T @ terms, terms.T @ values, rcond=1e-13)[0]
        if solution[4] <= 0:
            return -1.0, pose, np.inf
        change = np.clip(2 * solution[:4] / solution[4], -2, 2)
        if np.abs(change).max() < 0.01 or abs(pose.scale - 1) > 0.1:
            break
        pose = pose.nudged(change * nudges)
    pair = np.column_stack([values, terms[:, 4]])
    pair -= terms[:, 5:] @ np.linalg.lstsq(terms[:, 5:], pair, rcond=None)[0]
    variance = (
        np.var(values - terms @ solution)
        * np.linalg.inv(terms.T @ terms + 1e-12 * np.eye(11))[3, 3]
    )
    return (
        float(np.nan_to_num(pearson(*pair.T), nan=-1)),
        pose,
        float(2 * nudges[3] * np.sqrt(abs(variance)) / solution[4]),
    )


def find_pose(view: Scan, part: Scan, progress: Progress = silent) -> tuple[float, Pose, float]:
    """As `refine`, from nothing. `view` is centred on its own middle and has no spikes."""
    search = _Search(view, part)
    angles = search.angles()
    near_square = sum(abs((angle + 45) % 90 - 45) <= 6 for angle in angles)
    best = (-1.0, Pose(0, 0, 0), np.inf)
    for first, batch in ((0, angles[:near_square]), (near_square, angles[near_square:])):
        found = []
        for index, angle in enumerate(batch):
            progress("finding the map on the part", (first + index) / len(angles))
            found += [search.best(angle, mirrored) for mirrored in (False, True)]
        leaders: list[Pose] = []
        for _, pose in sorted(found, key=lambda item: -item[0]):
            if len(leaders) < CANDIDATES and not any(_alike(pose, other) for other in leaders):
                leaders.append(pose)
        fits = [refine(view, part, pose, search.pitch) for pose in leaders]
        # Where the part is symmetric several poses fit alike: take the plainest.
        fits = [fit for fit in fits if 1 - fit[0] <= 1.3 * (1 - max(f[0] for f in fits)) + 2e-4]
        fits.sort(key=lambda fit: (fit[1].mirrored, abs(_wrapped(fit[1].rotation_deg))))
        for fit in fits[:3]:
            fit = _sharpened(view, part, fit, search.pitch)
            best = fit if 1 - fit[0] < (1 - best[0]) / 1.1 - 2e-4 else best
        if best[0] > SURE_MATCH:
            break
    if best[0] < LEAST_MATCH:
        raise FabkitError(
            f"the map matches the part nowhere (best correlation {max(best[0], 0):.2f}); check "
            "that it is this part, relief up, and that --step is right"
        )
    return best[0], replace(best[1], rotation_deg=_wrapped(best[1].rotation_deg)), best[2]


def _sharpened(
    view: Scan, part: Scan, fit: tuple[float, Pose, float], blur_mm: float
) -> tuple[float, Pose, float]:
    finest = max(view.step_x_mm, view.step_y_mm, part.step_x_mm / 2)
    while blur_mm > finest * 1.01 and fit[0] > 0:
        blur_mm = max(finest, blur_mm / 2)
        fit = refine(view, part, fit[1], blur_mm)
    return fit


def _wrapped(angle_deg: float) -> float:
    return float((angle_deg + 180) % 360 - 180)


def _alike(a: Pose, b: Pose) -> bool:
    return a.mirrored == b.mirrored and abs(_wrapped(a.rotation_deg - b.rotation_deg)) < 8
