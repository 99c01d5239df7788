"""Timing and peak memory, shared by the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass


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
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command} failed:\n{output}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, megabytes, output


def fabkit_command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a whole command."""
    return python_process("-m", "fabkit", *arguments)[:2]
