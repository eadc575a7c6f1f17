import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import load_digits, make_blobs, make_classification
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from birdwing_golden.auto import search as auto
from birdwing_golden.auto.choices import Space
from birdwing_golden.auto.validation import Verdict, folds
from birdwing_golden.errors import InputError
from birdwing_golden.learning.base import digest, remember
from birdwing_golden.learning.learn import learn
from birdwing_golden.recipe import Recipe, load_recipe
from birdwing_golden.train import train
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core

AUTO = load_recipe("auto")


def fitted(x, y, recipe=AUTO):
    """A model of the even rows, and its accuracy on the odd ones."""
    model = train(x[::2], y[::2], recipe)
    plan_core(model, CoreOptions())
    return model, np.mean(model.predict(x[1::2]) == y[1::2])


def blobs(rows, features, classes=3):
    """Well separated classes, in sorted rows."""
    rng = np.random.default_rng(features)
    y = np.arange(rows) * classes // rows
    centres = rng.permuted(np.tile(np.arange(classes)[:, None], features), axis=0)
    return centres[y] + rng.normal(0, 0.1, (rows, features)), y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_table_comes_near_a_perceptron_and_loses_little_to_rounding():
    x, y = make_classification(4200, 12, n_informative=8, n_classes=4, random_state=7)
    model, accuracy = fitted(x, y)
    peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=0)).fit(x[::2], y[::2])
    assert accuracy >= peer.score(x[1::2], y[1::2]) - 0.015
    assert accuracy >= np.mean(model.predict(x[1::2], fixed=False) == y[1::2]) - 0.005


@pytest.mark.parametrize(("rows", "features"), [(60, 1), (60, 2), (60, 257), (240, 131)])
def test_any_number_of_features_in_sorted_rows(rows, features):
    assert fitted(*blobs(rows, features))[1] > 0.98


@pytest.mark.parametrize("shape", [(65_536,), (256, 256), (13, 17, 3), (127, 3)])
def test_long_samples_get_a_network_of_bounded_size(shape):
    x, y = blobs(24, np.prod(shape), 2)
    model, accuracy = fitted(x.reshape(-1, *shape), y)
    assert accuracy == 1
    assert model.network.macs <= 1 << 20


def test_a_thousand_classes():
    x, y = make_blobs([4] * 1000, 16, cluster_std=0.5, shuffle=False, random_state=0)
    model, accuracy = fitted(x, y, Recipe.of({"method": "auto", "tuning": {"min_steps": 150}}))
    assert len(model.classes) == 1000
    assert accuracy > 0.97


def test_rare_classes_are_found_and_labels_come_back():
    sizes = [4000, 4000, 10, 2]
    x, y = make_blobs(sizes, centers=4 * np.eye(4, 6) * [[0.5], [0.5], [3], [3]], random_state=0)
    x, labels = x[np.argsort(y)], np.array(["ok", "worn", "007", "Ärger"])[np.sort(y)]
    model, accuracy = fitted(x, labels)
    assert accuracy > 0.9
    assert model.predict(x[-11::2]).tolist() == labels[-11::2].tolist()


@pytest.mark.parametrize("integers", [False, True])
def test_constant_columns_outliers_zeros_and_scales_a_million_apart(integers):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 5))
    y = (x[:, 0] > 0) + 2 * (x[:, 1] > 0)
    x[:, :2] += np.sign(x[:, :2]) / 2
    x *= [10, 1e7, 0, 0, 1e3]
    x[:, 3] = 42
    x[0, 0], x[2, 1], x[4:8] = 1e9, -1e9, 0
    model, accuracy = fitted(x.astype(np.int32) if integers else x * 1e-5, y)
    assert accuracy > 0.98
    assert (model.features.gain is None) == integers


@pytest.mark.parametrize("rows", [2, 3, 150])
def test_samples_that_are_all_zero_give_a_model(rows):
    y = np.arange(rows) % 3 == 0
    model = train(np.zeros((rows, 3)), y, AUTO)
    assert np.mean(model.predict(np.zeros((rows, 3))) == y) >= 0.5


def test_images_start_from_tiles_and_then_learn(monkeypatch):
    monkeypatch.setattr(auto, "LEAST_HELD", 1000)  # On so few samples, any rival may win.
    x, y = load_digits(return_X_y=True)
    x, y = np.kron(x[:260].reshape(-1, 8, 8), np.ones((2, 2))).astype(np.uint8), y[:260]
    old = np.flatnonzero(y[:100] < 9)
    model = train(x[old], y[old], AUTO)
    assert model.network.wirings[0].loops == (1, 8, 16, 16)
    learned = learn(model, remember(model, x[old], y[old]), x[100:200], y[100:200])
    assert np.mean(learned.model.predict(x[200:]) == y[200:]) > 0.85


def test_the_seed_fixes_the_model_on_any_backend_and_its_recipe_gives_it_again(monkeypatch):
    x, y = make_classification(120, 6, random_state=0)
    model = train(x, y, AUTO, seed=1)
    assert digest(train(x, y, Recipe.of(model.recipe), seed=1)) == digest(model)
    assert digest(train(x, y, Recipe.of(model.recipe), seed=2)) != digest(model)
    monkeypatch.setattr(auto, "_WORTH_WORKERS", 0)
    with parallel_config("loky", n_jobs=2):
        assert digest(train(x, y, AUTO, seed=1)) == digest(model)


def test_keys_that_a_recipe_sets_stay():
    pinned = {"interval": 9, "shared": [], "committee": {"members": 3}, "input": {"bits": 7}}
    model, accuracy = fitted(*blobs(240, 4), Recipe.of({"method": "auto", **pinned}))
    assert (model.members, model.interval, model.intake.bits) == (3, 9, 7)
    assert len(model.network.layers) == 1
    assert accuracy > 0.98
    with pytest.raises(InputError, match="PCA members"):
        train(*blobs(20, 4), Recipe.of({"method": "auto", "committee": {"subspace": "pca"}}))


def choice_given(monkeypatch, verdict):
    monkeypatch.setattr(auto, "_trial", lambda train, recipe, *_: verdict(recipe))
    return auto.choose_recipe(*blobs(5000, 20), AUTO, 0, train)


def test_a_start_must_measure_better_to_replace_reentry(monkeypatch):
    for errors, start in (99, "reentry"), (80, "random"):

        def verdict(recipe, errors=errors):
            rival = recipe.tuning.start == "random" and recipe.tuning.epochs > 5
            return Verdict(1000, errors if rival else 100, 100)

        assert choice_given(monkeypatch, verdict).tuning.start == start


def test_the_narrowest_bits_that_lose_nothing_win(monkeypatch):
    def verdict(recipe):
        return Verdict(1000, 100, 100, lost=6 * (recipe.planes[0].weight_bits < 6))

    assert choice_given(monkeypatch, verdict).planes[0].weight_bits == 6


@pytest.mark.parametrize("shape", [(1,), (127,), (65_521,), (28, 28), (200, 300, 3), (1000, 2)])
def test_every_choice_is_a_recipe_that_wires(shape):
    space = Space(shape, 10, {})
    for choice in space.shapes(space.first(1000)):
        for other in space.sizes(choice) + space.widths(choice) + space.decays(choice):
            assert space.weight_memory(other) > 0
            assert space.recipe(other, 1000, 1e10).method == "committee"


def test_folds_share_out_each_class_and_keep_it_in_training():
    classes = np.repeat([0, 1, 2], [100, 50, 1])
    split = folds(classes, np.random.default_rng(0), 5)
    for kept, held in split:
        assert sorted([*kept, *held]) == list(range(151))
        assert set(classes[kept]) == {0, 1, 2}
        assert np.abs(np.bincount(classes[held]) - [20, 10]).max() <= 1
    assert len(set(np.concatenate([held for _, held in split]))) == 148
    [(kept, held)] = folds(classes, np.random.default_rng(0), most=30)
    assert len(kept) + len(held) <= 31
    assert set(classes[kept]) == {0, 1, 2}
