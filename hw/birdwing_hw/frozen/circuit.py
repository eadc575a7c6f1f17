"""The integer model as one combinational circuit, from quantised features to result fields."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.chain import FixedNetwork
from birdwing_golden.network.digit_map import PADDING
from birdwing_golden.network.fixed_layer import FixedLayer
from birdwing_golden.network.readout import FixedReadout

from .arithmetic import Number, Sum, look_up, square_root
from .decision import decide
from .netlist import ZERO, Bit, Cell, Netlist
from .sharing import weighted_sums

MAX_WEIGHTS = 500_000
"""Of those that are not zero. Each takes a LUT at least, and most take ten."""

_NOTHING = Number.plain([], 0, 0)


class Circuit(NamedTuple):
    """``inputs`` has each feature's bits, least significant first. ``outputs`` are plain numbers:
    the class, member, score and margin or, with no readout, the values of the vector."""

    inputs: list[list[Bit]]
    cells: list[Cell]
    outputs: list[Number]

    @classmethod
    def of(cls, network: FixedNetwork) -> "Circuit":
        weights = sum(np.count_nonzero(layer.weights) for layer in network.layers)
        if weights > MAX_WEIGHTS:
            raise InputError(
                f"a frozen core takes at most {MAX_WEIGHTS:,} weights that are not zero, "
                f"and this model has {weights:,}"
            )
        netlist, feature = Netlist(), network.intake.output
        inputs = [netlist.inputs(feature.bits) for _ in range(network.inputs)]
        values = features = [Number.plain(bits, feature.low, feature.high) for bits in inputs]
        for number, (layer, read) in enumerate(zip(network.layers, _read(network), strict=True)):
            values = _layer(netlist, layer, values, read, f"layer{number}")
        if network.output_map:
            values = [_NOTHING if n == PADDING else values[n] for n in network.output_map.sources]
        if network.readout:
            scores = _scores(netlist, network.readout, values, features)
            values = decide(netlist, network.readout.readout, scores)
        return cls(inputs, netlist.cells_behind(bit for one in values for bit in one.bits), values)


def _read(network: FixedNetwork) -> list[Array]:
    """For each layer, which of its outputs can reach the result."""

    def among(sources: Array, count: int) -> Array:
        return np.isin(np.arange(count), sources)

    count = network.wirings[-1].outputs
    read = [among(network.output_map.sources if network.output_map else np.arange(count), count)]
    for layer in reversed(network.layers[1:]):
        wiring = layer.shape.wiring
        used = (layer.weights != 0) & read[-1].reshape(*wiring.weight_shape[:2], 1)
        read.append(among(wiring.sources[wiring.switch][used], wiring.inputs))
    return read[::-1]


def _layer(
    netlist: Netlist, layer: FixedLayer, inputs: Sequence[Number], read: Array, name: str
) -> list[Number]:
    """Matches ``FixedLayer.__call__`` in the outputs that are ``read``."""
    shape, wiring = layer.shape, layer.shape.wiring
    weights = wiring.kernels(layer.weights)
    biases, numbers = (wiring.kernels(a)[..., 0] for a in (layer.bias, np.arange(wiring.outputs)))
    outputs = [_NOTHING] * wiring.outputs
    for kernel in np.ndindex(wiring.channels, wiring.positions):
        rows = read[numbers[kernel]]
        taps = [_NOTHING if n == PADDING else inputs[n] for n in wiring.sources[kernel]]
        netlist.part = f"{name}_shared"
        sums = weighted_sums(netlist, taps, weights[kernel][rows], biases[kernel][rows])
        for number, total in zip(numbers[kernel][rows], sums, strict=True):
            netlist.part = f"{name}_{number}"
            value = total.narrow(layer.shift, shape.narrowed)
            if shape.activation == "sigmoid":
                value = look_up(
                    netlist, value, lambda n: int(shape.sigmoid_table[n - shape.narrowed.low])
                )
            outputs[number] = value
    return outputs


def _scores(
    netlist: Netlist, readout: FixedReadout, values: list[Number], features: list[Number]
) -> list[Number]:
    """Matches ``FixedReadout.scores``."""
    shape = readout.shape
    if shape.kind == "maximum":
        return values
    length = _length(netlist, readout, features) if shape.kind == "centred" else None
    scores = []
    for subspace, offset in enumerate(readout.offsets.tolist()):
        netlist.part = f"score{subspace}"
        functions = values[subspace * shape.functions : (subspace + 1) * shape.functions]
        score = Sum(netlist)
        if length:
            pull = Sum(netlist).add(length, offset).floor(shape.offset.bits)
            score.add_product(length, Sum(netlist).add(functions.pop(), 2).add(pull, -1).floor())
        for value in functions:
            score.add_square(value)
        scores.append(score.floor())
    return scores


def _length(netlist: Netlist, readout: FixedReadout, features: list[Number]) -> Number:
    """Matches ``FixedReadout.lengths``."""
    netlist.part = "length"
    energy, shift = Sum(netlist), 2 * readout.shape.length_shift
    for feature in features:
        energy.add_square(feature)
    root = square_root(netlist, [*[ZERO] * -shift, *energy.floor(max(shift, 0)).bits])
    return Number.plain(root, 0, (1 << len(root)) - 1)
