"""``birdwing soak``."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

import birdwing

from . import options as o
from .output import show


def soak(
    core: o.CoreArgument,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="Samples to draw from; else random ones.")
    ] = None,
    samples: Annotated[int, Option(metavar="N", help="How many to check.")] = 1_000_000,
    seed: o.SeedOption = 0,
    simulator: o.SimulatorOption = o.Simulator.VERILATOR,
    json: o.JsonOption = False,
) -> None:
    """Stress a core with gaps, bad frames, resets and loads."""
    result = birdwing.soak(core, data, samples=samples, seed=seed, simulator=simulator.value)
    show(asdict(result), json)
