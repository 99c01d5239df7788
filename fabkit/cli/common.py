"""Options and output that all commands share."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from fabkit.core.progress import Progress
from fabkit.formats.json_file import json_text, plain

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Source = Annotated[
    str,
    typer.Argument(metavar="RUN_OR_DESIGN", help="A run, a kit, a design file, form3 or paper."),
]
LOG_STEPS = 10


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a result as aligned lines or as JSON. Its `warnings` also go to standard error."""
    values = plain(result)
    for warning in values.get("warnings", ()):
        print(f"warning: {warning}", file=sys.stderr)
    if as_json:
        print(json_text(values), end="")
        return
    values.pop("warnings", None)
    width = max(map(len, values), default=0)
    for key, value in values.items():
        one_a_line = isinstance(value, list) and value and isinstance(value[0], str | dict)
        for index, item in enumerate(value if one_a_line else [value]):
            print(f"{'' if index else key:<{width}}  {_text(item)}".rstrip())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on a terminal, and a line for every tenth of the work in a log."""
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
