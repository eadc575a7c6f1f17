"""Whole models: recipes, scaling, quantisation and repeatability."""

import numpy as np
import pytest
from distributed import Client
from joblib import parallel_config
from sklearn.datasets import load_digits, make_blobs
from threadpoolctl import threadpool_limits

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.network.model_file import save_model
from birdwing_golden.recipe import Recipe, built_in_recipes, load_recipe
from birdwing_golden.train import train
from birdwing_golden.training.quantise import calibrate, with_weight_bits
from random_models import random_model, random_words

DIGITS = load_digits()
X, Y = DIGITS.images.astype(np.uint8), DIGITS.target
TABLE = Recipe.of(
    {
        "input": {"scaling": "standard"},
        "committee": {"members": 2, "functions": 3, "constant": True, "max_steps": 3},
        "tuning": {"epochs": 1, "min_steps": 120, "rate": 0.03},
    }
)


def accuracy(model, x, y, fixed=True):
    return (model.predict(x, fixed=fixed) == y).mean()


def model_bytes(model, folder):
    save_model(model, folder / "model.bw")
    return (folder / "model.bw").read_bytes()


@pytest.mark.parametrize(("name", "layers"), [("demo", 2), ("paper", 3)])
def test_untuned_committees_classify_digits_in_float_and_fixed(name, layers):
    model = train(X[::2], Y[::2], load_recipe(name))
    exact = accuracy(model, X[1::2], Y[1::2], fixed=False)
    assert len(model.network.layers) == layers and len(model.records) == model.members > 1
    assert exact > 0.95 and accuracy(model, X[1::2], Y[1::2]) == pytest.approx(exact, abs=0.01)


def test_the_papers_core_keeps_its_decisions_on_faint_images():
    model = train(X[::2] * 15, Y[::2], load_recipe("paper"))
    wanted = model.classify(X, fixed=False)
    faint, bright = ((model.classify(x) == wanted).mean() for x in (X, X * 15))
    assert faint > 0.98 and faint == pytest.approx(bright, abs=0.003)


def test_members_from_other_data_fit_the_papers_scales():
    first, later = (train(X[part::2] * 15, Y[part::2], load_recipe("paper")) for part in (0, 1))
    joined = Model(later.features, later.network, first.intake, first.scales, later.classes)
    assert (joined.classify(X * 15) == later.classify(X * 15, fixed=False)).mean() > 0.98


def test_a_seed_fixes_the_bytes_on_any_threads_and_on_dask(tmp_path):
    x = np.kron(X[:600], np.ones((2, 2), np.uint8))

    def trained(seed=0):
        return model_bytes(train(x, Y[:600], TABLE, seed=seed), tmp_path)

    with threadpool_limits(1):
        wanted = trained()
    with threadpool_limits(2), parallel_config(n_jobs=2):
        assert trained() == wanted
    cluster = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with Client(**cluster, host="127.0.0.1"), parallel_config(backend="dask"):
        assert trained() == wanted
    assert trained(seed=1) != wanted


def blobs(features=4):
    return make_blobs(
        600, features, centers=np.outer([-6, 0, 6], np.ones(features)), random_state=0
    )


@pytest.mark.parametrize("whole", [True, False])
def test_columns_of_any_scale_with_outliers_and_constants_all_count(whole):
    rng = np.random.default_rng(0)
    signs = rng.choice([-1, 1], (800, 3))
    x = (signs + rng.normal(0, 0.1, signs.shape)) * [10, 1e4, 1e7] + [1e8, -5e4, 0]
    x, y = np.column_stack([x, np.full(800, 7)]), (signs > 0) @ [1, 2, 4]
    x[0, 1] = 1e9
    x = x.round().astype(np.int64) if whole else x
    model = train(x, y, TABLE)
    assert min(accuracy(model, x, y), accuracy(model, x, y, fixed=False)) > 0.99
    assert (model.features.gain is None) == whole == np.array_equal(model.words(x), x)


@pytest.mark.parametrize("gain", [1e-30, 1, 1e30])
@pytest.mark.parametrize("features", [1, 7])
def test_real_tables_of_any_size_and_unit(features, gain):
    x, y = blobs(features)
    assert accuracy(train(x * gain, y, TABLE), x * gain, y) > 0.98


@pytest.mark.parametrize("gain", [1 / 16, -1 / 16, 2000, -2000, 1e12])
def test_images_in_any_unit(gain):
    x = X[:500].astype(np.float64) * gain
    assert accuracy(train(x, Y[:500], load_recipe("demo")), x, Y[:500]) > 0.98


@pytest.mark.parametrize("recipe", [TABLE, load_recipe("demo"), load_recipe("paper")])
@pytest.mark.parametrize("value", [0, 0.5, True])
def test_data_with_nothing_to_learn_still_gives_a_model(recipe, value):
    x = np.full((3, 2), value)
    assert len(set(train(x, np.array([0, 1, 1]), recipe).predict(x))) == 1


@pytest.mark.parametrize(
    "labels",
    [["b", "a", "c"], [2.5, -1.0, 7.0], [10, -3, 1 << 40], np.array([1, "1", 2.5], object)],
)
def test_labels_come_back_as_they_were_given(labels):
    x, y = blobs()
    given = np.asarray(labels)[y]
    assert repr(train(x, given, TABLE).predict(x).tolist()) == repr(given.tolist())


def test_sorted_rows_and_a_class_of_one():
    order = np.argsort(Y[:700], kind="stable")
    x, y = np.concatenate([X[order], 16 - X[:1]]), np.append(Y[order], 10)
    model = train(x, y, load_recipe("demo"))
    assert accuracy(model, x, y) > 0.98


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ([[1.0], [np.nan]], [0, 1], "sample 2, feature 1"),
        ([[1], [2]], [0, np.nan], "sample 2 has the label"),
        ([[1], [2]], [0, None], "sample 2 has the label"),
        ([[1], [2]], [0, 0], "one class"),
        ([[1], [2]], [0], "one label each"),
        ([["a"], ["b"]], [0, 1], "numbers"),
        (np.zeros((2, 1 << 19), np.uint8), [0, 1], "over the limit"),
    ],
)
def test_bad_data_is_refused(x, y, message):
    with pytest.raises(InputError, match=message):
        train(x, y, load_recipe("paper"))


@pytest.mark.parametrize(
    ("kind", "activation"),
    [("maximum", "sigmoid"), ("energy", "relu"), ("centred", "linear"), (None, "sigmoid")],
)
def test_calibration_gains_precision_with_bits(kind, activation):
    model = random_model(kind=kind, activation=activation, input_bits=8)
    network, words, errors = model.network, random_words(model, 200), []
    if kind == "centred":
        words //= 64
    wanted = network.vectors(words)
    for bits in 6, 13:
        scales = calibrate(network, model.intake, words, [(bits, bits)] * len(network.layers))
        fixed = Model(model.features, network, model.intake, scales, model.classes).fixed
        error = fixed.vectors(words) * fixed.layers[-1].step - wanted
        errors.append(np.linalg.norm(error) / np.linalg.norm(wanted))
    assert errors[1] < min(errors[0] / 10, 0.02)


@pytest.mark.parametrize("recipe", [TABLE, load_recipe("demo"), load_recipe("paper")])
def test_other_weight_widths_leave_the_scaling_layer_and_approach_float(recipe):
    model = train(X[:600], Y[:600], recipe)
    wanted, agreement = model.classify(X, fixed=False), []
    for bits in 2, 4, 12:
        changed = with_weight_bits(model, bits)
        kept = recipe is TABLE
        assert changed.scales[:kept] == model.scales[:kept]
        assert {scale.weight_bits for scale in changed.scales[kept:]} == {bits}
        agreement.append((changed.classify(X) == wanted).mean())
    assert agreement == sorted(agreement) and agreement[0] < 0.985 < agreement[-1]


@pytest.mark.parametrize("name", built_in_recipes())
def test_a_recipe_survives_the_models_record_of_it(name):
    recipe = load_recipe(name)
    assert Recipe.of(recipe.model_dump(mode="json", exclude_none=True)) == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[committee]\nmemberz = 2", "committee.memberz"),
        ("[committee]\nmembers = 0", "committee.members"),
        ("[committee", "not TOML"),
        ("method = 'perceptron'\n[tuning]\ntries = 2", "only a committee"),
        ("[committee]\nsubspace = 'pca'\n[tuning]", "raw input"),
        ("[[planes]]\nradix = 4", "all that is left"),
        ("[[planes]]\n[[planes]]\ntile = [2, 2]\n[[planes]]", "first layer"),
        (None, "built-in ones are .*paper"),
    ],
)
def test_a_bad_recipe_names_its_fault(text, message, tmp_path):
    if text:
        (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "mine.toml")
