"""From an ONNX file of dense layers to a model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from math import isfinite, prod
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Label, Model
from birdwing_golden.train import number_classes

from ..data import Columns, Data, Name, Source, Split, load_data
from ..data.labels import class_indices
from .dense_chain import DenseChain
from .output_order import evident_order
from .rounding import Widths, check_numbers, outputs, rounded_model

if TYPE_CHECKING:
    from .onnx_graph import Flow, Graph

_LABEL_NAMES = ("label", "class", "target")


def import_onnx(
    path: str | Path,
    x: Source,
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

    The model classifies if the graph ends in a Softmax or an ArgMax, or if its outputs have labels.
    Those are the file's own, or ``classes`` in the order of the outputs, or those of the data ``x``
    if it leaves no doubt of their order. With ``values`` it gives the last layer's outputs.
    """
    graph, widths = _read_graph(path), Widths(weight_bits, bits, input_bits)
    from .onnx_operators import OPERATORS

    if not (isfinite(offset) and isfinite(divisor) and divisor):
        raise InputError(f"cannot subtract {offset} from the data and divide it by {divisor}")
    data = x if isinstance(x, Data) else network_data(path, x, values=values)
    data = data if names is None else replace(data, names=tuple(names))
    check_numbers(data)
    start = DenseChain.of(prod(data.x.shape[1:])).scaled(1 / divisor, -offset / divisor)
    with _naming(path):
        flow = graph.follow(OPERATORS, start, data.x.shape[1:])
        # What skl2onnx writes with no tail is a regressor, whatever the data's labels look like.
        regressor = graph.producer == "skl2onnx" and flow.stage == "values"
        labels = () if values or regressor else _labels(flow, classes, data)
    return rounded_model(flow.chain, data, labels, widths)


def network_data(
    path: str | Path,
    source: Source,
    split: Split = "train",
    *,
    label: Name | None = None,
    ignore: Columns = (),
    values: bool = False,
) -> Data:
    """Read ``source`` so that it has as many features as the network in ``path`` takes.

    That tells whether a table has a label, and whether a column that counts up is a feature.
    """
    graph = _read_graph(path)
    with _naming(path):
        features = graph.features
    labels: tuple[Name | Literal[False] | None, ...] = (None, False) if label is None else (label,)
    tried: list[Data | InputError] = []
    for keep in (), "*":
        for each in labels:
            try:
                data = load_data(
                    source,
                    split,
                    label=each,
                    ignore=ignore,
                    keep=keep,
                    target="values" if values else None,
                )
            except InputError as error:
                tried.append(error)
                continue
            takes_label = any(name.lower() in _LABEL_NAMES for name in data.names or ())
            if features in (None, data.x[0].size) and not (each is False and takes_label):
                return data
            tried.append(data)
    if isinstance(tried[0], InputError):
        raise tried[0]
    return tried[0]


def _read_graph(path: str | Path) -> "Graph":
    if not find_spec("onnx"):
        raise InputError("reading ONNX needs the onnx package: pip install onnx")
    from .onnx_graph import Graph

    with _naming(path):
        return Graph(Path(path))


@contextmanager
def _naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _labels(flow: "Flow", given: Sequence[Label] | None, data: Data) -> Sequence[Label]:
    """The label of each score, or none if the network gives values."""
    count = max(flow.chain.width, 2)
    numbers = tuple(range(count))
    if flow.classes and len(flow.classes) != count:
        raise InputError(f"it has {count} outputs, but {len(flow.classes)} labels for them")
    # Labels that only number the outputs give way to names.
    if flow.classes and flow.classes != numbers:
        return flow.classes
    if given is not None:
        labels = tuple(label.item() if isinstance(label, np.generic) else label for label in given)
        if len(set(labels)) < len(labels):
            raise InputError(f"two outputs cannot have the same label, as in {list(labels)}")
    else:
        labels = () if data.y is None else number_classes(data.y)[0]
    numbered = all(class_indices(np.array(labels, object), numbers) >= 0) if labels else True
    if len(labels) != count:
        if flow.stage == "values" and (not labels or flow.chain.width == 1):
            return ()
        if not numbered:
            raise InputError(
                f"it has {count} outputs, but there are {len(labels)} labels: give data with "
                "every class, name the outputs with --classes, or import it as values"
            )
        return numbers
    if given is not None or (numbered and flow.classes):
        return labels
    winners = outputs(flow.chain.scores(), data.x).argmax(axis=1)
    if (order := evident_order(winners, number_classes(data.labels)[1])) is not None:
        return [labels[number] for number in order]
    if numbered:
        return [labels[number] for number in np.argsort(class_indices(np.array(labels), numbers))]
    raise InputError(
        "the file does not say which label each output stands for, and the data leaves doubt: "
        "name the outputs in their order with --classes, or check --offset and --divisor"
    )
