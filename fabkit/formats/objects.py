"""Training objects from IDX files, arrays and folders of images, and MNIST by download."""

import gzip
import hashlib
import math
import os
import struct
import urllib.request
import zlib
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress, silent
from fabkit.core.targets import resizing_matrix
from fabkit.formats.arrays import read_array
from fabkit.formats.atomic import new_file
from fabkit.formats.files import checksum
from fabkit.formats.images import read_image

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
MNIST_SHA256 = {
    "train-images-idx3-ubyte.gz": (
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
    ),
    "t10k-images-idx3-ubyte.gz": "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
}
MAX_DOWNLOAD_BYTES, MAX_PIXELS = 20_000_000, 2_000_000_000
IDX_IMAGES = b"\x00\x00\x08\x03"
TRAINING_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}
"""Fewer than `read_image` takes. More would change a folder's fingerprint, and stop a resume."""
MAX_IMAGE_SIDE = 160
TEST_NAMES = ("t10k", "test")


def _download(name: str, progress: Progress) -> Path:
    path = Path(os.environ.get("FABKIT_CACHE") or user_cache_path("fabkit")) / "mnist" / name
    if path.is_file() and checksum(path) == MNIST_SHA256[name]:
        return path
    url = os.environ.get("FABKIT_MNIST_URL", MNIST_URL).rstrip("/") + "/" + name
    progress(f"downloading {url}", 0)
    try:
        with urllib.request.urlopen(url, timeout=30) as response:
            content = response.read(MAX_DOWNLOAD_BYTES)
    except OSError as error:
        raise FabkitError(
            f"{url}: can't be downloaded ({error}); give --data a folder of MNIST's files, "
            "or use --data strokes, which needs no download"
        ) from None
    if hashlib.sha256(content).hexdigest() != MNIST_SHA256[name]:
        raise FabkitError(f"{url}: the download's checksum is wrong, so it was not kept; try again")
    with new_file(path, force=True) as draft:
        draft.write_bytes(content)
    return path


def read_idx(path: Path) -> np.ndarray:
    """(count, rows, columns) bytes from an IDX file of images, gzipped or not."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            header = file.read(16)
            if len(header) < 16 or header[:4] != IDX_IMAGES:
                raise FabkitError(f"{path}: not an IDX file of 8-bit images")
            shape = struct.unpack(">3I", header[4:])
            if math.prod(shape) > MAX_PIXELS:
                raise FabkitError(f"{path}: claims {shape} pixels; the limit is {MAX_PIXELS:,}")
            pixels = file.read(math.prod(shape))
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise FabkitError(f"{path}: damaged or cut short ({error})") from None
    if len(pixels) < math.prod(shape):
        raise FabkitError(f"{path}: cut short; its header promises {shape[0]} images")
    return np.frombuffer(pixels, np.uint8).reshape(shape)


def find_idx(data: str | Path, test: bool, progress: Progress = silent) -> Path | None:
    """The training or test images of `mnist`, or of a folder laid out like it."""
    prefixes = TEST_NAMES if test else ("train",)
    if str(data).lower() == "mnist" and not Path(data).exists():
        return _download(f"{prefixes[0]}-images-idx3-ubyte.gz", progress)
    files = sorted(Path(data).iterdir()) if Path(data).is_dir() else []
    for path in files:
        name = path.name.lower()
        if "idx3" in name and any(prefix in name for prefix in prefixes) and path.is_file():
            return path
    return None


def read_mnist(data: str | Path = "mnist", test: bool = False) -> np.ndarray:
    """All the training or test images of `mnist`, of a folder like it, or of one IDX file."""
    path = Path(data) if Path(data).is_file() else find_idx(data, test)
    if path is None:
        wanted = "t10k" if test else "train"
        raise FabkitError(f"{data}: holds no {wanted}-images-idx3-ubyte file")
    return read_idx(path)


def _read_folder(folder: Path, progress: Progress) -> np.ndarray:
    paths = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in TRAINING_SUFFIXES and not path.name.startswith(".")
    )
    if not paths:
        raise FabkitError(f"{folder}: holds neither IDX training images nor picture files")
    if len(paths) * MAX_IMAGE_SIDE**2 > MAX_PIXELS:
        raise FabkitError(f"{folder}: over {MAX_PIXELS // MAX_IMAGE_SIDE**2:,} pictures")
    images = np.empty((len(paths), MAX_IMAGE_SIDE, MAX_IMAGE_SIDE), np.uint8)
    for number, path in enumerate(paths):
        progress(f"reading {len(paths)} pictures", 0)
        image = read_image(path)
        down, across = (
            resizing_matrix(size, MAX_IMAGE_SIDE, 1, MAX_IMAGE_SIDE * size / max(image.shape))
            for size in image.shape
        )
        images[number] = np.rint(255 * down @ image @ across.T)
    return images


def _read_stacked(path: Path) -> np.ndarray:
    images = read_array(path)
    images = images[None] if images.ndim == 2 else images
    if images.ndim != 3 or np.iscomplexobj(images):
        raise FabkitError(f"{path}: has shape {images.shape}; objects are (count, rows, columns)")
    return images


def read_objects(
    data: str | Path, test: bool = False, progress: Progress = silent
) -> tuple[np.ndarray, bool]:
    """(count, rows, columns) pictures, bright where open, and whether they are a test set."""
    path = Path(data)
    if test and (idx := find_idx(data, True, progress)):
        return read_idx(idx), True
    if idx := find_idx(data, False, progress):
        return read_idx(idx), False
    if path.is_dir():
        return _read_folder(path, progress), False
    if not path.is_file():
        raise FabkitError(f"{data}: no such file or folder; --data takes strokes, mnist or a path")
    if "idx" in path.name.lower() or path.suffix.lower() == ".gz":
        return read_idx(path), any(word in path.name.lower() for word in TEST_NAMES)
    return _read_stacked(path), False
