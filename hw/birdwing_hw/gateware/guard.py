"""The guard, which rejects a sample whose best score does not stand out from the others."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..plan.guard import COMPARE_LATENCY, GuardPlan
from ..plan.parts import ACCUMULATOR_LATENCY
from .adder_tree import Term, add_up
from .pipeline import delay, delay_pulse, hold, register, shape_of
from .sequencer import starts


class Guard(wiring.Component):
    """Matches ``Guard.rejects`` of the integer model.

        scores -> add the lanes -> accumulate -> times share -> bar -+
                                                     floor, ceiling -+-> rejected
                                                             winner -+

    A sample's ``scores`` come in the clocks that are ``valid``, up to the ``last``; a lane counts
    if its bit of ``live`` is set. The best of them is on ``winner`` ``plan.deciding`` clocks after
    that. The thresholds must be steady while a sample is inside.

    Latency: ``plan.latency`` from ``winner``, at up to one sample a clock. Cost: an adder for each
    lane, and one for each bit of the share or, if the plan is ``serial``, one for them all.
    """

    valid: Signal
    last: Signal
    scores: Any
    live: Signal
    winner: Signal
    floor: Signal
    ceiling: Signal
    share: Signal
    rejected: Signal

    def __init__(self, plan: GuardPlan) -> None:
        self._plan = plan
        super().__init__(
            {
                "valid": In(1),
                "last": In(1),
                "scores": In(shape_of(plan.score)).array(plan.lanes),
                "live": In(plan.lanes),
                "winner": In(shape_of(plan.score)),
                "floor": In(plan.positive.bits),
                "ceiling": In(plan.positive.bits),
                "share": In(plan.share_bits),
                "rejected": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        total, done = self._total(m)
        bar = self._in_series(m, total, done) if plan.serial else self._in_parallel(m, total)

        compared = plan.deciding + plan.latency - COMPARE_LATENCY
        bar = delay(m, bar, compared - plan.bar_latency, "bar")
        decided = delay_pulse(m, self.last, plan.deciding, "decided")
        winner = self.kept(
            m, self._positive(self.winner), decided, compared - plan.deciding, "winner"
        )
        # A borrow makes each comparison one carry chain.
        borrows = Cat((winner - bar)[-1], (winner - self.floor)[-1], (self.ceiling - winner)[-1])
        m.d.comb += self.rejected.eq(register(m, borrows, "faults").any())
        return m

    def kept(self, m: Module, value: Value, pulse: Value, clocks: int, name: str) -> Value:
        """``value`` as it was at ``pulse``, up to ``plan.latency`` clocks later."""
        if self._plan.serial and clocks:
            return hold(m, value, pulse, name)
        return delay(m, value, clocks, name)

    def _in_parallel(self, m: Module, total: Value) -> Value:
        terms = [
            Term.of(register(m, Mux(bit, total, 0), f"partial{n}"), self._plan.total, n)
            for n, bit in enumerate(self.share[:])
        ]
        return add_up(m, terms, "product").value[self._plan.share_bits :]

    def _in_series(self, m: Module, total: Value, done: Value) -> Value:
        """Shift and add, from the share's lowest bit. What is shifted out lies below the bar."""
        turns = Signal(self._plan.share_bits - 1)
        m.d.sync += turns.eq(Cat(done, turns))
        adds = register(m, (Cat(done, turns) & self.share).any(), "adds")
        factor = hold(m, total, done, "factor")
        product = Signal(len(total), reset_less=True)
        with m.If(done):
            m.d.sync += product.eq(0)
        with m.Else():
            m.d.sync += product.eq((product + Mux(adds, factor, 0))[1:])
        return product

    def _total(self, m: Module) -> tuple[Value, Value]:
        """The sum of a sample's scores, and a pulse when it is whole."""
        plan = self._plan
        terms = [
            Term.of(
                register(m, Mux(self.live[n], self._positive(score), 0), f"score{n}"), plan.positive
            )
            for n, score in enumerate(self.scores)
        ]
        beat = add_up(m, terms, "sum").value
        valid = delay_pulse(m, self.valid, plan.sum_latency, "sum_valid")
        last = delay_pulse(m, self.last, plan.sum_latency, "sum_last")
        begins = starts(m, last, valid, "begins")
        total = Signal(plan.total.bits, reset_less=True)
        with m.If(valid):
            m.d.sync += total.eq(Mux(begins, 0, total) + beat)
        return total, delay_pulse(m, last, ACCUMULATOR_LATENCY, "done")

    def _positive(self, score: Value) -> Value:
        return Mux(score[-1], 0, score[:-1]) if self._plan.score.signed else score
