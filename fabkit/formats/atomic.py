"""Writing so that a crash or a full disk never costs an earlier result."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, count
from pathlib import Path

from fabkit.core.errors import FabkitError

DRAFT, REPLACED = ".partial-", ".replaced-"
DRAFT_NAME_LETTERS = 50
"""Of the target's name, so that the draft's is never the one that is too long."""


def _is_unused(folder: Path) -> bool:
    """Whether it holds nothing, or only the drafts of killed commands."""
    return all(entry.name.startswith(DRAFT) for entry in folder.glob("*"))


def _check_place(path: Path, folder: Path, taken: bool) -> None:
    if taken:
        raise FabkitError(
            f"{path} already exists; choose another name, or pass --force to replace it"
        )
    folder = next(one for one in (folder, *folder.parents) if os.path.lexists(one))
    if not folder.is_dir():
        raise FabkitError(f"{path}: can't be written, because {folder} is not a folder")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise FabkitError(f"{path}: can't be written, because {folder.resolve()} is read-only")
    disk = shutil.disk_usage(folder)
    if 0 < disk.total == disk.used:
        raise FabkitError(f"{path}: can't be written, because the disk is full")


def check_new_file(path: Path, force: bool) -> None:
    """Call before long work, so that a refusal comes first."""
    if path.is_dir():
        raise FabkitError(f"{path} is a folder; give the name of a file")
    _check_place(path, path.parent, path.exists() and not force)


def check_new_folder(path: Path, force: bool) -> None:
    """The same. An empty folder is free to use."""
    _check_place(path, path, not (force or _is_unused(path)))


def unused_name(path: Path) -> Path:
    """`path`, or else the first of name-2, name-3 ... that is free."""
    stem, suffix = (path.name, "") if path.is_dir() else (path.stem, path.suffix)
    numbered = (path.with_name(f"{stem}-{number}{suffix}") for number in count(2))
    return next(one for one in chain([path], numbered) if not one.exists())


def _abandoned(draft: Path) -> bool:
    """Whether the draft's process has gone. On Windows the question would end the process."""
    try:
        pid = int(draft.name.split("-")[1])
        if pid != os.getpid():  # in a container, every run may have the same number
            if os.name == "posix":
                os.kill(pid, 0)
            return False
    except ProcessLookupError:
        pass
    except (OSError, ValueError, OverflowError):
        return False
    return not any(draft.rglob(f"{REPLACED}*"))  # those are an earlier result


@lru_cache(64)
def _earlier_drafts(folder: Path) -> list[Path]:
    """Listed once, or the time to fill a folder would grow as the square of its files."""
    return list(folder.glob(f"{DRAFT}*"))


def _draft_in(folder: Path, name: str) -> Path:
    """A name for the draft, once those that killed commands left for this name are cleared."""
    name = name[-DRAFT_NAME_LETTERS:]
    folder.mkdir(parents=True, exist_ok=True)
    for old in _earlier_drafts(folder.absolute()):
        if old.name.split("-", 2)[-1] == name and _abandoned(old):
            _discard(old)
    return folder / f"{DRAFT}{os.getpid()}-{name}"


def _discard(draft: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


@contextmanager
def _drafting(path: Path, folder: Path, name: str) -> Iterator[Path]:
    """Errors name `path`, since the user has never heard of its draft."""
    draft = _draft_in(folder, name)
    try:
        yield draft
    except OSError as error:
        if error.filename and DRAFT not in str(error.filename):
            raise
        cause = error.strerror or f"{error}; is the disk full?"
        raise FabkitError(f"{path}: can't be written: {cause}") from error
    except FabkitError as error:
        if str(draft) not in str(error):
            raise
        raise FabkitError(str(error).replace(str(draft), str(path))) from error
    finally:
        _discard(draft)


@contextmanager
def new_file(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a draft with the same suffix, which takes the place of `path` once it is complete."""
    check_new_file(path, force)
    with _drafting(path, path.parent, path.name) as draft:
        yield draft
        draft.replace(path)


def write_text(path: Path, text: str, force: bool = False) -> None:
    with new_file(path, force) as draft:
        draft.write_text(text, encoding="utf-8", errors="replace", newline="\n")


def _moves(draft: Path, folder: Path, adding: bool, top: bool) -> Iterator[tuple[Path, Path]]:
    """The renames that put a draft's entries in `folder`, and what they replace in the draft."""
    new = {entry.name: entry for entry in sorted(draft.iterdir())}
    stale = set() if adding or top else {one.suffix for one in new.values() if one.is_file()}
    for old in sorted(folder.iterdir()):
        if old.is_dir() and (draft / old.name).is_dir():
            yield from _moves(new.pop(old.name), old, adding, top=False)
        elif old.name in new or old.suffix in stale:
            yield old, draft / f"{REPLACED}{old.name}"
    yield from ((entry, folder / name) for name, entry in new.items())


def _swap_in(draft: Path, folder: Path, adding: bool) -> None:
    """All of the draft's entries, or none."""
    moves = list(_moves(draft, folder, adding, top=True))
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.rename(source)
        raise


@contextmanager
def new_folder(path: Path, force: bool = False, adding: bool = False) -> Iterator[Path]:
    """Yield a draft folder whose entries move into `path` once all of them are complete.

    With `force` each file replaces that of its name. Unless `adding`, a subfolder also loses its
    other files of the same kinds, which would pass for part of the new result. All else stays.
    """
    check_new_folder(path, force)
    # A folder that exists may be on another disk than its parent, or the only writable one.
    place = path.resolve()
    with _drafting(path, place if place.exists() else place.parent, place.name) as draft:
        draft.mkdir()
        yield draft
        if place.exists():
            _swap_in(draft, place, adding)
        else:
            draft.rename(place)
