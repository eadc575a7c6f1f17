"""Dot products whose operands are too wide for one multiplier."""

from collections import Counter

import numpy as np
import pytest
from amaranth import Module, Signal
from amaranth.sim import Simulator

from birdwing_golden.network.fixed_point import Format
from birdwing_hw.devices import ECP5, ICE40
from birdwing_hw.gateware.pipeline import shape_of
from birdwing_hw.gateware.products import kernel
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.parts import DotShape


@pytest.mark.parametrize("family", [ICE40, ECP5], ids=lambda family: family.name)
@pytest.mark.parametrize(
    "shape",
    [
        DotShape(Format(24, True), Format(3, True), 1),
        DotShape(Format(18, False), Format(4, True), 3),
        DotShape(Format(3, False), Format(19, True), 2),
        DotShape(Format(19, True), Format(24, True), 3),
        DotShape(Format(19, False), Format(19, False), 2),
    ],
)
def test_the_pieces_add_up_on_time(shape, family):
    assert shape.multipliers(family) > shape.taps
    m, rng, formats = Module(), np.random.default_rng(0), (shape.input, shape.weight)
    taps, weights = ([Signal(shape_of(f)) for _ in range(shape.taps)] for f in formats)
    allotment = Allotment(family, Counter([shape]), Counter())
    (total,) = kernel(m, allotment, shape, taps, [weights], "kernel")
    x, w = (rng.integers(f.low, f.high + 1, (40, shape.taps)) for f in formats)
    x[:4] = [[shape.input.low], [shape.input.high]] * 2
    w[:4] = [[shape.weight.low]] * 2 + [[shape.weight.high]] * 2
    sums = []

    async def bench(context):
        for row in np.hstack([x, w]).tolist():
            for signal, value in zip(taps + weights, row, strict=True):
                context.set(signal, value)
            sums.append(context.get(total))
            await context.tick()

    simulator = Simulator(m)
    simulator.add_clock(1e-8)
    simulator.add_testbench(bench)
    simulator.run()
    assert sums[shape.latency :] == (x * w).sum(axis=1).tolist()[: -shape.latency]
