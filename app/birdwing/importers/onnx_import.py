"""From an ONNX file of dense layers to a model."""

from collections.abc import Sequence
from importlib.util import find_spec
from math import isfinite, prod
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Label, Model
from birdwing_golden.train import checked_samples

from .dense_chain import DenseChain, Widths

if TYPE_CHECKING:
    from .onnx_graph import Flow


def import_onnx(
    path: str | Path,
    x: Array,
    *,
    classes: Sequence[Label] | None = None,
    values: bool = False,
    names: Sequence[str] | None = None,
    offset: float = 0.0,
    divisor: float = 1.0,
    weight_bits: int | None = None,
    bits: int | None = None,
    input_bits: int | None = None,
) -> Model:
    """Import a network that was trained on ``(x - offset) / divisor``, calibrating on ``x``.

    The model classifies if the graph ends in a Softmax or an ArgMax, or if ``classes`` labels its
    outputs. Labels in the file come first. With ``values`` it gives the last layer's outputs.
    """
    if not find_spec("onnx"):
        raise InputError("reading ONNX needs the onnx package: pip install onnx")
    from .onnx_graph import Graph
    from .onnx_operators import OPERATORS

    x, widths = checked_samples(x), Widths(weight_bits, bits, input_bits)
    if not (isfinite(offset) and isfinite(divisor) and divisor):
        raise InputError(f"cannot subtract {offset} from the data and divide it by {divisor}")
    start = DenseChain.of(prod(x.shape[1:])).scaled(1 / divisor, -offset / divisor)
    try:
        graph = Graph(Path(path))
        flow = graph.follow(OPERATORS, start, x.shape[1:])
        # What skl2onnx writes with no tail is a regressor, whatever the data's labels look like.
        regressor = graph.producer == "skl2onnx" and flow.stage == "values"
        labels = () if values or regressor else _labels(flow, classes)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return (flow.chain.scores() if labels else flow.chain).model(x, labels, widths, names)


def _labels(flow: "Flow", given: Sequence[Label] | None) -> Sequence[Label]:
    """The label of each score, or none if the network gives values."""
    count = max(flow.chain.width, 2)
    labels = flow.classes or [
        label.item() if isinstance(label, np.generic) else label
        for label in (() if given is None else given)
    ]
    if len(labels) == count:
        return labels
    if flow.stage == "values" and (not labels or flow.chain.width == 1):
        return ()
    if flow.classes or not set(labels) <= set(range(count)):
        raise InputError(
            f"it has {count} outputs, but there are {len(labels)} labels: give data with every "
            "class, or import it as values"
        )
    return range(count)
