"""The inlet admits each frame once, in its turn, whatever the source does."""

import pytest
from amaranth import Mux, Signal

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.fixed_point import Format
from birdwing_hw.gateware.inlet import Inlet
from birdwing_hw.plan.ports import InletPlan
from formal import Proof

BYTES, WORDS = (InputQuantiser(Format(bits, False), 2) for bits in (8, 16))
SHAPES = {
    "three beats": (InletPlan(BYTES, 3, 1), 5),
    "beats gathered in pairs, at the full rate": (InletPlan(WORDS, 2, 1), 4),
    "a frame every clock": (InletPlan(BYTES, 1, 1, latency=0), 1),
}
DEPTH = 16


def inlet_proof(plan, interval):
    inlet = Inlet(plan, interval)
    source, enabled, admits = inlet.i, inlet.enabled, inlet.admitting
    p = Proof(inlet, [source.valid, source.payload.as_value(), enabled, inlet.allowed])
    m, beats, taken = p.m, plan.beats, source.valid & source.ready

    # What the port has seen: the beats of the present frame, and the frames that have ended less
    # those admitted. A long frame is admitted before it ends, and a short one afterwards.
    ends = taken & source.p.last
    length = Signal(range(beats + 1))
    owed = Signal(range(-2, 3))
    with m.If(taken):
        m.d.sync += length.eq(Mux(ends, 0, length + (length < beats)))
    m.d.sync += owed.eq(owed + ends - admits)
    p.claim("one admission a frame", (owed >= -1) & (owed <= 1))
    p.claim("one admission a frame", ~taken, when=owed == 1)
    p.claim("one admission a frame", taken & (length == beats - 1), when=admits & (owed != 1))
    p.claim("one admission a frame", admits, when=taken & (length == beats - 1))

    right = ends & (length == beats - 1)
    p.claim("length flag", inlet.admitted == p.later(admits, plan.token_clock))
    p.claim(
        "length flag", inlet.wrong_length != p.later(right, plan.token_clock), when=inlet.admitted
    )

    groups = Signal(range(plan.groups + 1))
    closes = p.later(admits, plan.latency)
    m.d.sync += groups.eq(Mux(closes, 0, groups + inlet.o.valid))
    p.claim("whole frames", closes == inlet.o.valid & (groups == plan.groups - 1))

    rested = p.clocks_while(~admits, interval - 1, init=interval - 1)
    p.claim("interval", rested == interval - 1, when=admits)
    p.claim("permission", p.past(inlet.allowed), when=admits)
    p.claim("handshake", enabled, when=source.ready)
    patience = interval + beats
    refused = p.clocks_while(enabled & inlet.allowed & ~source.ready, patience + 1)
    p.claim("progress", refused <= patience)

    filling = p["filling"]
    p.invariant((filling == (owed == 1)) & (p["dropping"] == (owed == -1)))
    p.invariant((length <= beats) & ((length == beats) == (owed == -1)))
    p.invariant(length == 0, when=filling)
    if interval > 2:
        p.invariant(p["wait"] == Mux(rested < interval - 2, interval - 2 - rested, 0))
    if beats == 1:
        p.invariant(~filling & (groups == 0))
        return p
    beat = p["beat"]
    p.invariant((beat < beats) & (p["beat_at_end"] == (beat == beats - 1)))
    p.invariant(beat == Mux(owed == -1, 0, length), when=~filling)
    p.invariant(beat != 0, when=filling)
    p.invariant(groups == p.later(beat // plan.group_beats, plan.latency))
    if plan.group_beats > 1:
        p.invariant(p["slot"] == 1 << beat % plan.group_beats)
    return p


@pytest.mark.parametrize("shape", SHAPES)
def test_the_inlet_is_proved(tmp_path, shape):
    assert inlet_proof(*SHAPES[shape]).prove(tmp_path, DEPTH) == []


@pytest.mark.parametrize(
    ("signal", "value", "broken"),
    [
        ("dropping", 0, "one admission a frame"),
        ("wait", 0, "interval"),
        ("turn", 0, "progress"),
    ],
)
def test_a_planted_fault_breaks_the_proof(tmp_path, signal, value, broken):
    proof = inlet_proof(*SHAPES["three beats"])
    proof.plant(signal, value)
    assert proof.refute(tmp_path, DEPTH, broken)
