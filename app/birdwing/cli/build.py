"""``birdwing build``."""

from dataclasses import asdict
from typing import Annotated

from typer import Option

import birdwing
from birdwing_golden.errors import InputError

from . import options as o
from .output import show


def build(
    core: o.CoreArgument,
    device: Annotated[
        str | None, Option(metavar="NAME", help=f"{o.DEVICE.help} xc7 only counts resources.")
    ] = None,
    board: Annotated[str | None, Option(metavar="NAME", help=o.BOARDS)] = None,
    speed: o.SpeedOption = None,
    seed: Annotated[int, Option(min=1, help="Another seed gives another placement.")] = 1,
    json: o.JsonOption = False,
) -> None:
    """Place and route a core, or make a board's bitstream."""
    if device and not board:
        show(asdict(birdwing.build(core, device, speed=speed, seed=seed)), json)
    elif board and not device and speed is None:
        show(asdict(birdwing.build_board(core, board, seed=seed)), json)
    else:
        raise InputError("build takes either --device, perhaps with --speed, or --board")
