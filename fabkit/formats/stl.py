"""Binary STL in millimetres. Text STL is read too."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.fabrication.mesh import Mesh, area_vectors

HEADER = b"fabkit binary STL, millimetres".ljust(80)
FACET = np.dtype([("normal", "<f4", 3), ("corners", "V36"), ("unused", "<u2")])
FACES_AT_ONCE = 2**13  # stays in cache
MAX_READ_BYTES = 1_500_000_000


def write_stl(path: Path, pieces: Iterable[Mesh]) -> int:
    """Write the pieces' faces as one surface, and return their number."""
    count = 0
    facets = np.zeros(FACES_AT_ONCE, FACET)
    with path.open("wb") as file:
        file.write(HEADER + bytes(4))
        for mesh in pieces:
            vertices = np.asarray(mesh.vertices, "<f4")
            for start in range(0, len(mesh.faces), FACES_AT_ONCE):
                corners = vertices.take(mesh.faces[start : start + FACES_AT_ONCE], axis=0)
                batch = facets[: len(corners)]
                batch["corners"] = corners.reshape(-1, 9).view("V36")[:, 0]
                _fill_normals(batch["normal"], corners)
                file.write(batch.data)
            count += len(mesh.faces)
        file.seek(len(HEADER))
        file.write(count.to_bytes(4, "little"))
    return count


def _fill_normals(normals: np.ndarray, corners: np.ndarray) -> None:
    x, y, z = area_vectors(np.ascontiguousarray(corners.transpose(1, 2, 0)))
    length = np.sqrt(x * x + y * y + z * z).clip(1e-30)
    for axis, component in enumerate((x, y, z)):
        normals[:, axis] = component / length


def read_stl(path: Path) -> Mesh:
    """The file's triangles, welded."""
    size = path.stat().st_size
    if size > MAX_READ_BYTES:
        raise FabkitError(f"{path}: over the {MAX_READ_BYTES / 1e9:g} GB that fabkit reads as STL")
    data = path.read_bytes()
    count = int.from_bytes(data[80:84], "little")
    if size == 84 + count * FACET.itemsize:
        points = np.frombuffer(data, FACET, offset=84)["corners"].copy().view("<f4").reshape(-1, 3)
    elif data.lstrip().startswith(b"solid") and b"endsolid" in data[-1000:]:
        points = _text_points(path)
    else:
        raise FabkitError(f"{path}: not a complete STL file")
    if not len(points) or not np.isfinite(points).all():
        raise FabkitError(f"{path}: holds no triangles, or a coordinate that is not a number")
    return Mesh(points, np.arange(len(points), dtype=np.int32).reshape(-1, 3)).welded()


def _text_points(path: Path) -> np.ndarray:
    import trimesh

    try:
        return np.asarray(trimesh.load_mesh(path, "stl", process=False).triangles).reshape(-1, 3)
    except ValueError as error:
        raise FabkitError(f"{path}: not a complete STL file ({error})") from None
