import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

from birdwing import estimate
from birdwing_golden.errors import InputError
from birdwing_golden.frozen.cost import Terms, live, lut4
from birdwing_golden.frozen.inputs import narrowed
from birdwing_golden.frozen.sparse_layer import SparseLayer, nearest_power
from birdwing_golden.network.chain import FixedNetwork, Network
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.recipe import Input, Recipe
from birdwing_golden.train import train
from birdwing_golden.training.backprop import Gradient
from birdwing_golden.training.scaling import fit_scaling

X, Y = load_digits(return_X_y=True)
IMAGES = X.reshape(-1, 8, 8)
NARROW = {"weight_bits": 5, "output_bits": 4}


def recipe(**changes):
    settings = {
        "frozen": True,
        "max_lut": 4000,
        "input": {"bits": 3},
        "shared": [{"fanout": 32, **NARROW}],
        "planes": [{"weight_bits": 5, "output_bits": 5}],
        "committee": {"functions": 2},
        "tuning": {"start": "random", "epochs": 1, "min_steps": 600, "batch": 64, "rate": 0.03},
    }
    return Recipe.of(settings | changes)


def only_powers_of_two(model):
    sizes = np.concatenate([np.abs(layer.weights).ravel() for layer in model.fixed.layers])
    return not (sizes & sizes - 1).any()


@pytest.mark.parametrize(
    ("x", "changes"),
    [
        (IMAGES, {}),
        (IMAGES, {"max_lut": 2500, "pruning": {"rounding": "straight"}}),
        (IMAGES, {"shared": [{"tile": [3, 3], "fanout": 6, **NARROW}, {"fanout": 4, **NARROW}]}),
        (X, {"shared": [], "planes": [{"radix": 24, **NARROW}, NARROW]}),
        (X, {"input": {"scaling": "standard", "bits": 4}}),
        (X / 7, {"input": {"scaling": "standard", "bits": 4}}),
    ],
)
def test_a_committee_fills_its_budget_with_powers_of_two(x, changes):
    settings = recipe(**changes)
    model = train(x[::2], Y[::2], settings)
    assert 0.9 * settings.max_lut < lut4(model.fixed) <= settings.max_lut
    assert 0.9 < lut4(model.fixed) / estimate(model)["estimated_lut4"] < 1.2
    assert model.frozen and only_powers_of_two(model)
    assert np.mean(model.predict(x[1::2]) == Y[1::2]) > 0.85


@pytest.mark.parametrize("rounded", [0, 1])
def test_the_budget_holds_however_little_of_the_tuning_rounds(rounded):
    model = train(X, Y, recipe(tuning={"epochs": 1, "min_steps": 5, "rounded": rounded}))
    assert lut4(model.fixed) <= 4000 and only_powers_of_two(model)


def test_locality_shortens_the_wires():
    def spread(locality):
        weights = train(IMAGES, Y, recipe(pruning={"locality": locality})).fixed.layers[0].weights
        pixels = [np.argwhere(row.reshape(8, 8)) for row in weights if row.any()]
        return np.mean([each.var(axis=0).sum() for each in pixels])

    assert spread(50) < 0.7 * spread(0)


def test_auto_keeps_to_a_size_and_picks_one_if_none_is_given():
    x, y = load_wine(return_X_y=True)
    quick = {"method": "auto", "frozen": True, "tuning": {"min_steps": 120}}
    for size in {"max_lut": 700}, {}:
        model = train(x[::2], y[::2], Recipe.of(quick | size))
        assert lut4(model.fixed) <= model.recipe["max_lut"] <= size.get("max_lut", 4000)
        assert np.mean(model.predict(x[1::2]) == y[1::2]) > 0.9


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"max_lut": 100}, "100 LUT4 is too small.*10 classes"),
        ({"tuning": None}, "tuned committee"),
        ({"shared": [{"fanout": 4, "activation": "sigmoid"}]}, "no sigmoid"),
        ({"frozen": False, "pruning": {}}, "only a frozen"),
        ({"pruning": {"start": 0.9, "stop": 0.1}}, "start before"),
    ],
)
def test_what_cannot_be_pruned_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        train(X, Y, recipe(**changes))


def test_terms_off_every_path_are_dead():
    first = np.array([[1, 1], [0, 0], [1, 0]], bool)
    second = np.array([[1, 1, 0]], bool)
    layers = [Terms.of(Wiring.dense(*one.shape[::-1]), one[:, None]) for one in (first, second)]
    assert [marks.tolist() for marks in live(layers)] == [[True, True, False], [True, False]]


def test_a_weight_rounds_to_the_nearest_power_of_two():
    values = np.random.default_rng(0).uniform(-16, 16, 500).astype(np.float32)
    powers = np.array([0, 1, 2, 4, 8, 16, -1, -2, -4, -8, -16])
    assert np.array_equal(nearest_power(values), powers[np.abs(values[:, None] - powers).argmin(1)])


def test_pruning_leaves_the_mean_of_each_output():
    rng = np.random.default_rng(0)
    weights, x = rng.normal(size=(2, 1, 3)).astype(np.float32), rng.uniform(1, 2, (3, 20))
    sparse = SparseLayer(Layer(Wiring.dense(3, 2), weights), decay=0)
    for _ in range(300):
        sparse.step(x, Gradient(np.zeros_like(weights), np.zeros((2, 1), np.float32)), rate=0)
    sparse.keep(np.arange(6) % 2 == 0)
    assert np.count_nonzero(sparse.layer.weights) == 3
    assert np.allclose(sparse.layer(x).mean(axis=1), weights[:, 0] @ x.mean(axis=1), atol=1e-4)


def levels(x, bits):
    """What the first kernels see of each feature."""
    scaling = narrowed(fit_scaling(x, Input(scaling="standard", bits=bits)), x)
    if not scaling.layers:
        return scaling.intake(scaling.words(x)).T
    network = Network(scaling.layers, word_step=scaling.word_step)
    return FixedNetwork.of(network, scaling.intake, scaling.scales).vectors(scaling.words(x))


def test_integers_that_fit_their_bits_lose_nothing():
    counts = np.arange(160) % 16
    x = np.stack([counts, counts * 4096 + 10**9, counts % 2, counts * 0 + 7], axis=1)
    seen = levels(x, 4)
    assert [len(np.unique(column)) for column in seen.T] == [16, 16, 2, 1]
    assert np.array_equal(seen[:, 0], counts - 8)


@pytest.mark.parametrize("whole", [False, True])
def test_a_feature_uses_most_of_its_levels_whatever_its_unit(whole):
    x = np.random.default_rng(0).normal(size=(2000, 3)) * [30, 1e3, 1e6] + [500, -4e4, 0]
    x[0] *= 100
    seen = levels(x.round() if whole else x, 4)[1:]
    for column, original in zip(seen.T, x[1:].T, strict=True):
        assert len(np.unique(column)) >= 12 and np.corrcoef(column, original)[0, 1] > 0.98
