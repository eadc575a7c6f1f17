from functools import cache

import numpy as np
import pytest

from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.learning.base import remember
from birdwing_golden.learning.learn import learn
from birdwing_golden.network.front_end import Sampling
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.recipe import Recipe
from birdwing_golden.signal.training import train_on_signals
from synthetic_signals import RATE, chirps, hums, joined, padded, quick


def trained(x, y, sampling=Sampling(), fits=None, **signal):  # noqa: B008
    recipe = Recipe.of(quick(**signal))
    return train_on_signals(x, y, recipe, sampling, groups=np.arange(len(x)), fits=fits)


@cache
def listener():
    clips, words = chirps(90)
    return trained(padded(clips), words, Sampling(rate=RATE))


def test_clips_of_bursts_give_a_model_that_reports_each_event_of_a_stream_once():
    clips, words = chirps(30, seed=1)
    assert listener().front.events
    assert listener().predict(padded(clips)).tolist() == words.tolist()
    assert listener().predict(joined(clips)[None]).tolist() == words.tolist()


def test_the_model_file_keeps_the_front_end(tmp_path):
    save_model(listener(), tmp_path / "m.bw")
    assert load_model(tmp_path / "m.bw").front == listener().front


def test_steady_signals_give_a_spectrum_and_a_result_at_the_given_hop():
    model = trained(*hums(90), Sampling(hop=6))
    x, y = hums(60, seed=1)
    assert (model.front.hop, model.front.events) == (6, None)
    assert model.front.analysis
    assert np.array_equal(model.predict(x), y)
    assert np.array_equal(model.predict(x, fixed=False), y)


def test_no_spectrum_is_chosen_where_only_the_sign_tells():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    x = (2 * y[:, None] - 1) * np.sin(np.arange(16) * np.pi / 2) + rng.normal(0, 0.3, (120, 16))
    model = trained(x, y)
    assert model.front.analysis is None
    assert np.mean(model.predict(x) == y) > 0.98


def test_a_choice_that_does_not_fit_gives_way_to_a_smaller_one():
    model = trained(*hums(90), fits=lambda model: model.front.shape[1] < 16)
    assert model.front.shape[1] < 16
    with pytest.raises(CheckError, match="no model for these signals fits"):
        trained(*hums(15), fits=lambda model: False, points=8, bands=2)


def test_what_the_recipe_sets_stays():
    model = trained(*hums(15), points=8, bands=2, rows=2, means=False, relative=True)
    analysis = model.front.analysis
    assert (analysis.spectrum.points, analysis.centre, model.front.shape) == (8, None, (2, 4))


def test_a_new_word_is_learned_from_its_raw_clips():
    clips, words = chirps(90)
    x, known = padded(clips), words != "up"
    # The first two words need no order in time, so validation would average it away.
    model = trained(x[known], words[known], points=32, bands=8, rows=8)
    base = remember(model, x[known], words[known])
    learned = learn(model, base, x[~known], words[~known]).model
    clips, words = chirps(30, seed=1)
    assert learned.front == model.front
    assert np.mean(learned.predict(padded(clips)) == words) > 0.9


@pytest.mark.parametrize(
    ("signal", "complaint"),
    [
        ({"points": 64}, "no FFT of 64"),
        ({"points": 0, "events": True}, "found in a spectrum"),
        ({"points": 32, "events": True}, "too short for events"),
    ],
)
def test_a_front_end_that_the_window_cannot_have_is_refused(signal, complaint):
    with pytest.raises(InputError, match=complaint):
        trained(*hums(15), **signal)
