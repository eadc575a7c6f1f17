"""``birdwing generate``."""

from typing import Annotated, Any

from typer import Option

import birdwing
from birdwing_hw.names import DEFAULT_NAME

from . import options as o
from .output import show


def generate(
    model: o.ModelArgument,
    output: o.FolderOutput,
    interval: Annotated[int | None, Option(metavar="CLOCKS", help="Clocks a sample.")] = None,
    frozen: Annotated[
        bool | None,
        Option("--frozen/--reloadable", help="Constant weights at one sample a clock, or not."),
    ] = None,
    latency: Annotated[
        int | None, Option(metavar="CLOCKS", help="The most clocks that the core may take.")
    ] = None,
    bus_bytes: Annotated[int | None, Option(metavar="N", help="Input bytes a beat.")] = None,
    result_bytes: Annotated[int | None, Option(metavar="N", help="Result bytes a beat.")] = None,
    packed: Annotated[
        bool, Option("--packed", help="Send only the bits of each feature that the model reads.")
    ] = False,
    name: Annotated[str, Option(help="The Verilog module's name.")] = DEFAULT_NAME,
    spare_members: Annotated[int, Option(metavar="N", help="Room for members to load later.")] = 0,
    spare_classes: Annotated[
        int | None, Option(metavar="N", help="Room for new classes in each spare member.")
    ] = None,
    device: Annotated[str | None, o.DEVICE] = None,
    json: o.JsonOption = False,
) -> None:
    """Write a model's Verilog core."""
    loaded = birdwing.load_model(model)
    options = o.given(
        interval=interval,
        frozen=frozen,
        latency=latency,
        bus_bytes=bus_bytes,
        result_bytes=result_bytes,
        packed=packed,
        spare_members=spare_members,
        spare_classes=spare_classes,
        device=device,
    )
    held: dict[str, Any] = {}
    announce = held.update if json else show
    core = birdwing.generate(loaded, output, name=name, announce=announce, **options)
    show(held | {"folder": core.path, "verilog": core.verilog}, json)
