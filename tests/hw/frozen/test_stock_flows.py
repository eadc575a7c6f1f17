"""A frozen core is right in Yosys's own flows, which find no RAM or multiplier in it."""

import re

import pytest

import birdwing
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
