"""The FuseSoC core file, through FuseSoC itself."""

import os
import subprocess
import sys

import pytest

import birdwing
from birdwing_sim.simulators.tools import find_icarus, find_verilator
from random_models import random_model
from signal_cores import signal_model

NAME = "on"
"""YAML would read this as a truth value."""

DESIGN = f"""CAPI=2:
name: ::design
filesets:
  rtl: {{depend: ["birdwing:cores:{NAME}"], file_type: verilogSource, files: [design.v]}}
targets:
  default: {{filesets: [rtl], toplevel: top, flow: sim, flow_options: {{tool: icarus}}}}
"""


@pytest.fixture
def core(tmp_path):
    return birdwing.generate(random_model(), tmp_path / "cores" / "mine", name=NAME, interval=24)


@pytest.fixture
def fusesoc(tmp_path):
    folders = os.environ["PATH"], find_icarus().iverilog.parent, find_verilator().program.parent
    homes = dict.fromkeys(["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(tmp_path))
    environment = os.environ | homes | {"PATH": os.pathsep.join(map(str, reversed(folders)))}

    def run(*arguments):
        command = sys.executable, "-m", "fusesoc.main", "--cores-root", "cores", "run", *arguments
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.run(command, cwd=tmp_path, env=environment, **output)

    return run


def test_the_bench_passes_and_a_spoilt_core_fails_it(core, fusesoc):
    done = fusesoc("--target=sim", f"birdwing:cores:{NAME}")
    assert done.returncode == 0 and "PASS" in done.stdout, done.stdout
    birdwing.generate(random_model(seed=1), core.path.parents[1] / "other", name=NAME, interval=24)
    (core.path.parents[1] / "other" / f"{NAME}.v").replace(core.verilog[0])
    done = fusesoc("--clean", "--target=sim", f"birdwing:cores:{NAME}")
    assert done.returncode and "FAIL" in done.stdout, done.stdout


@pytest.mark.parametrize("kind", ["reloadable", "frozen", "signal"])
def test_each_kind_of_core_passes_lint(tmp_path, fusesoc, kind):
    model = signal_model("hops") if kind == "signal" else random_model()
    birdwing.generate(model, tmp_path / "cores", name=NAME, frozen=kind == "frozen")
    done = fusesoc("--target=lint", f"birdwing:cores:{NAME}")
    assert done.returncode == 0 and "V e r i l a t i o n" in done.stdout, done.stdout


def test_a_design_that_depends_on_it_gets_the_core_and_not_the_bench(core, fusesoc, tmp_path):
    (core.path.parent / "design.core").write_text(DESIGN)
    (core.path.parent / "design.v").write_text(
        f'module top; {NAME} core(); initial $display("%0d bits", $bits(core.s_axis_tdata));\n'
        "endmodule\n"
    )
    done = fusesoc("design")
    assert f"{8 * core.info.input_bytes_per_beat} bits" in done.stdout, done.stdout
    assert {file.name for file in tmp_path.glob("build/**/*.v")} == {"design.v", f"{NAME}.v"}
