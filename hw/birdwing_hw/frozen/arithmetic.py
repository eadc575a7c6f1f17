"""Integers as bits of a netlist, each no wider than its range needs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from birdwing_golden.network.fixed_point import Format

from .heap import add_up
from .netlist import (
    AND,
    GATE_INPUTS,
    MUX,
    ONE,
    ZERO,
    Bit,
    Netlist,
    invert,
    net_of,
    truth_of,
    truth_table,
)

MAX_TABLE_SQUARE_BITS = 4
"""The square of a wider value is cheaper as a sum of partial products."""

_MAX_GATED_COMPARISON_BITS = 16
"""With a constant, that is five gates in a row. Beyond it a carry chain is much faster."""

_CLAMP = truth_of(lambda bit, under, over: (bit or over) and not under, 3)


class Number(NamedTuple):
    """``offset`` plus the unsigned value of ``bits``. It lies between ``low`` and ``high``.

    A *plain* number is unsigned with no offset, or two's complement with its sign bit inverted.
    """

    bits: Sequence[Bit]
    offset: int
    low: int
    high: int

    @classmethod
    def plain(cls, bits: Sequence[Bit], low: int, high: int) -> "Number":
        """From its bits in two's complement, or unsigned if it cannot be negative."""
        format = Format.holding(low, high)
        if low == high:
            bits = [low >> n & 1 for n in range(format.bits)]
        bits = [*bits, *[ZERO] * format.bits][: format.bits]
        return cls([*bits[:-1], bits[-1] ^ format.signed], format.low, low, high)

    def binary(self, width: int) -> list[Bit]:
        """The ``width`` lowest bits of a plain number, in two's complement."""
        if not self.offset:
            return [*self.bits, *[ZERO] * width][:width]
        return [*self.bits[:-1], *[invert(self.bits[-1])] * width][:width]

    def terms(self) -> list[tuple[Bit, int]]:
        """The bits of a plain number, with what each is worth."""
        terms = [(bit, 1 << n) for n, bit in enumerate(self.bits)]
        return [*terms[:-1], (invert(self.bits[-1]), self.offset)] if self.offset else terms


@cache
def signed_digits(value: int) -> tuple[tuple[int, int], ...]:
    """The fewest ``(sign, shift)`` whose ``sign << shift`` add up to ``value``: 7 is 8 - 1."""
    digits, shift = [], 0
    while value:
        if value & 1:
            # 3 is 2 + 1 rather than 4 - 1, which would need a wider sum.
            sign = value // 3 if abs(value) == 3 else 2 - value % 4
            digits.append((sign, shift))
            value -= sign
        value, shift = value >> 1, shift + 1
    return tuple(digits)


class Sum:
    """A constant plus weighted bits that are yet to be added up, with the total's range."""

    def __init__(self, netlist: Netlist, constant: int = 0) -> None:
        self.low = self.high = self._constant = constant
        self._netlist = netlist
        self._weights: dict[int, int] = defaultdict(int)

    def add(self, number: Number, weight: int = 1) -> "Sum":
        self._widen(weight * number.low, weight * number.high)
        self._constant += weight * number.offset
        for n, bit in enumerate(number.bits):
            self._add_bit(bit, weight << n)
        return self

    def add_product(self, a: Number, b: Number) -> "Sum":
        """Add the product of two plain numbers."""
        self._widen(*(x * y for x in (a.low, a.high) for y in (b.low, b.high)))
        self._add_partial_products(a, b)
        return self

    def add_square(self, number: Number) -> "Sum":
        """Add the square of a plain number."""
        if len(number.bits) <= MAX_TABLE_SQUARE_BITS:
            return self.add(look_up(self._netlist, number, lambda value: value * value))
        nearest_zero = min(max(number.low, 0), number.high)
        self._widen(number.low**2, number.high**2, nearest_zero**2)
        self._add_partial_products(number, number)
        return self

    @property
    def free_offset(self) -> int:
        """The offset with which the heap needs no constant."""
        return self._constant + sum(
            sign << column for _, sign, column in self._digits() if sign < 0
        )

    def with_offset(self, offset: int) -> Number:
        """The total, as a number with this offset, which may not be above ``low``."""
        bits = self._add_up(offset, (self.high - offset).bit_length())
        return Number(bits, offset, self.low, self.high)

    def floor(self, shift: int = 0) -> Number:
        """``total >> shift``, as a plain number."""
        low, high = self.low >> shift, self.high >> shift
        bits = self._add_up(0, shift + Format.holding(low, high).bits, shift)
        return Number.plain(bits[shift:], low, high)

    def narrow(self, shift: int, to: Format) -> Number:
        """Matches ``fixed_point.narrow``, and gives a plain number.

        The total is offset so that the values which fit are those whose top bits are one
        constant. For three bits of -21 to 30, an offset of -24 makes that 3: the result is 0
        where the top bits are less, 7 where they are more, and otherwise the three bits below.
        """
        half = (1 << shift) // 2
        self.add(Number([], half, half, half))
        least, most = self.low >> shift, self.high >> shift
        low, high = (min(max(end, to.low), to.high) for end in (least, most))
        if low == high:
            return Number.plain([], low, high)
        if (low, high) == (least, most):
            return self.floor(shift)
        netlist, format = self._netlist, Format.holding(low, high)
        start, span = format.low << shift, 1 << shift + format.bits
        columns = [column for _, _, column in self._digits()]
        if len(set(columns)) == len(columns):
            # Only the constant is to be added, so the bits can be judged as they are.
            kept = self._add_up(start, shift + format.bits, shift)[shift:]
            judged, offset, *_ = self.with_offset(self.free_offset)
            first, last = start - offset, start + span - 1 - offset
        else:
            first = last = -((self.free_offset - start) // span)
            offset = start - first * span
            width = max((self.high - offset).bit_length(), shift + format.bits)
            bits = self._add_up(offset, width, shift)[shift:]
            kept, judged = bits[: format.bits], bits[format.bits :]
        if len(judged) < GATE_INPUTS:
            rows = range(1 << len(judged))
            truth = truth_table(n > last or (n >= first and bit) for bit in (0, 1) for n in rows)
            clamped = [netlist.gate(truth, *judged, bit) for bit in kept]
        else:
            under = invert(_above(netlist, judged, first - 1)) if least < low else ZERO
            over = _above(netlist, judged, last) if most > high else ZERO
            clamped = [netlist.gate(_CLAMP, bit, under, over) for bit in kept]
        return Number(clamped, format.low, low, high)

    def _widen(self, *values: int) -> None:
        self.low += min(values)
        self.high += max(values)

    def _add_bit(self, bit: Bit, weight: int) -> None:
        if bit & 1:
            self._constant += weight
        if bit > ONE:
            self._weights[net_of(bit)] += -weight if bit & 1 else weight

    def _add_partial_products(self, a: Number, b: Number) -> None:
        for x, x_weight in a.terms():
            for y, y_weight in b.terms():
                self._add_bit(self._netlist.gate(AND, *sorted((x, y))), x_weight * y_weight)

    def _digits(self) -> Iterator[tuple[int, int, int]]:
        for net, weight in self._weights.items():
            for sign, column in signed_digits(weight):
                yield net, sign, column

    def _add_up(self, offset: int, width: int, unused: int = 0) -> list[Bit]:
        """The lowest bits of ``total - offset``. A negative bit goes in as ``(not bit) - 1``."""
        constant = self.free_offset - offset
        heap = [[ONE] * (constant >> column & 1) for column in range(width)]
        for net, sign, column in self._digits():
            if column < width:
                heap[column].append(2 * net + (sign < 0))
        return add_up(self._netlist, heap, unused)


def _above(netlist: Netlist, bits: Sequence[Bit], constant: int) -> Bit:
    """Whether the unsigned ``bits`` are more than ``constant``.

    Each gate takes the verdict on the bits below as one more, lowest, bit.
    """
    if not 0 <= constant < 1 << len(bits):
        return int(constant < 0)
    if len(bits) > _MAX_GATED_COMPARISON_BITS:
        return exceeds(netlist, bits, [constant >> n & 1 for n in range(len(bits))])
    while len(bits) > 1 or constant:
        part, rows = bits[:GATE_INPUTS], 1 << min(len(bits), GATE_INPUTS)
        verdict = netlist.gate(truth_table(row > constant % rows for row in range(rows)), *part)
        bits, constant = [verdict, *bits[GATE_INPUTS:]], 2 * (constant // rows)
    return bits[0]


def exceeds(netlist: Netlist, a: Sequence[Bit], b: Sequence[Bit]) -> Bit:
    """``a > b``, for unsigned bits of one width: the carry out of ``a + ~b``."""
    differing = [(x, invert(y)) for x, y in zip(a, b, strict=True) if x != y]
    if not differing:
        return ZERO
    if differing[-1][0] == differing[-1][1]:
        return differing[-1][0]
    return netlist.add(*zip(*differing, (ZERO, ZERO), strict=True))[-1]


def look_up(netlist: Netlist, number: Number, function: Callable[[int], int]) -> Number:
    """Any function of a narrow number, as a table of gates. Gives a plain number."""
    values = range(number.offset, number.offset + (1 << len(number.bits)))
    results = [function(min(max(value, number.low), number.high)) for value in values]
    low, high = min(results), max(results)
    bits = [
        netlist.gate(truth_table(result >> n & 1 for result in results), *number.bits)
        for n in range(Format.holding(low, high).bits)
    ]
    return Number.plain(bits, low, high)


def square_root(netlist: Netlist, bits: Sequence[Bit]) -> list[Bit]:
    """``math.isqrt`` of unsigned bits, by long division: two bits come down for each of its own."""

    def unsigned(bits: Sequence[Bit]) -> Number:
        return Number(bits, 0, 0, (1 << len(bits)) - 1)

    root: list[Bit] = []
    rest: list[Bit] = []
    for low in reversed(range(0, len(bits), 2)):
        rest = [*[*bits[low : low + 2], ZERO][:2], *rest]
        less = Sum(netlist).add(unsigned(rest)).add(unsigned([ONE, ZERO, *root]), -1).floor()
        root.insert(0, less.bits[-1])
        rest = [
            netlist.gate(MUX, old, new, root[0])
            for old, new in zip(rest, less.binary(len(root) + 1), strict=False)
        ]
    return root
