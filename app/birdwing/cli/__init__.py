"""The command line. Each command is a thin call into the API, imported only when it runs."""

import io
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.progress import listening
from birdwing_golden.termination import ending_cleanly

from .board import board
from .build import build
from .compare import compare
from .demo import demo
from .explore import explore
from .export import export
from .generate import generate
from .import_ import import_
from .learn import learn
from .output import ProgressBars
from .predict import predict
from .simulate import simulate
from .soak import soak
from .train import train
from .transform import transform

app = typer.Typer(
    help="From labelled data to a verified, reloadable FPGA classifier core.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    demo,
    train,
    learn,
    predict,
    compare,
    generate,
    simulate,
    build,
    board,
    export,
    explore,
    soak,
    transform,
    import_,
):
    app.command(command.__name__.rstrip("_"))(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"birdwing {version('birdwing')}")
        raise typer.Exit


@app.callback()
def _start(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    context.with_resource(ending_cleanly())
    context.with_resource(listening(ProgressBars()))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command. It always ends by ``SystemExit``, and a fault of the user's by one message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(arguments, prog_name="birdwing")
    except CheckError as error:
        _fail(str(error), 1)
    except InputError as error:
        _fail(str(error), 2)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 2)
    except MemoryError:
        _fail("this job needs more memory than the machine has", 2)


def _fail(message: str, status: int) -> NoReturn:
    print(f"birdwing: {message}", file=sys.stderr)
    raise SystemExit(status)
