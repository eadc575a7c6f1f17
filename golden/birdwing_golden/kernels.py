"""Fast networks: the plain butterfly's wiring, and kernels set from reference functions.

Layer ``m`` takes the input digit ``u_m`` away and gives the output digit ``v_m``. Its positions
are the paper's ``<u_{n-1} ... u_{m+1}>``, and its channels are ``<v_0 ... v_m>``.
"""

from collections.abc import Sequence

import numpy as np

from .arrays import Floats
from .errors import InputError
from .network.digit_map import DigitMap
from .network.layer import Layer, Wiring


def butterfly(
    inputs: int | DigitMap, radices: Sequence[int], fanouts: Sequence[int]
) -> list[Wiring]:
    """Wire a plain network whose layer ``m`` has kernels of ``radices[m]`` by ``fanouts[m]``.

    ``inputs`` is their number, or a digit map that arranges them in whole kernels. A layer whose
    radix does not divide its positions pads them with zeros.
    """
    if not radices or len(radices) != len(fanouts) or min(*radices, *fanouts) < 1:
        raise InputError(f"radices {radices} and fanouts {fanouts} do not make a network")
    wirings: list[Wiring] = []
    channels, positions = 1, inputs.outputs if isinstance(inputs, DigitMap) else inputs
    for radix, fanout in zip(radices, fanouts, strict=True):
        kernels = -(-positions // radix)
        if isinstance(inputs, DigitMap) and not wirings:
            digit_map = inputs
        else:
            padded = (channels, kernels * radix)
            digit_map = DigitMap((channels, positions), padded, padded, (0, 1))
        wirings.append(Wiring(digit_map, channels, fanout, kernels, radix))
        channels, positions = channels * fanout, kernels
    return wirings


def output_order(fanouts: Sequence[int]) -> DigitMap:
    """Reorders a whole plain network's outputs to the paper's ``<v_{n-1} ... v_0>``."""
    return DigitMap.transpose(tuple(fanouts), tuple(reversed(range(len(fanouts)))))


def pyramids(inputs: int | DigitMap, radices: Sequence[int], outputs: int) -> list[Wiring]:
    """Wire a network with all its extra planes, which gives each output a pyramid of its own."""
    wirings = butterfly(inputs, radices, [outputs] + [1] * (len(radices) - 1))
    if wirings[-1].positions > 1:
        raise InputError(f"radices {tuple(radices)} do not cover {wirings[0].inputs} inputs")
    return wirings


def planes(matrix: Floats, radices: Sequence[int], order: DigitMap | None = None) -> list[Layer]:
    """The network with extra planes that equals ``matrix[output, input]``.

    ``order`` rearranges the inputs first, as into tiles.
    """
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"expected a matrix of outputs by inputs, got shape {matrix.shape}")
    return factorise(matrix, pyramids(order or matrix.shape[1], radices, len(matrix)))


def factorise(functions: Floats, wirings: Sequence[Wiring]) -> list[Layer]:
    """Set the kernels of ``pyramids`` from ``functions[output, input]`` by the paper's rule (2).

    Each block gives up its largest magnitude as its scale, and the scales are factorised in
    turn. So every layer but the last has entries within one. An all-zero block has scale zero.
    """
    scales = functions if functions.dtype.kind == "f" else functions.astype(np.float64)
    layers = []
    for wiring in wirings:
        columns = scales.reshape(-1, wiring.inputs).T
        blocks = wiring.digit_map.apply(columns).T.reshape(wiring.weight_shape)
        if wiring is not wirings[-1]:
            scales = np.abs(blocks).max(axis=-1)
            blocks = blocks / np.where(scales > 0, scales, 1)[..., None]
        layers.append(Layer(wiring, np.array(blocks, order="C")))
    return layers
