"""A frozen core goes through the same commands, benches, driver and board as any other."""

import ctypes

import numpy as np
import pytest

import birdwing
from birdwing_golden.errors import CheckError, InputError
from birdwing_hw.frames import expected_results
from birdwing_sim.benches.variants import shuffled
from birdwing_sim.simulators.tools import find_icarus, run_tool
from c_driver import compiled
from random_models import random_model, random_words
from simulated_board import SimulatedBoard, simulator

MODEL = random_model(features=5, shared=((3, 2),), planes=(4,), classes=3, members=1)
WORDS = random_words(MODEL, 40)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return birdwing.generate(MODEL, tmp_path_factory.mktemp("frozen"), name="dut", frozen=True)


@pytest.mark.parametrize("latency", [1, 2, 5])
def test_it_takes_a_sample_a_clock_within_the_latency(run, tmp_path, latency):
    birdwing.save_model(MODEL, tmp_path / "m.bw")
    folder = tmp_path / "core"
    made = run(
        "generate", tmp_path / "m.bw", "-o", folder, "--frozen", "--latency", latency, "--json"
    )
    assert (made.json["estimated_multipliers"], made.json["estimated_block_rams"]) == (0, 0)
    result = birdwing.simulate(folder, WORDS, simulator="icarus")
    assert (result.mismatches, result.clocks_per_sample, result.latency_clocks) == (0, 1, latency)
    assert birdwing.soak(folder, samples=150, simulator="icarus").resets > 0


def test_it_has_no_bus_and_its_test_bench_passes(core):
    assert (
        "s_axil" not in core.verilog[0].read_text() + (core.path / "dut_datasheet.md").read_text()
    )
    assert not list(core.path.glob("*.bin"))
    icarus = find_icarus()
    run_tool(icarus.iverilog, "-g2005", "-o", "tb", "dut_tb.v", "dut.v", cwd=core.path)
    assert run_tool(icarus.vvp, "-n", "tb", cwd=core.path).startswith("PASS")


def test_its_driver_unpacks_a_result_and_names_the_class(core):
    library = compiled(core.path / "dut.so", core.path / "dut_driver.c")
    library.dut_label.restype = ctypes.c_char_p
    expected, result = expected_results(MODEL, WORDS[5:6]), ctypes.create_string_buffer(24)
    library.dut_unpack(core.info.result_frame.pack(expected).tobytes(), result)
    owners, scores = np.frombuffer(result, "u2", 2), np.frombuffer(result, "i8", 2, 8)
    assert [*owners, *scores] == expected[0].tolist()
    assert library.dut_label(None, 2) == b"2"


def test_a_board_runs_it_and_is_told_from_one_with_another_model(core, tmp_path):
    twin = shuffled(MODEL, np.random.default_rng(0))
    other = birdwing.generate(twin, tmp_path, name="dut", frozen=True)
    with SimulatedBoard(*simulator(core, "icebreaker")) as board:
        with birdwing.connect(core, board.port) as connection:
            assert connection.classify(WORDS).mismatches == 0
        with pytest.raises(InputError, match="another core"), birdwing.connect(other, board.port):
            pass


def test_it_takes_no_other_model(core, tmp_path):
    with pytest.raises(InputError, match="frozen core"):
        birdwing.export_image(core, MODEL, tmp_path / "image")
    with pytest.raises(InputError, match="frozen core"):
        birdwing.simulate(core, WORDS, load=MODEL)


def test_a_reloadable_core_meets_a_latency_by_its_interval_or_points_to_frozen():
    model = random_model(features=200, shared=(), planes=(200,))
    slow = birdwing.estimate(model)
    quick = birdwing.estimate(model, latency=slow["latency_clocks"] - 1)
    assert quick["latency_clocks"] < slow["latency_clocks"]
    assert quick["clocks_per_sample"] < slow["clocks_per_sample"]
    with pytest.raises(CheckError, match="--frozen"):
        birdwing.estimate(MODEL, latency=3)
