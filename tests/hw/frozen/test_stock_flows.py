"""A frozen core is right in Yosys's own flows, which find no RAM or multiplier in it."""

import json
import re

import pytest

import birdwing
from birdwing_hw.flow.yowasp import run_yosys
from random_models import random_model
from stock_flows import check_core

HARD_BLOCKS = re.compile(r"^\s*(DP16KD|TRELLIS_DPR|MULT18|SB_RAM|SB_MAC|RAM|DSP48)", re.MULTILINE)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    shape = {"features": 3, "shared": ((3, 2),), "planes": (2,), "classes": 2, "members": 1}
    model = random_model(**shape, functions=1, activation="sigmoid", output_bits=5)
    return birdwing.generate(model, tmp_path_factory.mktemp("frozen"), frozen=True, latency=6)


@pytest.mark.parametrize(
    ("flow", "yosys"),
    [("synth_ecp5", "bundled"), ("synth_ice40 -dsp", "other"), ("synth_xilinx", "other")],
)
def test_the_netlist_passes_the_test_bench(core, flow, yosys, tmp_path):
    assert check_core(core, flow, yosys, tmp_path).startswith("PASS")
    assert not HARD_BLOCKS.search((tmp_path / "cells.v").read_text())


def test_no_carry_cell_of_an_ice40_has_one_net_on_both_operands(core, tmp_path):
    """nextpnr's router can loop for ever on such a cell."""
    assert any(cell.joints for cell in core.plan.circuit.cells if cell.truth is None)
    (tmp_path / "core.v").write_text(core.verilog[0].read_text())
    run_yosys(["read_verilog core.v", "synth_ice40 -json core.json"], tmp_path)
    cells = json.loads((tmp_path / "core.json").read_text())["modules"][core.info.name]["cells"]
    carries = [cell["connections"] for cell in cells.values() if cell["type"] == "SB_CARRY"]
    assert carries
    assert not [pins for pins in carries if pins["I0"] == pins["I1"] and pins["I0"] != ["0"]]
