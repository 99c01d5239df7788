"""The `fabkit` command. Commands import their work when they run, so that help is instant."""

import gc
import io
import re
import sys
from typing import Annotated

import typer

from fabkit import __version__
from fabkit.cli import design, measure, printing
from fabkit.core.errors import FabkitError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (design, printing, measure):
    for command in group.COMMANDS:
        app.command()(command)


@app.callback(invoke_without_command=True)
def _options(
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Train diffractive phase plates, print them, and analyse the scans."""
    if version:
        print(f"fabkit {__version__}")
        raise typer.Exit


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may have letters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="fabkit")
    except FabkitError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search(
            "(allocate|out of) memory", str(error)
        ):
            raise  # torch reports a lack of memory as this, among other things
        sys.exit("error: not enough memory for this job; use a smaller grid or input")
    finally:
        # Leaving takes up to half a second to collect every module. manifold3d would cry leak.
        if "manifold3d" not in sys.modules:
            gc.freeze()
