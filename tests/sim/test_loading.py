from dataclasses import asdict

import numpy as np
import pytest

from birdwing_golden.errors import CheckError, InputError
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import Register
from birdwing_sim.benches import bench
from birdwing_sim.benches.variants import shuffled
from birdwing_sim.simulate import simulate
from birdwing_sim.soak import soak
from random_models import random_model, random_words
from sim.sabotage import miswire


@pytest.mark.parametrize("simulator", ["verilator", "icarus"])
def test_new_members_load_at_the_full_rate(core, grown, simulator):
    words = random_words(grown, 60)
    result = simulate(core, words, simulator=simulator, load=grown)
    np.testing.assert_array_equal(result.decisions, grown.fixed.decide(words))
    assert result.decisions.members.max() == 2 > core.model.members - 1
    load, interval = result.load, core.info.clocks_per_sample
    assert load.kept_rate and result.clocks_per_sample == interval
    assert 0 < load.words < len(Image.of(core.plan, grown).words) // 2
    assert load.old_results >= load.clocks // interval - 1 and load.new_results > 0


def test_a_whole_model_replaces_the_loaded_one(core, vector_core):
    for folder, simulator in (core, "verilator"), (vector_core, "icarus"):
        model = shuffled(folder.model, np.random.default_rng(0))
        words = random_words(model, 30)
        result = simulate(folder, words, simulator=simulator, load=model)
        answer = "decide" if model.classes else "vectors"
        old, new = (getattr(each.fixed, answer)(words) for each in (folder.model, model))
        assert not np.array_equal(old, new)
        np.testing.assert_array_equal(result.decisions or result.vectors, new)
        assert not result.load.kept_rate and result.load.old_results and result.load.new_results


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"members": 4}, "room"), ({"features": 12}, "features"), ({"weight_bits": 5}, "layer 0")],
)
def test_a_model_that_does_not_fit_is_refused_before_any_write(core, monkeypatch, change, cause):
    monkeypatch.setattr(bench, "run", lambda *_: pytest.fail("a simulator started"))
    with pytest.raises(InputError, match=f"does not fit.*{cause}"):
        simulate(core, random_words(core.model, 3), load=random_model(**{"features": 11} | change))


def test_members_that_answer_before_their_weights_are_in_are_caught(copy, grown):
    """The wrapper turns the first word of the load into the write that should come last."""
    image = Image.of(copy.plan, grown)
    first = f"s_axil_awaddr == {image.addresses[image.words_before(copy.info.live)]}"
    miswire(
        copy,
        s_axil_awaddr=f"{first} ? {Register.LIVE.value} : s_axil_awaddr",
        s_axil_wdata=f"{first} ? {image.live} : s_axil_wdata",
    )
    with pytest.raises(CheckError, match="samples differ"):
        simulate(copy, random_words(grown, 30), simulator="icarus", load=grown, waveform=False)


def test_a_short_soak_meets_every_kind_of_event(core):
    result = soak(core, samples=20_000, seed=1)
    assert result.samples >= 20_000
    assert all(asdict(result).values()), result


def test_a_soak_is_seeded_alike_on_both_simulators(core):
    verilator = soak(core, samples=60, seed=2)
    assert soak(core, samples=60, seed=2, simulator="icarus") == verilator
    assert soak(core, samples=60, seed=3) != verilator


def test_a_soak_of_results_of_several_beats(vector_core):
    assert soak(vector_core, samples=150, simulator="icarus").resets


@pytest.mark.parametrize(
    "fault",
    [{"aresetn": "aresetn || clock > 10"}, {"m_axis_tready": "1"}, {"s_axis_tvalid": "aresetn"}],
    ids=["ignores reset", "ignores back-pressure", "ignores gaps"],
)
def test_a_soak_catches_a_core_that(copy, fault):
    miswire(copy, **fault)
    with pytest.raises(CheckError, match="the soak with seed 0 failed"):
        soak(copy, samples=500, simulator="icarus", waveform=False)
