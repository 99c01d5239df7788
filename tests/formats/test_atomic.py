import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fabkit
from fabkit import FabkitError
from fabkit.formats.atomic import new_file, new_folder, unused_name, write_text
from fabkit.formats.stack_folder import write_stack

FULL = OSError(errno.ENOSPC, "No space left on device")


def test_a_full_disk_leaves_the_earlier_file_and_folder_whole(tmp_path):
    (tmp_path / "kit").mkdir()
    (tmp_path / "kit/a").write_text("earlier")
    with pytest.raises(FabkitError, match="No space"), new_file(tmp_path / "kit/a", True) as draft:
        draft.write_text("half")
        raise FULL
    with pytest.raises(FabkitError, match="No space"), new_folder(tmp_path / "kit", True) as draft:
        (draft / "a").write_text("half")
        raise FULL
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a", "kit"]
    assert (tmp_path / "kit/a").read_text() == "earlier"


def test_replacing_a_folder_keeps_the_users_own_files(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with new_folder(tmp_path, force=True) as draft:
        (draft / "a").write_text("new")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "notes": "mine",
        "a": "new",
    }


def test_names_count_up(tmp_path):
    (tmp_path / "a.html").touch()
    assert unused_name(tmp_path / "a.html").name == "a-2.html"


def test_layers_that_claim_100_gigabytes_are_refused(tmp_path, small_design):
    write_stack(tmp_path, fabkit.Stack(small_design, np.ones((2, 48, 60))))
    with (tmp_path / "thickness.npy").open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (5, 50_000, 50_000)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(FabkitError, match=r"thickness\.npy: not a complete array"):
        fabkit.load_stack(tmp_path)


def test_the_draft_of_a_killed_command_is_cleared_and_a_running_one_is_not(tmp_path):
    with subprocess.Popen([sys.executable, "-c", ""]) as finished:
        pass
    dead, live = (tmp_path / f".partial-{pid}-kit" for pid in (finished.pid, os.getppid()))
    dead.mkdir()
    live.mkdir()
    with new_folder(tmp_path / "kit"):
        pass
    assert live.exists() and not dead.exists()


def test_a_swap_that_fails_halfway_is_undone(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).write_text("earlier")
    rename = Path.rename

    def failing(source, target):
        if source.name == "b" and target.name == "b":
            raise FULL
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(FabkitError, match="No space"), new_folder(tmp_path, True) as draft:
        for name in "ab":
            (draft / name).write_text("new")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == dict.fromkeys("ab", "earlier")


def test_a_folder_that_exists_is_filled_without_touching_its_parent(tmp_path):
    """It may be a mounted volume."""
    (tmp_path / "out").mkdir()
    with new_folder(tmp_path / "out") as draft:
        (draft / "a").touch()
        assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a"]


def test_the_longest_name_can_be_written(tmp_path):
    write_text(tmp_path / ("n" * 250 + ".csv"), "text")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["text"]


def test_folders_are_replaced_at_every_depth(tmp_path):
    for name in ("kit/stl/a.stl", "kit/stl/old.stl", "kit/stl/a.form"):
        write_text(tmp_path / name, "earlier")
    with new_folder(tmp_path, force=True) as draft:
        write_text(draft / "kit/stl/a.stl", "new")
    found = {path.name: path.read_text() for path in tmp_path.rglob("*.*")}
    assert found == {"a.stl": "new", "a.form": "earlier"}


def test_a_killed_command_with_this_ones_process_number_is_no_obstacle(tmp_path):
    (tmp_path / f".partial-{os.getpid()}-kit").mkdir()
    with new_folder(tmp_path / "kit"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["kit"]
