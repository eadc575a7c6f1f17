import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

import birdwing
from birdwing.api.guard import train_guarded
from birdwing.api.train import as_recipe

TUNING = {"epochs": 1, "min_steps": 400, "batch": 64, "rate": 0.02}
RECIPES = {
    "tuned": {
        "shared": [{"fanout": 32}],
        "committee": {"functions": 3, "constant": True},
        "tuning": TUNING,
    },
    "untuned": {"committee": {"subspace": "pca", "members": 2, "functions": 6}},
    "perceptron": {"method": "perceptron", "perceptron": {"hidden": [32]}, "tuning": TUNING},
}

RNG = np.random.default_rng(0)
X, Y = load_digits(return_X_y=True)
ORDER = RNG.permutation(len(X))
X, Y = X[ORDER].astype(np.uint8).reshape(-1, 8, 8), Y[ORDER]
TEST = np.arange(len(X)) >= 1200
OLD, NEW = np.flatnonzero(~TEST & (Y < 7)), np.flatnonzero(~TEST & (Y == 7))
NOISE = RNG.integers(0, 17, (300, 8, 8), np.uint8)


def guarded(data, recipe, accept=0.9):
    return birdwing.train(data, recipe, accept=accept)


def rejected(model, x):
    return np.mean([label is None for label in birdwing.predict(model, x)])


@pytest.fixture(scope="module")
def models():
    return {name: guarded((X[OLD], Y[OLD]), recipe) for name, recipe in RECIPES.items()}


@pytest.mark.parametrize("name", RECIPES)
def test_new_samples_pass_and_strangers_do_not(models, name):
    model = models[name]
    assert 0.03 < rejected(model, X[TEST & (Y < 7)]) < 0.16
    assert rejected(model, X[Y >= 7]) > 0.4
    assert rejected(model, NOISE) > (0.4 if name == "untuned" else 0.9)
    assert rejected(model, 0 * NOISE[:1]) == 1


def test_a_tables_rows_of_another_size_are_rejected():
    x, y = make_blobs(3000, 6, centers=2, random_state=0)
    recipe = {"input": {"scaling": "standard"}, "committee": {"functions": 2, "constant": True}}
    model = guarded((x[:1500], y[:1500]), recipe, 0.95)
    assert rejected(model, x[1500:]) == pytest.approx(0.05, abs=0.025)
    assert rejected(model, 10 * x[1500:]) > 0.95


def test_the_model_never_trains_on_the_samples_that_set_its_guard():
    data, seen = birdwing.load_data((X[OLD], Y[OLD])), []

    def train(part, recipe):
        seen.extend(row.tobytes() for row in part.x)
        return birdwing.train(part, recipe)

    model = train_guarded(data, as_recipe(RECIPES["untuned"]), 0.9, 0, train)
    base = birdwing.remember(model, data)
    held = {row.tobytes() for row in base.held}
    assert len(held) + len(seen) == len(OLD)
    assert held.isdisjoint([*seen, *(row.tobytes() for row in base.words)])


@pytest.mark.parametrize("name", ["tuned", "untuned"])
def test_learning_and_evolving_keep_the_guard_true(models, name, tmp_path):
    first = models[name]
    birdwing.save_model(first, tmp_path / "m", birdwing.remember(first, (X[OLD], Y[OLD])))
    learned = birdwing.learn(first, (X[NEW], Y[NEW]), birdwing.load_base(first, tmp_path / "m"))
    before = first.fixed.layers[-1].weights
    assert np.array_equal(learned.model.fixed.layers[-1].weights[: len(before)], before)
    rows = np.concatenate([OLD, NEW])[:: -1 if name == "tuned" else 1]
    evolved = birdwing.learn(learned.model, (X[rows], Y[rows]), learned.base, evolve=True)
    assert np.array_equal(evolved.base.held, learned.base.held)
    for model in learned.model, evolved.model:
        assert rejected(model, X[TEST & (Y < 7)]) < 0.16
        assert rejected(model, X[TEST & (Y == 7)]) < 0.2
        assert rejected(model, NOISE) > (0.3 if name == "untuned" else 0.9)
    with pytest.raises(birdwing.InputError, match="needs its base"):
        birdwing.learn(first, (X[NEW], Y[NEW]))


def test_compare_and_predict_report_rejections(models, run, tmp_path):
    model, test = models["tuned"], (X[TEST], Y[TEST])
    result, answers = birdwing.compare(model, test, bits=[]), birdwing.predict(model, X[TEST])
    passed = np.array([answer is not None for answer in answers])
    known = Y[TEST] < 7
    assert result.accepted == passed[known].mean()
    assert result.strangers_rejected == np.mean(~passed[~known])
    assert result.accepted_accuracy == np.mean((answers == Y[TEST])[known & passed])
    birdwing.save_model(model, tmp_path / "m")
    np.save(tmp_path / "x.npy", X[TEST])
    command = "predict", tmp_path / "m", tmp_path / "x.npy"
    assert run(*command, "--json").json["predictions"] == answers.tolist()
    assert [bool(line) for line in run(*command).out.splitlines()] == passed.tolist()


def test_too_few_samples_for_the_share_are_refused_before_training():
    data = birdwing.load_data((X[:200], Y[:200]))
    with pytest.raises(birdwing.InputError, match="give about 500"):
        train_guarded(data, as_recipe("demo"), 0.99, 0, pytest.fail)


def test_noise_and_silence_are_strangers_among_signals():
    y, times = np.arange(450) % 3, np.arange(128)
    tones = np.sin(np.outer(0.4 + 0.7 * y, times) + RNG.uniform(0, 6, (450, 1)))
    x = (RNG.uniform(2000, 6000, (450, 1)) * tones + RNG.normal(0, 100, tones.shape))[..., None]
    front = {"points": 32, "bands": 8, "spacing": "equal", "rows": 1, "copies": 1}
    front |= {"means": False, "relative": False, "events": False}
    model = guarded((x[:300].astype(np.int16), y[:300]), RECIPES["tuned"] | {"signal": front})
    noise = RNG.normal(size=(100, 128, 1)) * np.geomspace(0.1, 8000, 100)[:, None, None]
    assert rejected(model, x[300:].astype(np.int16)) < 0.2
    assert rejected(model, noise.astype(np.int16)) > 0.95
