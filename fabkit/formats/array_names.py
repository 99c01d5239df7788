"""Choosing among the arrays of a file, by name or by shape."""

import re
from collections.abc import Mapping

import numpy as np

from fabkit.core.errors import FabkitError, list_some

LISTED_CANDIDATES = 12


def list_arrays(arrays: Mapping[str, np.ndarray]) -> str:
    listed = [
        f"{name} ({' x '.join(map(str, array.shape)) or 1})" for name, array in arrays.items()
    ]
    return list_some(listed, LISTED_CANDIDATES)


def matching_name(names: Mapping[str, object], key: str) -> str | None:
    """The name that `key` gives exactly, or else alone in another case or without group or unit."""
    if key in names:
        return key
    tail = re.compile(rf"(.*[./])?{re.escape(key.strip('/'))}( \[.*\])?", re.IGNORECASE)
    matches = [name for name in names if tail.fullmatch(name)]
    return matches[0] if len(matches) == 1 else None


def maps_among(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The arrays that extend in at least two directions."""
    return {name: array for name, array in arrays.items() if np.squeeze(array).ndim >= 2}


def _cells(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Each cell array or list that holds only maps of one shape, as (cells, rows, columns)."""
    members: dict[str, list[np.ndarray]] = {}
    for name, array in arrays.items():
        parent, _, number = name.rpartition(".")
        if number == str(len(members.get(parent, ()))):
            members.setdefault(parent, []).append(np.squeeze(array))
    return {
        parent: np.stack(maps)
        for parent, maps in members.items()
        if maps[0].ndim == 2 and len({one.shape for one in maps}) == 1
    }


def named_array(arrays: Mapping[str, np.ndarray], key: str) -> np.ndarray | None:
    """A cell array's name gives all its maps, and masks{2} counts from 1, as in MATLAB."""
    key = re.sub(r"\{(\d{1,9})\}", lambda cell: f".{int(cell[1]) - 1}", key)
    if name := matching_name(arrays, key):
        return arrays[name]
    return cells[name] if (name := matching_name(cells := _cells(arrays), key)) else None


def only_map(arrays: Mapping[str, np.ndarray], mend: str) -> np.ndarray:
    """Scalars and vectors beside it don't count. The maps of one cell array are a stack."""
    candidates = maps_among(arrays) or arrays
    if len(candidates) == 1:
        return next(iter(candidates.values()))
    for stack in _cells(candidates).values():
        if len(stack) == len(candidates):
            return stack
    raise FabkitError(f"holds several arrays: {list_arrays(candidates)}; {mend}")
