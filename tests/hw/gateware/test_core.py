"""Every layer's outputs, the results and the timing, in Amaranth's own simulator."""

import numpy as np
import pytest
from amaranth.hdl import Fragment
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.network.digit_map import PADDING
from birdwing_hw.devices import DEVICES
from birdwing_hw.gateware.core import Core
from birdwing_hw.plan.search import CoreOptions, assemble, plan_core
from random_models import random_model, random_words


def run(plan, model, words):
    """Stream ``words`` back to back. Returns each layer's beats, and (clock, data) of results."""
    core = Core(plan, model)
    simulator = Simulator(Fragment.get(core, None))
    layers, results, starts = [[] for _ in core.layers], [], []
    size, lanes = model.intake.word.bytes, plan.inlet.lanes
    raw = np.zeros((len(words), plan.inlet.beats * lanes), "<i8")
    raw[:, : words.shape[1]] = words
    beats = raw[..., None].view(np.uint8)[..., :size].reshape(-1, lanes * size)

    async def bench(ctx):
        ctx.set(core.o.ready, 1)
        sent = 0
        for clock in range(plan.latency + plan.interval * (len(words) + 1) + 4):
            ctx.set(core.i.valid, sent < len(beats))
            if sent < len(beats):
                ctx.set(core.i.p.data, int.from_bytes(beats[sent].tobytes(), "little"))
                ctx.set(core.i.p.last, (sent + 1) % plan.inlet.beats == 0)
                if ctx.get(core.i.ready):
                    starts.append(clock)
                    sent += 1
            for seen, layer in zip(layers, core.layers, strict=True):
                if ctx.get(layer.valid):
                    seen.append([ctx.get(lane) for lane in layer.lanes])
            if ctx.get(core.o.valid):
                data = ctx.get(core.o.p.data).to_bytes(plan.tail.beat_bytes, "little")
                results.append((clock - starts[0], data))
            await ctx.tick()

    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    return layers, results


def fields(data, size):
    return [
        int.from_bytes(data[n : n + size], "little", signed=True) for n in range(0, len(data), size)
    ]


def check(plan, model, samples=7):
    words = random_words(model, samples)
    layers, results = run(plan, model, words)
    for number, (stage, expected) in enumerate(
        zip(plan.stages, model.fixed.trace(words)[1:], strict=True)
    ):
        carried = stage.folding.outputs
        used = (carried != PADDING) & (carried < len(expected))
        got = np.reshape(layers[number], (samples, *carried.shape))[:, used]
        np.testing.assert_array_equal(got, expected[carried[used]].T, f"layer {number}")
    clocks, data = zip(*results, strict=True)
    assert clocks[:: plan.tail.beats] == tuple(plan.latency + plan.interval * np.arange(samples))
    size = plan.tail.value_bytes
    if model.classes:
        got = [fields(beat[:4], 2) + fields(beat[4:], size) for beat in data]
        np.testing.assert_array_equal(got, np.transpose(model.fixed.decide(words)))
    else:
        got, expected = (
            np.reshape(fields(b"".join(data), size), (samples, -1)),
            model.fixed.vectors(words),
        )
        np.testing.assert_array_equal(got[:, : expected.shape[1]], expected)
        assert not got[:, expected.shape[1] :].any()


@pytest.mark.parametrize("kind", ["energy", "centred", "maximum", None])
@pytest.mark.parametrize("interval", [1, 5, 1000])
def test_planned_cores_match_from_unrolled_to_one_lane(kind, interval):
    model = random_model(kind=kind, features=7, shared=((3, 2),), classes=2, planes=(3, 2))
    plan = plan_core(model, CoreOptions(interval))
    assert plan.interval == interval or plan.mac_lanes == len(plan.stages)
    check(plan, model)


@st.composite
def designs(draw):
    """Any lanes at all, so that switches of every kind are needed."""
    word = draw(st.sampled_from([8, 16])), draw(st.booleans())
    kind = draw(st.sampled_from(["energy", "centred", "maximum", None]))
    small = st.integers(1, 4)
    model = random_model(
        features=draw(st.integers(1, 14)),
        shared=draw(st.lists(st.tuples(small, st.integers(1, 3)), max_size=2)),
        planes=draw(st.lists(small, min_size=1, max_size=2)),
        classes=draw(st.integers(2, 3)),
        members=draw(st.integers(1, 2)),
        functions=draw(st.integers(1, 3)),
        kind=kind,
        activation=draw(st.sampled_from(["linear", "relu", "sigmoid"])),
        word=word,
        input_bits=draw(st.integers(1, word[0])),
        weight_bits=draw(st.sampled_from([2, 3, 4, 5, 9, 19])),
        output_bits=draw(st.integers(2, 10)),
        extreme=draw(st.booleans()),
        seed=draw(st.integers(0, 99)),
    )
    options = CoreOptions(spare_members=draw(st.integers(0, 1)) if kind else 0)
    planned = plan_core(model, options)
    lanes = [
        [draw(st.integers(1, min(size, 5))) for size in piece.folding.wiring.loops]
        for piece in (*planned.stages, planned.tail)
    ]
    inlet = draw(st.integers(1, model.features.count + 1))
    roomy = assemble(model, 10**6, inlet, lanes, planned.tail.capacity)
    slowest = max(roomy.inlet.beats, *(switch.folding.steps for switch in roomy.switches))
    device = draw(st.sampled_from([None, DEVICES["ice40-up5k"], DEVICES["ecp5-25k"]]))
    interval = slowest + draw(st.integers(0, 2))
    return assemble(model, interval, inlet, lanes, planned.tail.capacity, device), model


@settings(max_examples=40)
@given(designs())
def test_any_folding_matches(design):
    check(*design)
