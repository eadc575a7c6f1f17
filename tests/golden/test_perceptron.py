import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits, load_wine, make_friedman1

from birdwing_golden.errors import InputError
from birdwing_golden.network.chain import Network
from birdwing_golden.network.layer import Layer, Wiring
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.perceptron import GradientDescent, SquaredError
from birdwing_golden.recipe import Recipe, load_recipe
from birdwing_golden.train import train
from birdwing_golden.training.backprop import backward


def recipe(tuning=(), input=(), **perceptron):
    return Recipe.of(
        {
            "method": "perceptron",
            "input": dict(input),
            "perceptron": perceptron,
            "tuning": {"epochs": 1, "min_steps": 600, "batch": 64, "decay": 0, **dict(tuning)},
        }
    )


def test_a_step_follows_the_texts_equations():
    rng = np.random.default_rng(0)
    x, f = rng.normal(size=2), 0.3
    w1, w2, w3 = rng.normal(size=(4, 2)), rng.normal(size=(5, 4)), rng.normal(size=(1, 5))
    t1, t2, t3 = rng.normal(size=4), rng.normal(size=5), rng.normal(size=1)
    s1 = expit(t1 + w1 @ x)  # 1.2.2
    s2 = expit(t2 + w2 @ s1)  # 1.2.3
    at_v = t3 + w3 @ s2 - f  # 1.2.4, 1.2.7
    at_z2 = at_v * w3[0] * s2 * (1 - s2)  # 1.2.10
    at_z1 = at_z2 @ w2 * s1 * (1 - s1)
    expected = [(at_z1, x), (at_z2, s1), (at_v, s2)]  # 1.2.13, 1.2.11, 1.2.8

    layers = [
        Layer(Wiring.dense(*w.shape[::-1]), w[:, None].copy(), t[:, None], activation)
        for w, t, activation in ((w1, t1, "sigmoid"), (w2, t2, "sigmoid"), (w3, t3, "linear"))
    ]
    trace = Network(tuple(layers)).trace(x[None])
    gradients = backward(layers, trace, SquaredError(np.array([[f]]))(trace[-1], [0], 0, None))
    for layer, w, gradient, (at_z, inputs) in zip(
        layers, (w1, w2, w3), gradients, expected, strict=True
    ):
        assert gradient.bias.ravel() == pytest.approx(at_z)  # 1.2.12
        GradientDescent(layer.weights, 0).step(gradient.weights, 0.1)
        assert layer.weights[:, 0] == pytest.approx(w - 0.1 * np.outer(at_z, inputs))


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        (recipe(hidden=[]), 0.88),
        (recipe(hidden=[32], weight_bits=[4, 6], hidden_bits=5), 0.92),
        (recipe({"rate": 0.02}, {"scaling": "standard"}, hidden=[24, 20, 16]), 0.9),
        (recipe({"rate": 0.2, "min_steps": 2500}, hidden=[32], descent="plain"), 0.9),
    ],
)
def test_any_number_of_hidden_layers_learns_digits(settings, least):
    x, y = load_digits(return_X_y=True)
    model = train(x[::2], y[::2], settings)
    hidden = settings.perceptron.hidden
    layers = model.network.layers[-1 - len(hidden) :]
    assert [(layer.wiring.outputs, layer.activation) for layer in layers] == [
        *((size, "sigmoid") for size in hidden),
        (10, "linear"),
    ]
    assert np.mean(model.predict(x[1::2]) == y[1::2]) >= least


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1e-6, 0), (300, -1e6)])
def test_functions_are_fitted_in_their_own_units(gain, offset, tmp_path):
    def function(x):
        return np.c_[np.sin(3 * x), x**2] * gain + offset

    x = np.linspace(-1, 1, 200)[:, None]
    settings = recipe(
        {"rate": 0.03}, {"bits": 12}, hidden=[12, 12], values=True, weight_bits=12, hidden_bits=10
    )
    save_model(train(x, function(x), settings), tmp_path / "f.bw")
    model, between = load_model(tmp_path / "f.bw"), x[1:] - 0.005
    assert model.classes == ()
    for fixed in False, True:
        error = model.predict(between, fixed=fixed) - function(between)
        assert np.sqrt(np.mean(error**2)) < 0.02 * gain


@pytest.mark.parametrize("value", [0, 7.5])
def test_a_constant_is_fitted(value):
    x = np.arange(20)[:, None]
    model = train(x, np.full(20, value), recipe({"min_steps": 5}, values=True))
    assert model.predict(x) == pytest.approx(value, abs=0.01)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array(list("abcd")), "one number or one row of numbers"),
        (np.ones(3), "4 samples need"),
        (np.array([1, 2, np.inf, 3]), "sample 3 has the value inf"),
        (np.arange(4) + 1e12, "subtract their mean"),
    ],
)
def test_values_that_cannot_be_fitted_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        train(np.eye(4), y, recipe({"min_steps": 50}, values=True))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"perceptron": {}}, 'needs method = "perceptron"'),
        ({"method": "perceptron", "committee": {"members": 3}}, "no shared layers"),
        ({"method": "perceptron", "perceptron": {"weight_bits": [4]}}, "a list of 2"),
        ({"method": "perceptron", "perceptron": {"hidden_bits": 15}}, "hidden_bits"),
    ],
)
def test_contradictory_recipes_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        Recipe.of(settings)


def test_the_built_in_recipe_learns_digits_and_is_repeatable(tmp_path):
    digits, built_in = load_digits(), load_recipe("perceptron")
    quick = built_in.model_copy(update={"tuning": built_in.tuning.model_copy(update={"epochs": 1})})
    for name in "ab":
        model = train(digits.images[::2], digits.target[::2], quick, seed=3)
        save_model(model, tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert np.mean(model.predict(digits.images[1::2]) == digits.target[1::2]) >= 0.9


def test_the_built_in_recipe_standardises_a_table():
    x, y = load_wine(return_X_y=True)
    model = train(x[::2], y[::2], load_recipe("perceptron"))
    assert np.mean(model.predict(x[1::2]) == y[1::2]) >= 0.94


def test_the_built_in_function_recipe_fits_several_variables():
    x, y = make_friedman1(2000, n_features=5, random_state=0)
    model = train(x[::2], y[::2], load_recipe("function"))
    assert np.std(model.predict(x[1::2])[:, 0] - y[1::2]) < 0.05 * y.std()
