from dataclasses import dataclass

import numpy as np
import pytest

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.fixed_point import Format
from birdwing_hw.frames import Frame
from birdwing_hw.gateware.outlet import Outlet
from birdwing_hw.plan.parts import Parts
from birdwing_hw.plan.ports import InletPlan, OutletPlan
from birdwing_hw.plan.schedule import Plan
from hdl_bench import run

SAMPLES = 30


@dataclass(frozen=True)
class DelayLine(Plan):
    """A plan whose datapath is the test's own."""

    outlet: OutletPlan = None
    result_clock: int = 0
    datapath_parts = Parts()


def stream(plan, results, wrong, stalls):
    """Admit samples as the inlet would. Gives their clocks, and each beat that left."""
    outlet, lanes, rng = Outlet(plan), len(plan.outlet.lanes), np.random.default_rng(0)
    entries = np.pad(results, ((0, 0), (0, -results.shape[1] % lanes))).reshape(SAMPLES, -1, lanes)

    async def bench(ctx):
        admitted, due, beats, turn = [], {}, [], False
        ctx.set(outlet.enabled, 1)
        for clock in range(5000):
            rested = not admitted or clock >= admitted[-1] + plan.interval
            if turn and rested and len(admitted) < SAMPLES:
                for n, entry in enumerate(entries[len(admitted)]):
                    due[clock + plan.result_clock + n] = entry, wrong[len(admitted)] ^ (n > 0)
                admitted.append(clock)
            turn = ctx.get(outlet.has_room)
            ctx.set(outlet.admitted, clock - plan.inlet.token_clock in admitted)
            ctx.set(outlet.i.valid, clock in due)
            entry, flag = due.get(clock, (np.ones(lanes, int), True))
            ctx.set(outlet.wrong_length, bool(flag))
            for lane, value in zip(outlet.i.lanes, entry.tolist(), strict=True):
                ctx.set(lane, value)
            ready = not stalls or (clock > 60 and rng.random() > stalls)
            ctx.set(outlet.o.ready, ready)
            if ready and ctx.get(outlet.o.valid):
                beat = ctx.get(outlet.o.p)
                data = beat.data.to_bytes(plan.outlet.frame.beat_bytes, "little")
                beats.append((clock, data, beat.last, beat.user))
            if len(beats) == SAMPLES * plan.outlet.frame.beats:
                return np.array(admitted), beats
            await ctx.tick()
        raise AssertionError("results were lost")

    return run(outlet, bench)


SCORE, VALUE, OWNER = Format(12, True), Format(17, True), Format(3, False)
DECISION = OWNER, OWNER, SCORE, Format(12, False)


@pytest.mark.parametrize("stalls", [0, 0.6])
@pytest.mark.parametrize(
    ("outlet", "inlet_latency", "result_clock"),
    [
        (OutletPlan(Frame.of_result(SCORE, None, 8), DECISION), 2, 5),
        (OutletPlan(Frame.of_result(SCORE, None, 3), DECISION), 2, 5),
        (OutletPlan(Frame.of_result(VALUE, 7, 1), (VALUE,)), 2, 3),
        (OutletPlan(Frame.of_result(VALUE, 9, 4), (VALUE,) * 4), 2, 9),
        (OutletPlan(Frame.of_result(VALUE, 4, 16), (VALUE,) * 4), 2, 40),
        (OutletPlan(Frame.of_result(SCORE, None, 16), DECISION, in_registers=True), 0, 0),
        (OutletPlan(Frame.of_result(SCORE, None, 8), DECISION, in_registers=True), 0, 3),
        (OutletPlan(Frame.of_result(VALUE, 2, 8), (VALUE,) * 2, in_registers=True), 1, 1),
        (OutletPlan(Frame.of_result(VALUE, 2, 8), (VALUE,) * 2, in_registers=True), 2, 7),
    ],
)
def test_results_leave_as_their_frames_and_none_is_lost(
    outlet, inlet_latency, result_clock, stalls
):
    frame, rng = outlet.frame, np.random.default_rng(1)
    inlet = InletPlan(InputQuantiser(Format(8, False), 8), 1, 1, latency=inlet_latency)
    plan = DelayLine(frame.beats, inlet, outlet, result_clock)
    formats = (outlet.lanes * frame.values)[: frame.values]
    results = np.stack([rng.integers(f.low, f.high + 1, SAMPLES) for f in formats], axis=1)
    wrong = rng.random(SAMPLES) < 0.2
    admitted, beats = stream(plan, results, wrong, stalls)
    clocks, data, last, user = zip(*beats, strict=True)
    assert b"".join(data) == frame.pack(results * ~wrong[:, None]).tobytes()
    assert np.flatnonzero(last).tolist() == list(range(frame.beats - 1, len(beats), frame.beats))
    assert list(user) == np.repeat(wrong, frame.beats).tolist()
    if not stalls:
        assert set(np.diff(admitted)) == {plan.interval}
        assert set(clocks[:: frame.beats] - admitted) == {plan.latency}
