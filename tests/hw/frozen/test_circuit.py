"""Whole circuits against the integer model."""

from dataclasses import replace

import numpy as np
import pytest

from birdwing_golden.errors import InputError
from birdwing_golden.network.guard import REJECTED, Guard
from birdwing_golden.transforms.fast import fft, walsh_hadamard
from birdwing_hw.frozen import circuit as circuits
from birdwing_hw.frozen.circuit import Circuit
from netlists import evaluate
from random_models import random_model, random_words

CHOICES = {
    "kind": ["energy", "maximum", "centred", None],
    "activation": ["relu", "linear", "sigmoid"],
    "word": [(8, False), (8, True)],
    "input_bits": [1, 2, 4, 8],
    "weight_bits": [2, 3, 8],
    "output_bits": [2, 3, 5, 7],
    "extreme": [False, False, False, True],
    "classes": [2, 3, 7],
    "members": [1, 2, 6],
    "functions": [1, 2],
}


def checked(model):
    fixed, words = model.fixed, random_words(model, 200)
    circuit = Circuit.of(fixed)
    results = evaluate(circuit.cells, circuit.inputs, fixed.intake(words), circuit.outputs)
    expected = np.transpose(fixed.decide(words)) if model.classes else fixed.vectors(words)
    if model.classes:
        expected[expected[:, 0] == REJECTED, 0] = -1
    np.testing.assert_array_equal(results, expected)
    for number, values in zip(circuit.outputs, results.T, strict=True):
        assert number.low <= values.min() and values.max() <= number.high
    return circuit


def with_weights(model, change):
    layers = tuple(
        replace(layer, weights=change(number, layer.weights.copy()))
        for number, layer in enumerate(model.network.layers)
    )
    return replace(model, network=replace(model.network, layers=layers))


@pytest.mark.parametrize("seed", range(60))
def test_random_models_match(seed):
    rng = np.random.default_rng(seed)
    shape = {name: options[rng.integers(len(options))] for name, options in CHOICES.items()}
    model = random_model(features=7, seed=seed, **shape)
    checked(model)
    checked(with_weights(model, lambda _, weights: weights * (rng.random(weights.shape) < 0.4)))


@pytest.mark.parametrize("transform", [fft, walsh_hadamard])
def test_transforms_match(transform):
    checked(transform(8))


@pytest.mark.parametrize("kind", ["energy", "centred", "maximum"])
def test_wide_values_match(kind):
    wide = {"word": (24, True), "input_bits": 20, "weight_bits": 18, "output_bits": 24}
    checked(random_model(features=4, classes=2, members=1, functions=1, kind=kind, **wide))


@pytest.mark.parametrize("kind", ["energy", "centred", "maximum"])
def test_a_guard_rejects_by_each_of_its_limits(kind):
    model = random_model(kind=kind, activation="linear")
    words = random_words(model, 200)
    (scores,) = np.maximum(list(model.fixed.score_batches(words)), 0)
    best, total = scores.max(axis=0), np.maximum(scores.sum(axis=0), 1)
    floor, share = int(np.median(best)), int(1024 * np.median(best / total))
    limits = [(floor, 0, 10), (0, share, 10), (floor, share, 10), (0, 0, 10, floor - 1)]
    for guard in (Guard(*each) for each in limits):
        readout = replace(model.network.readout, guard=guard)
        guarded = replace(model, network=replace(model.network, readout=readout))
        assert 0.1 < np.mean(guarded.fixed.decide(words).classes == REJECTED) < 0.9
        checked(guarded)


def test_a_model_with_constant_scores_takes_no_logic():
    last = len(random_model().network.layers) - 1
    model = with_weights(random_model(), lambda number, weights: weights * (number < last))
    assert checked(model).cells == []


def test_a_value_that_nothing_reads_takes_no_logic():
    def unread_first(number, weights):
        weights[:, 0, 0] *= number != 1
        return weights

    model = random_model()
    assert "layer0_0" in {cell.part for cell in checked(model).cells}
    assert "layer0_0" not in {
        cell.part for cell in checked(with_weights(model, unread_first)).cells
    }


def test_too_many_weights_are_refused(monkeypatch):
    monkeypatch.setattr(circuits, "MAX_WEIGHTS", 20)
    with pytest.raises(InputError, match="at most 20 weights"):
        Circuit.of(random_model().fixed)
