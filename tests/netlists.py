"""Evaluating the netlists of frozen cores with NumPy, for many samples at once."""

import numpy as np

from birdwing_hw.frozen.arithmetic import Number
from birdwing_hw.frozen.netlist import net_of


def evaluate(cells, inputs, values, outputs):
    """``[sample, output]``, where ``values[n]`` is on the bits ``inputs[n]``."""
    nets = {0: np.zeros(len(values[0]), np.int64)}

    def level(bit):
        return nets[net_of(bit)] ^ bit & 1

    def unsigned(bits):
        return sum((level(bit) << n for n, bit in enumerate(bits)), nets[0])

    for bits, row in zip(inputs, np.asarray(values).astype(np.int64), strict=True):
        nets |= {net_of(bit): row >> n & 1 for n, bit in enumerate(bits)}
    for cell in cells:
        if cell.truth is not None:
            nets[cell.outputs[0]] = cell.truth >> unsigned(cell.inputs) & 1
            continue
        total = 0
        for net, a, b in zip(
            cell.outputs, cell.inputs, cell.inputs[len(cell.outputs) :], strict=False
        ):
            total = (total >> 1) + level(a) + level(b)
            nets[net] = total & 1
    return np.column_stack([number.offset + unsigned(number.bits) for number in outputs])


def every_input(netlist, formats):
    """New inputs of these formats: their bits, their numbers, and all combinations of values."""
    inputs = [netlist.inputs(format.bits) for format in formats]
    numbers = [Number.plain(bits, f.low, f.high) for bits, f in zip(inputs, formats, strict=True)]
    grids = np.meshgrid(*(np.arange(format.low, format.high + 1) for format in formats))
    return inputs, numbers, np.array([grid.ravel() for grid in grids])
