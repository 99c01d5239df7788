"""Timing and peak memory, shared by the benchmarks."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

# A child starts with its parent's peak memory, so a small process stands between.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print("", time.perf_counter() - start, usage.ru_maxrss, sep="\\n", end="")
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Row:
    """One measured job. `met` is None where there is no target."""

    job: str
    ours: str
    beside: str = ""
    target: str = ""
    met: bool | None = None


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of several runs, which is the one least disturbed by the machine."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def python_process(*arguments: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output of a fresh interpreter. Needs Linux or macOS."""
    command = [sys.executable, "-S", "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stdout}")
    output, seconds, peak = done.stdout.rsplit("\n", 2)
    return float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3), output


def fabkit_command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole command."""
    return python_process("-m", "fabkit", *arguments)[:2]
