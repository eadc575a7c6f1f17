"""Packing a netlist tighter than Yosys does. It behaves the same, clock for clock.

Yosys leaves the registers of multipliers and block RAMs unused, and spends a LUT on each gate in
front of an adder. Mending that on the netlist lets the Verilog stay vendor-neutral.
"""

from typing import Any

from .carry_chains import pack_chains
from .cells import Cell, Cells, Gate, net, pins


def pack(module: dict[str, Any]) -> None:
    """Rewrite one module of a netlist in place."""
    cells = Cells(module)
    for cell in module["cells"].values():
        if packer := _PACKERS.get(cell["type"]):
            packer(cells, cell)
    cells.sweep()
    pack_chains(cells)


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
            cells.connect(cell, **{f"OCE{side}": "1" for side in sides})


def _ecp5_flip_flop(cells: Cells, cell: Cell) -> None:
    """Let the flip-flop invert its own reset. One LUT for all would lengthen the widest net."""
    lut = cells.driver.get(net(cell, "LSR"))
    if lut and lut["type"] == "LUT4" and cell["parameters"]["LSRMUX"].strip() == "LSR":
        gate = Gate.of(lut)
        if len(gate.nets) == 1 and [gate({gate.nets[0]: bit}) for bit in (0, 1)] == [1, 0]:
            cell["parameters"]["LSRMUX"] = "INV"
            cells.connect(cell, LSR=gate.nets[0])
            cells.bypass(lut)


_PACKERS = {
    "TRELLIS_FF": _ecp5_flip_flop,
    "MULT18X18D": _ecp5_multiplier,
    "SB_MAC16": _ice40_multiplier,
    "DP16KD": _ecp5_ram,
}
