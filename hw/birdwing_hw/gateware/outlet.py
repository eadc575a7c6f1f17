"""The output port: a queue with room for every sample that has been admitted."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from ..plan.ports import OutletPlan
from ..plan.schedule import Plan
from .chain import beats, common_shape
from .pipeline import cast, choose, delay, delay_pulse, hold, split
from .queue import RegisterQueue
from .ram import WIDEST_WRITE
from .sequencer import counter, starts

_FIFO_LATENCY = 2
"""Of Amaranth's ``SyncFIFOBuffered``."""

_ALWAYS_IN_LOGIC = 32
"""No Xilinx flow gives a block RAM to a queue of this depth or less."""


def result_stream(plan: OutletPlan) -> stream.Signature:
    return stream.Signature(StructLayout({"data": 8 * plan.frame.beat_bytes, "last": 1, "user": 1}))


class Outlet(wiring.Component):
    """Queues the last stage's entries, and sends them as ``Frame.pack`` lays them out.

        i -> queue -> widen each value to its field -> cut into beats -> o

    The datapath cannot wait, so the outlet counts the frames that are ``admitted``, and drops
    ``has_room`` before the queue could overflow. ``wrong_length`` is read with a result's first
    entry; such a result is all zeros, with ``user`` high. ``working`` says that a sample is still
    in the datapath. While ``enabled`` is low, nothing is offered.

    Latency: ``plan.outlet.latency``. Cost: ``plan.queue_entries`` entries of RAM or registers.
    """

    i: Any
    o: Any
    enabled: Signal
    admitted: Signal
    wrong_length: Signal
    has_room: Signal
    working: Signal

    def __init__(self, plan: Plan) -> None:
        self._plan, lanes = plan, plan.outlet.lanes
        super().__init__(
            {
                "i": In(beats(common_shape(lanes), len(lanes))),
                "o": Out(result_stream(plan.outlet)),
                "enabled": In(1),
                "admitted": In(1),
                "wrong_length": In(1),
                "has_room": Out(1),
                "working": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, outlet = Module(), self._plan, self._plan.outlet
        valid = self.i.valid
        ends = counter(m, outlet.entries, valid, "entry").at_end
        wrong: Value = self.wrong_length
        if outlet.entries > 1:
            first = starts(m, ends, valid, "first_entry")
            wrong = Mux(first, wrong, hold(m, wrong, first, "wrong_length"))
        values = Cat(lane[: f.bits] for lane, f in zip(self.i.lanes, outlet.lanes, strict=True))

        waits = 0 if outlet.in_registers else outlet.latency - _FIFO_LATENCY
        entry = delay(m, Cat(ends, wrong, Mux(wrong, 0, values)), waits, "entry")
        enters, queues = delay_pulse(m, valid, waits, "enters"), self._queues()
        done, low = self._send(m, queues[0].r_rdy, Cat(queue.r_data for queue in queues)), 0
        for queue in queues:
            m.submodules[f"queue_{low}" if low else "queue"] = queue
            m.d.comb += [queue.w_data.eq(entry[low:]), queue.w_en.eq(enters), queue.r_en.eq(done)]
            low += len(queue.w_data)

        left = delay_pulse(m, self.o.valid & self.o.ready & self.o.p.last, 1, "left")
        samples = range(plan.queue_entries // outlet.entries + 1)
        inside = Signal(samples)
        working = Signal(samples)
        m.d.sync += inside.eq(inside + self.admitted - left)
        m.d.sync += working.eq(working + self.admitted - (valid & ends))
        m.d.comb += [self.has_room.eq(inside < plan.in_flight), self.working.eq(working.any())]
        return m

    def _queues(self) -> list[Any]:
        """Side by side. Synthesis may make a deep one a block RAM, which must not be too wide."""
        plan, bits = self._plan, self._plan.outlet.entry_bits
        if plan.outlet.in_registers:
            return [RegisterQueue(width=bits, depth=plan.queue_entries)]
        depth = plan.queue.depth
        step = WIDEST_WRITE if depth > _ALWAYS_IN_LOGIC else bits
        widths = (min(step, bits - low) for low in range(0, bits, step))
        return [SyncFIFOBuffered(width=width, depth=depth + 1) for width in widths]

    def _send(self, m: Module, valid: Value, head: Value) -> Value:
        """Offer the entry at the head of the queue, a beat at a time. Says when it has gone."""
        outlet, o = self._plan.outlet, self.o
        last_entry, wrong, values = head[0], head[1], head[2:]
        fields, low = [], 0
        for lane, (format, bits) in enumerate(zip(outlet.lanes, outlet.field_bits, strict=True)):
            fields.append(Signal(signed(bits), name=f"field{lane}"))
            m.d.comb += fields[-1].eq(cast(values[low : low + format.bits], format))
            low += format.bits
        parts = split(Cat(fields), len(o.p.data))
        done: Value = Const(1)
        data = parts[0]
        if len(parts) > 1:
            part = Signal(range(len(parts)))
            in_last_entry = outlet.frame.beats - (outlet.entries - 1) * len(parts)
            data = choose(part, parts)
            done = part == Mux(last_entry, in_last_entry - 1, len(parts) - 1)
            with m.If(o.valid & o.ready):
                m.d.sync += part.eq(Mux(done, 0, part + 1))
        m.d.comb += [
            o.valid.eq(valid & self.enabled),
            o.p.data.eq(data),
            o.p.last.eq(last_entry & done),
            o.p.user.eq(wrong),
        ]
        return Value.cast(o.ready & done)
