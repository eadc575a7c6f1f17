"""What the page shows of the classes: confusions, reference functions and disputed samples."""

from dataclasses import dataclass

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.network.digit_map import DigitMap
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.network.model import Model
from birdwing_golden.training.backprop import backward

from ...data.labels import class_indices
from ..compare import Comparison
from ..rounding import scaling_layers
from .plots import picture

MOST_CLASSES = 16
MOST_DISPUTES = 24
_MOST_FUNCTIONS = 4
_MEAN_SAMPLES = 2000


@dataclass(frozen=True)
class Confusion:
    """``counts[true, answered]`` among the classes ``labels``."""

    labels: list[str]
    counts: list[list[int]]


def confusions(comparison: Comparison) -> dict[str, Confusion]:
    """One matrix for each model. Of many classes, those in most fixed-point errors are kept."""
    classes, y = comparison.model.classes, comparison.data.y
    if not classes or y is None:
        return {}
    truth = class_indices(y, classes)
    wrong = (truth >= 0) & (truth != comparison.fixed_outputs)
    errors = np.bincount([*truth[wrong], *comparison.fixed_outputs[wrong]], minlength=len(classes))
    kept = np.sort(np.argsort(-errors, kind="stable")[:MOST_CLASSES])

    def count(answers: Ints) -> Confusion:
        counts = [np.bincount(answers[truth == one], minlength=len(classes))[kept] for one in kept]
        return Confusion([str(classes[one]) for one in kept], np.array(counts).tolist())

    return {
        "Float": count(comparison.float_outputs),
        "Fixed point": count(comparison.fixed_outputs),
    }


def disputes(comparison: Comparison) -> list[dict[str, object]]:
    """The first samples on which the two models disagree."""
    model, data = comparison.model, comparison.data
    if not model.classes:
        return []
    rows = np.flatnonzero(comparison.float_outputs != comparison.fixed_outputs)[:MOST_DISPUTES]
    return [
        {
            "sample": row + 1,
            "pictures": _pictures(model, data.x[row : row + 1]),
            "label": None if data.y is None else data.y[row],
            "float": model.classes[comparison.float_outputs[row]],
            "fixed": model.classes[comparison.fixed_outputs[row]],
        }
        for row in rows
    ]


def reference_functions(model: Model, x: Array) -> list[tuple[str, list[str]]]:
    """Pictures of the leading functions of each class's first subspace.

    Each is an output's gradient at the mean of ``x``, which in a linear network is its matrix row.
    """
    network, readout = model.network, model.network.readout
    if not readout:
        return []
    skipped = scaling_layers(model)
    mean = model.scale(x[:: -(-len(x) // _MEAN_SAMPLES)]).mean(axis=0, keepdims=True)
    trace = network.trace(mean)[skipped:]
    count = network.inputs
    # The gradient of a bias that is added to the input is the gradient of the input.
    wiring = Wiring(DigitMap.resize(count, count), 1, 1, count, 1)
    probe = Layer(wiring, np.ones((1, count, 1)), np.zeros((1, count)))

    def function(output: int) -> str:
        pull = np.zeros((network.outputs, 1), trace[-1].dtype)
        pull[output] = 1
        if network.output_map:
            pull = network.output_map.apply_transposed(pull)
        first = backward([probe, *network.layers[skipped:]], [trace[0], *trace], pull)[0]
        return picture(_upright(model, np.asarray(first.bias)), signed=True)

    owners, subspaces = np.unique(readout.classes, return_index=True)
    shown = range(min(readout.functions, _MOST_FUNCTIONS))
    return [
        (str(model.classes[owner]), [function(subspace * readout.functions + k) for k in shown])
        for owner, subspace in zip(owners[:MOST_CLASSES], subspaces, strict=False)
    ]


def _pictures(model: Model, x: Array) -> list[str]:
    """An image as it is, and a signal as its first channel's trace and any spectrogram.

    A table's row is in the common scale, where every column shows.
    """
    if front := model.front:
        trace = picture(front.scale(x)[0, :, 0])
        return [trace, picture(_upright(model, model.scale(x)))] if front.analysis else [trace]
    if len(model.features.shape) == 1:
        x = model.network.trace(model.scale(x))[scaling_layers(model)]
    return [picture(_upright(model, x))]


def _upright(model: Model, features: Array) -> Array:
    """One sample's features in their shape. A spectrogram has time across and frequency up."""
    features = features.reshape(model.features.shape)
    if not model.front:
        return features
    return features.T[::-1] if model.front.analysis and len(features) > 2 else features.ravel()
