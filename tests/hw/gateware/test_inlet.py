import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.fixed_point import Format
from birdwing_hw.gateware.inlet import Inlet
from birdwing_hw.plan.ports import InletPlan
from hdl_bench import run


def stream(plan, interval, frames, gaps=0.0):
    """Gives the clocks of the frames' last beats, the beats on ``o``, and the admissions."""
    inlet, rng = Inlet(plan, interval), np.random.default_rng(0)
    beats = [(beat, n == len(frame) - 1) for frame in frames for n, beat in enumerate(frame)]

    async def bench(ctx):
        ends, outputs, flags, idle = [], [], [], 0
        ctx.set(inlet.enabled, 1)
        ctx.set(inlet.allowed, 1)
        for clock in range(10_000):
            offers = bool(beats) and rng.random() >= gaps
            data, last = beats[0] if offers else (rng.bytes(plan.beat_bytes), True)
            ctx.set(inlet.i.valid, offers)
            ctx.set(inlet.i.p, {"data": int.from_bytes(bytes(data), "little"), "last": last})
            if offers and ctx.get(inlet.i.ready) and beats.pop(0)[1]:
                ends.append(clock)
            if ctx.get(inlet.o.valid):
                outputs.append([clock, *map(ctx.get, inlet.o.lanes)])
            if ctx.get(inlet.admitted):
                flags.append(ctx.get(inlet.wrong_length))
            if (idle := idle + (not beats)) > interval + 3:
                return np.array(ends), np.array(outputs), flags
            await ctx.tick()
        raise AssertionError("the inlet stalled")

    return run(inlet, bench)


def features_of(plan, outputs):
    return outputs[:, 1:].reshape(-1, plan.groups * plan.lanes)


@st.composite
def inlets(draw):
    word = Format(draw(st.sampled_from([8, 16, 24, 32])), draw(st.booleans()))
    intake = InputQuantiser(word, draw(st.integers(1, word.bits)), draw(st.integers(0, word.bits)))
    return InletPlan(intake, draw(st.integers(1, 9)), draw(st.integers(1, 9)), draw(st.booleans()))


@settings(max_examples=40)
@given(inlets(), st.sampled_from([0, 0.4]))
def test_beats_of_any_width_give_the_quantised_features(plan, gaps):
    word = plan.intake.word
    words = np.random.default_rng(0).integers(word.low, word.high + 1, (5, plan.features))
    words[0], words[1] = word.low, word.high
    expected = plan.intake(words).T.astype(np.int64)
    frames = plan.frame.pack(expected if plan.packed else words)
    ends, outputs, flags = stream(plan, plan.beats + 1, frames, gaps)
    padding = plan.groups * plan.lanes - plan.features
    assert features_of(plan, outputs).tolist() == np.pad(expected, ((0, 0), (0, padding))).tolist()
    assert outputs[plan.groups - 1 :: plan.groups, 0].tolist() == (ends + plan.latency).tolist()
    assert flags == [0] * 5
    assert gaps or set(np.diff(ends)) == {plan.beats + 1}


@pytest.mark.parametrize("latency", [0, 1, 2])
def test_a_frame_of_one_beat_may_skip_registers(latency):
    plan = InletPlan(InputQuantiser(Format(8, True), 3, 4), 2, 2, latency=latency)
    ends, outputs, _ = stream(plan, 1, plan.frame.pack(np.array([[-128, 8], [127, -9]])))
    assert outputs.tolist() == [[ends[0] + latency, -4, 1], [ends[0] + latency + 1, 3, -1]]


@pytest.mark.parametrize("beats", [1, 3, 5, 13])
def test_a_frame_of_the_wrong_length_is_flagged_and_the_next_is_right(beats):
    plan = InletPlan(InputQuantiser(Format(24, False), 24), 5, 4)
    words = np.arange(5)[None] * 0x10203
    (good,) = plan.frame.pack(words)
    _, outputs, flags = stream(plan, 4, [np.resize(good, (beats, 4)), good])
    assert (flags, features_of(plan, outputs)[1, :5].tolist()) == ([1, 0], words[0].tolist())
