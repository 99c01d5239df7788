"""Commands that design layers and judge them."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from fabkit.cli.common import Force, Json, Rewrap, Source, show, warn
from fabkit.cli.progress import progress_bar
from fabkit.core.errors import FabkitError

if TYPE_CHECKING:
    from fabkit.workflows.evaluate import Evaluation

DATA_HELP = "The objects: generated, MNIST, or IDX files, an array or a folder of pictures."
Data = Annotated[str, Option(metavar="strokes|mnist|PATH", help=DATA_HELP)]
Count = Annotated[int, Option(metavar="N", help="How many objects, each through a new diffuser.")]
Device = Annotated[str, Option(metavar="auto|cpu|cuda|mps", help="Where to compute.")]
INTERRUPTED = 130


def _scores(result: "Evaluation | None") -> dict[str, object]:
    """For a person to read: each figure beside those that give it meaning."""
    if result is None:
        return {}
    beside = {"no layers": result.no_layers, "ideal screens": result.ideal}
    lines: dict[str, object] = {"model": f"printed plates; {result.count} objects of {result.data}"}
    for key in ("pcc", "pcc_best_blur", "pcc_central", "bar_contrast", "efficiency"):
        others = (f"{name} {getattr(one, key):.3f}" for name, one in beside.items() if one)
        spread = f" +- {result.pcc_standard_error:.3f}" * (key == "pcc" and result.count > 1)
        lines[key] = f"{getattr(result, key):.3g}{spread}".ljust(16) + f"({', '.join(others)})"
    return lines


def demo(
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Default: a new fabkit-demo.")
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Build the bundled design's kit, simulate scans of it, and analyse them."""
    from fabkit.formats.atomic import unused_name
    from fabkit.workflows.demo import demo

    with progress_bar() as progress:
        result = demo(out or unused_name(Path("fabkit-demo")), force=force, progress=progress)
    made = {"kit": result.kit, "guide": result.guide, "simulated_scans": result.scans}
    show(made | result.experiment.overview(), as_json)


def init(
    preset: Annotated[str, Argument(help="form3, paper, or a run or kit to copy.")] = "form3",
    out: Annotated[Path, Option("--out", "-o", metavar="FILE")] = Path("design.toml"),
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write a commented design file to edit."""
    from fabkit.workflows.sources import init_design

    init_design(out, preset, force)
    show({"design": out}, as_json)


def train(
    design: Annotated[str, Argument(metavar="DESIGN", help="A design file, form3 or paper.")],
    out: Annotated[Path, Option("--out", "-o", metavar="RUN", help="The folder to write.")],
    data: Annotated[
        str | None, Option(metavar="strokes|mnist|PATH", help=f"{DATA_HELP} Default: strokes.")
    ] = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Default: 10.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="In place of --minutes.")] = None,
    seed: Annotated[int | None, Option(metavar="S", help="Default: the design's.")] = None,
    resume: Annotated[bool, Option("--resume", help="Go on with a stopped run.")] = False,
    start: Annotated[
        str | None, Option(metavar="RUN", help="Refine the layers of a run, kit or preset.")
    ] = None,
    layers: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Refine layers made elsewhere. Repeat it for each file."),
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="rad|deg|cycles|mm|um|m", help="What their numbers are.")
    ] = None,
    key: Annotated[list[str] | None, Option(metavar="NAME", help="Which arrays.")] = None,
    rewrap: Rewrap = True,
    device: Device = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train a design's layers."""
    if (start and layers) or ((unit or key) and not layers):
        raise FabkitError("give either --start, or --layers with its --unit and --key")
    from fabkit.workflows.advice import design_warnings
    from fabkit.workflows.imported_layers import Imported
    from fabkit.workflows.run import train
    from fabkit.workflows.sources import load_design

    if not (layers or resume):  # again at the end, but by then the time is spent
        warn(design_warnings(load_design(design)))
    try:
        with progress_bar() as progress:
            run = train(
                design,
                out,
                data=data,
                minutes=minutes,
                steps=steps,
                seed=seed,
                start=Imported(layers, unit, key or (), rewrap=rewrap) if layers else start,
                resume=resume,
                force=force,
                device=device,
                progress=progress,
            )
    except KeyboardInterrupt:
        print("stopped; the same command with --resume goes on", file=sys.stderr)
        raise typer.Exit(INTERRUPTED) from None
    if run.folder:
        brief = {"run": run.folder, "steps": run.steps, "warnings": run.warnings}
        brief |= _scores(run.evaluation)
        show(run.flat() if as_json else brief, as_json)


def evaluate(
    source: Source,
    data: Data = "strokes",
    count: Count = 48,
    first: Annotated[
        int | None, Option(metavar="N", help="Take objects from this one on, not from all over.")
    ] = None,
    seed: Annotated[int, Option(metavar="S", help="Another set of diffusers.")] = 0,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Score the printed plates through new diffusers, beside no layers at all."""
    from fabkit.workflows.evaluate import evaluate

    with progress_bar() as progress:
        result = evaluate(
            source, data=data, count=count, first=first, seed=seed, device=device, progress=progress
        )
    show(result.flat() if as_json else _scores(result), as_json)


def verify(
    kit: Annotated[Path, Argument(help="A folder that `build` wrote.")],
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="FILE.html", help="Default: new, in the kit.")
    ] = None,
    data: Data = "strokes",
    count: Count = 48,
    device: Device = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Read a kit's meshes back: faults, and the image that they will form."""
    from fabkit.workflows.verify import verify

    with progress_bar() as progress:
        result = verify(
            kit, out, data=data, count=count, force=force, device=device, progress=progress
        )
    brief = {"ok": not result.faults, "warnings": result.warnings} | _scores(result.evaluation)
    show(
        result.flat() if as_json else brief | result.kit_figures | {"report": result.report},
        as_json,
    )
    if result.faults:
        sys.exit("\n".join(f"fault: {fault}" for fault in result.faults))


def tolerance(
    source: Source,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Default: a new folder, tolerance.")
    ] = None,
    data: Data = "strokes",
    count: Count = 6,
    draws: Annotated[int, Option(metavar="N", help="Stacks with all errors at once.")] = 24,
    loss: Annotated[float, Option(metavar="PCC", help="The loss that is bearable.")] = 0.02,
    power: Annotated[float | None, Option(metavar="MW", help="The source's, milliwatts.")] = None,
    noise: Annotated[float | None, Option(metavar="NW", help="The detector's, nanowatts.")] = None,
    beam: Annotated[
        float | None, Option(metavar="MM", help="Its diameter. Default: the aperture's diagonal.")
    ] = None,
    device: Device = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Find how much of each error the design can bear."""
    if (power is None) != (noise is None) or (power is None and beam is not None):
        raise FabkitError("to compare the image with the noise, give both --power and --noise")
    from fabkit.formats.atomic import unused_name
    from fabkit.workflows.light_budget import Light
    from fabkit.workflows.tolerance import tolerance

    with progress_bar() as progress:
        result = tolerance(
            source,
            out or unused_name(Path("tolerance")),
            data=data,
            count=count,
            draws=draws,
            allowed_loss=loss,
            light=None if power is None or noise is None else Light(power, noise, beam),
            force=force,
            device=device,
            progress=progress,
        )
    lines = [
        f"{one.error:<13} {one.expected:<6g} costs {one.loss_at_expected:7.4f}; "
        f"{'' if one.limit_found else 'at least '}{one.bearable:.2g}"
        + ("" if one.bearable_sd is None else f" +- {one.bearable_sd:.1g}")
        + " is bearable"
        + ("" if one.held else "; NOT HELD")
        for one in result.sweeps
    ]
    show(result.flat() | ({} if as_json else {"errors": lines}), as_json)


def reproduce(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Finished parts are kept.")],
    budget: Annotated[str, Option(metavar="quick|default|paper", help="How long.")] = "default",
    data: Data = "strokes",
    only: Annotated[
        list[str] | None, Option(metavar="STUDY", help="One study, such as depth. Repeat it.")
    ] = None,
    design: Annotated[str, Option(metavar="DESIGN", help="Study your own design.")] = "paper",
    fashion: Annotated[
        Path | None, Option(metavar="PATH", help="Fashion-MNIST. Default: Debian's, if there.")
    ] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Run the paper's studies, and set the figures beside its own."""
    from fabkit.workflows.reproduce import reproduce
    from fabkit.workflows.studies.setting import StudySetting

    with progress_bar() as progress:
        setting = StudySetting(out, budget, data, design, fashion, device)
        result = reproduce(setting, only or (), progress)
    show(
        result.flat() if as_json else {"report": result.report, "claims": result.verdicts}, as_json
    )


COMMANDS: list[Callable[..., None]] = [demo, init, train, evaluate, verify, tolerance, reproduce]
