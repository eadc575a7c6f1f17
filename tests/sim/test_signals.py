from dataclasses import replace

import numpy as np
import pytest

from birdwing_golden.errors import CheckError, InputError
from birdwing_hw.frames import port_words
from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.benches.variants import first_subspaces, shuffled
from birdwing_sim.simulate import MismatchError, simulate
from birdwing_sim.soak import soak
from signal_cores import noise, signal_model


def run(core, x, **options):
    return simulate(core, port_words(core.model, x), simulator="icarus", waveform=False, **options)


@pytest.mark.parametrize("name", ["samples", "events"])
def test_clips_and_a_stream_match_the_model_at_the_stated_timing(name, tmp_path):
    model = signal_model(name)
    core = generate(model, tmp_path)
    for x in noise(model, 3), noise(model, 1, 4 * model.front.window):
        result = run(core, x)
        assert result.samples >= 3
        assert np.array_equal(result.decisions.scores, model.fixed.decide(model.words(x)).scores)


def test_a_stream_goes_on_while_another_model_is_loaded(tmp_path):
    model = signal_model("samples")
    other = shuffled(model, np.random.default_rng(0))
    x = noise(model, 1, 30)
    result = run(generate(model, tmp_path), x, load=other)
    assert np.array_equal(result.decisions.scores, other.fixed.decide(other.words(x)).scores)


def test_a_wrong_timing_in_core_json_is_found(tmp_path):
    core = generate(signal_model("samples"), tmp_path)
    for key in "clocks_per_sample", "latency_clocks":
        wrong = replace(core, info=replace(core.info, **{key: getattr(core.info, key) + 1}))
        with pytest.raises(MismatchError, match=key):
            run(wrong, noise(core.model, 1, 12))


@pytest.mark.parametrize(("name", "samples"), [("samples", 500), ("events", 900)])
def test_the_soak_passes(name, samples, tmp_path):
    model = first_subspaces(signal_model(name, members=2), 3)
    core = generate(model, tmp_path, CoreOptions(spare_members=1, spare_classes=0))
    result = soak(core, samples=samples, simulator="icarus")
    assert result.samples >= samples
    assert result.results
    assert result.resets


def test_the_soak_finds_a_core_that_ignores_tlast(tmp_path):
    core = generate(signal_model("samples"), tmp_path)
    text = core.verilog[0].read_text()
    top = text.index("input s_axis_tlast;") + len("input s_axis_tlast;")
    rest = text[top:].replace("wire s_axis_tlast;", "").replace("s_axis_tlast", "1'b0")
    core.verilog[0].write_text(text[:top] + rest)
    with pytest.raises(CheckError, match="the soak with seed 0 failed"):
        soak(core, samples=500, simulator="icarus", waveform=False)


def test_a_model_with_another_front_end_is_not_loaded(tmp_path):
    model = signal_model("hops")
    core = generate(model, tmp_path)
    core.image(replace(model, front=replace(model.front, rate=50)))
    for front in None, replace(model.front, hop=8):
        with pytest.raises(InputError, match="another front end"):
            core.image(replace(model, front=front))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"frozen": True}, "never packed or frozen"),
        ({"bus_bytes": 8}, "it has 4 bytes, not 8"),
        ({"interval": 3}, "clocks a sample"),
    ],
)
def test_options_that_do_not_suit_signals_are_refused(options, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        generate(signal_model("hops"), tmp_path, CoreOptions(**options))
