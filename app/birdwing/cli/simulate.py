"""``birdwing simulate``."""

from pathlib import Path
from typing import Annotated, cast

from typer import Option

import birdwing

from . import options as o
from .output import show


def simulate(
    core: o.CoreArgument,
    data: o.DataArgument,
    simulator: o.SimulatorOption = o.Simulator.VERILATOR,
    samples: Annotated[int | None, Option(metavar="N", help="Only the first N samples.")] = None,
    load: Annotated[
        Path | None, Option(metavar="MODEL", help="Load this model over the bus, and check it.")
    ] = None,
    netlist: Annotated[
        str | None, Option(metavar="DEVICE", help="Check the netlist that `build` makes for this.")
    ] = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TEST,
    json: o.JsonOption = False,
) -> None:
    """Check a core against its model, bit for bit."""
    folder = birdwing.CoreFolder.open(core)
    loaded = birdwing.load_model(load) if load else None
    read = o.read(data, split, label=label, ignore=ignore, model=loaded or folder.model)
    try:
        run = birdwing.simulate(
            folder, read, samples=samples, simulator=simulator.value, load=loaded, netlist=netlist
        )
    except birdwing.MismatchError as error:
        show(cast("birdwing.Simulation", error.simulation).summary(), json)
        raise
    show(run.summary(), json)
