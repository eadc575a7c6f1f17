"""A core through plain synth_ecp5 and nextpnr, as in a user's own design.

    python benchmarks/stock_route.py DIR [--device NAME] [--seed N]

It is timed in the harness that `build` uses, at the fastest grade. The work is in DIR/build/stock.
"""

import argparse
import json
from dataclasses import asdict

from birdwing import CoreFolder
from birdwing_golden.atomic import claim_folder
from birdwing_hw.devices import find_device
from birdwing_hw.flow.harness import Harness
from birdwing_hw.flow.synthesis import count
from birdwing_hw.flow.yowasp import run_nextpnr, run_yosys
from birdwing_hw.gateware.verilog import axi_ports, to_verilog


def stock_route(core, device="ecp5-85k", seed=1):
    """The core's own resources, and nextpnr's clock."""
    chip, name, work = find_device(device), core.info.name, core.path / "build" / "stock"
    claim_folder(work)
    harness = to_verilog(Harness(name, "aclk", axi_ports(core.plan)), f"{name}_harness")
    (work / "design.v").write_text(core.verilog[0].read_text() + harness)
    script = [
        "read_verilog design.v",
        f"setattr -mod -set keep_hierarchy 1 {name}",  # Only so that it is counted apart.
        f"synth_ecp5 -top {name}_harness -json netlist.json",
    ]
    run_yosys(script, work)
    used = count(json.loads((work / "netlist.json").read_bytes())["modules"][name])
    options = ["--json", "netlist.json", "--speed", str(chip.grades[-1]), "--seed", str(seed)]
    options += ["--freq", f"{chip.family.likely_mhz:g}", "--timing-allow-fail"]
    run_nextpnr(chip, [*options, "--report", "report.json"], work)
    (clock,) = json.loads((work / "report.json").read_bytes())["fmax"].values()
    return {**asdict(used), "routed_mhz": clock["achieved"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("core")
    parser.add_argument("--device", default="ecp5-85k")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    core = CoreFolder.open(arguments.core)
    print(json.dumps(stock_route(core, arguments.device, arguments.seed)))


if __name__ == "__main__":
    main()
