from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_digits

from birdwing_golden.errors import InputError
from birdwing_golden.learning import base as base_module
from birdwing_golden.learning.base import base_path, load_base, remember, save_with_base
from birdwing_golden.learning.evolution import evolve
from birdwing_golden.learning.learn import learn
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.recipe import Recipe
from birdwing_golden.train import train
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.loading import extends
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core

TWO_PLANES = [{"radix": 8, "weight_bits": 7}, {}]
TUNING = {"epochs": 1, "min_steps": 400, "batch": 64, "rate": 0.02}
RECIPES = {
    "pca": {
        "committee": {"subspace": "pca", "members": 2, "shuffle": False},
        "planes": TWO_PLANES,
    },
    "shuffled": {"input": {"scaling": "standard"}, "committee": {"members": 2, "constant": True}},
    "overlapping": {"committee": {"members": 2, "overlap": 0.3, "shuffle": False}},
    "tuned": {
        "shared": [{"fanout": 32, "weight_bits": 5, "output_bits": 6}],
        "committee": {"functions": 3, "constant": True},
        "planes": [{"weight_bits": 5, "output_bits": 8}],
        "tuning": TUNING,
    },
    "tuned planes": {
        "input": {"scaling": "standard"},
        "committee": {"functions": 3, "constant": True},
        "planes": TWO_PLANES,
        "tuning": TUNING,
    },
}

X, Y = load_digits(return_X_y=True)
ORDER = np.random.default_rng(0).permutation(len(X))
X, Y = X[ORDER].astype(np.uint8).reshape(-1, 8, 8), Y[ORDER]
TEST = slice(1300, None)
OLD, NEW = np.flatnonzero(Y[:1300] >= 2), np.flatnonzero(Y[:1300] < 2)
ALL = np.concatenate([OLD, NEW])


def trained(name, rows=OLD, y=Y, **changes):
    model = train(X[rows], y[rows], Recipe.of(RECIPES[name] | changes))
    return model, remember(model, X[rows], y[rows])


def accuracy(model, rows):
    return np.mean(model.predict(X[rows]) == Y[rows])


@pytest.fixture(scope="module", params=RECIPES)
def history(request):
    model, base = trained(request.param, remember=400)
    return model, learn(model, base, X[NEW], Y[NEW])


@pytest.fixture(scope="module")
def tuned():
    return trained("tuned")


def test_new_classes_are_learned_and_old_ones_kept(history):
    model, learned = history
    assert learned.model.classes == (2, 3, 4, 5, 6, 7, 8, 9, 0, 1)
    assert learned.model.members == model.members + 1
    assert accuracy(learned.model, TEST) > 0.92
    assert learned.accuracy_before == 0
    assert learned.accuracy_after == accuracy(learned.model, NEW) > 0.95
    assert learned.remembered_after > learned.remembered_before - 0.04


def test_earlier_weights_stay_and_the_member_loads_while_streaming(history):
    model, learned = history
    assert learned.model.scales == model.scales
    for old, new in zip(model.fixed.layers, learned.model.fixed.layers, strict=True):
        assert np.array_equal(new.weights[: len(old.weights)], old.weights)
        assert np.array_equal(new.bias[: len(old.bias)], old.bias)
    plan = plan_core(model, CoreOptions(interval=512, spare_members=1))
    before, after = Image.of(plan, model), Image.of(plan, learned.model)
    assert after.live > before.live
    assert extends(after, before.model_id(), before.live)


def test_evolving_works_off_the_errors_in_the_same_core(history, tmp_path):
    _, learned = history
    save_with_base(learned.model, learned.base, tmp_path / "m")
    model = load_model(tmp_path / "m")
    evolved = evolve(model, load_base(model, tmp_path / "m"), X[ALL], Y[ALL])
    assert evolved.accuracy_before == accuracy(model, ALL)
    assert evolved.accuracy_after == accuracy(evolved.model, ALL) == 1
    assert evolved.model.members == model.members
    Image.of(plan_core(model, CoreOptions(interval=512)), evolved.model)
    assert evolve(evolved.model, evolved.base, X[ALL], Y[ALL]).rounds == ()
    assert learn(evolved.model, evolved.base, X[TEST], Y[TEST]).accuracy_after > 0.97


@pytest.mark.parametrize("name", ["pca", "tuned"])
def test_contradictory_labels_end_with_a_count(name):
    rows = np.concatenate([np.arange(300), np.arange(7)])
    y = Y[rows]
    y[300:] = (y[300:] + 1) % 10
    model = train(X[rows], y, Recipe.of(RECIPES[name]))
    evolved = evolve(model, None, X[rows], y)
    assert evolved.errors == np.sum(evolved.model.predict(X[rows]) != y)
    assert evolved.errors == evolved.contradictions == 7


def test_labels_that_cannot_be_fitted_stop_at_the_best_round():
    noise = np.random.default_rng(0).integers(3, size=len(Y))
    rows = np.arange(400)
    model, _ = trained("pca", rows, noise, committee={"functions": 1, "members": 2})
    evolved = evolve(model, None, X[rows], noise[rows])
    assert evolved.accuracy_after >= evolved.accuracy_before
    assert evolved.errors == np.sum(evolved.model.predict(X[rows]) != noise[rows]) > 50
    assert 0 < len(evolved.rounds) < 30


def test_an_untuned_model_needs_no_base_and_keeps_the_size_of_its_regions():
    model, _ = trained("pca", np.arange(600))
    learned = learn(model, None, X[600:1200], Y[600:1200])
    spans = [(record.start, record.stop) for record in learned.model.records]
    assert spans == [(0, 300), (300, 600), (600, 900), (900, 1200)]
    assert learned.base is None
    assert learn(model, None, X[600:1200], Y[600:1200], members=5).model.members == 7


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (np.arange(599), "600 samples, and the data has 599"),
        (np.arange(600)[::-1], "in order"),
        (np.arange(600, 1200), "in order"),
        (np.flatnonzero(Y != 4)[:600], "no sample of class 4"),
    ],
)
def test_evolving_refuses_other_data(rows, complaint):
    model, base = trained("pca", np.arange(600))
    with pytest.raises(InputError, match=complaint):
        evolve(model, base, X[rows], Y[rows])


def test_evolving_on_a_part_of_the_data_does_not_forget_the_rest(tuned):
    model, base = tuned
    y = Y[OLD[:60]]
    y[:5] = 2
    evolved = evolve(model, base, X[OLD[:60]], y)
    assert evolved.rounds
    assert evolved.remembered_after > 0.97
    assert len(evolved.base.words) >= len(base.words)


def test_refusals_name_their_cause(tuned):
    model, base = tuned
    perceptron = train(X[OLD], Y[OLD], Recipe.of({"method": "perceptron", "tuning": TUNING}))
    assert remember(perceptron, X[OLD], Y[OLD]) is None
    for call, complaint in [
        (lambda: learn(model, None, X[NEW], Y[NEW]), "needs its base"),
        (lambda: learn(model, trained("pca")[1], X[NEW], Y[NEW]), "another model"),
        (lambda: learn(model, base, X[NEW, :4], Y[NEW]), "64 features"),
        (lambda: learn(model, base, X[NEW], Y[:3]), "one label each"),
        (lambda: learn(model, base, X[NEW], Y[NEW], members=0), "at least one member"),
        (lambda: learn(model, base, X[NEW], Y[NEW], members=10**9), "over the limit"),
        (lambda: learn(perceptron, None, X[NEW], Y[NEW]), "only a committee"),
        (lambda: learn(replace(model, recipe={}), base, X[NEW], Y[NEW]), "its recipe"),
        (lambda: learn(model, replace(base, classes=base.classes + 1), X, Y), "damaged"),
        (lambda: evolve(model, base, X, Y), "does not know 0"),
        (lambda: remember(model, X, Y), "of no other"),
    ]:
        with pytest.raises(InputError, match=complaint):
            call()


def test_one_sample_teaches_a_class_and_the_seed_fixes_the_result(tuned):
    first, second, other = (learn(*tuned, X[:1], np.array(["odd"]), seed=n) for n in (3, 3, 4))
    assert first.model.predict(X[:1]).tolist() == ["odd"]
    assert first.remembered_after > 0.98
    assert first.base.digest == second.base.digest != other.base.digest


def test_the_base_is_bounded_and_balanced(monkeypatch):
    rows = np.concatenate([np.flatnonzero(Y == 0)[:3], np.flatnonzero(Y > 6)])
    model, base = trained("pca", rows, remember=93)
    assert np.bincount(base.classes).tolist() == [3, 30, 30, 30]
    assert base.seen.tolist() == np.unique(Y[rows], return_counts=True)[1].tolist()
    assert np.mean(model.fixed.decide(base.words).classes == base.classes) > 0.97
    learned = learn(model, base, X[Y == 1], Y[Y == 1])
    assert np.bincount(learned.base.classes).tolist() == [3, 23, 23, 22, 22]
    assert trained("pca", rows, remember=0)[1] is None
    monkeypatch.setattr(base_module, "MAX_BASE_BYTES", 64 * 10)
    assert len(remember(model, X[rows], Y[rows]).words) == 10


@pytest.mark.parametrize("top", [100, 30_000, 4_000_000, 2**31 - 1, -(2**31)])
def test_the_base_holds_words_of_every_width(top):
    x, y = np.array([[0, 1], [top, 3], [top // 2, 0]]), np.array([0, 1, 2])
    base = remember(train(x, y, Recipe()), x, y)
    assert base.words[np.argsort(base.classes)].tolist() == x.tolist()


def test_the_model_file_holds_no_sample(tuned, tmp_path):
    save_with_base(*tuned, tmp_path / "m.bw")
    model, base = (tmp_path / "m.bw").read_bytes(), (tmp_path / "m.bw.base").read_bytes()
    assert all(image.tobytes() in base and image.tobytes() not in model for image in X[OLD[:50]])


def test_a_stale_or_damaged_base_is_refused(tuned, tmp_path):
    path = tmp_path / "m"
    assert load_base(tuned[0], path) is None
    save_with_base(*tuned, path)
    with pytest.raises(InputError, match=r"m\.base belongs to another model"):
        load_base(learn(*tuned, X[NEW], Y[NEW]).model, path)
    base_path(path).write_bytes(base_path(path).read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        load_base(tuned[0], path)
    base_path(path).write_bytes(path.read_bytes())
    with pytest.raises(InputError, match="not a Birdwing base"):
        load_base(tuned[0], path)


def test_both_files_are_written_or_neither(tuned, tmp_path):
    path, other = tmp_path / "m", trained("pca")
    save_model(tuned[0], path)
    earlier = path.read_bytes()
    base_path(path).mkdir()
    with pytest.raises(InputError, match="folder"):
        save_with_base(*other, path)
    assert path.read_bytes() == earlier
    assert sorted(tmp_path.iterdir()) == [path, base_path(path)]


def test_a_base_goes_only_when_its_model_is_replaced(tuned, tmp_path):
    path, other = tmp_path / "m", trained("pca")[0]
    save_with_base(*tuned, path)
    save_with_base(tuned[0], None, path)
    assert load_base(tuned[0], path)
    save_with_base(other, None, path)
    assert not base_path(path).exists()
    base_path(path).write_text("someone's notes")
    save_with_base(other, None, path)
    assert base_path(path).read_text() == "someone's notes"


def test_a_class_of_one_sample_is_named_and_not_copied(caplog):
    model, base = trained("pca")
    grown = learn(model, base, X[NEW[:1]], Y[NEW[:1]]).model
    assert f"would be that sample: {Y[NEW[0]]}" in caplog.text
    assert not grown.fixed.vectors(X[NEW[:1]].reshape(1, -1))[0, model.network.outputs :].any()
