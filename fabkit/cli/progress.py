"""Showing how long work is going."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fabkit.core.progress import Progress

LOG_STEPS = 10


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and a line for every tenth of the work in a log or a notebook."""
    if not sys.stderr.isatty():
        logged = -1

        def log(stage: str, fraction: float) -> None:
            nonlocal logged
            if int(fraction * LOG_STEPS) > logged:
                logged = int(fraction * LOG_STEPS)
                print(f"{fraction:4.0%} {stage}", file=sys.stderr, flush=True)

        yield log
        return
    from rich import console, markup, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, done: bar.update(task, description=markup.escape(stage), completed=done)
