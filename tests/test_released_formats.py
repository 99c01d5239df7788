"""What fabkit 0.1.0 stored must open whole. These files are never made again."""

import shutil
from pathlib import Path

import numpy as np

import fabkit
from fabkit.formats.manifest import read_manifest

FORMAT_1 = Path(__file__).parent / "data/format-1"


def test_a_kit_of_format_1_opens_and_takes_a_new_part(tmp_path):
    kit = shutil.copytree(FORMAT_1 / "kit", tmp_path / "kit")
    stack = fabkit.load_stack(kit)
    assert stack.design.name == "stored" and len(stack.known_diffuser_seeds) > 0
    assert np.array_equal(stack.thickness_mm, np.load(kit / "thickness.npy"))
    fabkit.build_kit(kit, kit, only="layer_1")
    assert [part.name for part in read_manifest(kit).parts] == ["shim_200um", "layer_1"]


def test_a_stopped_run_of_format_1_ends_as_it_would_have(tmp_path):
    """The kit holds the layers of the same run, unbroken."""
    run = shutil.copytree(FORMAT_1 / "stopped-run", tmp_path / "run")
    unbroken = fabkit.load_stack(FORMAT_1 / "kit")
    resumed = fabkit.train(unbroken.design, run, resume=True, summarise=False)
    assert resumed.steps == 40
    assert (
        np.corrcoef(resumed.stack.thickness_mm.ravel(), unbroken.thickness_mm.ravel())[0, 1] > 0.95
    )
