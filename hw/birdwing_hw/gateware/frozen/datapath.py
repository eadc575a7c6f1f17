"""A scheduled circuit in Amaranth: adders, bitwise gates and registers, and nothing else.

No table is written as a memory or a ``case``, so synthesis finds no RAM to infer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import pairwise
from operator import or_

from amaranth import Cat, Const, Module, Signal, Value

from ...frozen.circuit import Circuit
from ...frozen.netlist import ONE, Bit, Cell, cofactors, net_of, truth_table
from ...frozen.plan import FrozenPlan
from ...frozen.timing import Schedule, lifetimes
from ..pipeline import register


def datapath(m: Module, plan: FrozenPlan, features: Sequence[Value]) -> list[Value]:
    """The circuit's outputs for ``features``, ``schedule.registers`` clocks later."""
    circuit, schedule, wires = plan.circuit, plan.schedule, _Wires(m, plan.shares_chains)
    parts = {net: cell.part for cell in circuit.cells for net in cell.outputs}
    for number, (bits, feature) in enumerate(zip(circuit.inputs, features, strict=True)):
        wires.assign(map(net_of, bits), feature)
        parts |= dict.fromkeys(map(net_of, bits), f"feature{number}")
    held: list[dict[str, list[int]]] = [defaultdict(list) for _ in range(schedule.registers + 1)]
    for net, clocks in lifetimes(circuit, schedule).items():
        for clock in clocks:
            held[clock][parts[net]].append(net)

    for clock, groups in enumerate(_side_by_side(circuit, schedule)):
        for part, nets in held[clock].items():
            wires.assign(nets, register(m, wires.read([2 * n for n in nets]), f"{part}_at{clock}"))
        for cells in groups:
            wires.compute(cells)
    outputs = [wires.read(number.binary(len(number.bits))) for number in circuit.outputs]
    return [
        bits.as_signed() if number.offset else bits
        for bits, number in zip(outputs, circuit.outputs, strict=True)
    ]


def _side_by_side(circuit: Circuit, schedule: Schedule) -> list[list[list[Cell]]]:
    """For each clock, groups of cells in order: one adder, or like gates at one depth."""
    depths: dict[int, int] = {}
    groups: dict[tuple[int, int, object], list[Cell]] = defaultdict(list)
    for cell, clock in zip(circuit.cells, schedule.clocks, strict=True):
        depth = 1 + max(depths.get(net_of(bit), 0) for bit in cell.inputs)
        depths |= dict.fromkeys(cell.outputs, depth)
        kind = cell.outputs if cell.truth is None else (cell.part, cell.truth, len(cell.inputs))
        groups[clock, depth, kind].append(cell)
    clocks: list[list[list[Cell]]] = [[] for _ in range(schedule.registers + 1)]
    for key in sorted(groups, key=lambda key: key[1]):
        clocks[key[0]].append(groups[key])
    return clocks


class _Wires:
    """Where each net is to be found in the clock that is being written."""

    def __init__(self, m: Module, shares_chains: bool) -> None:
        self._m, self._shares_chains = m, shares_chains
        self._places: dict[int, tuple[Value, int]] = {}
        self._names: Counter[str] = Counter()

    def assign(self, nets: Iterable[int], value: Value) -> None:
        self._places |= {net: (value, position) for position, net in enumerate(nets)}

    def read(self, bits: Sequence[Bit]) -> Value:
        runs: list[tuple[Value, int, int]] = []
        for bit in bits:
            value, position = self._places[net_of(bit)] if net_of(bit) else (Const(0, 1), 0)
            if runs and runs[-1][0] is value and runs[-1][2] == position:
                runs[-1] = value, runs[-1][1], position + 1
            else:
                runs.append((value, position, position + 1))
        joined = Cat(value[start:stop] for value, start, stop in runs)
        inverted = truth_table(bit & 1 for bit in bits)
        return joined ^ inverted if inverted else joined

    def compute(self, cells: list[Cell]) -> None:
        truth, part = cells[0].truth, cells[0].part
        nets = [net for cell in cells for net in cell.outputs]
        if truth is None:
            name, value = "sum", self._sum(cells[0])
        else:
            columns = zip(*(cell.inputs for cell in cells), strict=True)
            name, value = "gates", _bitwise(truth, list(map(self.read, columns)))
        name = f"{part}_{name}"
        signal = Signal(len(nets), name=f"{name}{self._names[name]}")
        self._names[name] += 1
        self._m.d.comb += signal.eq(value)
        self.assign(nets, signal)

    def _sum(self, adder: Cell) -> Value:
        """Unless chains are shared, each joint starts a new one, as ``signal + 1``. That makes the
        same carry, and the joint's own sum is the carry out of the chain before it."""
        a, b = adder.operands
        joints = [] if self._shares_chains else adder.joints
        ends = [*joints, len(a)]
        pieces = [self.read(a[: ends[0]]) + self.read(b[: ends[0]]) if ends[0] else Const(0, 1)]
        for joint, end in pairwise(ends):
            pieces.append((self.read(a[joint:end]) + self.read([ONE, *b[joint + 1 : end]]))[1:])
        return Cat(pieces)


def _bitwise(truth: int, inputs: list[Value]) -> Value:
    """A table that is not constant, applied to each bit position of ``inputs``."""
    *others, last = inputs
    rows = 1 << len(others)
    (low, high), always = cofactors(truth, rows), (1 << rows) - 1
    if low == high:
        return _bitwise(low, others)
    if low ^ high == always:
        return last if not low else ~last if not high else last ^ _bitwise(low, others)
    terms = []
    for half, other, select in (high, low, last), (low, high, ~last):
        if half == always:
            terms.append(select)
        elif half:
            # A half that the other one covers holds whatever the last input is.
            terms.append(
                _bitwise(half, others) & select if half & ~other else _bitwise(half, others)
            )
    return reduce(or_, terms)
