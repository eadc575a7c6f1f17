import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.decomposition import TruncatedSVD
from sklearn.preprocessing import normalize

from birdwing_golden.committee.similar import split, train_on_similar
from birdwing_golden.committee.singular import singular_layer
from birdwing_golden.kernels import butterfly
from birdwing_golden.learning.learn import learn
from birdwing_golden.network.layer import Wiring
from birdwing_golden.recipe import Committee, Shared, load_recipe
from birdwing_golden.train import train

X, Y = load_digits(return_X_y=True)


@pytest.mark.parametrize("whitening", [0, 0.5, 1])
def test_a_kernel_holds_the_singular_vectors_that_scikit_learn_finds(whitening):
    settings = Shared(fanout=6, activation="linear", whitening=whitening)
    weights = singular_layer(Wiring.dense(64, 6), X, settings).weights[:, 0]
    peer = TruncatedSVD(6, algorithm="arpack", random_state=0).fit(normalize(X))
    wanted = np.diag((peer.singular_values_ / peer.singular_values_[0]) ** -whitening)
    overlaps = np.abs(weights @ peer.components_.T)
    assert np.allclose(overlaps / overlaps[0, 0], wanted, atol=0.01)


def test_each_kernel_follows_its_own_inputs_and_is_zero_past_their_rank():
    x = np.random.default_rng(0).normal(size=(50, 2)) @ [[3, 4, 0, 0, 0], [0, 0, 0, 1, 0]]
    weights = singular_layer(butterfly(5, [2], [3])[0], x, Shared(fanout=3)).weights
    assert np.allclose(np.abs(weights[0]) / np.abs(weights).max(), [[0.6, 0.8], [0, 1], [0, 0]])
    assert not weights[1:].any()


def test_compact_classifies_and_learns_with_no_tuning():
    images = X.reshape(-1, 8, 8)
    model = train(images[:1300], Y[:1300], load_recipe("compact"))
    assert len(model.records) == model.members == 12
    assert np.mean(model.predict(images[1500:]) == Y[1500:]) > 0.85
    learned = learn(model, None, images[1300:], Y[1300:], members=2)
    assert learned.model.members == 14 and learned.accuracy_after > learned.accuracy_before
    assert np.array_equal(learned.model.fixed.layers[0].weights, model.fixed.layers[0].weights)


def test_cells_are_equal_and_hold_neighbours():
    places = np.random.default_rng(0).permutation(30)
    cells = split(np.outer(places, [3.0, 4.0]), 3)
    assert sorted(sorted(places[cells == cell]) for cell in range(3)) == [
        list(range(start, start + 10)) for start in (0, 10, 20)
    ]
    assert np.bincount(split(np.ones((6, 2)), 3)).tolist() == [2, 2, 2]


def test_each_member_takes_one_style_of_each_class():
    rng = np.random.default_rng(0)
    styles = rng.permutation(80) % 4
    x = np.eye(4)[styles] + rng.normal(0, 0.05, (80, 4))
    _, records = train_on_similar(x, styles // 2, Committee(members=2, functions=1, base=1), rng)
    taken = [np.unique(styles[record.base]) for record in records]
    assert [(each // 2).tolist() for each in taken] == [[0, 1], [0, 1]]
    assert sorted(np.concatenate(taken)) == [0, 1, 2, 3]
