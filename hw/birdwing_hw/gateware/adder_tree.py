"""Balanced adder trees, with a register after every adder and no bit more than the sums need."""

from typing import NamedTuple

from amaranth import Cat, Module, Value

from birdwing_golden.network.fixed_point import Format

from .pipeline import register, shape_of


class Term(NamedTuple):
    """``value * 2**shift``, or its negative. The value lies from ``low`` to ``high``."""

    value: Value
    low: int
    high: int
    shift: int = 0
    negative: bool = False

    @classmethod
    def of(cls, value: Value, format: Format, shift: int = 0, negative: bool = False) -> "Term":
        return cls(value, format.low, format.high, shift, negative)


def add_up(m: Module, terms: list[Term], name: str) -> Term:
    """The sum, ``levels(len(terms))`` clocks later. Shifts must rise, and negatives come last."""
    level = 0
    while len(terms) > 1:
        sums = [_add(*terms[n : n + 2]) for n in range(0, len(terms), 2)]
        terms = []
        for number, term in enumerate(sums):
            shape = shape_of(Format.holding(term.low, term.high))
            value = register(m, term.value, f"{name}{level}_{number}", shape)
            terms.append(term._replace(value=value))
        level += 1
    return terms[0]


def _add(a: Term, b: Term | None = None) -> Term:
    if b is None:
        return a
    gap = b.shift - a.shift
    upper = a.value.shift_right(gap) if gap else a.value
    if a.negative == b.negative:
        total, low, high = upper + b.value, b.low, b.high
    else:
        total, low, high = upper - b.value, -b.high, -b.low
    value = Cat(a.value[:gap], total) if gap else total
    return a._replace(value=value, low=a.low + (low << gap), high=a.high + (high << gap))
