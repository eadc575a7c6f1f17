"""Synthesis with Yosys, and counting what it made."""

import json
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from birdwing_golden import progress

from ..devices import Family
from ..plan.estimate import Resources
from .packing import pack
from .yowasp import run_yosys

NETLIST = "netlist.json"

_FLOWS = {
    "ecp5": ["synth_ecp5 -nowidelut -run :check"],
    "ice40": [
        "synth_ice40 -run :coarse",
        # Its own -dsp would leave products of under 11 bits in logic.
        "opt -nodffe -nosdff; wreduce",
        "techmap -map +/mul2dsp.v -map +/ice40/dsp_map.v -D DSP_NAME=$__MUL16X16"
        " -D DSP_A_MAXWIDTH=16 -D DSP_B_MAXWIDTH=16 -D DSP_A_MINWIDTH=2 -D DSP_B_MINWIDTH=2",
        "chtype -set $mul t:$__soft_mul",
        "synth_ice40 -run coarse:map_ram",
        # Yosys 0.71 spreads a block RAM's unused, undefined bits over its initial content.
        "memory_libmap -lib +/ice40/brams.txt",
        "setundef -zero -params t:$__ICE40_RAM4K_",
        "synth_ice40 -run map_ram:check",
    ],
}

_XC7_LUTS = {"RAM32M": 4, "RAM64M": 4, "RAM64X1D": 2, "RAM128X1D": 4, "RAM256X1S": 4, "INV": 1}


def _read(sources: Mapping[str, str], top: str, folder: Path) -> list[str]:
    """Write the sources, and give the commands that read them and keep the marked registers."""
    folder.mkdir(parents=True, exist_ok=True)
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
    script += [*_FLOWS[family.name], "blackbox =A:whitebox", f"write_json {NETLIST}"]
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
    """What one synthesised ECP5 or iCE40 module takes once nextpnr has packed it.

    On an ECP5 that includes the LUTs that hold RAM, or begin or end a carry chain. On an iCE40 it
    is logic cells, of which a flip-flop or carry with no LUT of its own takes a whole one.
    """
    cells = list(module["cells"].values())
    kinds = Counter(cell["type"] for cell in cells)

    def nets(kind: str, port: str) -> list[int | str]:
        return [cell["connections"][port][0] for cell in cells if cell["type"].startswith(kind)]

    def chains(kind: str, carry_in: str, carry_out: str) -> int:
        carried = set(nets(kind, carry_out))
        return sum(net not in carried for net in nets(kind, carry_in))

    luts = kinds["LUT4"] + 2 * kinds["CCU2C"] + 4 * chains("CCU2C", "CIN", "COUT")
    luts += 6 * kinds["TRELLIS_DPR16X4"]
    readers = Counter(
        net for cell in cells for bits in cell["connections"].values() for net in bits
    )
    paired = sum(readers[net] == 2 for net in set(nets("SB_LUT4", "O")) & set(nets("SB_DFF", "D")))
    flip_flops = len(nets("SB_DFF", "D"))
    luts += kinds["SB_LUT4"] + flip_flops - paired + chains("SB_CARRY", "CI", "CO")
    return Resources(
        luts,
        flip_flops + kinds["TRELLIS_FF"],
        kinds["MULT18X18D"] + kinds["SB_MAC16"],
        kinds["DP16KD"] + kinds["SB_RAM40_4K"],
    )


def count_on_xc7(sources: Mapping[str, str], top: str, folder: Path) -> Resources:
    """Yosys's counts for a Xilinx 7-series part: LUT6s, DSP48E1s and 18-kbit block RAMs."""
    script = _read(sources, top, folder)
    script += [
        f"synth_xilinx -flatten -noiopad -noclkbuf -top {top}",
        "tee -o cells.json stat -json",
    ]
    with progress.task("Synthesising"):
        run_yosys(script, folder)
    kinds = Counter(json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"])
    return Resources(
        sum(n * _XC7_LUTS.get(kind, kind.startswith(("LUT", "SRL"))) for kind, n in kinds.items()),
        sum(n for kind, n in kinds.items() if kind.startswith("FD")),
        kinds["DSP48E1"],
        kinds["RAMB18E1"] + 2 * kinds["RAMB36E1"],
    )
