"""The simulating commands and functions, at the usual size and at ten times the pixels."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Row, best_seconds, fabkit_command

import fabkit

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
        "predict_images, one": lambda: fabkit.predict_images(stack, field[None], [1]),
        "diffuser_statistics, 50": lambda: fabkit.diffuser_statistics(design, 50),
    }


def _commands(folder):
    demo = folder / "demo"
    for command, limit in (
        (("--help",), 0.4),
        (("demo", "-o", demo), 120),
        (("init", "-o", demo / "design.toml"), None),
        (("evaluate", "form3"), None),
        (("verify", demo / "kit"), None),
        (("tolerance", "form3", "-o", demo / "tolerance"), None),
    ):
        seconds, megabytes = fabkit_command(*command)
        ours, target = f"{seconds:.3g} s, {megabytes:.0f} MB", f"under {limit} s" if limit else ""
        yield Row(f"`{command[0]}`", ours, "", target, limit and seconds < limit)


def run():
    with TemporaryDirectory() as scratch:
        yield from _commands(Path(scratch))
    usual, large = (_functions(_stack(side)) for side in SIDES)
    for name in usual:
        first, second = (best_seconds(jobs[name], 2) for jobs in (usual, large))
        yield Row(name, f"{first:.2g} s", f"ten times the pixels: {second:.2g} s")
