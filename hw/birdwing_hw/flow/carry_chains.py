"""Packing an ECP5's carry chains: folding gates into them, and trimming their ends.

A CCU2C has two halves, one for each bit of a sum. A half has a table over its pins A to D, whose
output ``p`` says that the carry passes. If it does not, the carry out is ``g``, which is read from
the table's first four rows by A and B alone:

    sum = p ^ carry_in          carry_out = carry_in if p else g

For ``x + y``, ``p`` is ``x ^ y`` and ``g`` is either operand. Yosys gives each half two pins and
leaves the others constant, so there is room for gates in front of the operands. And nextpnr spends
a whole CCU2C on each end of a chain whose carry pin has a wire, even a constant or unread one.
"""

from collections.abc import Iterator
from functools import cache
from itertools import permutations
from typing import NamedTuple

from .cells import Cell, Cells, Gate, Net, net

_ADDER = 0x96AA
"""Yosys's table: A + B, or A + ~B if C is high. D is high."""

_BUFFER = 0xAAAA
_PINS = "ABCD"


class _Half(NamedTuple):
    gate: Gate
    sum: Net | None = None


_IDLE = Gate(("1",) * 4, 0)
"""Its sum is the carry that comes in."""


def pack_chains(cells: Cells) -> None:
    for chain in list(_chains(cells)):
        halves = [_folded(cells, _half(cells, cell, side)) for cell in chain for side in "01"]
        carry_in, carry_out = net(chain[0], "CIN"), net(chain[-1], "COUT")
        if carry_out != "x" and cells.readers(carry_out):
            halves.append(_Half(_IDLE, carry_out))
        while halves and halves[-1].sum is None:
            halves.pop()
        for cell in chain:
            cells.remove(cell)
        if halves:
            _add_chain(cells, _started(cells, halves, carry_in))
    cells.sweep()


def _chains(cells: Cells) -> Iterator[list[Cell]]:
    """Runs of cells, cut wherever other logic reads the carry too."""
    adders = cells.of_type("CCU2C")
    after = {net(cell, "CIN"): cell for cell in adders if len(cells.readers(net(cell, "CIN"))) == 1}
    links = {net(cell, "COUT") for cell in adders} & after.keys() - {"x"}
    for cell in adders:
        if net(cell, "CIN") not in links:
            chain = [cell]
            while (carry := net(chain[-1], "COUT")) in links:
                chain.append(after[carry])
            settings = [one["parameters"][f"INJECT1_{side}"] for one in chain for side in "01"]
            if all(setting.strip() == "NO" for setting in settings):
                yield chain


def _generates(half: Gate) -> Gate:
    """A half's ``g``."""
    return Gate((*half.inputs[:2], "0", "0"), half.table)


def _half(cells: Cells, cell: Cell, side: str) -> _Half:
    inputs = tuple(net(cell, pin + side) for pin in _PINS)
    total = net(cell, f"S{side}")
    gate = Gate(inputs, int(cell["parameters"][f"INIT{side}"], 2))
    return _Half(gate, total if total != "x" and cells.readers(total) else None)


def _folded(cells: Cells, half: _Half) -> _Half:
    """The half with the LUTs of both its operands inside it, or of one, if there is room."""
    x, y, subtracts, high = half.gate.inputs
    if half.gate.table != _ADDER or subtracts not in ("0", "1") or high != "1":
        return half
    lut_x, lut_y = _foldable(cells, x), _foldable(cells, y)
    for luts in (lut_x, lut_y), (lut_x, None), (None, lut_y):
        left, right = map(_operand, (x, y), luts)
        if subtracts == "1":
            right = right._replace(table=right.table ^ 0xFFFF)
        if any(luts) and (gate := _adder(left, right)):
            for lut in filter(None, luts):
                cells.bypass(lut)
            return half._replace(gate=gate)
    return half


def _foldable(cells: Cells, operand: Net) -> Cell | None:
    """The operand's LUT, unless other logic needs it: then folding would only add wires."""
    lut = cells.driver.get(operand)
    if not lut or lut["type"] != "LUT4":
        return None
    only_adders = all(cell and cell["type"] == "CCU2C" for cell in cells.readers(operand))
    return lut if only_adders or len(_operand(operand, lut).nets) == 1 else None


def _operand(joined: Net, lut: Cell | None) -> Gate:
    return Gate.of(lut) if lut else Gate((joined, "0", "0", "0"), _BUFFER)


def _adder(left: Gate, right: Gate) -> Gate | None:
    """A half that adds the two gates' outputs, if there is one."""
    nets = list(dict.fromkeys(left.nets + right.nets))
    if len(nets) > len(_PINS):
        return None

    def numbered(gate: Gate) -> Gate:
        inputs = (nets.index(joined) if joined in nets else joined for joined in gate.inputs)
        return gate._replace(inputs=tuple(inputs))

    found = _search(numbered(left), numbered(right), len(nets))
    return found and found._replace(
        inputs=tuple(nets[pin] if isinstance(pin, int) else pin for pin in found.inputs)
    )


@cache
def _search(left: Gate, right: Gate, count: int) -> Gate | None:
    """Try each order of the pins, until ``p`` and ``g`` ask the same of the rows that they share.

    The gates' nets are numbered from 0 to ``count - 1``. Spare pins are high.
    """
    pins: list[Net] = [*range(count), *"1" * (len(_PINS) - count)]
    for order in permutations(pins):
        wanted = set()
        for case in range(1 << count):
            values: dict[Net, int] = {n: case >> n & 1 for n in range(count)}
            row = sum(values.get(pin, 1) << n for n, pin in enumerate(order))
            x, y = left(values), right(values)
            wanted |= {(row, x ^ y)} if x != y else {(row, 0), (row & 3, x)}
        if len(wanted) == len(dict(wanted)):
            return Gate(order, sum(bit << row for row, bit in wanted))
    return None


def _started(cells: Cells, halves: list[_Half], carry_in: Net) -> list[_Half]:
    """Begin with a half that passes no carry and generates the right one.

    That is an extra half, which is free if it fills the last CCU2C. Otherwise the first bit's own
    half does it if it can, and that bit's sum moves to a LUT.
    """
    first, constant = halves[0].gate, isinstance(carry_in, str)
    if len(halves) % 2 or not constant or len(first.nets) > 2:
        return [_Half(Gate((carry_in, "1", "1", "1"), _BUFFER & 0xF)), *halves]
    a, b, *_ = *first.nets, "1", "1"
    carry = carry_in == "1"
    cases = [{joined: row >> n & 1 for n, joined in enumerate(first.nets)} for row in range(4)]
    if halves[0].sum is not None:
        table = sum((first(cases[row & 3]) ^ carry) << row for row in range(16))
        inputs = dict(zip(_PINS, (a, b, "0", "0"), strict=True))
        cells.add("LUT4", {"INIT": f"{table:016b}"}, inputs, {"Z": halves[0].sum})
    carries = [carry if first(values) else _generates(first)(values) for values in cases]
    table = sum(bit << row for row, bit in enumerate(carries))
    return [_Half(Gate((a, b, "1", "1"), table)), *halves[1:]]


def _add_chain(cells: Cells, halves: list[_Half]) -> None:
    halves = halves + [_Half(_IDLE)] * (len(halves) % 2)
    carry: Net = "x"  # To nextpnr that is no wire at all.
    for low in range(0, len(halves), 2):
        inputs = {"CIN": carry}
        carry = cells.new_net() if low + 2 < len(halves) else "x"
        outputs = {"COUT": carry}
        parameters: dict[str, str] = {}
        for side, (gate, total) in enumerate(halves[low : low + 2]):
            parameters |= {f"INIT{side}": f"{gate.table:016b}", f"INJECT1_{side}": "NO"}
            for pin, joined in zip(_PINS, gate.inputs, strict=True):
                inputs[f"{pin}{side}"] = "0" if joined == "x" else joined
            outputs[f"S{side}"] = total or cells.new_net()
        cells.add("CCU2C", parameters, inputs, outputs)
