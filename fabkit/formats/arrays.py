"""The numeric arrays in a file of any common kind."""

import math
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from fabkit.core.errors import FabkitError, naming
from fabkit.formats.array_names import list_arrays, named_array, only_map
from fabkit.formats.files import check_file, check_size, damage_named
from fabkit.formats.images import IMAGE_SUFFIXES, read_pixels
from fabkit.formats.matrix import table_matrix
from fabkit.formats.table import read_tables

NUMERIC_KINDS = "biufc"
MAX_VALUES_A_FILE = 1_000_000_000


def _check_total(path: Path, sizes: Iterable[int]) -> None:
    """Compression lets a small file hold many large arrays."""
    if (total := sum(sizes)) > MAX_VALUES_A_FILE:
        raise FabkitError(
            f"{path}: its arrays claim {total:,} values, over the limit of {MAX_VALUES_A_FILE:,}; "
            "save the one that you need by itself"
        )


def _npy_array(file: IO[bytes], path: Path) -> np.ndarray | None:
    """None for an array of objects, which is never unpickled."""
    header = np.lib.format
    old = header.read_magic(file) == (1, 0)
    shape, _, dtype = (header.read_array_header_1_0 if old else header.read_array_header_2_0)(file)
    check_size(path, (*shape, dtype.itemsize // 8) if dtype.itemsize > 16 else shape)
    file.seek(0)
    return None if dtype.hasobject else header.read_array(file, allow_pickle=False)


def _npy(path: Path) -> Any:
    with path.open("rb") as file:
        array = _npy_array(file, path)
    if array is None:
        raise FabkitError(
            f"{path}: holds pickled Python objects, and loading them could run code; "
            "save plain arrays with numpy.save or numpy.savez"
        )
    return array


def _npz(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        _check_total(path, (archive.getinfo(name).file_size // 8 for name in members))
        return {name[:-4]: _npy_array(archive.open(name), path) for name in members}


def _check_hdf5_sizes(path: Path) -> None:
    import h5py

    sizes = []

    def measure(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            check_size(path, item.shape, name)
            sizes.append(math.prod(item.shape))

    with h5py.File(path, "r") as file:
        file.visititems(measure)
    _check_total(path, sizes)


def _hdf5(path: Path) -> Any:
    import h5py

    _check_hdf5_sizes(path)
    arrays = {}

    def visit(name: str, item: Any) -> None:
        for key in item.attrs:
            if key.endswith("m") and isinstance(item.attrs[key], np.number):  # such as step_mm
                arrays[f"{name}.{key}".lstrip(".")] = item.attrs[key]
        is_array = isinstance(item, h5py.Dataset) and item.shape is not None
        if is_array and (item.dtype.kind in NUMERIC_KINDS or item.dtype.names):
            unit = item.attrs.get("units", item.attrs.get("unit", ""))
            unit = unit.decode(errors="replace") if isinstance(unit, bytes) else unit
            arrays[f"{name} [{unit}]" if isinstance(unit, str) and unit else name] = item[()]

    with h5py.File(path, "r") as file:
        visit("", file)
        file.visititems(visit)
    return arrays


def _mat(path: Path) -> Any:
    import h5py
    from pymatreader import read_mat
    from scipy.io import whosmat

    if h5py.is_hdf5(path):
        _check_hdf5_sizes(path)
    else:
        for name, shape, _ in (stored := whosmat(path)):
            check_size(path, shape, name)
        _check_total(path, (math.prod(map(int, shape)) for _, shape, _ in stored))
    with warnings.catch_warnings(action="ignore"):
        return {name: item for name, item in read_mat(path).items() if not name.startswith("__")}


def _torch(path: Path) -> Any:
    from fabkit.formats.torch_file import read_torch

    return read_torch(path)


_READERS: dict[str, tuple[str, Callable[[Path], Any]]] = {
    ".npy": ("an NPY file", _npy),
    ".npz": ("an NPZ file", _npz),
    ".mat": ("a MAT file", _mat),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".he5", ".nxs"), ("an HDF5 file", _hdf5)),
    **dict.fromkeys((".pt", ".pth", ".ckpt"), ("a torch file", _torch)),
    **dict.fromkeys(IMAGE_SUFFIXES, ("an image", read_pixels)),
}
BINARY_SUFFIXES = tuple(_READERS)


def _flatten(item: Any, name: str) -> Iterator[tuple[str, np.ndarray]]:
    """Every array in nested structs, cells and dictionaries, under its dotted name."""
    if isinstance(item, np.ndarray | np.void) and item.dtype.names:
        item = {field: item[field] for field in item.dtype.names}
    elif isinstance(item, np.ndarray) and item.dtype.hasobject:
        item = list(item.ravel())
    if isinstance(item, Mapping | list):
        for key, inner in item.items() if isinstance(item, Mapping) else enumerate(item):
            yield from _flatten(inner, f"{name}.{key}" if name else str(key))
    elif isinstance(item, np.ndarray | np.number | int | float | complex):
        array = np.asarray(item)
        if array.dtype.kind in NUMERIC_KINDS and array.size:
            yield name, array


def read_arrays(path: str | Path) -> dict[str, np.ndarray]:
    """Every numeric array by name, in its stored type. A lone array has the file's name.

    MATLAB's arrays keep their rows and columns. Text and sheets lose their titles and labels.
    """
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        tables = read_tables(path)
        for table in tables.values():
            if table.cut_short:
                raise FabkitError(f"{path}: cut short after line {table.lines[-1]}; save it again")
        return {name or path.stem: table_matrix(table).values for name, table in tables.items()}
    check_file(path)
    kind, reader = _READERS[path.suffix.lower()]
    with damage_named(path, kind):
        arrays = {name or path.stem: array for name, array in _flatten(reader(path), "")}
    if not arrays:
        raise FabkitError(f"{path}: holds no array of numbers")
    return arrays


def read_array(path: str | Path, key: str | None = None) -> np.ndarray:
    """The array named `key`, or the file's only map."""
    arrays = read_arrays(path)
    with naming(path):
        if key is None:
            return only_map(arrays, "choose one with --key")
        if (array := named_array(arrays, key)) is None:
            raise FabkitError(f"no array is named '{key}'; --key takes {list_arrays(arrays)}")
        return array
