"""``birdwing board``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import birdwing
from birdwing_golden.errors import CheckError, InputError

from . import options as o
from .output import show, show_answers


def board(
    core: o.CoreArgument,
    data: Annotated[str | None, Argument(metavar="DATA", help="Samples to classify.")] = None,
    program: Annotated[
        str | None, Option(metavar="BOARD", help=f"First program this board: {o.BOARDS}.")
    ] = None,
    loader_board: Annotated[
        str | None, Option(metavar="NAME", help="openFPGALoader's name for it, if not the usual.")
    ] = None,
    port: Annotated[str | None, Option(metavar="DEVICE", help="The board's serial port.")] = None,
    load: Annotated[Path | None, Option(metavar="MODEL", help="Load this model first.")] = None,
    predictions: Annotated[
        bool, Option("--predictions", help="Print the board's answers, as `predict` does.")
    ] = False,
    samples: Annotated[int | None, Option(metavar="N", min=1, help="Only the first N.")] = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TEST,
    json: o.JsonOption = False,
) -> None:
    """Program a board, load models into it and classify data on it."""

    if not port and (data or load or not program):
        raise InputError("board needs --port, the board's serial port, unless it only programs")
    if predictions and not data:
        raise InputError("--predictions needs DATA")
    if loader_board and not program:
        raise InputError("--loader-board needs --program")
    # Every file is checked before the board is touched.
    folder = birdwing.CoreFolder.open(core)
    model = birdwing.load_model(load) if load else folder.model
    if load:
        folder.image(model)
    read = o.read(data, split, label=label, ignore=ignore, model=model) if data else None

    summary: dict[str, Any] = o.given(programmed=program, port=port)
    if program:
        birdwing.program_board(folder, program, loader_board=loader_board)
    run = None
    if port:
        with birdwing.connect(folder, port) as connection:
            if load:
                summary["words_loaded"] = connection.load(model)
            if read is not None:
                run = connection.classify(read.take(slice(samples)))
                summary |= run.summary()
            summary["retries"] = connection.link.retries
    if run and predictions:
        show_answers(run.predictions, json)
    else:
        show(summary, json)
    if run and run.mismatches:
        raise CheckError(f"{run.mismatches:,} of the board's results differ from the model's")
