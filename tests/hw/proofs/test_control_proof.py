"""The bus keeps AXI4-Lite's rules, and no sample meets a model that is being replaced."""

from dataclasses import fields

import pytest
from amaranth import Cat, Signal

from birdwing_hw.gateware.control import OKAY
from birdwing_hw.interface.registers import Control, Register
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from birdwing_hw.plan.store import STORE_LATENCY
from hollow_core import HollowCore, hollow_proof
from random_models import random_model

LONGEST_TRANSFER = 21
"""The clocks from a request to its response, with this core's seven stations."""

DEPTH = 7

SAMPLE_CLOCKS = LONGEST_TRANSFER + 8
"""A sample outlasts a transfer, so that only waiting for IDLE can protect it."""


def with_slow_datapath(plan):
    class Slow(type(plan)):
        result_clock = SAMPLE_CLOCKS
        wake_clocks = 1

    return Slow(**{field.name: getattr(plan, field.name) for field in fields(plan)})


def control_proof():
    model = random_model(
        features=1, shared=((1, 1), (1, 1)), planes=(1,), classes=2, members=1, functions=1
    )
    plan = plan_core(model, CoreOptions(interval=SAMPLE_CLOCKS))
    core = HollowCore(with_slow_datapath(plan), model)
    p, bus = hollow_proof(core), core.bus
    m, state = p.m, p["control.fsm_state"]

    def in_state(*names):
        codes = [n for n in range(2 ** len(state)) if name_of(n) in names]
        return state.matches(*codes)

    def name_of(code):
        try:
            return state.decoder(code).split("/")[0]
        except KeyError:
            return None

    def held(channel, *payload):
        """Whether a channel that had to wait in the last clock still offers the same."""
        valid, ready = getattr(bus, f"{channel}valid"), getattr(bus, f"{channel}ready")
        same = Cat(payload) == p.past(Cat(payload))
        return ~p.past(valid & ~ready) | p.reset | valid & same

    p.assume(held("aw", bus.awaddr) & held("w", bus.wdata, bus.wstrb) & held("ar", bus.araddr))
    p.claim("handshake", held("b", bus.bresp) & held("r", bus.rdata, bus.rresp))
    offers = Cat(bus.awready, bus.wready, bus.arready, bus.bvalid, bus.rvalid)
    p.claim("handshake", offers == 0, when=p.reset)

    # The transfer that the bus has taken and not yet answered.
    write, read = bus.awvalid & bus.awready, bus.arvalid & bus.arready
    wrote, answered = bus.bvalid & bus.bready, bus.rvalid & bus.rready
    writing = Signal()
    reading = Signal()
    address = Signal.like(bus.awaddr)
    data = Signal.like(bus.wdata)
    m.d.sync += [writing.eq(write | writing & ~wrote), reading.eq(read | reading & ~answered)]
    with m.If(write):
        m.d.sync += [address.eq(bus.awaddr), data.eq(bus.wdata)]
    with m.If(read):
        m.d.sync += address.eq(bus.araddr)
    pending = writing | reading
    p.claim("one response a request", write == (bus.wvalid & bus.wready))
    p.claim("one response a request", ~pending & (write ^ read), when=write | read)
    p.claim("one response a request", (writing | ~bus.bvalid) & (reading | ~bus.rvalid))
    waited = p.clocks_while(pending & ~bus.bvalid & ~bus.rvalid, LONGEST_TRANSFER + 1)
    p.claim("progress", waited <= LONGEST_TRANSFER)

    # The host's steps, as seen on the bus. They survive a reset, like the model.
    stopped = Signal(reset_less=True)
    drained = Signal(reset_less=True)
    careless = Signal(reset_less=True)
    stops = writing & (address == Register.LIVE) & (data == 0) & (bus.bresp == OKAY)
    sees_idle = reading & (address == Register.STATUS) & bus.rdata[0] & (bus.rresp == OKAY)
    with m.If(wrote & stops):
        m.d.sync += stopped.eq(1)
    with m.If(answered & sees_idle & stopped):
        m.d.sync += drained.eq(1)
    with m.If(write & (bus.awaddr == Register.LIVE)):
        m.d.sync += [stopped.eq(0), drained.eq(0)]
    with m.If(write & bus.awaddr[-1] & ~drained):
        m.d.sync += careless.eq(1)

    # From the clock in which the bus sends a word until a sample would read the new one.
    sends = p["control.ring_out__write"]
    travelling = Signal(core.plan.stations + 1 + STORE_LATENCY, reset_less=True)
    m.d.sync += travelling.eq(Cat(sends, travelling))
    changing = sends | travelling.any()
    for number, store in enumerate(core.stand_in.stores):
        enables = p[f"stand_in.store{number}.bank{store._first_bank}_write"]
        p.claim("words land in time", travelling[:-STORE_LATENCY].any(), when=enables)
    in_datapath = p["inlet.admitting"] | core.stand_in.ages.any()
    p.claim("no answer from half a model", ~in_datapath, when=drained | changing & ~careless)
    switch = Signal.like(Cat(p["control.loaded"], p["control.live"]), reset_less=True)
    m.d.sync += switch.eq(Cat(p["control.loaded"], p["control.live"]))
    switched = switch != Cat(p["control.loaded"], p["control.live"])
    p.claim("members answer only when whole", ~changing, when=switched)
    p.claim("loading needs OPEN", p["control.is_open"], when=sends)

    p.invariant(state.matches(*(n for n in range(2 ** len(state)) if name_of(n))))
    p.invariant(pending == ~in_state("IDLE", "ACCEPT"))
    p.invariant(p["enabled"], when=~in_state("IDLE"))
    p.invariant((p["control.writing"] == writing) & ~(writing & reading), when=pending)
    p.invariant(p["control.address"] == address, when=pending)
    p.invariant(p["control.data"] == data, when=writing)
    p.invariant(stopped, when=drained)
    p.invariant(~p["control.loaded"] & ~p["inlet.turn"], when=drained)
    p.invariant(~p["control.loaded"], when=stopped)
    p.invariant(~p["control.loaded"], when=in_state("RESPOND") & stops & ~p["control.commit"])
    p.invariant(~in_datapath, when=in_state("RESPOND") & sees_idle & stopped)
    p.invariant(~writing | (address != Register.LIVE), when=stopped)
    p.invariant(drained, when=writing & address[-1] & ~careless)
    p.invariant(~p["control.loaded"] & ~p["inlet.turn"], when=changing & ~careless)
    for number in range(core.plan.stations):
        p.invariant(p[f"stand_in.store{number}.station{number}_write"] == travelling[number])

    # Only the wait for the ring to settle is longer than the induction looks back.
    settling, left = in_state("SETTLE"), p["control.wait"]
    p.invariant((waited + left == LONGEST_TRANSFER - 2) & ~p["control.refused"], when=settling)
    p.invariant(~(writing & address[-1]), when=settling)
    for age, bit in enumerate(travelling):
        p.invariant(waited <= age, when=bit & settling)
    return p, bus


def test_the_control_bus_is_proved(tmp_path):
    assert control_proof()[0].prove(tmp_path, DEPTH) == []


def follow(proof, bus, transfers):
    """Have the host make only these transfers, which keeps a deep search for a fault short."""
    step = Signal(range(len(transfers) + 1))
    proof.m.d.sync += step.eq(step + (bus.awready | bus.arready))
    proof.assume(~proof.reset & bus.bready & bus.rready & bus.wstrb.all())
    for number, (address, data) in enumerate([*transfers, (Register.MAGIC, None)]):
        address = 1 << len(bus.awaddr) - 1 if address == MEMORY else address
        wires = Cat(bus.awvalid, bus.wvalid, bus.arvalid)
        asked = (wires == (0b100 if data is None else 0b011)) & (bus.wdata == (data or 0))
        proof.assume((step != number) | asked & (bus.awaddr == address) & (bus.araddr == address))


MEMORY, OPEN = "memory", (Register.CONTROL, Control.OPEN.value)
REPLACING = [OPEN, (Register.LIVE, 0), (Register.STATUS, None)]
ADDING = [OPEN, (MEMORY, 1), (Register.LIVE, 1)]


@pytest.mark.parametrize(
    ("signal", "value", "transfers", "broken"),
    [
        ("idle", 1, REPLACING, "no answer from half a model"),
        ("control.wait", 0, ADDING, "members answer only when whole"),
        ("control.refused", 0, [(MEMORY, 1)], "loading needs OPEN"),
        ("control.bus__rvalid", 1, [OPEN], "one response a request"),
    ],
)
def test_a_planted_fault_breaks_the_proof(tmp_path, signal, value, transfers, broken):
    proof, bus = control_proof()
    proof.plant(signal, value)
    follow(proof, bus, transfers)
    assert proof.refute(tmp_path, (LONGEST_TRANSFER + 5) * len(transfers), broken)
