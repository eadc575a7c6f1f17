"""The microphone example, against a simulated microphone."""

import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import birdwing
from birdwing_hw.gateware.verilog import to_verilog
from birdwing_sim.simulators.tools import find_icarus, run_tool
from signal_cores import noise, signal_model

EXAMPLE = runpy.run_path(Path(__file__).parents[2] / "examples" / "microphone" / "listen.py")


def core_at(rate, folder):
    model = signal_model("events", seed=1)
    return birdwing.generate(replace(model, front=replace(model.front, rate=rate)), folder)


def test_each_event_at_the_microphone_gives_the_models_class(tmp_path):
    core, waking = core_at(46_875, tmp_path), 2
    words = noise(core.model, 1, 225).ravel().astype(np.int64) * 100 + 7
    samples = (words[waking:] >> 4).clip(-32768, 32767)
    heard = core.model.classify(samples[None, :, None])
    listener = EXAMPLE["Listener"](core, EXAMPLE["divisor_for"](core), 4, waking)
    (tmp_path / "words.hex").write_text("".join(f"{word:06x}\n" for word in words & 0xFFFFFF))
    (tmp_path / "top.v").write_text(to_verilog(listener, "listener"))
    icarus, bench = find_icarus(), Path(__file__).with_name("microphone_bench.v")
    options = "-g2005", f"-Pmicrophone_bench.WORDS={len(words)}", "-o", "bench"
    run_tool(icarus.iverilog, *options, bench, "top.v", *core.verilog, cwd=tmp_path)
    printed = run_tool(icarus.vvp, "-n", "bench", cwd=tmp_path)
    assert list(map(int, re.findall(r"sample (\S+)", printed))) == samples.tolist()
    assert len(heard) == 3
    assert heard.any()
    assert re.findall(r"heard (\d+) (\d+)", printed) == [(f"{n}", f"{n + 1}") for n in heard]


@pytest.mark.parametrize(("rate", "complaint"), [(44_100, "gives 46,875 Hz"), (None, "WAV files")])
def test_a_rate_that_the_board_cannot_make_is_refused(rate, complaint, tmp_path):
    with pytest.raises(birdwing.InputError, match=complaint):
        EXAMPLE["divisor_for"](core_at(rate, tmp_path))
