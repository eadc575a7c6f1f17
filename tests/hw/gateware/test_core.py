"""Every layer's outputs, the results and the timing, in Amaranth's own simulator."""

from dataclasses import replace

import numpy as np
import pytest
from amaranth import ClockDomain, Module
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.network.guard import REJECTED, Guard
from birdwing_hw.devices import DEVICES
from birdwing_hw.frames import Frame
from birdwing_hw.gateware.core import Core
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.ports import InletPlan
from birdwing_hw.plan.search import assemble, plan_core
from core_bench import check
from hdl_bench import run
from random_models import random_model, random_words


@pytest.mark.parametrize(("device", "asleep"), [("ice40-up5k", 512), (None, 512), ("ecp5-25k", 0)])
def test_no_port_offers_a_handshake_in_reset_or_before_the_rams_wake(device, asleep):
    model = random_model(features=4, shared=(), planes=(4,))
    m, core = Module(), Core(plan_core(model, CoreOptions(8, 1, device=device)), model)
    m.domains.sync, m.submodules.core = (domain := ClockDomain("sync")), core
    offers = core.i.ready, core.o.valid, core.bus.arready, core.bus.rvalid

    async def bench(ctx):
        for signal in core.i.valid, core.i.p.last, core.bus.arvalid:
            ctx.set(signal, 1)
        seen = []
        for clock in range(asleep + 204):
            ctx.set(domain.rst, clock >= asleep + 200)
            seen.append([ctx.get(offer) for offer in offers])
            await ctx.tick()
        return np.array(seen)

    seen = run(m, bench)
    assert not seen[: asleep + 1].any()
    assert seen[asleep + 1, 0] and seen.any(axis=0).all()
    assert not seen[-4:].any()


@pytest.mark.parametrize("kind", ["energy", "centred", "maximum", None])
@pytest.mark.parametrize("interval", [1, 5, 1000])
def test_planned_cores_match_from_unrolled_to_one_lane(kind, interval):
    model = random_model(kind=kind, features=7, shared=((3, 2),), classes=2, planes=(3, 2))
    plan = plan_core(model, CoreOptions(interval))
    assert plan.interval == interval or plan.mac_lanes <= len(plan.stages)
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
    features, packed = model.features.count, draw(st.booleans())
    inlet = InletPlan(model.intake, features, draw(st.integers(1, features + 1)), packed)
    entry_bytes = Frame.of_model(model, 1).fields[0].bits // 8 * lanes[-1][-1]
    widths = [n for n in range(1, 17) if kind or entry_bytes % n == 0]
    ports = inlet, lanes, planned.tail.capacity, draw(st.sampled_from(widths))
    roomy = assemble(model, 10**6, *ports)
    steps = (switch.folding.steps for switch in roomy.switches)
    slowest = max(inlet.beats, roomy.outlet.frame.beats, *steps)
    device = draw(st.sampled_from([None, DEVICES["ice40-up5k"], DEVICES["ecp5-25k"]]))
    interval = slowest + draw(st.integers(0, 2))
    return assemble(model, interval, *ports, device), model


@settings(max_examples=40)
@given(designs())
def test_any_folding_matches(design):
    check(*design)


@pytest.mark.parametrize(
    ("kind", "interval", "spare"),
    [("energy", 1, 0), ("centred", 9, 1), ("maximum", 3, 0), ("energy", 12, 0)],
)
def test_a_guard_rejects_what_the_integer_model_does(kind, interval, spare):
    model = random_model(kind=kind, output_bits=10)
    scores = np.maximum(next(model.fixed.score_batches(random_words(model, 12))), 0)
    share = np.median(scores.max(axis=0) / (scores.sum(axis=0) + 1))
    readout = replace(model.network.readout, guard=Guard(1, int(share * 1024), 10))
    model = replace(model, network=replace(model.network, readout=readout))
    assert 2 < np.sum(model.fixed.decide(random_words(model, 12)).classes == REJECTED) < 10
    check(plan_core(model, CoreOptions(interval, spare_members=spare)), model, 12)
