"""Streams of any width, through the batch bench, the soak and the core's own test bench."""

import pytest

import birdwing
from birdwing_sim.simulate import simulate
from birdwing_sim.simulators.tools import find_icarus, run_tool
from birdwing_sim.soak import soak
from random_models import random_model, random_words


@pytest.mark.parametrize(
    ("shape", "options", "beats"),
    [
        ({"word": (16, True), "kind": "centred"}, {"bus_bytes": 1, "result_bytes": 1}, (10, 8)),
        (
            {"word": (24, False), "kind": None, "functions": 5, "output_bits": 11},
            {"bus_bytes": 4, "result_bytes": 3},
            (4, 4),
        ),
        ({"input_bits": 3}, {"bus_bytes": 1, "result_bytes": 5, "packed": True}, (2, 2)),
    ],
)
def test_beats_narrower_than_a_feature_or_a_result(tmp_path, shape, options, beats):
    model = random_model(features=5, shared=(), planes=(5,), members=1, **shape)
    core = birdwing.generate(model, tmp_path, name="dut", interval=12, **options)
    assert (core.info.beats_per_sample, core.info.output_beats) == beats
    assert simulate(core, random_words(model, 12), simulator="icarus").mismatches == 0
    assert soak(core, samples=100, simulator="icarus").bad_frames > 0
    icarus = find_icarus()
    run_tool(icarus.iverilog, "-g2005", "-o", "tb", "dut_tb.v", "dut.v", cwd=tmp_path)
    assert run_tool(icarus.vvp, "-n", "tb", cwd=tmp_path).startswith("PASS")
