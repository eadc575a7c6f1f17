"""The two last stages of a folded core: the readout, or the last layer's vector as it is."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.folded import FoldedPlan
from ..plan.parts import ACCUMULATOR_LATENCY
from ..plan.pipelined import PipelinedPlan
from ..plan.readout import ADDER_LATENCY, ReadoutPlan, decision_latency
from ..plan.store import STORE_LATENCY
from ..plan.switch import TAP_LEAD, SwitchPlan
from .chain import Stage, beats, common_shape, drive
from .decision import Entry, decide
from .guard import Guard
from .length import length
from .pipeline import Beats, delay, delay_pulse, flip_sign, hold, register, shape_of
from .products import kernel, sum_of_squares
from .sequencer import SEQUENCER_LATENCY, Steps, beat_number
from .stage import accumulate
from .store import Store
from .switch import switched


def _fed(plan: FoldedPlan) -> wiring.Signature:
    """The last stage's beats."""
    last = plan.stages[-1]
    return beats(shape_of(last.shape.output), last.folding.output_lanes)


def _results(plan: FoldedPlan) -> wiring.Signature:
    return beats(common_shape(plan.tail.lanes), len(plan.tail.lanes))


def _last_switch(plan: FoldedPlan) -> SwitchPlan:
    assert isinstance(plan, PipelinedPlan)
    return plan.switches[-1]


class Vector(Stage):
    """Matches ``FixedNetwork.vectors``: the last layer's outputs, put into their order.

    Latency: ``VectorPlan.latency`` from its first step. Cost: one switch.
    """

    def __init__(self, plan: FoldedPlan, allotment: Allotment) -> None:
        self._core, self._allotment = plan, allotment
        self.start_clock = plan.tail_start - SEQUENCER_LATENCY
        super().__init__(_fed(plan), _results(plan))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        taps, steps = switched(m, _last_switch(self._core), self._allotment, self.i, self.start)
        drive(m, self.o, delay_pulse(m, steps.active, self._core.tail.latency, "valid"), taps)
        return m


class Front(NamedTuple):
    """What a readout scores. Each lane's record comes ``early`` clocks before its score."""

    taps: list[Value]
    steps: Steps
    records: list[list[Value]]
    early: int


class Readout(Stage):
    """Matches ``FixedNetwork.decide``: class, member, score and margin, on four lanes.

        i -> switch -> squares -> accumulate -> (+ centring) -> maximum and runner-up -> o
                                                     ^ length of `features`    ^ owners

    ``live`` says how many subspaces answer, and is read with ``start``. ``features`` are the
    inlet's beats, which only a centred readout uses.

    Latency: ``ReadoutPlan.latency`` from its first step. Cost: a square for each tap, a duel for
    each subspace that is scored in one clock, and a store of each subspace's class and member.
    """

    live: Signal
    features: Any

    lead = TAP_LEAD
    """Clocks from a step to its taps."""

    store_names: tuple[str, ...] = ("owners",)

    def __init__(self, image: Image, plan: ReadoutPlan, allotment: Allotment) -> None:
        self._core, self._plan, self._allotment = image.plan, plan, allotment
        self.start_clock, inlet = image.plan.tail_start - SEQUENCER_LATENCY, image.plan.inlet
        names = self.store_names + ("guard",) * bool(plan.guard)
        self.stores = [Store(image, name, allotment) for name in names]
        super().__init__(
            self._input(image.plan),
            _results(image.plan),
            live=In(range(plan.capacity + 1)),
            features=In(beats(shape_of(inlet.intake.output), inlet.lanes)),
        )

    def _input(self, core: FoldedPlan) -> wiring.Signature:
        return _fed(core)

    def _front(self, m: Module) -> Front:
        plan = self._plan
        taps, steps = switched(m, _last_switch(self._core), self._allotment, self.i, self.start)
        # Centring needs a subspace's offset with its taps, so the owners are read that early too.
        early = plan.score_latency if self._core.length else 0
        m.submodules.owners = owners = self.stores[0]
        read = self.lead + plan.score_latency - early - STORE_LATENCY
        m.d.comb += owners.address.eq(beat_number(m, plan.folding, steps, read))
        return Front(taps, steps, owners.records, early)

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        taps, steps, records, early = self._front(m)
        lanes, scored = plan.folding.lanes, self.lead + plan.score_latency
        sample_length = self._length(m)

        # The live subspaces that are still to be scored, one clock after each step.
        left = Signal(range(-lanes.channels, plan.capacity + 1), reset_less=True)
        live = delay(m, self.live, SEQUENCER_LATENCY, "live")
        passed = delay_pulse(m, steps.beat_end, 1, "passed")
        m.d.sync += left.eq(Mux(steps.begin, live, left - Mux(passed, lanes.channels, 0)))

        squared = self.lead + plan.energy_latency - ACCUMULATOR_LATENCY
        begins = delay(m, steps.beat_begin, squared - 1, "beat_begins")
        ends = delay_pulse(m, steps.beat_end, self.lead, "beat_ends")
        entries, scores = [], []
        for lane, (class_, member, *offset) in enumerate(records):
            name, values = f"subspace{lane}", taps[lane * lanes.radix : (lane + 1) * lanes.radix]
            if sample_length is not None:
                score = self._centred(m, values, begins, ends, sample_length, offset[0], name)
            elif plan.shape.kind == "energy":
                score = self._energy(m, values, begins, name)
            else:
                score = values[0]
            scores.append(score)
            entries.append(
                Entry(
                    ~delay(m, member, early, f"{name}_member"),
                    ~delay(m, class_, early, f"{name}_class"),
                    flip_sign(score) if plan.shape.score.signed else score,
                    delay(m, left > lane, scored - 1, f"{name}_live"),
                )
            )
        last_scores = delay_pulse(m, steps.end, scored, "ends")
        valid = delay_pulse(m, ends, plan.score_latency, "valid")
        won, margin = decide(m, entries, valid, last_scores)
        score = flip_sign(won.score).as_signed() if plan.shape.score.signed else won.score
        decided = delay_pulse(m, last_scores, decision_latency(len(entries)), "decided")
        result = [~won.not_class, ~won.not_member, score, margin]
        if plan.guard:
            m.submodules.guard = guard = Guard(plan.guard)
            m.submodules.thresholds = thresholds = self.stores[-1]
            ((floor, ceiling, share),) = thresholds.records
            m.d.comb += guard.ceiling.eq(ceiling)
            m.d.comb += [guard.floor.eq(floor), guard.share.eq(share), guard.winner.eq(score)]
            m.d.comb += [guard.valid.eq(valid), guard.last.eq(last_scores)]
            m.d.comb += guard.live.eq(Cat(entry.live for entry in entries))
            m.d.comb += [port.eq(one) for port, one in zip(guard.scores, scores, strict=True)]
            waits = plan.guard.latency
            result = [guard.kept(m, x, decided, waits, f"result{n}") for n, x in enumerate(result)]
            decided = delay_pulse(m, decided, waits, "judged")
            result[0] = Mux(guard.rejected, -1, result[0])
        drive(m, self.o, decided, result)
        return m

    def _energy(self, m: Module, values: list[Value], begins: Value, name: str) -> Value:
        plan = self._plan
        squares = sum_of_squares(m, self._allotment, plan.squares, values, f"{name}_square")
        return accumulate(
            m, squares, Const(0), begins, shape_of(plan.shape.score), f"{name}_energy"
        )

    def _centred(
        self,
        m: Module,
        values: list[Value],
        begins: Value,
        ends: Value,
        length: Value,
        offset: Value,
        name: str,
    ) -> Value:
        """A subspace's last function is not squared: it goes into the centring term."""
        plan, shape = self._plan, values[0].shape()
        last = (plan.shape.functions - 1) % len(values)
        term = _centring(m, self._allotment, plan, length, offset, values[last], name)
        values[last] = Mux(ends, 0, values[last])
        values = [register(m, x, f"{name}_function{n}", shape) for n, x in enumerate(values)]
        both = plan.score_latency - ADDER_LATENCY
        energy = self._energy(m, values, begins, name)
        energy = delay(m, energy, both - plan.energy_latency, f"{name}_energy")
        term = delay(m, term, both - plan.centring_latency, f"{name}_centring")
        return register(m, energy + term, f"{name}_score", shape_of(plan.shape.score))

    def _length(self, m: Module) -> Value | None:
        """Each sample's length, held while its taps come."""
        core = self._core
        if not core.length:
            return None
        feed = Beats(self.features.valid, list(self.features.lanes))
        token = length(m, self._allotment, core.length, feed, core.inlet.groups, core.inlet.latency)
        token = token.at(m, core.tail_start + self.lead - 1, core.interval, "length_token")
        return hold(m, token.payload, token.pulse, "sample_length")


def _centring(
    m: Module,
    allotment: Allotment,
    plan: ReadoutPlan,
    length: Value,
    offset: Value,
    along_mean: Value,
    name: str,
) -> Value:
    """``length * (2 * along_mean - pull)``, ``plan.centring_latency`` clocks later."""
    (pull,) = kernel(m, allotment, plan.pull, [length], [[offset]], f"{name}_pull")
    along_mean = delay(m, along_mean, plan.pull.latency, f"{name}_along_mean")
    difference = along_mean.shift_left(1) - pull.shift_right(plan.shape.offset.bits)
    factor = register(m, difference, f"{name}_factor", shape_of(plan.centring.weight))
    length = delay(m, length, plan.pull.latency + ADDER_LATENCY, f"{name}_length")
    (term,) = kernel(m, allotment, plan.centring, [length], [[factor]], f"{name}_centring")
    return term
