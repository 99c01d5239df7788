"""Commands that make printable parts."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from fabkit.cli.common import Force, Json, Rewrap, Source, show
from fabkit.cli.progress import progress_bar
from fabkit.core.errors import FabkitError

UNITS = "rad|deg|cycles|mm|um|m"
Wavelength = Annotated[float | None, Option(metavar="MM", help="Wavelength in air.")]
DeltaN = Annotated[float | None, Option(metavar="DN", help="The resin's index less 1.")]
PrinterName = Annotated[
    str | None,
    Option("--printer", metavar="NAME|FILE", help="form3, form3+, form3l, form4 or a TOML file."),
]
Data = Annotated[str, Option(metavar="mnist|PATH", help="Where mnist:N objects come from.")]


def _printer(name: str | None) -> dict[str, Any]:
    from fabkit.formats.printer_file import printer_settings

    return printer_settings(name) if name else {}


def mesh(
    file: Annotated[Path, Argument(help="NPY, NPZ, MAT, CSV, text, HDF5, PNG, TIFF or torch.")],
    out: Annotated[Path, Option("--out", "-o", metavar="PART.stl", help="STL or 3MF.")],
    unit: Annotated[str, Option(metavar=UNITS, help="What the numbers are.")],
    pitch: Annotated[float, Option(metavar="MM", help="Width of a pixel.")],
    base: Annotated[float, Option(metavar="MM", help="Resin added under the map.")] = 0.6,
    wavelength: Wavelength = None,
    delta_n: DeltaN = None,
    layer_height: Annotated[
        float | None, Option(metavar="MM", help="0: don't snap.  [default: the printer's, 0.05]")
    ] = None,
    key: Annotated[str | None, Option(metavar="NAME", help="Which array of the file.")] = None,
    layer: Annotated[int | None, Option(metavar="N", help="Which map of a stack, from 1.")] = None,
    rewrap: Annotated[bool, Option("--rewrap", help="Add the phase that wraps least.")] = False,
    smooth: Annotated[bool, Option("--smooth", help="Slopes in place of terraces.")] = False,
    printer: PrinterName = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn one phase or height map into a bare plate."""
    from fabkit.workflows.plate import mesh_plate

    with progress_bar() as progress:
        plate = mesh_plate(
            file,
            out,
            unit=unit,
            pitch_mm=pitch,
            base_mm=base,
            wavelength_mm=wavelength,
            delta_n=delta_n,
            layer_height_mm=layer_height,
            key=key,
            layer=layer,
            rewrap=rewrap,
            smooth=smooth,
            printer=printer,
            force=force,
            progress=progress,
        )
    show(asdict(plate), as_json)


def build(
    source: Source,
    out: Annotated[Path, Option("--out", "-o", metavar="KIT", help="The folder to write.")],
    more_layers: Annotated[list[Path] | None, Argument(metavar="FILE", hidden=True)] = None,
    layers: Annotated[
        list[Path] | None,
        Option(metavar="FILE...", help="Layers made elsewhere, source side first."),
    ] = None,
    unit: Annotated[str | None, Option(metavar=UNITS, help="What their numbers are.")] = None,
    key: Annotated[
        list[str] | None, Option(metavar="NAME", help="Which arrays. Repeat it, or use *.")
    ] = None,
    pitch: Annotated[float | None, Option(metavar="MM", help="Width of their pixels.")] = None,
    wavelength: Wavelength = None,
    delta_n: DeltaN = None,
    gap: Annotated[float | None, Option(metavar="MM", help="From each to the next.")] = None,
    rewrap: Rewrap = True,
    objects: Annotated[
        list[str] | None,
        Option(
            "--object", metavar="KIND:VALUE", help="In place of the design's, such as text:THz."
        ),
    ] = None,
    diffusers: Annotated[
        list[str] | None,
        Option("--diffuser", metavar="NAME[:SEED]", help="In place of the design's, such as B4."),
    ] = None,
    data: Data = "mnist",
    printer: PrinterName = None,
    only: Annotated[str | None, Option(metavar="PART", help="Make one part again.")] = None,
    predict: Annotated[bool, Option(help="Simulate what narrow pits would cost.")] = True,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make a print kit: plates, objects, spacers, holder, coupon and guide."""
    from fabkit.workflows.imported_layers import Imported
    from fabkit.workflows.kit import build_kit

    if more_layers and len(layers or ()) != 1:
        raise FabkitError(
            f"{more_layers[0]} is out of place: list all the files after one --layers"
        )
    if not layers and (unit or key or {pitch, wavelength, delta_n, gap} != {None}):
        raise FabkitError("--unit, --key, --pitch, --wavelength, --delta-n and --gap need --layers")
    files = [*(layers or ()), *(more_layers or ())]
    imported = Imported(files, unit, key or (), pitch, wavelength, delta_n, gap, rewrap)
    parts = {key: names for key, names in (("objects", objects), ("diffusers", diffusers)) if names}
    with progress_bar() as progress:
        kit = build_kit(
            source,
            out,
            layers=imported if files else None,
            changes={"printer": _printer(printer), "parts": parts},
            only=only,
            data=data,
            predict=predict,
            force=force,
            progress=progress,
        )
    show(asdict(kit) | ({} if as_json else {"parts": " ".join(kit.parts)}), as_json)


def part(
    kind: Annotated[
        str,
        Argument(
            help="spacer, shim, mask, holder, gauge, carrier, pinhole, crosshair, coupon, "
            "or an object: digit:8, mnist:17, text:THz, bars:12@45, image:FILE, outline:FILE."
        ),
    ],
    out: Annotated[Path, Option("--out", "-o", metavar="PART.stl", help="STL or 3MF.")],
    design: Annotated[
        str, Option(metavar="RUN_OR_DESIGN", help="Gives every other size.")
    ] = "form3",
    length: Annotated[float | None, Option(metavar="MM", help="Size along the beam.")] = None,
    aperture: Annotated[
        tuple[float, float] | None, Option(metavar="W H", help="Size of your own plates, in mm.")
    ] = None,
    data: Data = "mnist",
    printer: PrinterName = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Make one fixture or object by itself."""
    from fabkit.workflows.fixture import make_fixture
    from fabkit.workflows.sources import load_design

    chosen = load_design(design).changed(printer=_printer(printer))
    made = make_fixture(
        kind, out, design=chosen, length_mm=length, aperture_mm=aperture, data=data, force=force
    )
    show(asdict(made), as_json)


def calibrate(
    bar: Annotated[float | None, Option(metavar="MM", help="The coupon's length.")] = None,
    steps: Annotated[
        tuple[float, float, float, float, float] | None,
        Option(metavar="MM x5", help="Thickness at each step, lowest first."),
    ] = None,
    snug_hole: Annotated[
        float | None, Option(metavar="LABEL", help="The smallest hole that a 3 mm pin enters.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE.toml", help="A file for --printer.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Turn the coupon's readings into lines for a design file."""
    from fabkit.fabrication.coupon import printer_calibration
    from fabkit.formats.atomic import write_text
    from fabkit.formats.printer_file import printer_toml

    settings = printer_calibration(bar, steps or (), snug_hole)
    if out:
        write_text(out, printer_toml(settings), force)
    if as_json:
        show(settings, as_json)
    else:
        typer.echo(printer_toml(settings), nl=False)


COMMANDS: list[Callable[..., None]] = [build, mesh, part, calibrate]
