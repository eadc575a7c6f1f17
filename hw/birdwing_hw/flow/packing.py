"""Packing a netlist tighter than Yosys does. It behaves the same, clock for clock.

Yosys leaves the registers of multipliers and block RAMs unused, and spends a LUT on each gate in
front of an adder. Mending that on the netlist lets the Verilog stay vendor-neutral.
"""

from typing import Any

from .cells import Cell, Cells, Net, net, pins

_ADDER = 0x96AA
"""What Yosys puts into each half of an ECP5 carry cell: A + B, or A - B if C is high."""

_GATED_ADDER = sum(((row & 3 == 3) ^ (row >> 2 == 3)) << row for row in range(16))
"""``A * B + C * D``. The half propagates a carry where the products differ. Otherwise it
generates the quarter of its table in which C and D are low, which is ``A * B``."""


def pack(module: dict[str, Any]) -> None:
    """Rewrite one module of an ECP5 or iCE40 netlist in place."""
    cells = Cells(module)
    for cell in module["cells"].values():
        if packer := _PACKERS.get(cell["type"]):
            packer(cells, cell)
    cells.sweep()


def _ecp5_multiplier(cells: Cells, cell: Cell) -> None:
    for register, clock in (
        ("REG_INPUTA_CLK", cells.absorb_before(cell, pins(cell, "A"))),
        ("REG_INPUTB_CLK", cells.absorb_before(cell, pins(cell, "B"))),
        ("REG_OUTPUT_CLK", cells.absorb_after(cell, pins(cell, "P"))),
    ):
        if clock:
            cell["parameters"][register] = "CLK0"
            cells.connect(cell, CLK0=clock, CE0="1", RST0="0")


def _ice40_multiplier(cells: Cells, cell: Cell) -> None:
    for register, clock in (
        ("A_REG", cells.absorb_before(cell, pins(cell, "A"))),
        ("B_REG", cells.absorb_before(cell, pins(cell, "B"))),
        ("PIPELINE_16x16_MULT_REG2", cells.absorb_after(cell, pins(cell, "O"))),
    ):
        if clock:
            cell["parameters"][register] = "1"
            cells.connect(cell, CLK=clock, CE="1", AHOLD="0", BHOLD="0", IRSTTOP="0", IRSTBOT="0")


def _ecp5_ram(cells: Cells, cell: Cell) -> None:
    """At 36 bits, port B reads through both halves of the output."""
    wide = int(cell["parameters"]["DATA_WIDTH_B"], 2) == 36
    for sides in ["AB"] if wide else ["A", "B"]:
        outputs = pins(cell, *(f"DO{side}" for side in sides))
        if net(cell, f"RST{sides[-1]}") == "0" and cells.absorb_after(cell, outputs):
            cell["parameters"] |= {f"REGMODE_{side}": "OUTREG" for side in sides}
            cells.connect(cell, **{f"OCE{sides[-1]}": "1"})


def _ecp5_carry(cells: Cells, cell: Cell) -> None:
    for half in "01":
        ports = [f"{port}{half}" for port in "ABCD"]
        a, b, *mode = (net(cell, port) for port in ports)
        if int(cell["parameters"][f"INIT{half}"], 2) == _ADDER and mode == ["0", "1"]:
            factors = [*_factors(cells, a), *_factors(cells, b)]
            if factors != [a, "1", b, "1"]:
                cells.connect(cell, **dict(zip(ports, factors, strict=True)))
                cell["parameters"][f"INIT{half}"] = f"{_GATED_ADDER:016b}"


def _factors(cells: Cells, product: Net) -> tuple[Net, Net]:
    """The two inputs of the AND that drives ``product``, or else itself and one."""
    gate = cells.driver.get(product)
    if gate and gate["type"] == "LUT4":
        inputs = [net(gate, port) for port in "ABCD"]
        used = [n for n, joined in enumerate(inputs) if isinstance(joined, int)]
        high = sum(1 << n for n, joined in enumerate(inputs) if joined == "1")
        if len(used) == 2:
            table = int(gate["parameters"]["INIT"], 2)
            rows = [high | x << used[0] | y << used[1] for x in (0, 1) for y in (0, 1)]
            if [table >> row & 1 for row in rows] == [0, 0, 0, 1]:
                cells.bypass(gate)
                return inputs[used[0]], inputs[used[1]]
    return product, "1"


_PACKERS = {
    "MULT18X18D": _ecp5_multiplier,
    "SB_MAC16": _ice40_multiplier,
    "DP16KD": _ecp5_ram,
    "CCU2C": _ecp5_carry,
}
