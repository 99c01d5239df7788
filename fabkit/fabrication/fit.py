"""Whether parts go together: no overlap, no gap, one way round, and a clear path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from manifold3d import Manifold

from fabkit.core.design import Design
from fabkit.fabrication.frame import scan_half_size
from fabkit.fabrication.hardware import Bought
from fabkit.fabrication.solids import block, moved, translation
from fabkit.fabrication.soundness import where

OPTICAL_ROLES = ("object", "alignment", "diffuser", "layer")
TRAIN_ROLES = (*OPTICAL_ROLES, "spacer", "mask")
"""The parts that stand face to face on the pins."""
DISTANCE_TOLERANCE_MM = 0.01
TOUCH_MM, LEAST_OVERLAP_MM3 = 1e-3, 0.02
FAR_MM = 500.0


@dataclass(frozen=True, eq=False)
class Body:
    """A part as it comes out of the printer, and the matrix that puts it in the assembly."""

    name: str
    role: str
    solid: Manifold
    placement: np.ndarray
    fitted: bool = True
    """False for a part that takes the place of a fitted one, such as another diffuser."""

    @classmethod
    def bought(cls, item: Bought) -> "Body":
        return cls(item.name, "bought", item.solid, np.eye(4))

    @cached_property
    def placed(self) -> Manifold:
        return moved(self.solid, self.placement)

    @property
    def z_mm(self) -> tuple[float, float]:
        box = self.placed.bounding_box()
        return box[2], box[5]


def collision(one: Manifold, other: Manifold) -> str | None:
    """Where two solids overlap, if they do."""
    a, b = np.reshape(one.bounding_box(), (2, 3)), np.reshape(other.bounding_box(), (2, 3))
    if (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]) < TOUCH_MM).any():
        return None
    shared = one ^ other
    if shared.volume() < LEAST_OVERLAP_MM3:
        return None
    worst = max(shared.decompose(), key=Manifold.volume)
    return where(np.reshape(worst.bounding_box(), (2, 3)).mean(0))


def wrong_ways(body: Body) -> Iterator[tuple[str, Manifold]]:
    """A plate in its place in each of the seven other ways that a square fits a square."""
    over = translation(z=body.solid.bounding_box()[5]) @ np.diag([-1.0, 1, -1, 1])
    for side, flip in (("", np.eye(4)), ("back to front and ", over)):
        for degrees in range(0 if side else 90, 360, 90):
            turned = moved(body.solid, flip).rotate((0, 0, degrees))
            yield f"{side}turned by {degrees} degrees", moved(turned, body.placement)


def clear_volumes(design: Design, front_mm: float) -> dict[str, Manifold]:
    """The beam up to the detector, and all that the detector's body sweeps."""
    x, y = design.grid.width_mm / 2 - 0.01, design.grid.height_mm / 2 - 0.01
    scan_x, scan_y = scan_half_size(design)
    z = design.detector_z_mm
    return {
        "beam": block((-x, -y, front_mm - FAR_MM), (x, y, z)),
        "scan": block((-scan_x, -scan_y, z), (scan_x, scan_y, z + FAR_MM)),
    }


def _shaved(body: Body, by_mm: float) -> Manifold:
    """In its place, less the top of the print, which is meant to touch the next part."""
    if body.role == "bought":
        return body.placed
    top = body.solid.bounding_box()[5]
    return moved(body.solid.trim_by_plane((0, 0, -1), by_mm - top), body.placement)


def _spacing_faults(bodies: Sequence[Body], tolerance_mm: float) -> Iterator[str]:
    spans = {body: body.z_mm for body in bodies if body.role in TRAIN_ROLES}
    train = sorted((body for body in spans if body.fitted), key=spans.__getitem__)
    for before, after in pairwise(train):
        if abs(gap := spans[after][0] - spans[before][1]) > tolerance_mm:
            error = "short" if gap > 0 else "long"
            yield f"{before.name} is {abs(gap):.3f} mm too {error} to meet {after.name}"
    for spare in (body for body in spans if not body.fitted):
        if not any(np.allclose(spans[spare], spans[body], 0, tolerance_mm) for body in train):
            yield f"{spare.name} is not as thick as the part whose place it takes"
    for pins in (body for body in bodies if body.name == "pins"):
        start, end = pins.z_mm
        yield from (
            f"the pins don't reach through {body.name}"
            for body in train
            if spans[body][0] < start or spans[body][1] > end
        )


def fit_faults(bodies: Sequence[Body], design: Design, rounding_mm: float = 0) -> list[str]:
    """`rounding_mm` is how far compensation may have moved a face to keep it on a print layer."""
    faults = list(_spacing_faults(bodies, DISTANCE_TOLERANCE_MM + rounding_mm))
    solids = {body: _shaved(body, TOUCH_MM + 2 * rounding_mm) for body in bodies}
    for one, other in combinations(bodies, 2):
        # A spare's neighbours along the beam are settled by its thickness.
        is_spare = not (one.fitted and other.fitted)
        if is_spare and one.role in TRAIN_ROLES and other.role in TRAIN_ROLES:
            continue
        if place := collision(solids[one], solids[other]):
            faults.append(f"{one.name} and {other.name} overlap at {place} in the assembly")

    fitted = [body for body in bodies if body.fitted]
    for name, volume in clear_volumes(design, min(body.z_mm[0] for body in fitted)).items():
        for body in fitted:
            belongs = name == "beam" and body.role in OPTICAL_ROLES
            if not belongs and (place := collision(solids[body], volume)):
                faults.append(f"{body.name} is in the way of the {name} at {place}")

    keys = [solids[body] for body in fitted if body.role == "holder" or body.name == "pins"]
    for body in (body for body in fitted if body.role in OPTICAL_ROLES):
        faults += [
            f"{body.name} also fits {way}"
            for way, solid in wrong_ways(body)
            if not any(collision(solid, key) for key in keys)
        ]
    return faults
