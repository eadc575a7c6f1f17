"""Shared sums are exact, and save logic."""

import numpy as np

from birdwing_hw.frozen import sharing
from birdwing_hw.frozen.arithmetic import Number
from birdwing_hw.frozen.netlist import Netlist
from netlists import evaluate


def luts_of_checked_product(weights):
    netlist, rng = Netlist(), np.random.default_rng(1)
    inputs = [netlist.inputs(8) for _ in weights.T]
    numbers = [Number.plain(bits, -128, 127) for bits in inputs]
    biases = rng.integers(-1000, 1000, len(weights))
    sums = [total.floor() for total in sharing.weighted_sums(netlist, numbers, weights, biases)]
    # The signs of the weights give each sum its highest and its lowest value.
    highest = np.where(weights.T > 0, 127, -128)
    x = np.hstack([rng.integers(-128, 128, (len(inputs), 50)), highest, ~highest])
    got = evaluate(netlist.cells, inputs, x, sums)
    np.testing.assert_array_equal(got, x.T @ weights.T + biases)
    return sum(len(cell.outputs) for cell in netlist.cells)


def test_sharing_saves_a_quarter_on_wide_weights(monkeypatch):
    weights = np.random.default_rng(0).integers(-128, 128, (16, 16))
    shared = luts_of_checked_product(weights)
    monkeypatch.setattr(sharing, "_LUTS_PER_HEAP_BIT", 0)
    assert shared < 0.75 * luts_of_checked_product(weights)


def test_a_matrix_of_several_tiles_is_exact(monkeypatch):
    monkeypatch.setattr(sharing, "_TILE", (4, 3))
    luts_of_checked_product(np.random.default_rng(0).integers(-2000, 2000, (9, 7)))
