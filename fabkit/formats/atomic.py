"""Writing so that a crash or a full disk never costs an earlier result."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from fabkit.core.errors import FabkitError

FORCE_HINT = "choose another name, or pass --force to replace it"


def refuse_existing(path: Path, force: bool) -> None:
    """Call before long work, so that a refusal comes first. An empty folder is free to use."""
    if not force and path.exists() and not (path.is_dir() and not any(path.iterdir())):
        raise FabkitError(f"{path} already exists; {FORCE_HINT}")


def unused_name(path: Path) -> Path:
    """`path`, or else the first of name-2, name-3 ... that is free."""
    stem, suffix = (path.name, "") if path.is_dir() else (path.stem, path.suffix)
    numbered = (path.with_name(f"{stem}-{number}{suffix}") for number in count(2))
    return next(one for one in chain([path], numbered) if not one.exists())


def _abandoned(draft: Path) -> bool:
    """Whether the draft's process has gone. On Windows the question would end the process."""
    try:
        if os.name == "posix":
            os.kill(int(draft.name.split("-")[1]), 0)
    except ProcessLookupError:
        return not any(draft.glob(".replaced-*"))  # those are an earlier result
    except (OSError, ValueError, OverflowError):
        pass
    return False


def _draft_beside(path: Path) -> Path:
    """A name for the draft, once those that killed commands left for this path are cleared."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for old in path.parent.glob(".partial-*"):
        if old.name.split("-", 2)[-1] == path.name and _abandoned(old):
            shutil.rmtree(old) if old.is_dir() else old.unlink()
    return path.with_name(f".partial-{os.getpid()}-{path.name}")


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename and ".partial-" not in str(error.filename):
            raise
        raise FabkitError(f"{path}: can't be written: {error.strerror or error}") from error


@contextmanager
def new_file(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a draft with the same suffix, which takes the place of `path` once it is complete."""
    refuse_existing(path, force)
    draft = _draft_beside(path)
    with _naming(path):
        try:
            yield draft
            draft.replace(path)
        finally:
            if draft.exists():
                draft.unlink()


def write_text(path: Path, text: str, force: bool = False) -> None:
    with new_file(path, force) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def new_folder(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a draft folder whose entries move into `path` once all of them are complete.

    With `force` each replaces the entry of its name, whole. Whatever else is in `path` stays.
    """
    refuse_existing(path, force)
    path = path.resolve()
    draft = _draft_beside(path)
    with _naming(path):
        draft.mkdir()
        try:
            yield draft
            if not path.exists():
                draft.rename(path)
                return
            for entry in sorted(draft.iterdir()):
                target = path / entry.name
                if target.is_dir():
                    target.rename(draft / f".replaced-{entry.name}")
                entry.replace(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
