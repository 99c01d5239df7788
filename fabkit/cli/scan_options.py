"""The flags that every command which reads a scan shares."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from fabkit.core.errors import FabkitError

# ScanOptions field: flag, type, placeholder, help.
FLAGS: dict[str, tuple[str, type, str, str]] = {
    "step_mm": ("--step", float, "MM", "Step of a bare matrix, which is centred on the axis."),
    "step_y_mm": ("--step-y", float, "MM", "Its step along y, if that differs."),
    "grid_step_mm": ("--grid-step", float, "MM", "Gather a table's positions on this grid."),
    "x": ("--x", str, "COLUMN", "Column or array of x, by name or number from 1."),
    "y": ("--y", str, "COLUMN", "The same for y."),
    "value": ("--value", str, "COLUMN", "The same for the reading, or RE,IM."),
    "key": ("--key", str, "NAME", "The array or sheet to read."),
    "plane": ("--plane", str, "N|mean", "Which of several planes, from 1."),
    "xy_unit": ("--xy-unit", str, "UNIT", "Unit of positions: m, cm, mm, um, nm or in."),
    "quantity": ("--quantity", str, "KIND", "Readings are power, amplitude or db."),
    "polarity": ("--polarity", str, "SIGN", "positive, or negative if readings fall with power."),
    "calibration": ("--calibration", Path, "FILE", "Table of attenuation against reading."),
    "dark": ("--dark", str, "READING|SCAN", "What is read with the beam blocked."),
    "dark_end": ("--dark-end", str, "READING|SCAN", "The same after the scan, if it drifted."),
    "drift": ("--drift", float, "RATIO", "Source power at the end over that at the start."),
    "flat": ("--flat", Path, "SCAN", "Divide by this scan of the bare beam."),
    "keep_outliers": ("--keep-outliers", bool, "", "Don't mask spikes and dropouts."),
    "keep_zeros": ("--keep-zeros", bool, "", "Don't mask zeros that pad the scan's end."),
    "keep_rows": ("--keep-rows", bool, "", "Don't turn alternate rows of a matrix round."),
    "lag_mm": ("--lag", float, "MM", "Lag between forward and reverse lines; 0 for none."),
    "transpose": ("--transpose", bool, "", "Swap x and y."),
    "flip": ("--flip", str, "x|y|xy", "Negate these axes, after any swap."),
    "centre": ("--centre", bool, "", "Put the scan's middle on the axis."),
    "roi_mm": ("--roi", str, "X0,X1,Y0,Y1", "Use only this region, in mm."),
}
SELECTING = ("step_mm", "step_y_mm", "grid_step_mm", "x", "y", "value", "key", "xy_unit")


def _region(text: str) -> tuple[float, ...]:
    try:
        left, right, bottom, top = map(float, text.replace(":", ",").split(","))
    except ValueError:
        raise FabkitError(f"--roi takes four numbers, X0,X1,Y0,Y1, not '{text}'") from None
    return left, right, bottom, top


def with_scan_flags(*fields: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Put these flags, or all, in the place of a command's `options`, which gets a ScanOptions."""
    fields = fields or tuple(FLAGS)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**values: Any) -> None:
            from fabkit.workflows.scan_options import ScanOptions

            given = {name: value for name in fields if (value := values.pop(name)) is not None}
            if "roi_mm" in given:
                given["roi_mm"] = _region(given["roi_mm"])
            command(options=ScanOptions(**given), **values)

        parameters = [
            p for p in inspect.signature(command).parameters.values() if p.name != "options"
        ]
        for name in fields:
            flag, kind, placeholder, text = FLAGS[name]
            option = typer.Option(flag, metavar=placeholder or None, help=text)
            annotation = Annotated[kind if kind is bool else kind | None, option]  # type: ignore[valid-type]
            default = False if kind is bool else None
            parameters.append(
                inspect.Parameter(
                    name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
                )
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate
