"""Whole commands under limits that the system enforces."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import fabkit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")

# Without its capabilities, even root is bound by a folder's mode.
AS_A_USER = (
    "from ctypes import *; CDLL(None).capset((c_uint32 * 2)(0x20080522, 0), (c_uint32 * 6)())"
)
LITTLE_MEMORY = "import torch; from resource import *; setrlimit(RLIMIT_DATA, (2**31, 2**31))"
SMALL_FILES = "from resource import *; setrlimit(RLIMIT_FSIZE, (30_000, 30_000))"


@pytest.fixture(scope="module")
def made(small_design, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    design = small_design.changed(parts={"objects": ["bars:3"], "diffusers": ["B1"]})
    run = fabkit.train(design, folder / "run", steps=1, summarise=False)
    fabkit.build_kit(run, folder / "kit", predict=False)
    fabkit.init_design(folder / "other.toml", design.changed(wavelength_mm=0.7))
    fabkit.init_design(folder / "huge.toml", design.changed(grid={"rows": 4096, "columns": 4096}))
    fabkit.write_scan(folder / "day/a.csv", fabkit.Scan.centred(np.eye(12), 1))
    return folder


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made, tmp_path / "my résumé")


def limited(limit, folder, words):
    script = f"{limit}; from fabkit.cli.main import main; main()"
    command = [sys.executable, "-B", "-c", script, *words.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)
    assert not re.search(r"Traceback|\.partial|leaked", done.stderr)
    return done


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "train other.toml -o locked/run",
        "build run -o locked",
        "verify kit -o locked/page.html",
        "tolerance run -o locked/deep/er",
        "analyze day -o locked/results",
        "reproduce -o locked",
    ],
)
def test_a_read_only_folder_is_refused_before_any_work(folder, words):
    (folder / "locked").mkdir(0o555)
    done = limited(AS_A_USER, folder, words)
    assert done.returncode == 1 and "locked is read-only" in done.stderr
    assert "%" not in done.stderr


def test_a_read_only_kit_can_be_verified(folder):
    (folder / "kit").chmod(0o555)
    assert limited(AS_A_USER, folder, "verify kit --count 1").returncode == 0
    assert (folder / "verify.html").is_file()


@pytest.mark.parametrize(
    ("limit", "words", "cause"),
    [
        (SMALL_FILES, "build run -o kit --force", "kit: can't be written"),
        (SMALL_FILES, "build run -o kit --force --only layer_1", "kit: can't be written"),
        (AS_A_USER, "build run -o kit --force --object digit:1", "Permission denied"),
        (LITTLE_MEMORY, "train huge.toml -o ../new --steps 1", "not enough memory"),
    ],
    ids=["disk full", "disk full, one part", "locked subfolder", "memory"],
)
def test_a_command_that_fails_leaves_everything_as_it_was(folder, limit, words, cause):
    (folder / "kit/stl").chmod(0o555 if limit == AS_A_USER else 0o755)
    before = contents(folder)
    done = limited(limit, folder, words)
    assert done.returncode == 1 and cause in done.stderr
    assert contents(folder) == before


def test_a_full_disk_never_leaves_a_new_design_beside_old_layers(folder):
    before = fabkit.load_stack(folder / "run")
    done = limited(SMALL_FILES, folder, "train other.toml -o run --steps 1 --force")
    assert done.returncode == 1 and "run: can't be written" in done.stderr
    assert fabkit.load_design(folder / "run") == before.design
