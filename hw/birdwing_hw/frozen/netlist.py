"""Combinational logic as gates of up to four inputs, and adders."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

Bit: TypeAlias = int
"""Twice a net's number, plus one if it is inverted. Net 0 is always low."""

ZERO, ONE = 0, 1
GATE_INPUTS = 4


def invert(bit: Bit) -> Bit:
    return bit ^ 1


def net_of(bit: Bit) -> int:
    return bit >> 1


def truth_table(values: Iterable[object]) -> int:
    """Bit ``n`` is set if value ``n`` is true."""
    return int("".join("1" if value else "0" for value in values)[::-1], 2)


def truth_of(function: Callable[..., object], inputs: int) -> int:
    """The truth table of a function of bits. Its first argument is the row's lowest bit."""
    return truth_table(
        function(*(row >> n & 1 for n in range(inputs))) for row in range(1 << inputs)
    )


AND = truth_of(lambda a, b: a & b, 2)
XOR = truth_of(lambda a, b: a ^ b, 2)
MUX = truth_of(lambda low, high, select: high if select else low, 3)


class Cell(NamedTuple):
    """A gate with this ``truth`` table or, with none, the sum of the two halves of ``inputs``.

    ``outputs`` are nets. ``part`` names the value of the model that the cell helps to compute.
    """

    inputs: tuple[Bit, ...]
    truth: int | None
    outputs: range
    part: str

    @property
    def operands(self) -> tuple[tuple[Bit, ...], tuple[Bit, ...]]:
        return self.inputs[: len(self.outputs)], self.inputs[len(self.outputs) :]

    @property
    def joints(self) -> list[int]:
        """Where an adder has one signal on both operands. No carry passes through there."""
        return [n for n, (a, b) in enumerate(zip(*self.operands, strict=True)) if a == b > ONE]


class Netlist:
    """Cells, each after those that drive it. Constants fold, and equal cells are made once."""

    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.part = ""
        self._depths = [0]
        self._made: dict[tuple[tuple[Bit, ...], int | None], list[Bit]] = {}

    def depth(self, bit: Bit) -> int:
        """The most cells on a path from the inputs to ``bit``."""
        return self._depths[net_of(bit)]

    def inputs(self, count: int) -> list[Bit]:
        return [2 * net for net in self._nets(count, 0)]

    def add(self, a: Sequence[Bit], b: Sequence[Bit]) -> list[Bit]:
        """The sum of two equally wide numbers, at that width, on one carry chain."""
        return self._cell((*a, *b), None, len(a))

    def gate(self, truth: int, *inputs: Bit) -> Bit:
        """Any function of ``inputs``. A wide one is split on its last input, as in a BDD."""
        if len(inputs) > GATE_INPUTS:
            if (inputs, truth) not in self._made:
                rows = 1 << len(inputs) - 1
                halves = (self.gate(half, *inputs[:-1]) for half in cofactors(truth, rows))
                self._made[inputs, truth] = [self.gate(MUX, *halves, inputs[-1])]
            return self._made[inputs, truth][0]
        nets = list(dict.fromkeys([0, *map(net_of, inputs)]))
        renamed = tuple(2 * nets.index(net_of(bit)) + (bit & 1) for bit in inputs)
        used, truth = _simplify(renamed, truth)
        if len(used) > 1:
            return self._cell(tuple(2 * nets[n] for n in used), truth, 1)[0]
        return (2 * nets[used[0]] if used else ZERO) ^ (truth & 1)

    def reduce(self, function: Callable[[Iterable[int]], bool], bits: Sequence[Bit]) -> Bit:
        """``any`` or ``all`` of the bits, as a tree."""
        while len(bits) != 1:
            groups = [bits[n : n + GATE_INPUTS] for n in range(0, len(bits) or 1, GATE_INPUTS)]
            bits = [self.gate(_reduction(function, len(group)), *group) for group in groups]
        return bits[0]

    def cells_behind(self, outputs: Iterable[Bit]) -> list[Cell]:
        """The cells that ``outputs`` depend on, in order."""
        needed, kept = set(map(net_of, outputs)), []
        for cell in reversed(self.cells):
            if not needed.isdisjoint(cell.outputs):
                needed.update(map(net_of, cell.inputs))
                kept.append(cell)
        return kept[::-1]

    def _nets(self, count: int, depth: int) -> range:
        self._depths += [depth] * count
        return range(len(self._depths) - count, len(self._depths))

    def _cell(self, inputs: tuple[Bit, ...], truth: int | None, width: int) -> list[Bit]:
        if (inputs, truth) not in self._made:
            outputs = self._nets(width, 1 + max(map(self.depth, inputs)))
            self.cells.append(Cell(inputs, truth, outputs, self.part))
            self._made[inputs, truth] = [2 * net for net in outputs]
        return list(self._made[inputs, truth])


def cofactors(truth: int, rows: int) -> tuple[int, int]:
    """The tables of ``rows`` rows for the last input low, and for it high."""
    return truth & (1 << rows) - 1, truth >> rows


@cache
def _reduction(function: Callable[[Iterable[int]], bool], inputs: int) -> int:
    return truth_of(lambda *bits: function(bits), inputs)


@cache
def _simplify(inputs: tuple[Bit, ...], truth: int) -> tuple[list[int], int]:
    """The nets that a gate depends on, and its table over them, with no input inverted.

    ``inputs`` may hold constants and repeats. Their nets are numbered from 1 up.
    """

    def output(high: int) -> int:
        """With the nets in the mask ``high`` high."""
        row = sum(((high >> net_of(bit) ^ bit) & 1) << n for n, bit in enumerate(inputs))
        return truth >> row & 1

    masks = range(0, 2 << GATE_INPUTS, 2)
    used = [
        net
        for net in range(1, GATE_INPUTS + 1)
        if any(output(mask) != output(mask ^ 1 << net) for mask in masks)
    ]

    def simplified(*bits: int) -> int:
        return output(sum(bit << net for bit, net in zip(bits, used, strict=True)))

    return used, truth_of(simplified, len(used))
