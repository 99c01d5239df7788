"""How long work reports on itself without touching the terminal."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what is being done and the fraction of the whole job that is finished."""


def silent(stage: str, fraction: float) -> None:
    """Report nothing."""


def part_of(progress: Progress, start: float, end: float) -> Progress:
    """The progress of a step that fills `start` to `end` of a longer job."""
    return lambda stage, fraction: progress(stage, start + (end - start) * fraction)
