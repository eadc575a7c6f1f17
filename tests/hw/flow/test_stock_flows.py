"""Cores go through Yosys's own scripts, and the netlists pass the cores' own test benches.

benchmarks/netlists.py does the same with many more.
"""

import numpy as np
import pytest

import birdwing
from random_models import random_model
from stock_flows import YOSYSES, check_core, drawn_core

FEW = [
    ("synth_ice40", "bundled"),
    ("synth_ecp5", "other"),
    ("synth_xilinx", "other"),
    ("synth_gowin", "bundled"),
]


@pytest.mark.parametrize(("flow", "yosys"), FEW)
def test_a_drawn_core_passes(tmp_path, flow, yosys):
    core = drawn_core(np.random.default_rng(FEW.index((flow, yosys))), tmp_path / "core")
    assert check_core(core, flow, yosys, tmp_path / "work").startswith("PASS")


@pytest.mark.parametrize("yosys", YOSYSES)
def test_an_ice40_keeps_products_that_are_added_together(tmp_path, yosys):
    shape = {"features": 4, "shared": (), "planes": (4,), "kind": None, "functions": 2}
    model = random_model(**shape, input_bits=8, weight_bits=8)
    core = birdwing.generate(model, tmp_path / "core", interval=2)
    assert core.plan.stages[0].dot.taps > 1
    assert check_core(core, "synth_ice40 -dsp", yosys, tmp_path / "work").startswith("PASS")
    assert (tmp_path / "work/cells.v").read_text().count("SB_MAC16 #") == 4
