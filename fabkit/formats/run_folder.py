"""A run's own files: its checkpoint, its curve and its summary."""

import io
import json
import zipfile
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from fabkit.core.design import Design, parse_design
from fabkit.core.errors import FabkitError
from fabkit.formats.atomic import new_file
from fabkit.formats.stack_folder import CHECKPOINT_FILE
from fabkit.training.state import Point, State, Values

SUMMARY_FILE, CURVE_TABLE, CURVE_PICTURE = "run.json", "curve.csv", "curve.png"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    design: Design
    data: str
    """What --data was, to find the objects again."""
    fingerprint: str
    start: np.ndarray | None
    state: State
    arrays: Values


def write_checkpoint(run: Path, saved: Checkpoint) -> None:
    """Plain arrays and one JSON text, so that opening it never runs code."""
    about = {
        "format_version": FORMAT_VERSION,
        "design": saved.design.model_dump(mode="json"),
        "data": saved.data,
        "fingerprint": saved.fingerprint,
        "state": asdict(saved.state),
    }
    arrays = saved.arrays | {"about": np.frombuffer(json.dumps(about).encode(), np.uint8)}
    if saved.start is not None:
        arrays["start"] = saved.start
    with new_file(run / CHECKPOINT_FILE, force=True) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def parse_checkpoint(content: bytes, path: Path) -> Checkpoint:
    try:
        arrays = dict(np.load(io.BytesIO(content)))
        about = json.loads(arrays.pop("about").tobytes())
        if about["format_version"] != FORMAT_VERSION:
            raise FabkitError(f"{path}: written by a newer fabkit; upgrade")
        design = parse_design(about["design"], str(path))
        state = TypeAdapter(State).validate_python(about["state"])
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError
        start = arrays.pop("start", None)
        return Checkpoint(design, about["data"], about["fingerprint"], start, state, arrays)
    except FabkitError:
        raise
    except (ValueError, KeyError, EOFError, TypeError, MemoryError, zipfile.BadZipFile):
        raise FabkitError(f"{path}: damaged; start the run again with --force") from None


def curve_csv(curve: list[Point]) -> str:
    rows = [[field.name for field in fields(Point)], *map(astuple, curve)]
    cells = ((f"{one:.6g}" if isinstance(one, float) else str(one) for one in row) for row in rows)
    return "".join(",".join(row) + "\n" for row in cells)
