"""``birdwing import``."""

import csv
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import birdwing
from birdwing_golden.atomic import check_file

from . import options as o
from .output import show


def import_(
    network: Annotated[Path, Argument(metavar="NETWORK", help="An ONNX file of dense layers.")],
    data: o.DataArgument,
    output: o.ModelOutput,
    classes: Annotated[
        str | None, Option(metavar="A,B,C", help="The label of each output, in their order.")
    ] = None,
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
    from ..api.files import describe
    from ..api.predict import scored
    from ..importers.onnx_import import network_data

    check_file(output, "model")
    samples = network_data(
        network, data, split.value, label=label, ignore=ignore or (), values=values
    )
    model = birdwing.import_onnx(
        network,
        samples,
        classes=None if classes is None else _labels(classes),
        values=values,
        offset=offset,
        divisor=divisor,
        **o.given(input_bits=input_bits, weight_bits=weight_bits, bits=bits),
    )
    if not (model.classes or values):
        samples = network_data(
            network, data, split.value, label=label, ignore=ignore or (), values=True
        )
    figures = scored(model, samples, "fixed_{}")
    birdwing.save_model(model, output)
    show(
        {"model": output, **describe(model), "output_labels": model.classes or None, **figures},
        json,
    )


def _labels(text: str) -> list[int] | list[str]:
    """A line of CSV, whose labels are numbers if all are whole numbers as Python prints them."""
    labels = [label.strip() for label in next(csv.reader([text], skipinitialspace=True), [])]
    whole = all(re.fullmatch(r"0|-?[1-9]\d*", label) for label in labels)
    return list(map(int, labels)) if whole else labels
