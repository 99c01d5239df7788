"""What holds for files of every kind: size limits, damage, checksums and order."""

import hashlib
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fabkit.core.errors import FabkitError

MAX_FILE_BYTES, MAX_VALUES = 2_000_000_000, 100_000_000


def check_file(path: Path) -> None:
    """Refuse what no reader could use, before any of it is read."""
    if not path.is_file():
        raise FabkitError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    size = path.stat().st_size
    if size == 0:
        raise FabkitError(f"{path}: the file is empty")
    if size > MAX_FILE_BYTES:
        raise FabkitError(f"{path}: {size:,} bytes is over the limit of {MAX_FILE_BYTES:,}")


@contextmanager
def damage_named(path: Path, kind: str) -> Iterator[None]:
    """Other people's parsers raise every sort of error on a damaged file."""
    try:
        yield
    except (FabkitError, PermissionError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200] or type(error).__name__
        raise FabkitError(f"{path}: damaged, cut short or not {kind} ({cause})") from None


def check_size(path: Path, shape: tuple[int, ...], name: str = "the array") -> None:
    """Call with a header's claim, before memory is taken for it."""
    if math.prod(map(int, shape)) > MAX_VALUES:
        size = " x ".join(map(str, shape))
        raise FabkitError(f"{path}: {name} claims {size} values, over the limit of {MAX_VALUES:,}")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def natural_order(name: str) -> str:
    """A key that puts layer2 before layer10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
