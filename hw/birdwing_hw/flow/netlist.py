"""The synthesised netlist as plain Verilog, so that it can go through the core's own benches."""

import json
from pathlib import Path

from jinja2 import Environment, PackageLoader

from ..devices import find_device
from ..folder import CoreFolder
from .build import synthesise_core
from .synthesis import NETLIST
from .yowasp import run_yosys

_LIBRARIES = {
    "ecp5": "-D NO_INCLUDES +/lattice/common_sim.vh +/lattice/ccu2c_sim.vh hard_blocks.v",
    "ice40": "-D ICE40_U +/ice40/cells_sim.v",
}


def write_netlist(folder: CoreFolder, device: str) -> Path:
    """Synthesise the core, and write one file with its cells and their simulation models.

    The models are Yosys's. It has none for the ECP5's multiplier and block RAM: those are ours.
    """
    chip, name = find_device(device), folder.info.name
    synthesise_core(folder, device)
    work = folder.path / "build" / chip.name
    core = json.loads((work / NETLIST).read_bytes())["modules"][name]
    (work / "core.json").write_text(json.dumps({"modules": {name: core}}))
    models = Environment(loader=PackageLoader(__package__, ".")).get_template(
        "ecp5_hard_blocks.v.j2"
    )
    (work / "hard_blocks.v").write_text(models.render())
    script = [
        "read_json core.json",
        f"read_verilog -defer -nowb {_LIBRARIES[chip.family.name]}",
        f"hierarchy -check -top {name}",
        "proc",
        "memory_collect",
        "setundef -zero -undriven -init -params",
        f"splitnets {name}",
        "opt_clean -purge",
        "write_verilog -noattr netlist.v",
    ]
    run_yosys(script, work)
    return work / "netlist.v"
