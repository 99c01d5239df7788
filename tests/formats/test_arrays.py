import pickle
import zipfile

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import tifffile
from PIL import Image

from fabkit.core.errors import FabkitError
from fabkit.formats.arrays import read_array, read_arrays

MAP = np.random.default_rng(0).uniform(-3, 3, (5, 7)).round(4)


def _mat73(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["phase"] = array.T  # MATLAB stores columns first
        file["phase"].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def _hdf5(path, array):
    with h5py.File(path, "w") as file:
        file["run/phase"], file["run/pitch"], file["run/note"] = array, 0.3, "text"


def _xlsx(path, array):
    book = openpyxl.Workbook()
    for row in [["Layer 1"], [], *array.tolist()]:
        book.active.append(row)
    book.save(path)


WRITERS = {
    "a.npy": np.save,
    "a.npz": lambda path, a: np.savez_compressed(path, phase=a, pitch=0.3, x=np.arange(7)),
    "five.mat": lambda path, a: scipy.io.savemat(path, {"s": {"phase": a, "name": "x"}}),
    "seven.mat": _mat73,
    "a.h5": _hdf5,
    "a.tif": tifffile.imwrite,
    "a.xlsx": _xlsx,
    "a.txt": lambda path, a: np.savetxt(path, a, header="phase 5 7"),
    "indexed.csv": lambda path, a: pd.DataFrame(a).to_csv(path),
    "headed.csv": lambda path, a: pd.DataFrame(a).to_csv(path, index=False),
    "r.csv": lambda path, a: pd.DataFrame(a).add_prefix("V").to_csv(path),
    "german.CSV": lambda path, a: pd.DataFrame(a).to_csv(
        path, sep=";", decimal=",", header=False, index=False
    ),
    "unicode.txt": lambda path, a: pd.DataFrame(a).to_csv(
        path, sep="\t", encoding="utf-16", header=False, index=False
    ),
    "printed.txt": lambda path, a: path.write_text(pd.DataFrame(a).to_string()),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_map_keeps_its_rows_and_columns(tmp_path, name):
    WRITERS[name](tmp_path / name, MAP)
    np.testing.assert_allclose(read_array(tmp_path / name), MAP)


@pytest.mark.parametrize(
    "array",
    [
        np.add.outer(range(5), range(6)),
        np.outer(range(5), range(6)),
        np.tile(np.arange(6), (4, 1)),
        np.ones((1, 5)),
        np.ones((5, 1)),
    ],
)
def test_ramps_and_strips_are_not_taken_for_labels(tmp_path, array):
    np.savetxt(tmp_path / "a.csv", array, delimiter=",")
    np.testing.assert_array_equal(read_array(tmp_path / "a.csv"), array)


def test_sixteen_bit_images_keep_their_levels(tmp_path):
    levels = (np.arange(35).reshape(5, 7) * 1800).astype(np.uint16)
    Image.fromarray(levels).save(tmp_path / "a.png")
    Image.fromarray(levels).save(tmp_path / "a.tiff", compression="tiff_lzw")
    for name in ("a.png", "a.tiff"):
        np.testing.assert_array_equal(read_array(tmp_path / name), levels)


def test_several_candidates_are_listed_and_chosen_by_key(tmp_path):
    np.savez(tmp_path / "a.npz", first=MAP, second=2 * MAP)
    with pytest.raises(FabkitError, match=r"first \(5 x 7\), second \(5 x 7\).*--key"):
        read_array(tmp_path / "a.npz")
    np.testing.assert_array_equal(read_array(tmp_path / "a.npz", "Second"), 2 * MAP)


def test_a_state_dict_saved_on_a_gpu_loads(tmp_path):
    import torch

    torch.save({"model": {"layers.0.phase": torch.tensor(MAP)}, "epoch": 3}, tmp_path / "cpu.pt")
    with (
        zipfile.ZipFile(tmp_path / "cpu.pt") as cpu,
        zipfile.ZipFile(tmp_path / "gpu.pt", "w") as gpu,
    ):
        for name in cpu.namelist():
            gpu.writestr(name, cpu.read(name).replace(b"X\x03\0\0\0cpu", b"X\x06\0\0\0cuda:0"))
    assert b"cuda:0" in (tmp_path / "gpu.pt").read_bytes()
    np.testing.assert_array_equal(read_arrays(tmp_path / "gpu.pt")["model.layers.0.phase"], MAP)


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_pickles_are_never_run(tmp_path):
    marker = _Touches(tmp_path / "ran")
    np.save(tmp_path / "a.npy", np.array([marker]), allow_pickle=True)
    (tmp_path / "a.pt").write_bytes(pickle.dumps(marker))
    for name in ("a.npy", "a.pt"):
        with pytest.raises(FabkitError, match="could run code"):
            read_arrays(tmp_path / name)
    assert not marker.path.exists()


def test_enormous_headers_are_refused_unread(tmp_path):
    shape = (120_000, 120_000)
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": shape}
        )
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.write(tmp_path / "a.npy", "a.npy")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", shape, "f8", chunks=True)
    for name in ("a.npy", "a.npz", "a.h5"):
        with pytest.raises(FabkitError, match="120000 x 120000 values, over the limit"):
            read_arrays(tmp_path / name)


@pytest.mark.parametrize(
    "name", [name for name in WRITERS if name[-3:].lower() not in ("csv", "txt")]
)
def test_empty_cut_and_random_files_are_named(tmp_path, name):
    WRITERS[name](path := tmp_path / name, MAP)
    whole = path.read_bytes()
    for content in (b"", whole[: len(whole) // 2], np.random.default_rng(0).bytes(900)):
        path.write_bytes(content)
        with pytest.raises(FabkitError, match=name):
            read_arrays(path)


def test_a_file_whose_end_a_crash_has_zeroed_is_not_a_smaller_map(tmp_path):
    values = np.random.default_rng(0).integers(0, 255, (40, 40), np.uint8)
    np.savetxt(tmp_path / "map.csv", values, "%3d", ",")
    Image.fromarray(values).save(tmp_path / "map.png")
    for path in tmp_path.iterdir():
        content = path.read_bytes()
        path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))
        with pytest.raises(FabkitError, match="cut short"):
            read_array(path)


def test_many_large_arrays_in_a_small_file_are_refused(tmp_path):
    with h5py.File(tmp_path / "many.h5", "w") as file:
        for number in range(20):
            file.create_dataset(str(number), (9000, 9000), float)
    with pytest.raises(FabkitError, match="1,620,000,000 values"):
        read_array(tmp_path / "many.h5")
