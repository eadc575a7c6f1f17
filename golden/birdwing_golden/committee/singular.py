"""A shared layer that is set from the data's leading singular vectors, with no gradient."""

import numpy as np

from ..arrays import Array
from ..network.layer import Layer, Wiring
from ..recipe import Shared
from .subspace import leading_directions, unit_energy

_MAX_VALUES = 1 << 24
"""Larger data is thinned to about this many values, which is plenty for its leading directions."""


def singular_layer(wiring: Wiring, inputs: Array, settings: Shared) -> Layer:
    """Each kernel keeps the directions in which its part of ``inputs[sample, value]`` is largest.

    Outputs past the rank of a kernel's inputs are zero. The others have a mean square of about
    one for inputs with that mean square.
    """
    samples = unit_energy(inputs[:: -(-inputs.size // _MAX_VALUES)])
    taps = wiring.taps(samples.T / np.float32(len(samples) ** 0.5))
    weights = np.zeros(wiring.weight_shape, np.float32)
    kernels, energy = wiring.kernels(weights), 0.0
    for kernel in np.ndindex(wiring.channels, wiring.positions):
        rows = taps[kernel].T
        directions = leading_directions(rows, min(wiring.fanout, *rows.shape))
        singular_values = np.linalg.norm(rows @ directions.T, axis=0)
        gains = singular_values**-settings.whitening
        kernels[kernel][: len(directions)] = directions * gains[:, None]
        energy += float(np.sum((gains * singular_values) ** 2))
    weights *= (wiring.outputs / wiring.inputs / (energy or 1)) ** 0.5
    return Layer(wiring, weights * wiring.connected, activation=settings.activation)
