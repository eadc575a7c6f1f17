"""A scheduled circuit in Amaranth: adders, bitwise gates and registers, and nothing else.

No table is written as a memory or a ``case``, so synthesis finds no RAM to infer.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from amaranth import Cat, Const, Module, Signal, Value

from ...frozen.circuit import Circuit
from ...frozen.netlist import Bit, Cell, cofactors, net_of, truth_table
from ...frozen.timing import Schedule, lifetimes
from ..pipeline import register


def datapath(
    m: Module, circuit: Circuit, schedule: Schedule, features: Sequence[Value]
) -> list[Value]:
    """The circuit's outputs for ``features``, ``schedule.registers`` clocks later."""
    wires = _Wires(m)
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

    def __init__(self, m: Module) -> None:
        self._m = m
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
        inputs, truth, _, part = cells[0]
        nets = [net for cell in cells for net in cell.outputs]
        if truth is None:
            name, value = "sum", self.read(inputs[: len(nets)]) + self.read(inputs[len(nets) :])
        else:
            columns = zip(*(cell.inputs for cell in cells), strict=True)
            name, value = "gates", _bitwise(truth, list(map(self.read, columns)))
        name = f"{part}_{name}"
        signal = Signal(len(nets), name=f"{name}{self._names[name]}")
        self._names[name] += 1
        self._m.d.comb += signal.eq(value)
        self.assign(nets, signal)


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
