"""Each admitted frame gets one result, in order and whole, however long the sink stalls."""

from dataclasses import dataclass

import pytest
from amaranth import Cat, Mux, Signal
from amaranth.asserts import AnyConst

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.fixed_point import Format
from birdwing_hw.frames import Frame
from birdwing_hw.plan.parts import Parts
from birdwing_hw.plan.ports import InletPlan, OutletPlan
from birdwing_hw.plan.schedule import Plan
from hollow_core import HollowCore, hollow_proof, ones


@dataclass(frozen=True)
class Ports(Plan):
    outlet: OutletPlan = None
    result_clock: int = 0
    datapath_parts = Parts()
    wake_clocks = 1


class OneEntryShort(Ports):
    @property
    def queue_entries(self):
        return super().queue_entries - 1


def ports(interval, result_clock, *, entries=1, bits=7, in_registers=False, latency=2, kind=Ports):
    """A plan whose results are ``entries`` values of ``bits``, on a stream one byte wide."""
    inlet = InletPlan(InputQuantiser(Format(8, False), 1), 1, 1, latency=latency)
    value = Format(bits, False)
    outlet = OutletPlan(Frame.of_result(value, entries, 1), (value,), in_registers)
    return kind(interval, inlet, outlet, result_clock)


SHAPES = {
    "RAM, two entries of two beats": ports(6, 1, entries=2, bits=9),
    "RAM, a frame every clock": ports(1, 1),
    "registers, a frame every clock": ports(1, 2, in_registers=True),
    "registers, no clock before them": ports(1, 0, in_registers=True, latency=0),
    "registers, two beats": ports(2, 1, bits=9, in_registers=True, latency=1),
}


def outlet_proof(plan):
    core = HollowCore(plan)
    p, stand_in, sink = hollow_proof(core), core.stand_in, core.o
    m, entries, parts = p.m, plan.outlet.entries, plan.outlet.entry_beats
    admitted, taken = p["inlet.admitted"], sink.valid & sink.ready

    # The numbers of the next frame in and the next result out, which wrap round, and the place of
    # the next beat in its result. What holds for the watched number, which is any, holds for all.
    entered = Signal.like(stand_in.number)
    left = Signal.like(stand_in.number)
    watched = Signal.like(stand_in.number)
    m.d.comb += watched.eq(AnyConst(len(left)))
    flag = Signal()
    entry = Signal(range(entries))
    part = Signal(range(parts))
    last_part, last = part == parts - 1, (part == parts - 1) & (entry == entries - 1)
    m.d.sync += [entered.eq(entered + admitted), left.eq(left + (taken & last))]
    with m.If(admitted & (entered == watched)):
        m.d.sync += flag.eq(p["inlet.wrong_length"])
    with m.If(taken):
        m.d.sync += part.eq(Mux(last_part, 0, part + 1))
    with m.If(taken & last_part):
        m.d.sync += entry.eq(Mux(last, 0, entry + 1))
    owed = (entered - left)[: len(left)]

    def content(entry):
        """The watched frame's entry in the queue: its length flag, and its value."""
        return Cat(flag, Mux(flag, 0, stand_in.value(watched, entry)))

    beat = Cat(content(entry)[1:].word_select(part, 8), flag)
    p.claim("one result a frame", (owed > 0) & (sink.p.last == last), when=sink.valid)
    p.claim(
        "one result a frame", Cat(sink.p.data, sink.p.user) == beat, sink.valid & (left == watched)
    )
    silent = p.clocks_while((owed > 0) & ~sink.valid, plan.latency + 1)
    p.claim("no result is lost", silent <= plan.latency)
    steady = sink.valid & (sink.p.as_value() == p.past(sink.p.as_value()))
    p.claim("handshake", steady, when=p.past(sink.valid & ~sink.ready) & ~p.reset)
    p.claim("handshake", ~sink.valid & ~core.i.ready, when=p.reset)

    # The entries that have entered the queue and not left it, counted at its ports.
    writes, room = p["outlet.w_en"], plan.queue_entries
    if not plan.outlet.in_registers:
        room = plan.queue.depth + 1
    held = Signal(range(room + 2))
    m.d.sync += held.eq(held + writes - (taken & last_part))
    p.claim("no overflow", held <= room)

    waits = 0 if plan.outlet.in_registers else 1
    leaving = [p.later(stand_in.o.valid, n) for n in range(1, waits + 1)]
    to_come = sum(
        min(entries, stand_in.first + entries - age) * bit
        for age, bit in enumerate(stand_in.line, 1)
    )
    p.invariant(held + ones(Cat(leaving)) + to_come + entry == owed * entries)
    p.invariant(owed <= plan.queue_entries // entries)
    p.invariant(entered == (stand_in.number + ones(stand_in.line))[: len(left)])
    p.invariant(p["outlet.inside"] == owed + p["outlet.left"])
    p.invariant((owed == 0) & (entry == 0) & (part == 0), when=~p["enabled"])
    if parts > 1:
        p.invariant((p["outlet.part"] == part) & (part < parts))
        p.invariant(p["outlet.queue.r_rdy"], when=part > 0)

    def holds(place, word, when):
        """The entry ``place`` behind the head of the queue is the one that is due then."""
        frames, index = (entry + place) // entries, (entry + place) % entries
        p.invariant(word[0] == (index == entries - 1), when)
        p.invariant(word[1:] == content(index), when & ((left + frames)[: len(left)] == watched))

    head = p["outlet.queue.r_rdy"]
    holds(0, p["outlet.queue.r_data"], head)
    if plan.outlet.in_registers:
        oldest = p["outlet.queue.oldest"]
        p.invariant((held == head + oldest + 1) & (oldest >= -1) & (head | (held == 0)))
        for place in range(1, room):
            word = p[f"outlet.queue.entry{place}"]
            holds((held - place)[: len(held)], word, held > place)
    else:
        level, consume = p["outlet.queue.inner_level"], p["outlet.queue.consume"]
        p.claim("no overflow", p["outlet.queue.w_rdy"], when=writes)
        p.invariant(held == head + level)
        p.invariant(p["outlet.queue.produce"] == (consume + level)[: len(consume)])
        for place in range(plan.queue_entries):
            holds(head + place, p.row("outlet.queue.storage", consume + place), level > place)
    return p


@pytest.mark.parametrize("shape", SHAPES)
def test_the_outlet_is_proved(tmp_path, shape):
    plan = SHAPES[shape]
    assert outlet_proof(plan).prove(tmp_path, plan.latency + 3) == []


@pytest.mark.parametrize(
    ("signal", "value", "broken"),
    [
        ("outlet.has_room", 1, "no overflow"),
        ("outlet.queue.consume", 0, "one result a frame"),
        ("outlet.r_en", 1, "handshake"),
    ],
)
def test_a_planted_fault_breaks_the_proof(tmp_path, signal, value, broken):
    proof = outlet_proof(SHAPES["RAM, a frame every clock"])
    proof.plant(signal, value)
    assert proof.refute(tmp_path, 28, broken)


def test_the_queue_has_no_entry_to_spare(tmp_path):
    proof = outlet_proof(ports(1, 2, in_registers=True, kind=OneEntryShort))
    assert proof.refute(tmp_path, 16, "no overflow")
