"""The mesher beside two common ways of making a plate from boxes, and the time of a whole kit."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Row, best_seconds, fabkit_command, python_process

PITCH_MM, SIDE, LARGE_SIDE = 0.3, 240, 2000
BOX_CORNERS = np.array([(x, y, z) for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float32)
BOX_SIDES = np.array(
    [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
)


def layer(kind: str, side: int) -> np.ndarray:
    """21 levels on a base: white noise, or noise that is smoothed over 4 pixels and wrapped."""
    from scipy.ndimage import gaussian_filter

    turns = np.random.default_rng(0).standard_normal((side, side))
    if kind == "smooth":
        turns = gaussian_filter(turns, 4, mode="wrap")
        turns *= 0.4 / turns.std()
    return 0.6 + 0.05 * np.floor(turns % 1 * 21)


def fabkit_plate(thickness: np.ndarray, out: Path) -> None:
    import fabkit

    fabkit.mesh_plate(thickness, out, unit="mm", pitch_mm=PITCH_MM, base_mm=0, force=True)


def _save(corners: np.ndarray, out: Path) -> None:
    from stl import Mesh

    data = np.zeros(len(corners), Mesh.dtype)
    data["vectors"] = corners
    Mesh(data, calculate_normals=False).save(out)  # saving computes the normals


def manifold_union(thickness: np.ndarray, out: Path) -> None:
    from manifold3d import Manifold, OpType

    # Whole-number corners let neighbours touch exactly.
    boxes = [
        Manifold.cube((1, 1, height)).translate((column, -row, 0))
        for (row, column), height in np.ndenumerate(thickness)
    ]
    mesh = Manifold.batch_boolean(boxes, OpType.Add).scale((PITCH_MM, PITCH_MM, 1)).to_mesh()
    _save(mesh.vert_properties[mesh.tri_verts], out)


def numpy_stl_boxes(thickness: np.ndarray, out: Path) -> None:
    box = BOX_CORNERS[BOX_SIDES[:, [0, 1, 2, 0, 2, 3]].ravel()] * np.float32(
        (PITCH_MM, PITCH_MM, 1)
    )
    corners = np.tile(box, (thickness.size, 1, 1))
    row, column = np.indices(thickness.shape, np.float32).reshape(2, -1, 1) * PITCH_MM
    corners[..., 0] += column
    corners[..., 1] -= row
    corners[..., 2] *= thickness.reshape(-1, 1)
    _save(corners.reshape(-1, 3, 3), out)


def _measure(mesher: str, source: Path, repeats: int) -> dict[str, float]:
    """In a process of its own, so that the peak memory is this mesher's."""
    _, megabytes, output = python_process(__file__, mesher, source, repeats)
    return json.loads(output.splitlines()[-1]) | {"megabytes": megabytes}


def _told(result: dict[str, float]) -> str:
    return "{seconds:.3g} s, {megabytes:.0f} MB, {triangles:,} triangles".format(**result)


def _mesh_command(source: Path) -> tuple[float, float]:
    options = "--unit", "mm", "--pitch", PITCH_MM, "--base", 0, "--force"
    return fabkit_command("mesh", source, *options, "-o", source.with_suffix(".stl"))


def _layer_rows(kind: str, folder: Path) -> list[Row]:
    source = folder / f"{kind}.npy"
    np.save(source, layer(kind, SIDE))
    ours, boxes = (_measure(name, source, 7) for name in ("fabkit_plate", "numpy_stl_boxes"))
    union = _measure("manifold_union", source, 1)
    command_s, command_mb = min(_mesh_command(source) for _ in range(3))
    in_python, as_command = union["seconds"] / ours["seconds"], union["seconds"] / command_s
    over_boxes = boxes["seconds"] / ours["seconds"]

    np.save(source, layer(kind, LARGE_SIDE))
    large_s, large_mb = _mesh_command(source)
    large = _measure("fabkit_plate", source, 3)
    source.with_suffix(".stl").unlink()
    per_pixel = large["seconds"] / ours["seconds"] * (SIDE / LARGE_SIDE) ** 2
    job = f"{kind} {SIDE} x {SIDE} layer to STL"
    return [
        Row(
            f"{job}, in Python",
            _told(ours),
            f"manifold3d's union: {_told(union)} ({in_python:.0f} times)",
            "40 times, no more triangles",
            in_python >= 40 and ours["triangles"] <= union["triangles"],
        ),
        Row(
            f"{job}, in Python",
            _told(ours),
            f"numpy-stl boxes: {_told(boxes)} ({over_boxes:.1f} times)",
            "quicker",
            over_boxes > 1,
        ),
        Row(
            f"{job}, whole command",
            f"{command_s:.2f} s, {command_mb:.0f} MB",
            f"the union alone ({as_command:.0f} times)",
            "10 times",
            as_command >= 10,
        ),
        Row(
            f"{kind} {LARGE_SIDE} x {LARGE_SIDE} map through `mesh`",
            f"{large_s:.1f} s, {large_mb:.0f} MB",
            f"our {SIDE} x {SIDE}, both in Python ({per_pixel:.2f} times the time per pixel)",
            "within 1.5 times, under 4 GB",
            per_pixel <= 1.5 and large_mb < 4000,
        ),
    ]


def run() -> list[Row]:
    with TemporaryDirectory() as scratch:
        rows = [row for kind in ("rough", "smooth") for row in _layer_rows(kind, Path(scratch))]
        seconds, megabytes = fabkit_command("build", "form3", "-o", Path(scratch, "kit"))
    ours = f"{seconds:.1f} s, {megabytes:.0f} MB"
    return [*rows, Row("whole `form3` kit, with its checks", ours, "", "under 15 s", seconds < 15)]


def _time_one(mesher: str, source: str, repeats: str) -> None:
    thickness, out = np.load(source), Path(source).with_suffix(".stl")

    def job() -> None:
        globals()[mesher](thickness, out)

    times = []
    for _ in range(int(repeats)):
        out.unlink(missing_ok=True)  # replacing a file makes some file systems wait for the disk
        times.append(best_seconds(job, 1))
    print(json.dumps({"seconds": min(times), "triangles": (out.stat().st_size - 84) // 50}))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        _time_one(*sys.argv[1:])
    else:
        print(*run(), sep="\n")
