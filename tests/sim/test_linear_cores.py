"""Transforms, perceptrons and imported networks equal their integer models in simulation."""

import numpy as np
import pytest
import scipy.fft
from sklearn.datasets import load_iris
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import birdwing
from birdwing_golden.transforms.probes import as_samples, as_values, snr_db, white_noise
from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.simulate import simulate
from random_models import random_words

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

IRIS, SPECIES = load_iris(return_X_y=True)
MATRIX = np.random.default_rng(0).normal(size=(3, 7, 2)) @ [1, 1j]


def trained(y, **perceptron):
    recipe = {
        "method": "perceptron",
        "input": {"scaling": "standard"},
        "perceptron": {"hidden": [5, 3], "hidden_bits": 6, **perceptron},
        "tuning": {"min_steps": 100, "rate": 0.05},
    }
    return birdwing.train((IRIS, y), recipe)


def imported(kind, activation, x, y):
    mlp = kind(hidden_layer_sizes=5, activation=activation, max_iter=20, random_state=0)
    return birdwing.import_sklearn(make_pipeline(StandardScaler(), mlp).fit(x, y), x)


MODELS = {
    "real fft": lambda: birdwing.fft(30, real_input=True),
    "inverse fft": lambda: birdwing.fft(8, radices=(2, 2, 2), inverse=True),
    "hadamard": lambda: birdwing.walsh_hadamard(32),
    "grown matrix": lambda: birdwing.add_outputs(
        birdwing.matrix_transform(MATRIX[:2], radices=(4, 4)), 40 * MATRIX[2:]
    ),
    "perceptron": lambda: trained(SPECIES),
    "function": lambda: trained(IRIS[:, :2] ** 2 + 500, values=True),
    "binary import": lambda: imported(MLPClassifier, "relu", IRIS, SPECIES == 1),
    "integer import": lambda: imported(
        MLPRegressor, "tanh", np.round(IRIS * [10, 1e4, 100, 10]), IRIS[:, 0]
    ),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_core_equals_the_integer_model(name, tmp_path):
    model = MODELS[name]()
    words = np.concatenate([random_words(model, 5), model.words(white_noise(model, 5))])
    core = generate(model, tmp_path, CoreOptions(interval=24))
    result = simulate(core, words, simulator="icarus", waveform=False)
    wanted = model.fixed.decide(words) if model.classes else model.fixed.vectors(words)
    np.testing.assert_array_equal(result.decisions or result.vectors, wanted)


@pytest.mark.parametrize("interval", [1, 12, 1000])
def test_the_core_gives_scipys_fft_at_any_folding(interval, tmp_path):
    model = birdwing.fft(12)
    x = white_noise(model, 4) @ [1, 1j]
    core = generate(model, tmp_path, CoreOptions(interval=interval))
    result = simulate(core, model.words(as_samples(model, x)), simulator="icarus", waveform=False)
    spectra = as_values(model, result.vectors * model.fixed.layers[-1].step)
    assert snr_db(scipy.fft.fft(x), spectra) > 80
