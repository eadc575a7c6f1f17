import json
import re
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest

from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.progress import listening
from birdwing_hw.folder import CoreFolder
from birdwing_hw.generate import generate
from birdwing_sim.benches.variants import shuffled
from birdwing_sim.simulate import MismatchError, simulate
from birdwing_sim.simulators import verilator
from birdwing_sim.simulators.tools import find_verilator, run_tool
from random_models import random_words
from sim.sabotage import miswire


def on_icarus(folder, count=12, **options):
    options = {"simulator": "icarus", "waveform": False} | options
    return simulate(folder, random_words(folder.model, count), **options)


@pytest.mark.parametrize(
    ("simulator", "count", "processes"),
    [("verilator", 20_000, 1), ("verilator", 101, 3), ("verilator", 1, 2), ("icarus", 40, 1)],
)
def test_every_result_and_the_timing_are_exact(core, simulator, count, processes):
    words, done = random_words(core.model, count), []

    def listener(description, total):
        return nullcontext(done.append if description == "Simulating" else lambda _: None)

    with listening(listener):
        result = simulate(core.path, words, simulator=simulator, processes=processes)
    np.testing.assert_array_equal(result.decisions, core.model.fixed.decide(words))
    assert (result.samples, result.mismatches, sum(done)) == (count, 0, count)
    assert result.clocks_per_sample == core.info.clocks_per_sample
    assert result.latency_clocks == core.info.latency_clocks


def test_a_core_with_no_readout_gives_vectors(vector_core):
    wanted = vector_core.model.fixed.vectors(random_words(vector_core.model, 12))
    assert wanted.min() < 0
    np.testing.assert_array_equal(on_icarus(vector_core).vectors, wanted)


def test_an_unchanged_design_is_not_rebuilt(core, copy, monkeypatch):
    words = random_words(core.model, 2)
    simulate(core, words)
    monkeypatch.setattr(verilator, "verilate", lambda *_: pytest.fail("built again"))
    assert simulate(copy, words).samples == 2


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_a_corrupted_weight_names_the_first_sample_and_leaves_a_waveform(copy, simulator):
    words = random_words(copy.model, 50)
    right = simulate(copy, words, simulator=simulator).decisions
    (file,) = copy.verilog
    text, count = re.subn(
        r"(\bbank0\[0\] = \d+'h\w*)(\w);",
        lambda found: f"{found[1]}{int(found[2], 16) ^ 7:x};",
        file.read_text(),
    )
    assert count == 1
    file.write_text(text)
    with pytest.raises(MismatchError) as raised:
        simulate(copy, words, simulator=simulator, processes=2)
    result = raised.value.simulation
    differs = np.not_equal(result.decisions, right).any(axis=0)
    assert (result.mismatches, result.first_mismatch) == (differs.sum(), differs.argmax())
    assert f"first sample {differs.argmax() + 1}: the core gave" in str(raised.value)
    assert str(result.waveform) in str(raised.value)
    waves = result.waveform.read_text()
    times = [int(time) // 10_000 for time in re.findall(r"^#(\d+)$", waves, re.M)]
    assert "m_axis_tdata" in waves and "layer0" in waves
    assert 1 <= (times[-1] - times[0]) / copy.info.latency_clocks < 2


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"m_axis_tdata": "core_m_axis_tdata ^ (sent == 7)"}, "1 of 12 .* sample 8: .* class"),
        ({"m_axis_tdata": "core_m_axis_tdata ^ (sent == 0) << 16"}, "sample 1: .* member"),
        ({"m_axis_tdata": "core_m_axis_tdata ^ (sent == 11) << 32"}, "sample 12: .* score"),
        ({"m_axis_tdata": "core_m_axis_tdata ^ (sent > 2) << 48"}, "9 of 12 .* margin"),
        ({"m_axis_tdata": "sent == 3 ? 'bx : core_m_axis_tdata"}, "sample 4: .* unknown bits"),
        ({"m_axis_tuser": "sent == 3"}, "sample 4: tuser"),
        ({"m_axis_tlast": "0"}, "sample 1: tlast"),
        ({"m_axis_tvalid": "core_m_axis_tvalid && sent < 5"}, "stalled at sample 6"),
        ({"m_axis_tvalid": "core_m_axis_tvalid || sent >= 12"}, "no frame asked for"),
        ({"s_axis_tready": "0", "s_axis_tvalid": "0"}, "stalled at sample 1:"),
        ({"s_axis_tready": "0", "m_axis_tvalid": "1"}, "no frame asked for"),
    ],
)
def test_a_broken_datapath_fails_with_its_cause(copy, fault, complaint):
    miswire(copy, **fault)
    with pytest.raises(CheckError, match=complaint):
        on_icarus(copy)


def test_a_dead_bus_is_a_stall_with_a_waveform(copy):
    miswire(copy, s_axil_bvalid="0")
    with pytest.raises(CheckError, match=r"stalled: its bus .*mismatch\.vcd"):
        on_icarus(copy, load=copy.model, waveform=True)
    assert "s_axil_bvalid" in (copy.path / "mismatch.vcd").read_text()


def test_one_late_result_fails(copy):
    miswire(
        copy,
        "reg seen = 0; always @(posedge aclk) seen <= core_m_axis_tvalid;",
        m_axis_tvalid="core_m_axis_tvalid && (sent != 6 || seen)",
        m_axis_tready="sent != 6 || seen",
    )
    with pytest.raises(MismatchError, match=r"clocks_per_sample as 9, but the core took (8|10)"):
        on_icarus(copy)


def test_a_wrong_promise_of_latency_fails(copy):
    file, latency = copy.path / "core.json", copy.info.latency_clocks
    file.write_text(json.dumps(json.loads(file.read_text()) | {"latency_clocks": latency - 1}))
    with pytest.raises(MismatchError, match=f"latency_clocks as {latency - 1}, .* {latency}$"):
        on_icarus(CoreFolder.open(copy.path))


def test_checks_hold_under_python_optimised(copy, monkeypatch):
    miswire(copy, m_axis_tdata="core_m_axis_tdata ^ 1")
    monkeypatch.setenv("PYTHONOPTIMIZE", "2")
    monkeypatch.setenv("COCOTB_TEST_FILTER", "a setting for some other bench")
    program = (
        "import sys; from birdwing_sim.simulate import simulate;"
        "simulate(sys.argv[1], [[7] * 11], simulator='icarus', waveform=False)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, copy.path], capture_output=True, text=True
    )
    assert done.returncode == 1 and "1 of 1 samples differ" in done.stderr


@pytest.mark.parametrize(
    ("words", "options", "complaint"),
    [
        (np.zeros((0, 11), int), {}, "no samples"),
        (np.zeros((2, 12), int), {}, "11 features"),
        (np.full((2, 11), 0.5), {}, "integers from 0 to 255"),
        (np.full((2, 11), 256), {}, "integers from 0 to 255"),
        (np.zeros((2, 11), int), {"simulator": "xsim"}, "verilator or icarus, not xsim"),
        (np.zeros((2, 11), int), {"processes": 0}, "at least one process"),
        (np.zeros((2, 11), int), {"verilog": ["absent.v"]}, "absent.v is missing"),
    ],
)
def test_bad_input_is_refused(core, words, options, complaint):
    with pytest.raises(InputError, match=complaint):
        simulate(core, words, **options)


def test_other_verilog_files_stand_in_for_the_folders(core, copy):
    miswire(copy, m_axis_tuser="1")
    assert on_icarus(copy, verilog=core.verilog).mismatches == 0
    with pytest.raises(MismatchError):
        on_icarus(core, verilog=copy.verilog)


def test_two_cores_coexist(core, tmp_path):
    """They have the same shape and so the same submodules, but other weights."""
    model = shuffled(core.model, np.random.default_rng(0))
    other = generate(model, tmp_path, core.info.options, "other")
    for folder in core, other:
        assert on_icarus(folder, verilog=core.verilog + other.verilog).mismatches == 0


def test_verilators_lint_passes(core, vector_core):
    for folder in core, vector_core:
        assert "%Warning" not in run_tool(find_verilator().program, "--lint-only", *folder.verilog)
