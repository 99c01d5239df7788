"""Options and output that all commands share."""

import sys
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import typer

from fabkit.formats.json_file import json_text, plain

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Source = Annotated[
    str,
    typer.Argument(metavar="RUN_OR_DESIGN", help="A run, a kit, a design file, form3 or paper."),
]
Rewrap = Annotated[
    bool, typer.Option(help="Add to each layer the constant phase that makes the least wall.")
]


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_text(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "-" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {warning}", file=sys.stderr)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """Print a result as aligned lines or as JSON. Its `warnings` also go to standard error."""
    values = plain(result)
    warn(values.get("warnings", ()))
    if as_json:
        print(json_text(values), end="")
        return
    values.pop("warnings", None)
    width = max(map(len, values), default=0)
    for key, value in values.items():
        one_a_line = isinstance(value, list) and value and isinstance(value[0], str | dict)
        for index, item in enumerate(value if one_a_line else [value]):
            print(f"{'' if index else key:<{width}}  {_text(item)}".rstrip())
