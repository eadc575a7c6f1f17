"""Synthesised netlists, with their multipliers and block RAMs, pass the core's own bench."""

import json

import pytest

from birdwing_hw.flow.netlist import write_netlist
from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.simulate import simulate
from random_models import random_model, random_words


@pytest.mark.parametrize(
    ("device", "cells"),
    [
        ("ecp5-25k", {"MULT18X18D", "DP16KD", "CCU2C", "TRELLIS_DPR16X4"}),
        ("ice40-up5k", {"SB_MAC16", "SB_RAM40_4K", "SB_CARRY"}),
        ("gw2ar-18", {"MULT18X18", "SDPX9B", "ALU", "RAM16SDP4"}),
    ],
)
def test_netlist_matches_and_reloads(tmp_path, device, cells):
    shape = {"features": 24, "shared": ((8, 4),), "planes": (12,), "functions": 3, "input_bits": 2}
    model, other = (random_model(**shape, output_bits=5, seed=seed) for seed in (0, 1))
    folder = generate(model, tmp_path, CoreOptions(54, device=device))
    netlist = write_netlist(folder, device)
    packed = json.loads(netlist.with_name(f"{folder.info.name}_netlist.json").read_text())
    assert cells <= {cell["type"] for cell in packed["modules"][folder.info.name]["cells"].values()}
    result = simulate(
        folder, random_words(model, 8), simulator="icarus", verilog=[netlist], load=other
    )
    assert (result.samples, result.mismatches) == (8, 0)
