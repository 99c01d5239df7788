"""Telling from its geometry whether a mesh is the part that was built."""

from dataclasses import dataclass

import numpy as np

from fabkit.fabrication.mesh import Mesh, area_vectors


@dataclass(frozen=True)
class Shape:
    """Measures that change when a part is mirrored, scaled or exchanged, however it is stored."""

    bounds_mm: list[list[float]]
    volume_mm3: float
    centroid_mm: list[float]


def shape_of(mesh: Mesh) -> Shape:
    corners = mesh.corner_coordinates()
    cones = sum(corners[0, axis] * part for axis, part in enumerate(area_vectors(corners))) / 6
    volume = float(np.sum(cones))
    centroid = (corners.sum(0) * cones).sum(1) / 4 / (volume or 1)
    return Shape(
        (mesh.bounds_mm.round(4) + 0).tolist(), round(volume, 3), (centroid.round(4) + 0).tolist()
    )


def shape_fault(found: Shape, built: Shape) -> str | None:
    if not np.allclose(found.bounds_mm, built.bounds_mm, rtol=0, atol=2e-3):
        sizes = (np.ptp(shape.bounds_mm, axis=0) for shape in (found, built))
        now, then = (" x ".join(f"{side:.5g}" for side in size) for size in sizes)
        if now == then:
            return "it has been moved from where it was built"
        return f"it measures {now} mm, and was built {then} mm: rescaled, or another part"
    if abs(found.volume_mm3 - built.volume_mm3) > 0.01 + 1e-5 * built.volume_mm3:
        return f"it holds {found.volume_mm3:.1f} mm³, and was built with {built.volume_mm3:.1f} mm³"
    if not np.allclose(found.centroid_mm, built.centroid_mm, rtol=0, atol=5e-4):
        return "its centre of mass has moved: it is mirrored or turned"
    return None
