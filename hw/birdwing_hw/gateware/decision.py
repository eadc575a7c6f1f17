"""The maximum rule: the best subspace, and its margin over the best of any other class."""

from typing import NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ..plan.parts import levels
from ..plan.readout import DUEL_LATENCY, knock_out_latency, runner_up_latency
from .pipeline import delay, delay_pulse, register, submodule
from .sequencer import starts


class Entry(NamedTuple):
    """One subspace, least significant field first. The score is unsigned and the owners are
    inverted, so the larger entry wins, ties included."""

    not_member: Value
    not_class: Value
    score: Value
    live: Value

    def like(self, bits: Value) -> "Entry":
        """Cut ``bits`` into fields as wide as this entry's."""
        ends = [sum(map(len, self[: n + 1])) for n in range(len(self))]
        return Entry(*(bits[end - len(field) : end] for field, end in zip(self, ends, strict=True)))


def decide(parent: Module, entries: list[Entry], valid: Value, ends: Value) -> tuple[Entry, Value]:
    """Matches ``Readout.decide`` over the beats up to the one that ``ends`` a sample.

    Entries meet in a knock-out, whose winner then meets the best so far. The runner-up is the
    best entry that lost to another class: any other loser has a better one of its class above it.
    """
    m, depth, like = submodule(parent, "decision"), levels(len(entries)), entries[0].like
    keys: list[Value] = [register(m, Cat(entry), f"entry{n}") for n, entry in enumerate(entries)]
    rivals = []
    knocked_out, ranked = knock_out_latency(len(entries)), runner_up_latency(len(entries))

    def duel(a: Value, b: Value, a_wins: Value, counts: Value, name: str) -> tuple[Value, Value]:
        """``DUEL_LATENCY`` clocks later: the winner, and the loser's score if it is a rival."""
        rivalry = register(m, counts & (like(a).not_class != like(b).not_class), f"{name}_rivalry")
        a, b = register(m, a, f"{name}_a"), register(m, b, f"{name}_b")
        a_wins = register(m, a_wins, f"{name}_a_wins")
        loser = like(Mux(a_wins, b, a))
        rival = register(m, Mux(rivalry & loser.live, loser.score, 0), f"{name}_rival")
        return register(m, Mux(a_wins, a, b), f"{name}_winner"), rival

    for level in range(depth):
        winners: list[Value] = []
        for a, b in zip(keys[::2], keys[1::2], strict=False):
            name = f"duel{level}_{len(winners)}"
            winner, rival = duel(a, b, _exceeds(a, b), Const(1), name)
            winners.append(winner)
            rivals.append(delay(m, rival, DUEL_LATENCY * (depth - level), f"{name}_waits"))
        keys = winners + [
            delay(m, key, DUEL_LATENCY, f"bye{level}") for key in keys[2 * len(winners) :]
        ]

    valid = delay_pulse(m, valid, knocked_out, "valid")
    begins = starts(m, delay_pulse(m, ends, knocked_out, "ends"), valid, "begins")
    best, leads = _running_maximum(m, keys[0], valid, begins, "best")
    rivals.append(duel(keys[0], best, leads, ~begins, "running")[1])

    for level in range(depth):
        larger = [
            Mux(_exceeds(a, b), a, b) for a, b in zip(rivals[::2], rivals[1::2], strict=False)
        ]
        rivals = [
            register(m, rival, f"rival{level}_{number}")
            for number, rival in enumerate(larger + rivals[2 * len(larger) :])
        ]
    valid = delay(m, valid, ranked, "second_valid")
    begins = delay(m, begins, ranked, "second_begins")
    second, _ = _running_maximum(m, rivals[0], valid, begins, "second")

    won = delay(m, best, ranked, "won")
    margin = register(m, like(won).score - second, "margin", second.shape())
    return like(register(m, won, "result")), margin


def _exceeds(a: Value, b: Value) -> Value:
    """``a > b`` as one carry chain; Yosys would add a test for equality to the operator."""
    return (b - a)[-1]


def _running_maximum(
    m: Module, value: Value, valid: Value, begins: Value, name: str
) -> tuple[Value, Value]:
    """The largest ``valid`` value since the one that ``begins``, and whether ``value`` takes over.

    The two flags are the comparison's top bits, so the loop holds one carry chain and no more.
    """
    largest = Signal(len(value), name=name, reset_less=True)
    leads = _exceeds(Cat(value, begins, valid), Cat(largest, Const(0b10, 2)))
    # Unlike a Mux, this keeps an unknown value that is not valid out of the loop in simulation.
    with m.If(leads):
        m.d.sync += largest.eq(value)
    return largest, leads
