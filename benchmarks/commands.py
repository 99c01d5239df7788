"""The simulating commands and functions, at the usual size and at ten times the pixels."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Row, best_seconds, fabkit_command

import fabkit
from fabkit.formats.stack_folder import write_stack

SIDES = (240, 760)


def _stack(side):
    """The bundled plates, repeated over a wider aperture."""
    bundled = fabkit.load_stack("form3")
    design = bundled.design.changed(grid={"rows": side, "columns": side})
    margin = (side - 240) // 2
    return fabkit.Stack(design, np.pad(bundled.thickness_mm, [(0,), (margin,), (margin,)], "wrap"))


def _functions(stack):
    design, field = stack.design, np.ones(stack.design.grid.shape)
    gap = {"pitch_mm": 0.3, "wavelength_mm": 0.75, "distance_mm": 40}
    return {
        "propagate": lambda: fabkit.propagate(field, **gap),
        "propagate_screens": lambda: fabkit.propagate_screens(field, stack.screens_rad, design),
        "propagate_plates": lambda: fabkit.propagate_plates(field, stack.thickness_mm, design),
        "diffuser_statistics, 50": lambda: fabkit.diffuser_statistics(design, 50),
    }


def run():
    rows, stacks = [], [_stack(side) for side in SIDES]
    usual, large = map(_functions, stacks)
    for name in usual:
        first, second = (best_seconds(jobs[name], 2) * 1e3 for jobs in (usual, large))
        rows.append(Row(name, f"{first:.3g} ms", f"ten times the pixels: {second:.4g} ms"))
    with TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(side)) for side in SIDES]
        for folder, stack in zip(folders, stacks, strict=True):
            write_stack(folder, stack)
        scaled = {
            "evaluate --count 4": lambda run: ("evaluate", run, "--count", 4),
            "train --steps 50": lambda run: ("train", run, "-o", run / "run", "--steps", 50),
        }
        for name, command in scaled.items():
            first, second = (
                "{:.1f} s, {:.0f} MB".format(*fabkit_command(*command(one))) for one in folders
            )
            rows.append(Row(name, first, f"ten times the pixels: {second}"))
        demo = Path(scratch, "demo")
        for command, limit in (
            (("--help",), 0.4),
            (("demo", "-o", demo), 120),
            (("init", "-o", demo / "design.toml"), None),
            (("evaluate", "form3"), None),
            (("verify", demo / "kit"), None),
            (("tolerance", "form3", "-o", demo / "tolerance"), None),
        ):
            seconds, megabytes = fabkit_command(*command)
            ours, target = f"{seconds:.3g} s, {megabytes:.0f} MB", f"{limit} s" if limit else ""
            rows.append(Row(command[0], ours, "", target, limit and seconds < limit))
    return rows
