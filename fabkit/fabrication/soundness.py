"""Whether a welded mesh is one closed, oriented solid."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fabkit.fabrication.mesh import Mesh, area_vectors

LEAST_TWICE_AREA_MM2 = 1e-10


def where(point: np.ndarray) -> str:
    """A place in a part's own file, for a message."""
    return "(" + ", ".join(f"{round(float(value), 2) + 0:g}" for value in point) + ") mm"


def _linked(successor: np.ndarray) -> tuple[int, np.ndarray]:
    """The groups that form when each item is linked to the items in its row of `successor`."""
    count, links = successor.shape
    starts = np.arange(0, successor.size + 1, links, dtype=np.int32)
    graph = csr_array((np.ones(successor.size), successor.ravel(), starts), shape=(count, count))
    # Every link lies on a cycle, so strong components are the answer, and need no transpose.
    return connected_components(graph, connection="strong")


def solid_faults(mesh: Mesh) -> list[str]:
    """What a slicer would have to repair, each with one place. Self-crossing is not looked for."""
    vertices, faces = mesh.vertices, mesh.faces
    faults = []

    def report(culprits: np.ndarray, what: str) -> None:
        if len(culprits):
            faults.append(f"{len(culprits):,} {what}, one at {where(vertices[culprits[0]])}")

    twice_area_squared = np.square(area_vectors(mesh.corner_coordinates())).sum(0)
    report(faces[twice_area_squared < LEAST_TWICE_AREA_MM2**2, 0], "triangles with no area")

    tail, head = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    edge = np.minimum(tail, head).astype(np.int64) * len(vertices) + np.maximum(tail, head)
    order = np.argsort(edge).astype(np.int32)
    firsts = np.flatnonzero(np.diff(edge.take(order), prepend=-1))
    uses = np.diff(firsts, append=len(edge))
    report(tail[order[firsts[uses == 1]]], "open edges")
    report(tail[order[firsts[uses > 2]]], "edges with more than two faces")
    if faults:
        return faults
    one, other = order[::2], order[1::2]
    report(tail[one[tail[one] == tail[other]]], "edges between faces that turn opposite ways")
    if faults:
        return faults

    twin = np.empty_like(order)
    twin[one], twin[other] = other, one
    fan_count, fan = _linked(twin.reshape(-1, 3)[:, [2, 0, 1]].reshape(-1, 1))
    hub = np.empty(fan_count, np.int32)
    hub[fan] = tail
    report(np.flatnonzero(np.bincount(hub) > 1), "vertices where the surface pinches")

    shell_count, shell = _linked(twin.reshape(-1, 3) // 3)
    if shell_count == 1:
        return faults + ["its faces point inwards"] * (mesh.volume_mm3 <= 0)
    a, b, c = mesh.corners.astype(float).swapaxes(0, 1)
    volumes = np.bincount(shell, (a * np.cross(b, c)).sum(1))
    a_vertex = np.empty(shell_count, np.int32)
    a_vertex[shell] = faces[:, 0]
    lesser = np.argsort(-np.abs(volumes))[1:]
    report(a_vertex[lesser[volumes[lesser] < 0]], "sealed cavities, which trap resin")
    report(a_vertex[lesser[volumes[lesser] >= 0]], "loose pieces")
    return faults
