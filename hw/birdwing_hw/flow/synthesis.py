"""Synthesis with Yosys, and counting what it made."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from birdwing_golden import progress
from birdwing_golden.atomic import claim_folder

from ..devices import Family
from ..plan.estimate import Resources
from .cells import Cell, Net
from .packing import pack
from .yowasp import run_yosys

NETLIST = "netlist.json"

_LUTS = {
    **dict.fromkeys(("LUT1", "LUT2", "LUT3", "LUT4", "ALU", "SB_LUT4"), 1),
    "CCU2C": 2,
    "TRELLIS_DPR16X4": 6,
    "RAM16SDP4": 6,
}
_MULTIPLIERS = {"MULT18X18D": 2, "SB_MAC16": 2, "MULT9X9": 1, "MULT18X18": 2, "MULT36X36": 8}
"""In halves, since two of Gowin's smallest share one."""

_BLOCK_RAMS = ("DP16KD", "SB_RAM40_4K", "SP", "SPX9", "DPB", "DPX9B", "SDPB", "SDPX9B")

_XC7_LUTS = {"RAM32M": 4, "RAM64M": 4, "RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1S": 4, "INV": 1}


def _read(sources: Mapping[str, str], top: str, folder: Path) -> list[str]:
    """Write the sources, and give the commands that read them and keep the marked registers."""
    claim_folder(folder)
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    return [
        *(f"read_verilog {name}" for name in sources),
        f"hierarchy -top {top}",
        "proc",
        "setattr -set keep 1 a:keep %ci1:+$dff[Q] t:$dff %i",
    ]


def synthesise(
    sources: Mapping[str, str], top: str, family: Family, folder: Path, apart: str | None = None
) -> dict[str, Any]:
    """Synthesise Verilog texts, by file name, into ``folder / NETLIST``. Returns its modules.

    The module named ``apart`` is optimised on its own, as if nothing were known of its ports.
    """
    script = _read(sources, top, folder)
    if apart:
        script.append(f"setattr -mod -set keep_hierarchy 1 {apart}")
    script += [*family.tools.synthesis, "blackbox =A:whitebox", f"write_json {NETLIST}"]
    with progress.task("Synthesising"):
        run_yosys(script, folder)
        design = json.loads((folder / NETLIST).read_bytes())
        modules = {
            name: module
            for name, module in design["modules"].items()
            if "blackbox" not in module["attributes"]
        }
        for module in modules.values():
            pack(module)
        (folder / NETLIST).write_text(json.dumps(design))
    return modules


def count(module: Mapping[str, Any]) -> Resources:
    """What one synthesised module takes once nextpnr has packed it.

    LUTs include those that hold RAM, or begin or end a carry chain. On an iCE40 they
    are logic cells, of which a flip-flop with no LUT of its own takes a whole one.
    """
    cells: list[Cell] = list(module["cells"].values())
    kinds = Counter(cell["type"] for cell in cells)
    pins = Counter(net for cell in cells for bits in cell["connections"].values() for net in bits)
    pins.update(net for port in module["ports"].values() for net in port["bits"])

    def nets(kind: str | tuple[str, ...], port: str) -> list[Net]:
        chosen = (cell["connections"] for cell in cells if cell["type"].startswith(kind))
        return [net for joined in chosen for net in joined.get(port, ())]

    def loose(kind: str, port: str, partner: str) -> int:
        """How many of these ports are joined to something other than the next cell of a chain."""
        chained = {"x", *nets(kind, partner)}
        return sum(net not in chained for net in nets(kind, port))

    luts = sum(kinds[kind] * size for kind, size in _LUTS.items())
    luts += 2 * (loose("CCU2C", "CIN", "COUT") + loose("CCU2C", "COUT", "CIN"))
    luts += loose("SB_CARRY", "CI", "CO") + 2 * loose("ALU", "CIN", "COUT")
    registered = nets("SB_DFF", "D")
    # An iCE40's cell has one output, so a LUT that feeds more than its flip-flop cannot share.
    paired = set(registered) & set(nets("SB_LUT4", "O"))
    luts += len(registered) - sum(pins[net] == 2 for net in paired)
    return Resources(
        luts,
        len(nets(("SB_DFF", "DFF", "TRELLIS_FF"), "Q")),
        (sum(kinds[kind] * halves for kind, halves in _MULTIPLIERS.items()) + 1) // 2,
        sum(kinds[kind] for kind in _BLOCK_RAMS),
        kinds["SB_SPRAM256KA"],
    )


@dataclass(frozen=True)
class Xc7Counts:
    """``multipliers`` are DSP48E1s, and ``block_rams`` have 18 kbit."""

    lut6: int
    flip_flops: int
    multipliers: int
    block_rams: int


def count_on_xc7(sources: Mapping[str, str], top: str, folder: Path) -> Xc7Counts:
    """Yosys's counts for a Xilinx 7-series part."""
    script = _read(sources, top, folder)
    script += [
        f"synth_xilinx -flatten -noiopad -noclkbuf -top {top}",
        "tee -o cells.json stat -json",
    ]
    with progress.task("Synthesising"):
        run_yosys(script, folder)
    kinds = Counter(json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"])
    return Xc7Counts(
        sum(n * _XC7_LUTS.get(kind, kind.startswith(("LUT", "SRL"))) for kind, n in kinds.items()),
        sum(n for kind, n in kinds.items() if kind.startswith("FD")),
        kinds["DSP48E1"],
        kinds["RAMB18E1"] + 2 * kinds["RAMB36E1"],
    )
