"""A core with a stand-in for its datapath, which is small enough to prove things about."""

from amaranth import Cat, Const, Module, Signal
from amaranth.lib.wiring import In

from birdwing_hw.gateware.chain import Stage, beats, common_shape, drive
from birdwing_hw.gateware.core import Core
from birdwing_hw.gateware.pipeline import shape_of
from birdwing_hw.gateware.store import Store
from birdwing_hw.plan.estimate import Allotment
from formal import Proof


class StandIn(Stage):
    """In the place of a core's datapath: it takes as long, and its result is the sample's number.

    Each lane of an entry holds that number, modulo ``2 ** bits``, above the entry's own. Bit ``n``
    of ``ages`` says that a sample started ``n`` clocks ago.
    """

    def __init__(self, plan, stores):
        self.stores, self.start_clock = stores, plan.inlet.token_clock
        self.first, self.entries = plan.result_clock - self.start_clock, plan.outlet.entries
        lanes = plan.outlet.lanes
        super().__init__(
            beats(shape_of(plan.inlet.intake.output), plan.inlet.lanes),
            beats(common_shape(lanes), len(lanes)),
        )
        self.line = Signal(self.first + self.entries - 1)
        self.ages = Cat(self.start, self.line)
        self.number = Signal(range(2 * (plan.queue_entries // self.entries + 1)))

    def value(self, number, entry):
        return number * self.entries + entry

    def elaborate(self, platform):
        m, leaving = Module(), self.ages[self.first :]
        for number, store in enumerate(self.stores):
            m.submodules[f"store{number}"] = store
        m.d.sync += [self.line.eq(self.ages), self.number.eq(self.number + leaving[-1])]
        entry = sum(n * bit for n, bit in enumerate(leaving))
        drive(m, self.o, leaving.any(), [self.value(self.number, entry)] * len(self.o.lanes))
        return m


class HollowCore(Core):
    """A core's own inlet, outlet, bus, stores and the wiring between them, around a ``StandIn``."""

    def __init__(self, plan, model=None):
        super().__init__(plan, model)
        names = plan.stores if self.image else ()
        self.stand_in = StandIn(plan, [Store(self.image, n, Allotment.of(plan)) for n in names])

    def _chain(self, allotment):
        return {"stand_in": self.stand_in}


def hollow_proof(core):
    """A proof about a ``HollowCore``, with the invariants on samples in its datapath."""
    inputs = [core.i.valid, core.i.payload.as_value(), core.o.ready]
    if core.image:
        inputs += [
            wire for _, port, wire in core.bus.signature.flatten(core.bus) if port.flow is In
        ]
    p, plan, ages = Proof(core, inputs), core.plan, core.stand_in.ages
    # The inlet's own proof has the rest. This one needs only that samples are an interval apart.
    recent = ages if plan.inlet.token_clock else core.stand_in.line
    for age, bit in enumerate(recent):
        if plan.interval > 1:
            p.invariant(~recent[age + 1 : age + plan.interval].any(), when=bit)
        if age < plan.interval - 1:
            p.invariant(~p["inlet.turn"], when=bit)
        if age < plan.interval - 2:
            p.invariant(p["inlet.wait"] == plan.interval - 2 - age, when=bit)
    p.invariant(p["outlet.working"] == ones(core.stand_in.line))
    if plan.outlet.entries > 1:
        leaving = core.stand_in.line[core.stand_in.first :]
        entry = sum((n + 1) * bit for n, bit in enumerate(leaving))
        p.invariant(p["outlet.entry"] == entry)
        p.invariant(p["outlet.entry_at_end"] == leaving[-1])
        p.invariant(p["outlet.first_entry"] == ~leaving.any())
    return p


def ones(bits):
    return sum(bits, Const(0))[: len(bits).bit_length()]
