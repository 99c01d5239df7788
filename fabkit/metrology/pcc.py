"""A scan's PCC with its reference (Eq. 1), as placed and after registration."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.scan import Scan
from fabkit.metrology.correlation import pearson
from fabkit.metrology.reference import Reference
from fabkit.metrology.registration import CoarseSearch, Placement, register
from fabkit.metrology.sampling_error import NORMAL_95, deviation_of_sum

LEAST_POINTS = 9
FAR_BETTER, CLEAR_MATCH = 0.1, 0.4
TURNS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "--flip x": np.fliplr,
    "--flip y": np.flipud,
    "--flip xy": np.flip,
    "--transpose": lambda values: np.flip(values.T),
    "--transpose --flip x": lambda values: np.flipud(values.T),
    "--transpose --flip y": lambda values: np.fliplr(values.T),
    "--transpose --flip xy": np.transpose,
}
"""What each set of flags does to the values. Transposing swaps x and y, and y runs up."""


@dataclass(frozen=True)
class PccResult:
    pcc: float
    """Where the scan says it lies. NaN if none of the reference falls there."""
    pcc_registered: float
    pcc_sd: float
    """Of `pcc_registered`, from noise and speckle."""
    pcc_interval: tuple[float, float]
    """95 % confidence, for `pcc_registered`."""
    shift_x_mm: float
    """How far the image lies from the reference, towards +x."""
    shift_y_mm: float
    shift_sd_mm: tuple[float, float]
    rotation_deg: float | None
    """Anticlockwise, if asked for."""
    points: int
    better_orientation: str | None
    """The flags that would fit far better. They are never applied unasked."""
    warnings: tuple[str, ...]

    @property
    def placement(self) -> Placement:
        return Placement(self.shift_x_mm, self.shift_y_mm, self.rotation_deg or 0.0)


def scan_pcc(scan: Scan, reference: Reference, rotate: bool = False) -> PccResult:
    """The reference is sampled where the detector stood; the scan's values are used as they are."""
    values = scan.values[scan.measured]
    if len(values) < LEAST_POINTS or np.ptp(values) == 0:
        raise FabkitError(f"the scan's {len(values)} readings are too few or all alike for a PCC")
    placed = pearson(scan.values, reference.read(*scan.points_mm))
    search = CoarseSearch(scan, reference)
    place, deviations = register(scan, reference, search, rotate)
    seen = replace(place, blur_mm=0.0).seen(reference, *scan.points_mm)
    # The shift is found on a blurred reference, so a tiny one can cost the sharp one a little.
    registered = float(np.fmax(pearson(scan.values, seen), placed))
    if np.isnan(registered):
        raise FabkitError(
            "the reference is uniform wherever the scan could lie on it; check the scan's "
            "units and step, and the reference's size"
        )
    deviation = _deviation(scan.values, seen, place.seen(reference, *scan.points_mm))
    reach = NORMAL_95 * deviation
    turn, warnings = _better_turn(search, reference)
    if np.isnan(placed) or place.is_far(scan):
        warnings.append(
            f"the image lies ({place.shift_x_mm:.3g}, {place.shift_y_mm:.3g}) mm from the "
            "reference; if the stage's origin is not on the axis, pass --centre"
        )
    return PccResult(
        pcc=placed,
        pcc_registered=registered,
        pcc_sd=deviation,
        pcc_interval=(max(-1.0, registered - reach), min(1.0, registered + reach)),
        shift_x_mm=float(place.shift_x_mm),
        shift_y_mm=float(place.shift_y_mm),
        shift_sd_mm=(float(deviations[0]), float(deviations[1])),
        rotation_deg=float(place.rotation_deg) if rotate else None,
        points=int((scan.measured & np.isfinite(seen)).sum()),
        better_orientation=turn,
        warnings=tuple(warnings),
    )


def _deviation(values: np.ndarray, sharp: np.ndarray, blurred: np.ndarray) -> float:
    """How far the PCC would move if what the blurred reference leaves were drawn again."""
    known = np.isfinite(values + sharp + blurred)
    if np.isnan(pearson(values, sharp) + pearson(values, blurred)):
        return np.nan
    scan, target, model = (
        (v[known] - v[known].mean()) / v[known].std() for v in (values, sharp, blurred)
    )
    fitted = model * (model @ scan) / len(scan)
    rest, pcc = scan - fitted, target @ scan / len(scan)
    # Speckle is stronger where the image is brighter, so its mean square follows the image.
    trend = np.stack([np.ones_like(model), model], 1)
    excess = rest**2 - trend @ (trend.T @ rest**2 / len(scan))
    terms = np.zeros(values.shape)
    terms[known] = ((target - pcc * fitted) * rest - pcc / 2 * excess) / len(scan)
    return float(deviation_of_sum(terms))


def _better_turn(search: CoarseSearch, reference: Reference) -> tuple[str | None, list[str]]:
    scan, upright = search.scan, search.best()[0]
    if upright > 1 - FAR_BETTER:
        return None, []
    swapped = search
    if scan.values.shape[0] != scan.values.shape[1] or not np.isclose(
        scan.step_x_mm, scan.step_y_mm, 0.01
    ):
        swapped = CoarseSearch(scan.transposed(), reference)
    scores = {
        flags: (swapped if "transpose" in flags else search).best(turn(scan.values))[0]
        for flags, turn in TURNS.items()
    }
    # A symmetric object fits several turns alike; name the simplest.
    flags = next(flags for flags in scores if scores[flags] > max(scores.values()) - 0.01)
    if scores[flags] < max(upright + FAR_BETTER, CLEAR_MATCH):
        return None, []
    return flags, [
        f"the scan fits far better with {flags} (coarse match {scores[flags]:.2f} against "
        f"{upright:.2f}); it was not applied: check how the stage's axes and the reference lie "
        "(level bars are bars:PERIOD@90)"
    ]
