"""Finding sums that several outputs of a kernel can share.

Each weight is written in signed digits, so an output is a sum of shifted inputs. The pair of
terms that saves the most LUTs becomes a value of its own, and so on until no pair saves any:

    y0 = 5 a + 2 b = a + 4 a + 2 b         c = a + 2 b       y0 = c + 4 a
    y1 = 4 a + 7 b = 4 a + 8 b - b                           y1 = 4 c - b
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np

from birdwing_golden.arrays import Ints

from .arithmetic import Number, Sum, signed_digits
from .netlist import Netlist

_TILE = 64, 32
"""Sums are shared within this many outputs and inputs, so that the time stays linear."""

_LUTS_PER_HEAP_BIT = 1.2
_LUTS_PER_CHAIN = 2
_MAX_DEPTH_GAP = 1
"""Joining values whose depths differ by more would lengthen the longest path."""

_Term: TypeAlias = tuple[int, int, int]
"""``(value, shift, sign)``, where ``value`` is a position in the list of values."""

_Pair: TypeAlias = tuple[int, int, int, int]
"""``(first, second, shift, sign)``, for ``first + sign * (second << shift)``."""


class _Value(NamedTuple):
    number: Number
    depth: int


def weighted_sums(
    netlist: Netlist, inputs: Sequence[Number], weights: Ints, biases: Ints
) -> list[Sum]:
    """``biases + weights @ inputs``, one sum for each row of ``weights``."""
    ends = np.array([(number.low, number.high) for number in inputs], np.int64)
    varies = ends[:, 0] < ends[:, 1]
    weights, biases = weights * varies, biases + (weights * ~varies) @ ends[:, 0]
    sums = [Sum(netlist, int(bias)) for bias in biases]
    for row in range(0, len(sums), _TILE[0]):
        for column in range(0, len(inputs), _TILE[1]):
            rows, columns = slice(row, row + _TILE[0]), slice(column, column + _TILE[1])
            tile = _Tile(netlist, inputs[columns], weights[rows, columns])
            for total, terms in zip(sums[rows], tile.shared(), strict=True):
                for number, weight in terms:
                    total.add(number, weight)
    # The terms are not independent, so the weights give a tighter range than they do.
    for total, row, bias in zip(sums, weights, biases, strict=True):
        products = row[:, None] * ends
        total.low = int(bias + products.min(axis=1).sum())
        total.high = int(bias + products.max(axis=1).sum())
    return sums


class _Tile:
    def __init__(self, netlist: Netlist, inputs: Sequence[Number], weights: Ints) -> None:
        self._netlist = netlist
        self._values = [_Value(number, 0) for number in inputs]
        self._rows: list[dict[_Term, None]] = [{} for _ in weights]
        self._uses: dict[int, dict[tuple[int, int], int]] = defaultdict(dict)
        """For each value, its sign at each ``(row, shift)``."""
        self._queue: list[tuple[float, _Pair]] = []
        for row, value in np.argwhere(weights).tolist():
            for sign, shift in signed_digits(int(weights[row, value])):
                self._insert(row, (value, shift, sign))

    def shared(self) -> list[list[tuple[Number, int]]]:
        """Each row's terms, as numbers and their weights, once all sharing is done."""
        for_sharing = [
            [term for term in terms if len(self._values[term[0]].number.bits) > 1]
            for terms in self._rows
        ]
        self._offer(_pair(a, b) for terms in for_sharing for a, b in combinations(terms, 2))
        while self._queue:
            # Savings only ever shrink, so one is brought up to date when it comes to the front.
            promised, pair = heappop(self._queue)
            places = list(self._places(pair))
            saving = self._saving(pair, len(places))
            if saving >= -promised:
                self._share(pair, places)
            elif saving > 0:
                heappush(self._queue, (-saving, pair))
        return [
            [(self._values[value].number, sign << shift) for value, shift, sign in terms]
            for terms in self._rows
        ]

    def _offer(self, pairs: Iterable[_Pair]) -> None:
        for pair, uses in Counter(pairs).items():
            if uses > 1 and (saving := self._saving(pair, uses)) > 0:
                heappush(self._queue, (-saving, pair))

    def _saving(self, pair: _Pair, uses: int) -> float:
        """In LUTs: the bits that leave the rows' heaps, less the adder that it takes."""
        (a, a_depth), (b, b_depth), shift = self._values[pair[0]], self._values[pair[1]], pair[2]
        if uses < 2 or abs(a_depth - b_depth) > _MAX_DEPTH_GAP:
            return 0.0
        width = (a.high - a.low + (b.high - b.low << shift)).bit_length()
        fewer = len(a.bits) + len(b.bits) - width
        return _LUTS_PER_HEAP_BIT * uses * fewer - (width - shift + _LUTS_PER_CHAIN)

    def _places(self, pair: _Pair) -> Iterator[tuple[int, int, int]]:
        """The row, and the first term's shift and sign, wherever the pair stands."""
        first, second, distance, relative = pair
        partners, taken = self._uses[second], set[tuple[int, int]]()
        for (row, shift), sign in self._uses[first].items():
            if partners.get((row, shift + distance)) == sign * relative:
                both = (row, shift), (row, shift + distance)
                if first != second or taken.isdisjoint(both):
                    taken.update(both)
                    yield row, shift, sign

    def _share(self, pair: _Pair, places: list[tuple[int, int, int]]) -> None:
        first, second, distance, relative = pair
        a, b = self._values[first], self._values[second]
        # A difference may take one bit less the other way round.
        totals = {
            sign: Sum(self._netlist).add(a.number, sign).add(b.number, sign * relative << distance)
            for sign in (1, -1)
        }
        turn = min(totals, key=lambda sign: totals[sign].high - totals[sign].free_offset)
        number = totals[turn].with_offset(totals[turn].free_offset)
        self._values.append(_Value(number, max(a.depth, b.depth) + 1))
        for row, shift, sign in places:
            self._remove(row, (first, shift, sign))
            self._remove(row, (second, shift + distance, sign * relative))
        pairs = []
        for row, shift, sign in places:
            term = len(self._values) - 1, shift, sign * turn
            pairs += [_pair(other, term) for other in self._rows[row]]
            self._insert(row, term)
        self._offer(pairs)

    def _insert(self, row: int, term: _Term) -> None:
        self._rows[row][term] = None
        self._uses[term[0]][row, term[1]] = term[2]

    def _remove(self, row: int, term: _Term) -> None:
        del self._rows[row][term], self._uses[term[0]][row, term[1]]


def _pair(a: _Term, b: _Term) -> _Pair:
    if (a[1], a[0]) > (b[1], b[0]):
        a, b = b, a
    return a[0], b[0], b[1] - a[1], a[2] * b[2]
