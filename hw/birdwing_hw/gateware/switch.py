"""The switch: wires, registers or RAMs, and multiplexers, that bring each tap its value."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from birdwing_golden.network.digit_map import PADDING

from ..plan.estimate import Allotment
from ..plan.parts import RAM_LATENCY, RamShape
from ..plan.switch import TAP_LEAD, SwitchPlan, Table
from .pipeline import Beats, choose, delay, delay_pulse, hold, register, split, submodule
from .ram import WritePort, ram
from .sequencer import Steps, counter


def switch(
    parent: Module, allotment: Allotment, plan: SwitchPlan, feed: Beats, steps: Steps
) -> list[Value]:
    """The taps of each step, ``TAP_LEAD`` clocks after it.

    feed -> port (wire, register or RAM) -> multiplexer -> tap
                       ^ address               ^ select
                       +----- table[word] -----+
    """
    m, bits = submodule(parent, "switch"), plan.feed.bits
    if plan.gather > 1:
        feed = _gather(m, feed, len(plan.source.values), plan.gather)
    entries, buffered = (
        _entries(m, allotment, plan.table, steps.word),
        sum(p.buffered for p in plan.ports),
    )
    offsets, keys = (entries[key] for key in plan.table.keys), plan.table.keys[buffered:]
    late = {
        key: delay(m, entries[key], TAP_LEAD - 1 - RAM_LATENCY, f"select{number}")
        for number, key in enumerate(dict.fromkeys(keys))
    }
    selects = {tap: late[key] for tap, key in zip(plan.multiplexers, keys, strict=True)}

    beats = len(plan.feed.values)
    if buffered:
        written = Signal(range(plan.depth))
        m.d.sync += written.eq(written + feed.valid)
        base = Signal(range(plan.depth))
        with m.If(delay_pulse(m, steps.end, RAM_LATENCY, "sample_read")):
            m.d.sync += base.eq(base + beats % plan.depth)
    if any(port.handovers for port in plan.ports):
        arriving = counter(m, beats, feed.valid, "arriving").value
    loads = {
        step: delay_pulse(m, steps.begin, step, f"handover{step}")
        for step in sorted({step for port in plan.ports for step in port.handovers})
    }

    shape = feed.lanes[0].shape()
    zero = Const(0, shape)
    taps: list[Value] = [zero] * plan.folding.tap_lanes
    for number, port in enumerate(plan.ports):
        name, values = f"port{number}", [feed.lanes[lane] for lane in port.lanes]
        if plan.wire_delay is not None:
            values = [delay(m, x, plan.wire_delay, f"{name}_{n}") for n, x in enumerate(values)]
        elif port.handovers:
            arrives = feed.valid & (arriving == int(port.beats[0]))
            values = [hold(m, x, arrives, f"{name}_next{n}") for n, x in enumerate(values)]
            for step in port.handovers:
                values = [hold(m, x, loads[step], f"{name}_{n}") for n, x in enumerate(values)]
        else:
            address = register(m, base + next(offsets), f"{name}_address", base.shape())
            write = WritePort(feed.valid, written, Cat(values))
            buffer = RamShape(plan.depth, bits * len(values))
            values = split(ram(m, allotment, buffer, address, name=name, write=write), bits)
        offered = {PADDING: zero, **dict(zip(port.lanes.tolist(), values, strict=True))}
        for tap in port.taps:
            chosen = offered[plan.sources[0, tap]]
            if tap in selects:
                chosen = choose(selects[tap], [offered[n] for n in plan.multiplexers[tap][0]])
            taps[tap] = register(m, chosen, f"tap{tap}", shape)
    return taps


def _gather(m: Module, feed: Beats, beats: int, count: int) -> Beats:
    """Catch each ``count`` of a sample's ``beats`` side by side."""
    slot = Signal(count, init=1)
    full = slot[-1] | counter(m, beats, feed.valid, "gathered").at_end
    with m.If(feed.valid):
        m.d.sync += slot.eq(Mux(full, 1, slot.shift_left(1)))
    lanes: list[Value] = [
        hold(m, value, feed.valid & slot[n], f"slot{n}_{lane}")
        for n in range(count)
        for lane, value in enumerate(feed.lanes)
    ]
    return Beats(delay_pulse(m, feed.valid & full, 1, "gathered_valid"), lanes)


def _entries(m: Module, allotment: Allotment, table: Table, word: Value) -> dict[bytes, Value]:
    """Each column's entry for ``word``, ``RAM_LATENCY`` clocks later."""
    counted = delay(m, word, RAM_LATENCY, "word")
    row = (
        ram(m, allotment, table.shape, word, name="table", init=table.rows) if table.shape else word
    )
    entries: dict[bytes, Value] = {}
    for key, column in table.columns.items():
        if key in table.fields:
            entries[key] = row[table.fields[key]]
        elif (column == column[0]).all():
            entries[key] = Const(int(column[0]))
        else:
            entries[key] = counted[: int(column.max()).bit_length()]
    return entries
