"""Triangle meshes, in the single precision that STL stores."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices (n, 3) in mm, and faces (m, 3) that run anticlockwise seen from outside."""

    vertices: np.ndarray
    faces: np.ndarray

    @property
    def corners(self) -> np.ndarray:
        """(face, corner, xyz)."""
        return self.vertices.take(self.faces, axis=0)

    @property
    def bounds_mm(self) -> np.ndarray:
        """The least and the greatest x, y and z."""
        by_axis = np.ascontiguousarray(self.vertices.T)
        return np.array([by_axis.min(1), by_axis.max(1)], float)

    @property
    def volume_mm3(self) -> float:
        corners = self.corner_coordinates()
        return float((area_vectors(corners)[2] * corners[:, 2].sum(0)).sum() / 6)

    def corner_coordinates(self) -> np.ndarray:
        """(corner, xyz, face): the layout in which arithmetic on every face is quick."""
        by_axis = np.ascontiguousarray(self.vertices.T, dtype=float)
        return by_axis.take(self.faces.T, axis=1).swapaxes(0, 1)

    def placed(self, matrix: np.ndarray) -> "Mesh":
        """Moved by a 4 x 4 matrix that doesn't mirror."""
        return Mesh(self.vertices @ matrix[:3, :3].T + matrix[:3, 3], self.faces)

    def welded(self) -> "Mesh":
        """As a slicer meets it: one vertex for each float32 position that a face uses."""
        used = np.zeros(len(self.vertices), bool)
        used[self.faces] = True
        vertices = self.vertices[used].astype(np.float32) + np.float32(0)  # -0 becomes 0
        x, y, z = vertices.view(np.uint32).T.astype(np.uint64)
        column = np.unique(x << 32 | y, return_inverse=True)[1].astype(np.uint64)
        distinct, number = np.unique(column << 32 | z, return_inverse=True)
        positions = np.empty((len(distinct), 3), np.float32)
        positions[number] = vertices
        renumbered = np.zeros(len(used), np.int32)
        renumbered[used] = number
        return Mesh(positions, renumbered.take(self.faces))


def area_vectors(corners: np.ndarray) -> list[np.ndarray]:
    """x, y and z of the outward normals of (corner, xyz, face), as long as twice each area."""
    b, c = corners[1] - corners[0], corners[2] - corners[0]
    return [b[i] * c[j] - b[j] * c[i] for i, j in ((1, 2), (2, 0), (0, 1))]


def joined(pieces: Iterable[Mesh]) -> Mesh:
    """One welded mesh of all the pieces' faces."""
    meshes = list(pieces)
    starts = np.cumsum([0] + [len(mesh.vertices) for mesh in meshes])
    return Mesh(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
    ).welded()
