"""The one backward pass, for any chain of layers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..network.layer import Layer

_AT_LIMIT = 1 - 1e-6


class Gradient(NamedTuple):
    """The loss's gradient for one layer's weights and bias, summed over the samples."""

    weights: Floats
    bias: Floats | None


def backward(layers: Sequence[Layer], trace: Sequence[Floats], gradient: Floats) -> list[Gradient]:
    """Carry ``gradient``, that of the loss for the last outputs, back through ``layers``.

    ``trace`` is the first layer's input and then each layer's outputs, all ``[value, sample]``.
    If those were rounded, the gradient passes straight through the rounding.
    """
    gradients = []
    for number, layer in reversed(list(enumerate(layers))):
        wiring = layer.wiring
        gradient = _through_activation(layer, trace[number + 1], gradient)
        at_kernels, taps = wiring.kernels(gradient), wiring.taps(trace[number])
        weights = np.empty(wiring.weight_shape, gradient.dtype)
        np.matmul(at_kernels, taps.swapaxes(2, 3), out=wiring.kernels(weights))
        bias = None if layer.bias is None else gradient.sum(axis=1).reshape(layer.bias.shape)
        gradients.append(Gradient(weights, bias))
        if number:
            at_taps = wiring.kernels(layer.weights).swapaxes(2, 3) @ at_kernels
            gradient = wiring.digit_map.apply_transposed(at_taps)
    return gradients[::-1]


def _through_activation(layer: Layer, outputs: Floats, gradient: Floats) -> Floats:
    if layer.activation == "relu":
        gradient = gradient * (outputs > 0)
    elif layer.activation == "sigmoid":
        gradient = gradient * outputs * (1 - outputs)
    if layer.limit is not None:
        gradient = gradient * (np.abs(outputs) < layer.limit * _AT_LIMIT)
    return gradient
