"""The maximum rule: the best subspace, and its margin over the best of any other class.

A knock-out with one duel after another would be as deep as the rest of the network. Here a few
entries meet at once instead: every pair is compared side by side, and each entry then counts
its defeats. The one with none is the winner, and the one with exactly one is the runner-up.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.guard import Guard
from birdwing_golden.network.readout import Readout

from .arithmetic import Number, Sum, exceeds
from .netlist import AND, GATE_INPUTS, ONE, ZERO, Bit, Netlist, invert, truth_of

_MOST_IN_A_HEAT = 5
"""Comparisons grow with the square of this, and rounds fall with its logarithm."""

_TWO_PRODUCTS = truth_of(lambda a, b, c, d: a & b | c & d, 4)


class _Standing(NamedTuple):
    """The winner of some entries, and the runner-up's score. Scores are unsigned."""

    class_: list[Bit]
    member: list[Bit]
    score: list[Bit]
    second: list[Bit] | None = None


def decide(netlist: Netlist, readout: Readout, scores: Sequence[Number]) -> list[Number]:
    """Matches ``FixedReadout.decide`` on plain scores: the class, member, score and margin.

    The class of a rejected sample is -1, which the outlet widens to ``REJECTED``.
    """
    low, high = min(score.low for score in scores), max(score.high for score in scores)
    format = Format.holding(low, high)
    classes, members = readout.classes.tolist(), readout.members.tolist()

    def constant(value: int, most: int) -> list[Bit]:
        return [value >> n & 1 for n in range(most.bit_length())]

    def entry(subspace: int) -> _Standing:
        *bits, top = scores[subspace].binary(format.bits)
        owners = constant(classes[subspace], last_class), constant(members[subspace], last_member)
        return _Standing(*owners, [*bits, top ^ format.signed])

    last_class, last_member = max(classes), max(members)
    ranking = sorted(range(len(scores)), key=lambda n: (classes[n], members[n]))
    champions = []
    for class_, subspaces in groupby(ranking, classes.__getitem__):
        netlist.part = f"class{class_}"
        champions.append(_tournament(netlist, list(map(entry, subspaces)), runner_up=False))
    netlist.part = "decision"
    won = _tournament(netlist, champions, runner_up=True)
    score, second = (Number(bits or [], format.low, low, high) for bits in (won.score, won.second))
    margin = Sum(netlist).add(score).add(second, -1)
    margin.low = 0
    owners = Number.plain(won.class_, 0, last_class), Number.plain(won.member, 0, last_member)
    result = [*owners, score, margin.floor()]
    if readout.guard:
        netlist.part = "guard"
        rejected = _rejects(netlist, readout.guard, scores, score)
        bits = [netlist.reduce(any, [bit, rejected]) for bit in won.class_]
        result[0] = Number.plain([*bits, rejected], -1, last_class)
    return result


def _rejects(netlist: Netlist, guard: Guard, scores: Sequence[Number], best: Number) -> Bit:
    """Matches ``Guard.rejects``."""

    def positive(score: Number) -> Number:
        return Sum(netlist).add(score).narrow(0, Format.holding(0, max(score.high, 0)))

    total, best = Sum(netlist), positive(best)
    for score in scores:
        total.add(positive(score))
    bar = Sum(netlist).add(total.floor(), guard.share).floor(guard.share_bits)
    limits = guard.floor, min(guard.ceiling, best.high)
    floor, ceiling = (Number.plain([], limit, limit) for limit in limits)
    outside = []
    for a, b in (bar, best), (floor, best), (best, ceiling):
        width = max(len(a.bits), len(b.bits))
        if a.high > b.low:
            outside.append(exceeds(netlist, a.binary(width), b.binary(width)))
    return netlist.reduce(any, outside)


def _tournament(netlist: Netlist, entries: list[_Standing], *, runner_up: bool) -> _Standing:
    """Ties go to the earlier entry. Heats are as small as the fewest rounds allow."""
    while len(entries) > 1:
        count, rounds, size = len(entries), 1, 2
        while _MOST_IN_A_HEAT**rounds < count:
            rounds += 1
        while size**rounds < count:
            size += 1
        heats = -(-count // size)
        entries = [
            _heat(netlist, entries[n * count // heats : (n + 1) * count // heats], runner_up)
            for n in range(heats)
        ]
    return entries[0]


def _heat(netlist: Netlist, entries: list[_Standing], runner_up: bool) -> _Standing:
    def defeats(n: int, score: list[Bit]) -> list[Bit]:
        """For each other entry, whether its winner beats this score of entry ``n``."""
        return [
            *(invert(exceeds(netlist, score, other.score)) for other in entries[:n]),
            *(exceeds(netlist, other.score, score) for other in entries[n + 1 :]),
        ]

    def exactly(count: int, bits: list[Bit]) -> Bit:
        return netlist.gate(truth_of(lambda *row: sum(row) == count, len(bits)), *bits)

    lost = [defeats(n, entry.score) for n, entry in enumerate(entries)]
    wins = [exactly(0, bits) for bits in lost]
    class_, member, score = (
        _select(netlist, list(zip(wins, field, strict=True)))
        for field in zip(*((one.class_, one.member, one.score) for one in entries), strict=True)
    )
    if not runner_up:
        return _Standing(class_, member, score)
    # The runner-up is a winner with one defeat, unless the best entry brought a better one.
    seconds, passed = [], [list[Bit]() for _ in entries]
    for n, entry in enumerate(entries):
        if entry.second:
            beaten = defeats(n, entry.second)
            seconds.append((exactly(0, beaten), entry.second))
            for other, bit in zip(passed[:n] + passed[n + 1 :], beaten, strict=True):
                other.append(invert(bit))
    for entry, by_winners, by_seconds in zip(entries, lost, passed, strict=True):
        if len(by_winners + by_seconds) <= GATE_INPUTS:
            second = exactly(1, by_winners + by_seconds)
        else:
            second = netlist.gate(AND, exactly(1, by_winners), exactly(0, by_seconds))
        seconds.append((second, entry.score))
    return _Standing(class_, member, score, _select(netlist, seconds))


def _select(netlist: Netlist, choices: list[tuple[Bit, list[Bit]]]) -> list[Bit]:
    """The bits of the one choice whose own bit is high."""
    selected = []
    for column in zip(*(bits for _, bits in choices), strict=True):
        if len(set(column)) == 1:
            selected.append(column[0])
            continue
        terms = [(one[0], bit) for one, bit in zip(choices, column, strict=True) if bit != ZERO]
        bits = [chosen for chosen, bit in terms if bit == ONE]
        terms = [term for term in terms if term[1] != ONE]
        bits += [
            netlist.gate(_TWO_PRODUCTS, *a, *b)
            for a, b in zip(terms[::2], terms[1::2], strict=False)
        ]
        if len(terms) % 2:
            bits = [netlist.reduce(any, bits)] if len(bits) > 2 else bits
            truth = truth_of(lambda a, b, *others: a & b or any(others), 2 + len(bits))
            bits = [netlist.gate(truth, *terms[-1], *bits)]
        selected.append(netlist.reduce(any, bits))
    return selected
