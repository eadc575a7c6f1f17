"""What comes with a core for signals: its test bench, driver, data sheet and board."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest

import birdwing
from birdwing_sim.simulators.tools import find_icarus, run_tool
from c_driver import OK, compiled, opened
from signal_cores import signal_model
from simulated_board import SimulatedBoard, simulator


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    model = signal_model("hops")
    front = replace(model.front, rate=100, offset=(0.5, -9.8), gain=(3000.0, 70.0))
    return birdwing.generate(replace(model, front=front), tmp_path_factory.mktemp("c"), name="dut")


def test_the_test_bench_passes(core, tmp_path):
    icarus, bench = find_icarus(), core.path / "dut_tb.v"
    run_tool(icarus.iverilog, "-g2005", "-o", "tb", bench, *core.verilog, cwd=tmp_path)
    assert run_tool(icarus.vvp, "-n", "tb", cwd=tmp_path).startswith("PASS: 4 frames")


def test_the_driver_scales_and_packs_a_sample_as_the_model_does(core, tmp_path):
    library = compiled(tmp_path / "driver.so", core.path / "dut_driver.c")
    status, image = opened(library.dut_open_image, (core.path / "dut_image.bin").read_bytes())
    assert status == OK
    x = np.random.default_rng(0).normal(0, 6, (1, core.model.front.window, 2))
    features, beat = (ctypes.c_int16 * 2)(), ctypes.create_string_buffer(4)
    for values, samples in zip(x[0], core.model.front.samples(x)[0], strict=True):
        for source in None, image:
            assert library.dut_scale(source, (ctypes.c_double * 2)(*values), features) == OK
            library.dut_pack(features, beat)
            assert beat.raw == samples.astype("<i2").tobytes()


def test_the_highest_sample_rate_is_stated(core):
    rate = 1e6 / core.info.clocks_per_sample
    assert birdwing.estimate(core.model)["max_sample_rate_per_mhz"] == rate
    assert f"| {rate:,.0f} Hz for each MHz" in (core.path / "dut_datasheet.md").read_text()


def test_a_board_classifies_clips_and_refuses_a_stream(core):
    x = np.random.default_rng(0).normal(0, 3, (30, core.model.front.window, 2))
    with (
        SimulatedBoard(*simulator(core, "icebreaker")) as board,
        birdwing.connect(core, board.port, timeout=60) as connection,
    ):
        run = connection.classify(x)
        assert np.array_equal(
            run.results[:, 2], core.model.fixed.decide(core.model.words(x)).scores
        )
        assert run.mismatches == 0
        with pytest.raises(birdwing.InputError, match="takes clips of up to 25 samples"):
            connection.classify(x.reshape(-1, 2))
