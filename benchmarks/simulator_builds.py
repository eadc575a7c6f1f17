"""The time of a first Verilator build, through Birdwing and through cocotb's own runner.

    python benchmarks/simulator_builds.py

Times are CPU seconds, with those of child processes. cocotb's runner gets the same Verilator,
compiler, options and optimisation levels, and the same few public signals. It needs Perl and make.
"""

import os
import sys
import tempfile
from pathlib import Path
from time import time_ns

from cocotb_tools.runner import VerilatorControlFile, get_runner
from scaling import seconds

from birdwing_hw.generate import generate
from birdwing_hw.plan.search import CoreOptions
from birdwing_sim.benches.player import player_design
from birdwing_sim.simulators.tools import find_verilator
from birdwing_sim.simulators.verilator import FAST, SLOW, VERILATOR_FLAGS

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from random_models import random_model

WIDE = {"features": 784, "shared": (), "planes": (784,), "classes": 10, "functions": 8}
CORES = {"small": ({}, 9), "750,000 weights": (WIDE | {"members": 12}, 6000)}


def build_with_cocotb(design, folder):
    tool = find_verilator()
    os.environ["PATH"] += f"{os.pathsep}{tool.program.parent}"
    os.environ["MAKEFLAGS"] = f"OPT_FAST={FAST} OPT_SLOW={SLOW} OPT_GLOBAL={FAST}"
    control = folder / "public.vlt"
    control.write_text(f'`verilator_config\npublic_flat_rw -module "{design.top}" -var "py_*"\n')
    get_runner("verilator").build(
        sources=[VerilatorControlFile(control), *design.sources],
        hdl_toplevel=design.top,
        defines=design.defines,
        build_args=["--no-public-flat-rw", *VERILATOR_FLAGS],
        build_dir=folder / "cocotb",
        log_file=folder / "log",
    )


def measure(shape, interval, folder):
    # New weights each run, so that no earlier build is found in the cache.
    core = generate(random_model(**shape, seed=time_ns()), folder, CoreOptions(interval))
    design = player_design(core.info, core.verilog)
    return seconds(design.command, "verilator"), seconds(build_with_cocotb, design, folder)


def main():
    print(f"{'':18}{'Birdwing':>10}{'cocotb':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as scratch:
        core = generate(random_model(), Path(scratch, "warm-up"))
        player_design(core.info, core.verilog).command("verilator")
        for number, (name, (shape, interval)) in enumerate(CORES.items()):
            ours, theirs = measure(shape, interval, Path(scratch, str(number)))
            print(f"{name:18}{ours:10.1f}{theirs:10.1f}{theirs / ours:8.1f}")


if __name__ == "__main__":
    main()
