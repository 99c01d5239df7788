"""Every job at the usual size and at ten times it, with no start-up time to hide behind."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from harness import Row, best_seconds

import fabkit
from fabkit.metrology.slabs import transmission

MOST_GROWTH = 15
"""Ten times, with room for the FFT's logarithm and for arrays that have left the cache."""
LONG_SECONDS = 2


def _stack(times):
    """The bundled plates, repeated over a wider aperture on a printer that would take it."""
    bundled = fabkit.load_stack("form3")
    margin = round(120 * (times**0.5 - 1) / 10) * 10
    design = bundled.design.changed(
        grid=dict.fromkeys(("rows", "columns"), 240 + 2 * margin),
        printer={"build_volume_mm": (400, 400, 400)},
    )
    return fabkit.Stack(design, np.pad(bundled.thickness_mm, [(0,), (margin,), (margin,)], "wrap"))


def _designing(times, folder):
    stack = _stack(times)
    design, field = stack.design, np.ones(stack.design.grid.shape)
    thin = design.changed(training={"model": "thin"})
    gap = {"pitch_mm": 0.3, "wavelength_mm": 0.75, "distance_mm": 40}
    return {
        "propagate": lambda: fabkit.propagate(field, **gap),
        "propagate_screens": lambda: fabkit.propagate_screens(field, stack.screens_rad, design),
        "propagate_plates": lambda: fabkit.propagate_plates(field, stack.thickness_mm, design),
        "lossless_gain": lambda: fabkit.lossless_gain(design, stack.thickness_mm),
        "predict_images, one": lambda: fabkit.predict_images(stack, field[None], [1]),
        "sample_objects, 48": lambda: fabkit.sample_objects(design, "strokes", 48),
        "diffuser_statistics, 50": lambda: fabkit.diffuser_statistics(design, 50),
        "train, 40 steps of screens": lambda: fabkit.train(thin, steps=40, summarise=False),
        "train, 20 steps of plates": lambda: fabkit.train(design, steps=20, summarise=False),
        "evaluate, 4 objects": lambda: fabkit.evaluate(stack, count=4),
        "tolerance, 1 object": lambda: fabkit.tolerance(stack, count=1, draws=2),
    }


def _printing(times, folder):
    stack, kit = _stack(times), folder / "kit"
    design, layer = stack.design, stack.thickness_mm[0]
    imported = fabkit.Imported(stack.screens_rad, "rad")
    heights = fabkit.Scan.centred(
        np.kron(fabkit.diffuser_thickness(design, 1), np.ones((3, 3))), 0.1
    )
    return {
        "import_layers": lambda: fabkit.import_layers(design, imported),
        "diffuser_thickness": lambda: fabkit.diffuser_thickness(design, 1),
        "terraced_plate": lambda: fabkit.terraced_plate(layer, 0.3),
        "build_kit": lambda: fabkit.build_kit(stack, kit, force=True),
        "check_kit": lambda: fabkit.check_kit(kit),
        "verify, 4 objects": lambda: fabkit.verify(kit, count=4, force=True),
        "make_fixture": lambda: fabkit.make_fixture(
            "holder", folder / "holder.stl", design=design, force=True
        ),
        "compare_surface": lambda: fabkit.compare_surface(
            heights, fabkit.diffuser_thickness(design, 1), 0.3
        ),
    }


def _measuring(times, folder):
    side = round(42 * times**0.5)
    design = fabkit.Design().changed(scan={"rows": side, "columns": side, "step_mm": 42 / side})
    grid, names = design.grid, (folder / "day" / f"{number}.csv" for number in count())
    bars = fabkit.bar_target(grid, 10.8)
    spot = np.exp(-(grid.x_mm**2 + grid.y_mm[:, None] ** 2) / 50)
    scan, beam = (fabkit.simulate_scan(image, grid, design.scan) for image in (bars, spot))
    fabkit.write_scan(path := folder / "scan.csv", scan)
    for _ in range(20 * times):
        fabkit.write_scan(next(names), fabkit.simulate_scan(bars, grid, fabkit.Design().scan))
    thickness = np.linspace(1, 5, 4 * times)
    field = transmission(1.74 + 0.03j, thickness, 0.75)
    table = np.column_stack([thickness, abs(field), np.angle(field)])
    np.savetxt(slabs := folder / "slabs.txt", table, header="thickness_mm amplitude phase_rad")
    return {
        "simulate_scan": lambda: fabkit.simulate_scan(bars, grid, design.scan),
        "write_scan": lambda: fabkit.write_scan(path, scan, force=True),
        "inspect_scan": lambda: fabkit.inspect_scan(path),
        "measure_pcc": lambda: fabkit.measure_pcc(path, "bars:10.8"),
        "measure_period": lambda: fabkit.measure_period(path),
        "measure_bare_beam": lambda: fabkit.measure_bare_beam(beam),
        "analyze, 20 scans": lambda: fabkit.analyze(
            folder / "day", folder / "results", reference="bars:10.8", force=True
        ),
        "measure_material, 4 slabs": lambda: fabkit.measure_material(slabs),
    }


def _seconds(job):
    first = best_seconds(job, 1)
    return first if first > LONG_SECONDS else best_seconds(job, 2)


def run():
    for jobs_at in (_measuring, _printing, _designing):
        with TemporaryDirectory() as first, TemporaryDirectory() as second:
            usual, large = jobs_at(1, Path(first)), jobs_at(10, Path(second))
            for name in usual:
                once, tenfold = _seconds(usual[name]), _seconds(large[name])
                beside = f"ten times the size: {tenfold:.2g} s, {tenfold / once:.1f} times"
                met = tenfold <= MOST_GROWTH * once
                yield Row(name, f"{once:.2g} s", beside, f"{MOST_GROWTH} times", met)
