"""Commands that read and analyse measurements."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from fabkit.cli.common import Force, Json, show
from fabkit.cli.progress import progress_bar
from fabkit.cli.scan_options import SELECTING, with_scan_flags

ScanFile = Annotated[Path, typer.Argument(metavar="SCAN", help="An x, y, value table or a matrix.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Save a figure as PNG or PDF.")]
Rotate = Annotated[bool, typer.Option("--rotate", help="Register rotation too, up to 30 degrees.")]
PaperFit = Annotated[
    bool, typer.Option("--no-background", help="Fit the paper's Eq. 17, with no constant.")
]
DesignName = Annotated[
    str | None,
    typer.Option("--design", metavar="DESIGN", help="A kit, run, design file or preset."),
]
ReferenceStep = Annotated[
    float | None, typer.Option(metavar="MM", help="Pixel size of a reference picture.")
]
REFERENCE = "bars:PERIOD[@ANGLE], KIT/stl/object_NAME.stl, a picture or another scan."


@with_scan_flags()
def inspect(
    scan: ScanFile, options: Any, plot: Plot = None, force: Force = False, as_json: Json = False
) -> None:
    """Say what was read from a scan and what was inferred."""
    from fabkit.workflows.measure import inspect_scan

    show(inspect_scan(scan, options, plot, force), as_json)


@with_scan_flags()
def pcc(
    scan: ScanFile,
    options: Any,
    reference: Annotated[str, typer.Option(metavar="OBJECT", help=REFERENCE)],
    reference_step: ReferenceStep = None,
    design: DesignName = None,
    rotate: Rotate = False,
    plot: Plot = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Correlate a scan with its object, as placed and registered."""
    from fabkit.workflows.measure import measure_pcc

    result = measure_pcc(
        scan,
        reference,
        options,
        design=design,
        reference_step_mm=reference_step,
        rotate=rotate,
        plot=plot,
        force=force,
    )
    show(result, as_json)


@with_scan_flags()
def period(
    scan: ScanFile,
    options: Any,
    angle: Annotated[
        float | None, typer.Option(metavar="DEG", help="The bars' direction: 0 upright, 90 level.")
    ] = None,
    no_background: PaperFit = False,
    plot: Plot = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Measure the period of a three-bar target."""
    from fabkit.workflows.measure import measure_period

    show(
        measure_period(
            scan, options, background=not no_background, angle_deg=angle, plot=plot, force=force
        ),
        as_json,
    )


@with_scan_flags()
def beam(scan: ScanFile, options: Any, design: DesignName = None, as_json: Json = False) -> None:
    """Measure the centroid, width and uniformity of the bare beam."""
    from fabkit.workflows.measure import measure_bare_beam

    show(measure_bare_beam(scan, options, design or "form3"), as_json)


@with_scan_flags()
def analyze(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="FOLDER_OR_TABLE", help="Scans, or a table with file, object and group."
        ),
    ],
    options: Any,
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="DIR", help="Default: a new folder here.")
    ] = None,
    reference: Annotated[
        str | None, typer.Option(metavar="OBJECT", help=f"For scans that name none: {REFERENCE}")
    ] = None,
    reference_step: ReferenceStep = None,
    kit: Annotated[
        str | None,
        typer.Option("--kit", metavar="KIT", help="The kit, for its objects and predicted images."),
    ] = None,
    rotate: Rotate = False,
    no_background: PaperFit = False,
    no_predict: Annotated[
        bool, typer.Option("--no-predict", help="Skip the predicted images.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Analyse a whole experiment: one table, one report."""
    from fabkit.workflows import experiment

    with progress_bar() as progress:
        result = experiment.analyze(
            source,
            out,
            options,
            reference=reference,
            reference_step_mm=reference_step,
            kit=kit,
            rotate=rotate,
            background=not no_background,
            predict=not no_predict,
            force=force,
            progress=progress,
        )
    show(result.figures() if as_json else result.overview(), as_json)


@with_scan_flags(*SELECTING)
def surface(
    height_map: Annotated[Path, typer.Argument(metavar="MAP", help="A profilometer's height map.")],
    options: Any,
    against: Annotated[
        Path | None,
        typer.Option(metavar="KIT_PART", help="The part's STL, such as KIT/stl/layer_1.stl."),
    ] = None,
    unit: Annotated[
        str | None,
        typer.Option("--unit", metavar="UNIT", help="Unit of the heights: m, mm, um or nm."),
    ] = None,
    design: DesignName = None,
    no_predict: Annotated[
        bool, typer.Option("--no-predict", help="Skip the predicted PCC.")
    ] = False,
    plot: Plot = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Compare a profilometer map with the part's design."""
    from fabkit.workflows.surface import measure_surface

    with progress_bar() as progress:
        result = measure_surface(
            height_map,
            against,
            options,
            unit=unit,
            design=design,
            predict=not no_predict,
            plot=plot,
            force=force,
            progress=progress,
        )
    show(result, as_json)


def material(
    table: Annotated[
        Path,
        typer.Argument(metavar="SLABS", help="Thickness against amplitude and phase, or power."),
    ],
    design: DesignName = None,
    wavelength: Annotated[
        float | None, typer.Option(metavar="MM", help="Default: the design's.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Fit the resin's index and extinction to the coupon's slabs."""
    from fabkit.workflows.material import measure_material

    show(measure_material(table, design or "form3", wavelength), as_json)


COMMANDS: list[Callable[..., None]] = [inspect, pcc, period, beam, analyze, surface, material]
