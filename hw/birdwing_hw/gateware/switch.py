"""The switch: wires, registers or RAMs, and multiplexers, that bring each tap its value."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Shape, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.digit_map import PADDING

from ..plan.estimate import Allotment
from ..plan.parts import RAM_LATENCY, RamShape
from ..plan.switch import SELECT_DELAY, Feed, SwitchPlan, Table
from .chain import beats
from .pipeline import Beats, choose, delay, delay_pulse, hold, register, split
from .ram import WritePort, ram
from .sequencer import Steps, counter, sequencer


class Switch(wiring.Component):
    """Matches ``Wiring.taps``: gives each step of a folded stage the inputs that it multiplies.

        i -> port (wire, register or RAM) -> multiplexer -> taps
                        ^ address               ^ select
                        +--- table[tap_set] ----+

    ``tap_set``, ``begin`` and ``end`` are those of the stage's ``Steps``.

    Latency: the taps come ``TAP_LEAD`` clocks after their step. Cost: ``plan.parts``; nothing but
    registers where each input is used once, as it comes.
    """

    i: Any
    taps: Any
    tap_set: Signal
    begin: Signal
    end: Signal

    def __init__(self, plan: SwitchPlan, shape: Shape, allotment: Allotment) -> None:
        self._plan, self._allotment = plan, allotment
        super().__init__(
            {
                "i": In(beats(shape, plan.source.values.shape[1])),
                "taps": Out(shape).array(plan.folding.tap_lanes),
                "tap_set": In(range(max(plan.folding.tap_sets, 2))),
                "begin": In(1),
                "end": In(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, allotment = Module(), self._plan, self._allotment
        feed, bits = Beats(self.i.valid, list(self.i.lanes)), plan.feed.bits
        if plan.width and plan.width % plan.source.lanes:
            feed = _gearbox(m, feed, plan.source, plan.width)
        elif plan.width:
            feed = _gather(m, feed, len(plan.source.values), plan.width // plan.source.lanes)
        entries = _entries(m, allotment, plan.table, self.tap_set)
        buffered = sum(port.buffered for port in plan.ports)
        offsets, keys = (entries[key] for key in plan.table.keys), plan.table.keys[buffered:]
        late = {
            key: delay(m, entries[key], SELECT_DELAY, f"select{number}")
            for number, key in enumerate(dict.fromkeys(keys))
        }
        selects = {tap: late[key] for tap, key in zip(plan.multiplexers, keys, strict=True)}

        count = len(plan.feed.values)
        if buffered:
            written = Signal(range(plan.depth))
            m.d.sync += written.eq(written + feed.valid)
            origin = Signal(range(plan.depth))
            with m.If(delay_pulse(m, self.end, RAM_LATENCY, "sample_read")):
                m.d.sync += origin.eq(origin + count % plan.depth)
        if any(port.handovers for port in plan.ports):
            arriving = counter(m, count, feed.valid, "arriving").value
        caught = [delay(m, x, plan.catch_delay, f"caught{n}") for n, x in enumerate(feed.lanes)]
        loads = {
            step: delay_pulse(m, self.begin, step, f"handover{step}")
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
                arrives = delay_pulse(m, arrives, plan.catch_delay, f"{name}_arrives")
                values = [hold(m, caught[n], arrives, f"{name}_next{n}") for n in port.lanes]
                for step in port.handovers:
                    values = [hold(m, x, loads[step], f"{name}_{n}") for n, x in enumerate(values)]
            else:
                address = register(m, origin + next(offsets), f"{name}_address", origin.shape())
                write = WritePort(feed.valid, written, Cat(values))
                buffer = RamShape(plan.depth, bits * len(values))
                values = split(ram(m, allotment, buffer, address, name=name, write=write), bits)
            offered = {PADDING: zero, **dict(zip(port.lanes.tolist(), values, strict=True))}
            for tap in port.taps:
                chosen = offered[plan.sources[0, tap]]
                if tap in selects:
                    chosen = choose(selects[tap], [offered[n] for n in plan.multiplexers[tap][0]])
                taps[tap] = register(m, chosen, f"tap{tap}", shape)
        m.d.comb += [port.eq(tap) for port, tap in zip(self.taps, taps, strict=True)]
        return m


def switched(
    m: Module, plan: SwitchPlan, allotment: Allotment, feed: Any, start: Value
) -> tuple[list[Value], Steps]:
    """The front of every folded stage: a sequencer, and the switch that it steers."""
    steps = sequencer(m, plan.folding, start)
    m.submodules.switch = switch = Switch(plan, feed.lanes[0].shape(), allotment)
    wiring.connect(m, wiring.flipped(feed), switch.i)
    m.d.comb += [
        switch.tap_set.eq(steps.tap_set),
        switch.begin.eq(steps.begin),
        switch.end.eq(steps.end),
    ]
    return list(switch.taps), steps


def _gather(m: Module, feed: Beats, sample_beats: int, count: int) -> Beats:
    """Catch each ``count`` of a sample's beats side by side.

    A slot loads in every clock until its beat has come, so ``valid`` reaches no data register.
    """
    slot = Signal(count, init=1)
    full = slot[-1] | counter(m, sample_beats, feed.valid, "gathered").at_end
    with m.If(feed.valid):
        m.d.sync += slot.eq(Mux(full, 1, slot.shift_left(1)))
    lanes: list[Value] = [
        hold(m, value, slot[n], f"slot{n}_{lane}")
        for n in range(count)
        for lane, value in enumerate(feed.lanes)
    ]
    return Beats(delay_pulse(m, feed.valid & full, 1, "gathered_valid"), lanes)


def _gearbox(m: Module, feed: Beats, source: Feed, width: int) -> Beats:
    """Cut a sample's beats into runs of ``width``, out of a window over the latest few."""
    lasts, reaches = source.last_beats(width).tolist(), source.reaches(width).tolist()
    window, beat = list(feed.lanes), feed.lanes
    while len(window) < max(reaches):
        beat = [hold(m, x, feed.valid, f"window{len(window) + n}") for n, x in enumerate(beat)]
        window = beat + window
    window += [Const(0, feed.lanes[0].shape())] * width

    # For each beat: whether it ends a run, and where that begins. It is looked up a beat ahead.
    choices = sorted(set(reaches))
    codes = [0] * len(source.values)
    for last, reach in zip(lasts, reaches, strict=True):
        codes[last] = choices.index(reach) << 1 | 1
    code = Signal(range(2 * len(choices)), init=codes[0])
    following = [Const(value, len(code)) for value in (*codes[1:], codes[0])]
    number = counter(m, len(codes), feed.valid, "gathered").value
    with m.If(feed.valid):
        m.d.sync += code.eq(choose(number, following))
    lanes: list[Value] = [
        register(m, choose(code[1:], [window[n - width - r] for r in choices]), f"run{n}")
        for n in range(width)
    ]
    return Beats(delay_pulse(m, feed.valid & code[0], 1, "gathered_valid"), lanes)


def _entries(m: Module, allotment: Allotment, table: Table, tap_set: Value) -> dict[bytes, Value]:
    """Each column's entry for ``tap_set``, ``RAM_LATENCY`` clocks later."""
    counted = delay(m, tap_set, RAM_LATENCY, "tap_set")
    row = (
        ram(m, allotment, table.shape, tap_set, name="table", init=table.rows)
        if table.shape
        else tap_set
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
