"""``birdwing demo``."""

from pathlib import Path

import birdwing

from . import options as o
from .output import show


def demo(
    output: o.FolderOutput = Path("birdwing-demo"),
    simulator: o.SimulatorOption = o.Simulator.VERILATOR,
    json: o.JsonOption = False,
) -> None:
    """Go from the embedded digits to a checked, synthesised core."""
    show(birdwing.demo(output, simulator=simulator.value), json)
