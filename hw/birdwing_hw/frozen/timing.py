"""Cutting a circuit into clocks, by estimated delay.

Delays are in nanoseconds on an ECP5 of speed grade 8. Only their ratios shape the pipeline.
"""

from collections import defaultdict
from math import inf, log2, sqrt
from typing import NamedTuple

from .circuit import Circuit
from .netlist import Cell, net_of

_GATE = 0.25
_ADDER = 0.65
_CARRY_PER_BIT = 0.03
_WIRE = 0.7
_WIRE_PER_DOUBLED_FANOUT = 0.1
_WIRE_PER_CHIP_SPAN = 0.012
"""A value that several parts read must cross the design, which is as wide as its size's root."""

QUANTISER_DELAY = 3.0
_REGISTER = 0.5
_FAST_PERIOD = 4.0
"""With no latency asked for, a clock holds this much: two short adders, or three gates."""

_PRECISION = 0.05


class Schedule(NamedTuple):
    """The clock in which each cell works, from 0 to ``registers``, and the estimated ``period``."""

    clocks: list[int]
    registers: int
    period: float


def readers_of(circuit: Circuit) -> dict[int, set[int]]:
    """For each net, the positions of the cells that read it. The outputs come after the last."""
    readers = defaultdict(set)
    results = [bit for number in circuit.outputs for bit in number.bits]
    for position, bits in enumerate([*(cell.inputs for cell in circuit.cells), results]):
        for bit in bits:
            readers[net_of(bit)].add(position)
    readers.pop(0, None)
    return readers


def lifetimes(circuit: Circuit, schedule: Schedule) -> dict[int, range]:
    """For each net, the clocks in which a register holds it."""
    clocks = [*schedule.clocks, schedule.registers]
    made = {net: clocks[n] for n, cell in enumerate(circuit.cells) for net in cell.outputs}
    return {
        net: range(made.get(net, 0) + 1, max(clocks[n] for n in readers) + 1)
        for net, readers in sorted(readers_of(circuit).items())
    }


def absorbed_gates(circuit: Circuit, readers: dict[int, set[int]]) -> dict[int, int]:
    """The two-input gates that fit into the LUT of a carry cell, each with its adder."""
    cells, absorbed = circuit.cells, {}
    for position, cell in enumerate(cells):
        if cell.truth is not None and len(cell.inputs) == 2:
            reader, *others = readers[cell.outputs[0]]
            if not others and reader < len(cells) and cells[reader].truth is None:
                absorbed[position] = reader
    return absorbed


class Timing:
    """The delays of a circuit, from which it can be scheduled for any number of registers."""

    def __init__(self, circuit: Circuit) -> None:
        cells, readers = circuit.cells, readers_of(circuit)
        self._absorbed = absorbed_gates(circuit, readers)
        drivers = {net: position for position, cell in enumerate(cells) for net in cell.outputs}
        span = _WIRE_PER_CHIP_SPAN * sqrt(len(drivers))

        def wire(net: int) -> float:
            if drivers.get(net) in self._absorbed:
                return 0.0
            parts = {cells[n].part for n in readers[net] if n < len(cells)}
            crossing = span * (1 - 1 / max(len(parts), 1))
            return _WIRE + _WIRE_PER_DOUBLED_FANOUT * log2(len(readers[net])) + crossing

        wires = {net: wire(net) for net in readers}
        self._paths: list[dict[int, float]] = []
        """For each cell, the delay from each driver's output to its own. The inputs are -1."""
        self._alone: list[float] = []
        """Each cell's delay if it is the first of its clock."""
        for position, cell in enumerate(cells):
            own = 0.0 if position in self._absorbed else _delay(cell)
            paths = {-1: 0.0}
            for net in set(map(net_of, cell.inputs)) - {0}:
                driver = drivers.get(net, -1)
                paths[driver] = max(paths.get(driver, 0.0), wires[net] + own)
            self._paths.append(paths)
            gates = [self._alone[n] + own for n in paths if n in self._absorbed]
            self._alone.append(max(*paths.values(), *gates, own))

    def schedule(self, most_registers: int | None = None, arrival: float = 0.0) -> Schedule:
        """The shortest period with at most that many ranks of registers, or else a fast clock.

        The inputs come ``arrival`` after the start of the first clock.
        """
        slowest = max(arrival, *self._alone, 0.0)
        if most_registers is None:
            most_registers = self._within(max(slowest, _FAST_PERIOD - _REGISTER), arrival).registers
        best, too_short = self._within(inf, arrival), slowest
        while (long_enough := best.period - _REGISTER) - too_short > _PRECISION:
            limit = (too_short + long_enough) / 2
            trial = self._within(limit, arrival)
            if trial.registers <= most_registers:
                best = trial
            else:
                too_short = limit
        return best

    def _within(self, limit: float, arrival: float) -> Schedule:
        """Every cell as early as it can be, with no more than ``limit`` of logic in a clock."""
        done, longest = [(0, arrival)] * (len(self._paths) + 1), arrival
        for position, paths in enumerate(self._paths):
            clock, end = max((done[n][0], done[n][1] + delay) for n, delay in paths.items())
            end = max(end, self._alone[position])
            if position not in self._absorbed:
                if end > limit:
                    clock, end = clock + 1, self._alone[position]
                longest = max(longest, end)
            done[position] = clock, end
        clocks = [done[self._absorbed.get(n, n)][0] for n in range(len(self._paths))]
        return Schedule(clocks, max(done)[0], _REGISTER + longest)


def _delay(cell: Cell) -> float:
    return _GATE if cell.truth is not None else _ADDER + _CARRY_PER_BIT * len(cell.outputs)
