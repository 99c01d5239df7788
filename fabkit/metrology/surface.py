"""A printed part's height map against its design."""

from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from fabkit.core.detector import Detector
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, silent
from fabkit.core.scan import Scan
from fabkit.metrology.surface_search import Pose, bowl_terms, find_pose, robust_solve, some_points

MOST_POINTS, LEAST_POINTS = 1_000_000, 30
EDGE_MARGINS, BLUR_WIDTHS = (0.25, 0.38), (1.0, 1.5, 2.5)
"""In terraces. One step of the map is left out beside each edge, within these margins."""
LEVEL_MM = 0.02
"""Neighbouring pixels that differ by less lie on one terrace or one gentle slope."""


@dataclass(frozen=True, eq=False)
class SurfaceFit:
    pose: Pose
    match: float
    """Correlation of map and design, both without tilt or warp."""
    scale_sd: float
    height_gain: float
    """Printed over designed relief."""
    height_gain_sd: float
    warp_mm: float
    """Peak to valley of the fitted bow, over the part of it that was measured."""
    rms_error_mm: float
    """From the design, once tilt and warp are taken out."""
    rms_residual_mm: float
    """The same with the gain taken out too."""
    points: int
    outliers: int
    """Points further from the design than its whole relief is deep, left out as artefacts."""
    local_error_mm: np.ndarray = field(repr=False)
    """On the part's pixels: the mean residual, NaN where none was measured."""


def levelled(view: Scan) -> np.ndarray:
    """Heights above their least-squares plane."""
    known = view.measured
    x, y = (axis[known] for axis in np.broadcast_arrays(*view.points_mm))
    plane = np.column_stack([np.ones_like(x), x - x.mean(), y - y.mean()])
    heights = view.values.copy()
    heights[known] -= (
        plane @ np.linalg.lstsq(plane.T @ plane, plane.T @ heights[known], rcond=None)[0]
    )
    return heights


def _pixels(part: Scan, x_mm: np.ndarray, y_mm: np.ndarray) -> np.ndarray:
    """Flat indices into the part's map, or -1 beyond it."""
    left, _, _, top = part.extent_mm
    row = np.floor((top - y_mm) / part.step_y_mm).astype(np.intp)
    column = np.floor((x_mm - left) / part.step_x_mm).astype(np.intp)
    inside = (row >= 0) & (row < len(part.y_mm)) & (column >= 0) & (column < len(part.x_mm))
    return np.where(inside, row * len(part.x_mm) + column, -1)


def _without_wild_points(view: Scan, relief_mm: float) -> Scan:
    """Levelled, and centred on its own middle."""
    low, high = np.nanquantile(view.values, [0.02, 0.98])
    wild = np.abs(view.values - (low + high) / 2) > 1.5 * (high - low) + relief_mm
    (x, y), values = view.centre_mm, np.where(wild, np.nan, view.values)
    view = Scan(values, view.x_mm - x, view.y_mm - y)
    return replace(view, values=levelled(view))


def _clear_of_edges(view: Scan, part: Scan, pose: Pose, terrace_mm: float) -> np.ndarray:
    """x, y and height of the points that lie well within a terrace."""
    rows, columns = some_points(view, MOST_POINTS)
    points = np.array([view.x_mm[columns], view.y_mm[rows], view.values[rows, columns]])
    u, v = pose.on_part(points[0], points[1])
    margin = np.clip(max(view.step_x_mm, view.step_y_mm), *np.multiply(EDGE_MARGINS, terrace_mm))
    design = np.append(part.values, np.nan)
    own, level = design[_pixels(part, u, v)], np.ones(len(u), bool)
    for du, dv in product((-margin, margin), repeat=2):
        level &= np.abs(design[_pixels(part, u + du, v + dv)] - own) < LEVEL_MM
    if level.sum() < LEAST_POINTS or np.ptp(own[level]) == 0:
        raise FabkitError("too few points lie clear of step edges; measure with a finer step")
    return points[:, level]


def compare_surface(
    view: Scan,
    thickness_mm: np.ndarray,
    pitch_mm: float,
    progress: Progress = silent,
    terrace_mm: float | None = None,
) -> SurfaceFit:
    """Level a map of heights in mm, find it on the part, and compare them away from step edges.

    The part's thickness is centred on the axis, and 0 or NaN where there is no resin.
    `terrace_mm` is the width of its smallest features, if they are wider than its pixels.
    """
    part = Scan.centred(np.where(thickness_mm > 0, thickness_mm, np.nan), pitch_mm)
    relief = float(np.ptp(part.values[part.measured])) if part.measured.any() else 0
    if relief == 0 or view.measured.sum() < LEAST_POINTS:
        raise FabkitError("the part is flat, or the map nearly empty, so nothing can be registered")
    terrace_mm, tame = terrace_mm or pitch_mm, _without_wild_points(view, relief)
    match, pose, scale_sd = find_pose(tame, part, progress)
    x, y, heights = _clear_of_edges(tame, part, pose, terrace_mm)
    u, v = pose.on_part(x[None], y[None])
    pixel = _pixels(part, u[0], v[0])
    design = part.values.ravel()[pixel]
    # Blur from the neighbouring terraces would read as a low gain, so it has terms of its own.
    widths = np.multiply(BLUR_WIDTHS, terrace_mm)
    blurs = [Detector(part, w, w, dark_beyond=False).read(u, v)[0] - design for w in widths]
    terms = np.column_stack([bowl_terms(x, y), *np.nan_to_num(blurs).round(9), design])
    solution, weights = robust_solve(terms, heights)
    noise = heights - terms @ solution
    rest = noise + terms[:, 6:-1] @ solution[6:-1]
    kept = np.abs(rest) < 1.5 * relief
    gain, bowl = solution[-1], terms[:, :6] @ solution[:6]
    bowl -= terms[:, :3] @ np.linalg.lstsq(terms[:, :3], bowl, rcond=None)[0]
    # Points on one pixel share its error, so pixels are the independent readings.
    influence = np.linalg.pinv((terms.T * weights) @ terms)[-1] @ terms.T * weights * noise
    sums, counts = (np.bincount(pixel[kept], w, part.values.size) for w in (rest[kept], None))
    # Where pixels only sample the part, each of its edges is known no better than that.
    edge_error_mm = pitch_mm / np.sqrt(12) * (terrace_mm > pitch_mm)
    x_mm, y_mm = np.add((pose.shift_x_mm, pose.shift_y_mm), view.centre_mm).tolist()
    return SurfaceFit(
        pose=replace(pose, shift_x_mm=x_mm, shift_y_mm=y_mm),
        match=match,
        scale_sd=float(np.hypot(scale_sd, edge_error_mm / max(np.ptp(x), np.ptp(y)))),
        height_gain=float(gain),
        height_gain_sd=float(np.linalg.norm(np.bincount(pixel, influence))),
        warp_mm=float(np.ptp(bowl)),
        rms_error_mm=float(np.std((rest + (gain - 1) * design)[kept])),
        rms_residual_mm=float(np.std(rest[kept])),
        points=int(kept.sum()),
        outliers=int(view.measured.sum() - tame.measured.sum() + (~kept).sum()),
        local_error_mm=(sums / np.where(counts, counts, np.nan)).reshape(part.values.shape),
    )


def as_printed(
    layer_mm: np.ndarray, layer_pitch_mm: float, fit: SurfaceFit, part_pitch_mm: float
) -> np.ndarray:
    """A layer's thickness with the errors found. Beyond the map, gain and scale still apply."""
    layer, part = (
        Scan.centred(layer_mm, layer_pitch_mm),
        Scan.centred(fit.local_error_mm, part_pitch_mm),
    )
    x, y = np.broadcast_arrays(*layer.points_mm)
    x = np.clip(x / fit.pose.scale * (-1 if fit.pose.mirrored else 1), *layer.x_mm[[0, -1]])
    y = np.clip(y / fit.pose.scale, *layer.y_mm[[-1, 0]])
    local = np.nan_to_num(np.append(fit.local_error_mm, 0)[_pixels(part, x, y)])
    return np.maximum(layer_mm.ravel()[_pixels(layer, x, y)] * fit.height_gain + local, 0)
