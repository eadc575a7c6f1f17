"""``birdwing import``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import birdwing

from . import options as o
from .output import show


def import_(
    network: Annotated[Path, Argument(metavar="NETWORK", help="An ONNX file of dense layers.")],
    data: o.DataArgument,
    output: o.ModelOutput,
    values: Annotated[bool, Option("--values", help="It gives values, not a class.")] = False,
    offset: Annotated[float, Option(help="It was trained on (x - offset) / divisor.")] = 0.0,
    divisor: Annotated[float, Option(help="See --offset.")] = 1.0,
    input_bits: o.InputBits = None,
    weight_bits: o.WeightBits = None,
    bits: o.Bits = None,
    label: o.LabelOption = None,
    ignore: o.IgnoreOption = None,
    split: o.SplitOption = o.Split.TRAIN,
    json: o.JsonOption = False,
) -> None:
    """Import an ONNX network, calibrated on DATA."""
    from dataclasses import replace

    from birdwing_golden.train import number_classes

    from ..api.files import describe
    from ..api.predict import scored

    o.check_output(output, network, data)
    samples = o.read(data, split, label=label, ignore=ignore, target="values" if values else None)
    model = birdwing.import_onnx(
        network,
        samples.x,
        classes=None if values or samples.y is None else number_classes(samples.y)[0],
        values=values,
        names=samples.names,
        offset=offset,
        divisor=divisor,
        **o.given(input_bits=input_bits, weight_bits=weight_bits, bits=bits),
    )
    model = replace(model, label=samples.label)
    figures = scored(
        model, o.read(data, split, label=label, ignore=ignore, model=model), "fixed_{}"
    )
    birdwing.save_model(model, output)
    show({"model": output, **describe(model), **figures}, json)
