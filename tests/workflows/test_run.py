import json
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import fabkit
from fabkit import FabkitError
from fabkit.formats.stack_folder import write_stack
from fabkit.training.cells import Lattice, lattice_of
from fabkit.training.lesson import epoch_diffusers
from fabkit.workflows import run as runs


def thin(design, **recipe):
    return design.changed(training={"model": "thin"} | recipe)


def stop_at(fraction):
    def progress(stage, done):
        if done > fraction:
            raise KeyboardInterrupt

    return progress


def test_plates_learn_to_image_within_the_printers_limits(small_design, tmp_path):
    run = fabkit.train(small_design, tmp_path / "run", steps=250)
    scores, thickness = run.evaluation, np.load(tmp_path / "run/thickness.npy")
    assert scores.pcc > scores.no_layers.pcc + 0.1
    assert thickness.shape == (2, 48, 60) and thickness.min() >= 0.6 and thickness.max() <= 1.7
    assert not (tmp_path / "run/phase.npy").exists()
    assert fabkit.lossless_gain(small_design, thickness) <= 1.01
    assert json.loads((tmp_path / "run/run.json").read_text())["steps"] == 250
    assert "validation" in (tmp_path / "run/curve.csv").read_text()


def test_screens_learn_and_their_plates_delay_the_light_as_much(small_design, tmp_path):
    run = fabkit.train(thin(small_design), tmp_path / "run", steps=400)
    assert run.evaluation.ideal.pcc > run.evaluation.no_layers.pcc + 0.1
    stack = fabkit.load_stack(tmp_path / "run")
    mismatch = np.exp(
        1j * (2 * np.pi * stack.thickness_mm / small_design.wave_mm - stack.phase_rad)
    )
    assert abs(mismatch.mean((1, 2))).min() > 0.99


def test_a_higher_floor_buys_more_light(small_design):
    low, high = (
        fabkit.train(thin(small_design, least_efficiency=floor), steps=400).curve[-1].efficiency
        for floor in (0.01, 0.6)
    )
    assert high > 1.2 * low


def test_the_papers_recipe_keeps_to_each_epochs_diffusers(small_design):
    design = thin(small_design, recipe="paper", diffusers_per_epoch=1, epochs=2, learning_rate=0.1)
    stack = fabkit.train(design, steps=300).stack
    assert list(stack.known_diffuser_seeds) == epoch_diffusers(design, 1)
    objects = fabkit.sample_objects(design, "strokes", 8)
    known, new = (
        np.corrcoef(
            fabkit.predict_images(stack, objects, seeds, model="thin").ravel(), objects.ravel()
        )[0, 1]
        for seeds in (stack.known_diffuser_seeds * 8, range(8))
    )
    assert known > new + 0.1


def test_a_seed_repeats_and_another_differs(small_design):
    one, again, other = (
        fabkit.train(small_design, steps=12, seed=seed).stack for seed in (1, 1, 2)
    )
    assert np.array_equal(one.thickness_mm, again.thickness_mm)
    assert not np.array_equal(one.thickness_mm, other.thickness_mm)


@pytest.mark.parametrize(("model", "fraction"), [("thin", 0.3), ("thin", 0.9), ("printed", 0.55)])
def test_a_resumed_run_ends_as_an_unbroken_one(
    small_design, tmp_path, monkeypatch, model, fraction
):
    monkeypatch.setattr(runs, "CHECKPOINT_SECONDS", -1)
    design = small_design.changed(training={"model": model})
    with pytest.raises(KeyboardInterrupt):
        fabkit.train(design, tmp_path, steps=40, seed=3, progress=stop_at(fraction))
    with pytest.raises(FabkitError, match="--resume"):
        fabkit.train(design, tmp_path, steps=40)
    with pytest.raises(FabkitError, match=r"another training\.seed"):
        fabkit.train(design, tmp_path, seed=4, resume=True)
    with pytest.raises(FabkitError, match="other objects"):
        fabkit.train(design, tmp_path, data=np.eye(5)[None], resume=True)
    resumed = fabkit.train(design, tmp_path, resume=True, summarise=False).stack
    unbroken = fabkit.train(design, steps=40, seed=3).stack
    assert np.array_equal(resumed.screens_rad, unbroken.screens_rad)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_command_resumes(small_design, tmp_path, fabkit_cli, stop):
    fabkit.init_design(tmp_path / "d.toml", thin(small_design))
    command = ["train", tmp_path / "d.toml", "-o", tmp_path / "a run é", "--steps", "400"]
    with subprocess.Popen(
        [sys.executable, "-m", "fabkit", *command], stderr=subprocess.PIPE
    ) as child:
        while not (tmp_path / "a run é/checkpoint.npz").exists() and child.poll() is None:
            time.sleep(0.01)
        child.send_signal(stop)
        assert b"Traceback" not in child.stderr.read()
    assert child.returncode != 0
    assert "--resume" in fabkit_cli("evaluate", tmp_path / "a run é").err
    assert json.loads(fabkit_cli(*command, "--resume", "--json").out)["steps"] == 400


def test_a_finished_run_is_not_replaced_unasked(small_design, tmp_path):
    first = fabkit.train(thin(small_design), tmp_path, steps=1, summarise=False)
    with pytest.raises(FabkitError, match="--force"):
        fabkit.train(small_design, tmp_path, steps=2)
    assert np.array_equal(fabkit.load_stack(tmp_path).phase_rad, first.stack.phase_rad)
    fabkit.train(small_design, tmp_path, steps=2, force=True, summarise=False)
    assert not (tmp_path / "phase.npy").exists()
    with (tmp_path / "design.toml").open("a") as design:
        design.write("# my note")
    fabkit.train(small_design, tmp_path, resume=True, summarise=False)
    assert (tmp_path / "design.toml").read_text().endswith("my note")


def test_a_damaged_checkpoint_is_named(small_design, tmp_path):
    (tmp_path / "checkpoint.npz").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(FabkitError, match=r"checkpoint\.npz: damaged"):
        fabkit.train(small_design, tmp_path, resume=True)


def test_someone_elses_screens_are_refined_for_printing(small_design):
    theirs = fabkit.train(thin(small_design), steps=300).stack
    given = fabkit.Imported([theirs.phase_rad], "rad")
    refined = fabkit.train(small_design, start=given, steps=120).stack
    before, after = (fabkit.evaluate(stack, count=16).pcc for stack in (theirs, refined))
    assert after > before + 0.02
    assert np.corrcoef(theirs.thickness_mm.ravel(), refined.thickness_mm.ravel())[0, 1] > 0.3


def test_layers_with_cells_are_refined_as_cells():
    stack = fabkit.load_stack("form3")
    assert lattice_of(stack.thickness_mm, stack.design) == Lattice(14, hexagonal=True)
    assert lattice_of(np.random.default_rng(0).random((4, 240, 240)), stack.design) is None
    run = fabkit.train(
        stack.design.changed(material={"index": 1.76}), start=stack, steps=2, summarise=False
    )
    assert {point.stage for point in run.curve} <= {"refining", "polishing"}
    assert np.abs(run.stack.thickness_mm - stack.thickness_mm).max() < 0.11


def test_two_processes_train_as_one_does_and_one_of_them_writes(small_design, tmp_path):
    """The checkpoint holds Adam's running mean of the gradients."""
    design = thin(small_design, recipe="paper", batch=7, diffusers_per_epoch=2)
    fabkit.init_design(tmp_path / "d.toml", design)
    fabkit.train(design, tmp_path / "one", steps=3, summarise=False)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = ["-m", "fabkit", "train", "d.toml", "-o", "two", "--steps", "3", "--json"]
    done = subprocess.run(
        [*torchrun, *loopback, *command, "--device", "cpu"],
        cwd=tmp_path,
        capture_output=True,
        timeout=200,
    )
    assert done.returncode == 0, done.stderr.decode()
    assert json.loads(done.stdout)["steps"] == 3
    one, two = (
        np.load(tmp_path / name / "checkpoint.npz")["mean.pixels"] for name in ("one", "two")
    )
    assert np.linalg.norm(one - two) < 1e-3 * np.linalg.norm(one)


def test_training_passes_on_what_was_assumed_of_imported_layers(small_design):
    given = fabkit.Imported([np.random.default_rng(0).random((2, 50, 50)) * 6], "rad")
    warnings = fabkit.train(thin(small_design), start=given, steps=1).warnings
    assert "2 x 50 x 50 pixels" in " ".join(warnings)


def test_a_checkpoint_of_a_later_format_is_not_called_damaged(small_design, tmp_path):
    about = np.frombuffer(b'{"format_version": 2}', np.uint8)
    np.savez(tmp_path / "checkpoint.npz", about=about)
    with pytest.raises(FabkitError, match="newer fabkit"):
        fabkit.train(small_design, tmp_path, resume=True)


def test_a_stopped_replacement_keeps_the_earlier_layers_and_can_go_on(small_design, tmp_path):
    first = fabkit.train(small_design, tmp_path, steps=1, summarise=False).stack
    with pytest.raises(KeyboardInterrupt):
        fabkit.train(small_design, tmp_path, steps=9, force=True, progress=stop_at(0.3))
    assert np.array_equal(fabkit.load_stack(tmp_path).thickness_mm, first.thickness_mm)
    with pytest.raises(FabkitError, match="--resume"):
        fabkit.train(small_design, tmp_path, steps=9)
    fabkit.train(small_design, tmp_path, resume=True, summarise=False)
    assert json.loads((tmp_path / "run.json").read_text())["steps"] == 9


def test_objects_that_vanish_on_the_grid_stop_training_at_once(small_design):
    lines = np.random.default_rng(0).random((6, 1, 400))
    with pytest.raises(FabkitError, match="step 1 lets no light through"):
        fabkit.train(small_design.changed(training={"bar_share": 0}), data=lines, steps=10**6)


@pytest.mark.parametrize(
    ("file", "spoil", "cause"),
    [
        (
            "design.toml",
            lambda path: path.write_bytes(path.read_bytes().split(b"[scan]")[0]),
            "cut",
        ),
        ("thickness.npy", lambda path: np.save(path, -np.load(path)), "negative"),
        ("thickness.npy", lambda path: np.save(path, np.load(path) / 1000), "metres"),
        ("layers.json", lambda path: path.write_text("[" * 10**5), "damaged"),
    ],
)
def test_a_spoilt_run_is_not_taken_for_another(small_design, tmp_path, file, spoil, cause):
    write_stack(tmp_path, fabkit.Stack(small_design, np.ones((2, 48, 60))))
    spoil(tmp_path / file)
    with pytest.raises(FabkitError, match=cause):
        fabkit.load_stack(tmp_path)


def test_a_run_stands_for_its_layers_in_python(small_design):
    run = fabkit.train(small_design, steps=2)
    assert fabkit.evaluate(run, count=12) == run.evaluation
    assert fabkit.load_design(run) == run.stack.design
    assert len(repr(run)) < 1200
