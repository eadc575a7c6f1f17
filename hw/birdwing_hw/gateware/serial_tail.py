"""The two last stages of a serial core. Its values come in order, so they need no switch."""

from itertools import accumulate, pairwise

from amaranth import Const, Module, Mux, Signal, Value, unsigned
from amaranth.lib import wiring

from ..plan.folded import FoldedPlan
from ..plan.serial import TAIL_LEAD, SerialPlan
from .chain import Stage, beats, common_shape, drive
from .pipeline import cast, delay, delay_pulse, hold
from .readout import Front, Readout
from .sequencer import Steps, counter, starts
from .serial import copy_bits


class SerialReadout(Readout):
    """The readout, with its steps counted from the values that come, and its owners beside them."""

    lead = TAIL_LEAD
    store_names = ()

    def _input(self, core: FoldedPlan) -> wiring.Signature:
        assert isinstance(core, SerialPlan)
        return beats(unsigned(copy_bits(core)), 2)

    def _front(self, m: Module) -> Front:
        plan, valid, (value, record) = self._plan, self.i.valid, self.i.lanes
        function = counter(m, plan.shape.functions, valid, "function")
        beat_end = valid & function.at_end
        end = beat_end & counter(m, plan.capacity, beat_end, "subspace").at_end
        first = starts(m, function.at_end, valid, "first_function")
        steps = Steps(
            valid, Const(0), Const(0), delay_pulse(m, self.start, 1, "begin"), first, beat_end, end
        )

        format = plan.shape.projection
        tap = delay(m, cast(value[: format.bits], format), self.lead, "tap")
        edges = list(accumulate(plan.owners.fields, initial=0))
        record = delay(m, record[: edges[-1]], self.lead, "record")
        fields = [record[low:high] for low, high in pairwise(edges)]
        return Front([tap], steps, [fields], early=plan.score_latency)


class SerialVector(Stage):
    """Gathers the values into the outlet's entries, and pads the last with zeros.

    Latency: ``TAIL_LEAD`` from an entry's last value. Cost: a register for each lane.
    """

    def __init__(self, plan: SerialPlan) -> None:
        self._plan, lanes = plan.tail, plan.tail.lanes
        super().__init__(
            beats(unsigned(copy_bits(plan)), 2), beats(common_shape(lanes), len(lanes))
        )

    def elaborate(self, platform: object) -> Module:
        m, valid, formats = Module(), self.i.valid, self._plan.lanes
        slot = Signal(len(formats), init=1)
        full = slot[-1] | counter(m, self._plan.folding.wiring.radix, valid, "value").at_end
        with m.If(valid):
            m.d.sync += slot.eq(Mux(full, 1, slot.shift_left(1)))
        value = cast(self.i.lanes[0][: formats[0].bits], formats[0])
        # An entry's first value clears the other lanes.
        lanes: list[Value] = [
            hold(m, Mux(slot[n], value, 0), valid & (slot[n] | slot[0]), f"lane{n}")
            for n in range(len(formats))
        ]
        drive(m, self.o, delay_pulse(m, valid & full, TAIL_LEAD, "valid"), lanes)
        return m
