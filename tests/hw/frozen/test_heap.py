"""Heaps of bits add up exactly, in few levels and few LUTs."""

import numpy as np
import pytest

from birdwing_hw.frozen.arithmetic import Number
from birdwing_hw.frozen.heap import add_up
from birdwing_hw.frozen.netlist import ONE, Netlist
from netlists import evaluate


@pytest.mark.parametrize("seed", range(40))
def test_any_heap_adds_up(seed):
    rng, netlist = np.random.default_rng(seed), Netlist()
    heights = rng.integers(0, rng.integers(2, 40), rng.integers(1, 12))
    inputs = [netlist.inputs(int(height)) for height in heights]
    values = rng.integers(1 << heights[:, None], size=(len(heights), 100))
    constant = int(rng.integers(1 << len(heights)))
    heap = [[*bits, *[ONE] * (constant >> n & 1)] for n, bits in enumerate(inputs)]
    total = Number(add_up(netlist, heap), 0, 0, 0)
    expected = constant + (1 << np.arange(len(heights))) @ np.bitwise_count(values)
    got = evaluate(netlist.cells, inputs, values, [total])
    np.testing.assert_array_equal(got[:, 0], expected % (1 << len(heights)))


def test_a_level_halves_the_heap_at_little_more_than_a_lut_for_each_bit():
    netlist = Netlist()
    total = add_up(netlist, [netlist.inputs(64) for _ in range(8)] + [[] for _ in range(6)])
    assert max(map(netlist.depth, total)) == 6
    assert sum(len(cell.outputs) for cell in netlist.cells) < 1.25 * 64 * 8
