"""Reading and analysing scans, beside `pandas.read_csv` on the same files."""

import tempfile
from pathlib import Path

import numpy as np
import pandas
from harness import Row, best_seconds, fabkit_command, python_process
from period_accuracy import synthetic_scan

import fabkit

SCAN_COUNT = 1000


def _small_scan(folder: Path) -> list[Row]:
    path = folder / "scan.csv"
    fabkit.write_scan(path, synthetic_scan(0)[0])
    rows = []
    for name, *flags in (["inspect"], ["pcc", "--reference", "bars:10"], ["period"]):
        seconds, megabytes = min(fabkit_command(name, path, *flags) for _ in range(3))
        imports = python_process("-X", "importtime", "-m", "fabkit", name, path, *flags)[2]
        light = " torch" not in imports
        ours = f"{seconds:.2f} s, {megabytes:.0f} MB, {'no torch' if light else 'loads torch'}"
        target = "under 1.5 s; no torch"
        rows.append(Row(f"`{name}`, 42 x 42 scan", ours, "", target, light and seconds < 1.5))
    return rows


def _million_rows(folder: Path) -> list[Row]:
    """A serpentine raster, which fabkit also grids, checks for spikes and measures for lag."""
    x, y = np.meshgrid(*[0.05 * np.arange(-500, 500)] * 2)
    x[1::2] = x[1::2, ::-1].copy()
    power = np.exp(-(x**2 + y**2) / 200) + 0.01 * np.random.default_rng(0).random(x.shape)
    path = folder / "large.csv"
    table = pandas.DataFrame({"x_mm": x.ravel(), "y_mm": y.ravel(), "power": power.ravel()})
    table.to_csv(path, index=False, float_format="%.6g")
    # They take turns, since the machine drifts.
    jobs = (lambda: fabkit.read_scan(path), lambda: pandas.read_csv(path))
    calls = np.median([[best_seconds(job, 1) for job in jobs] for _ in range(31)], axis=0)
    peer = ("-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", path)
    ours = min(fabkit_command("inspect", path) for _ in range(3))
    theirs = min(python_process(*peer)[:2] for _ in range(3))
    return [
        Row(
            "`read_scan`, a million rows",
            f"{calls[0]:.3f} s",
            f"pandas.read_csv: {calls[1]:.3f} s",
            "within 2 times",
            calls[0] <= 2 * calls[1],
        ),
        Row(
            "`inspect`, a million rows",
            "{:.2f} s, {:.0f} MB".format(*ours),
            "a process of pandas.read_csv: {:.2f} s, {:.0f} MB".format(*theirs),
            "within 2 times",
            ours[0] <= 2 * theirs[0],
        ),
    ]


def _many_scans(folder: Path) -> list[Row]:
    """Each gets a registered PCC, a period and its pictures in the report."""
    paths = [folder / "scans" / f"group_{i % 4}" / f"scan_{i}.csv" for i in range(SCAN_COUNT)]
    for seed, path in enumerate(paths):
        fabkit.write_scan(path, synthetic_scan(seed)[0])
    reading = best_seconds(lambda: [pandas.read_csv(path, comment="#") for path in paths], 1)
    seconds, megabytes = fabkit_command(
        "analyze", folder / "scans", "--reference", "bars:10", "-o", folder / "results"
    )
    ours = f"{seconds:.1f} s, {megabytes:.0f} MB"
    beside = f"pandas.read_csv alone: {reading:.1f} s"
    return [Row(f"`analyze`, {SCAN_COUNT:,} scans", ours, beside, "under 30 s", seconds < 30)]


def run() -> list[Row]:
    with tempfile.TemporaryDirectory() as name:
        return [row for job in (_small_scan, _million_rows, _many_scans) for row in job(Path(name))]
