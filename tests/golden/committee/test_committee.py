from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from birdwing import load_data
from birdwing_golden.committee.member import first_base, reenter, score
from birdwing_golden.committee.regions import (
    even_order,
    reference_functions,
    regions,
    train_committee,
)
from birdwing_golden.committee.subspace import Subspace, unit_energy
from birdwing_golden.recipe import Committee, load_recipe
from birdwing_golden.train import train

X, Y = load_digits(return_X_y=True)


def errors(member, x, y):
    return (member.classes[score(member.subspaces, unit_energy(x)).argmax(axis=0)] != y).sum()


@pytest.mark.parametrize("examples", [20, 150])
@pytest.mark.parametrize("centred", [True, False])
def test_a_subspace_scores_as_scikit_learn_and_numpy_do_on_the_multiset(examples, centred):
    samples = unit_energy(X)
    counts = np.random.default_rng(0).integers(1, 4, examples)
    repeated = np.repeat(samples[:examples], counts, axis=0).astype(np.float64)
    if centred:
        pca = PCA(6, svd_solver="full").fit(repeated)
        wanted = 1 - ((samples - pca.inverse_transform(pca.transform(samples))) ** 2).sum(axis=1)
    else:
        wanted = ((samples @ np.linalg.svd(repeated)[2][:6].T) ** 2).sum(axis=1)
    subspace = Subspace.fit(samples[:examples], counts, 6, centred)
    assert np.allclose(score([subspace], samples)[0], wanted, atol=1e-4)


@pytest.mark.parametrize("centred", [True, False])
def test_functions_past_the_rank_of_the_examples_are_zero(centred):
    samples = unit_energy(X[[0, 1, 2, 2, 2]])
    functions = Subspace.fit(samples, np.ones(5, int), 5, centred).functions[:5]
    assert np.allclose(functions @ functions.T, np.diag(np.arange(5) < 3 - centred), atol=1e-5)


@pytest.mark.parametrize("subspace", ["pca", "svd"])
def test_reentry_ends_with_no_errors_and_a_base_with_repeats(subspace):
    member = reenter(X, Y, first_base(Y, 0.1), Committee(subspace=subspace, functions=8))
    assert member.errors[0] > 100 and member.errors[-1] == errors(member, X, Y) == 0
    assert len(member.base) == 180 + sum(member.errors) > len(set(member.base))


def test_contradictory_labels_stop_at_the_cap_and_keep_the_best_step():
    x, y = np.concatenate([X[:300], X[:20]]), np.concatenate([Y[:300], (Y[:20] + 1) % 10])
    member = reenter(x, y, first_base(y, 0.2), Committee(functions=3, max_steps=12))
    assert len(member.errors) == 12
    assert 20 <= errors(member, x, y) == min(member.errors) < member.errors[-1]


@given(st.integers(1, 100_000), st.integers(1, 40), st.sampled_from([0, 0.25, 0.5, 1]))
def test_regions_cover_the_samples_and_overlap_as_asked(samples, members, overlap):
    spans = regions(samples, members, overlap)
    assert (len(spans), spans[0].start, spans[-1].stop) == (min(members, samples), 0, samples)
    assert all(spans) and max(map(len, spans)) <= min(map(len, spans)) + 1
    for one, after in pairwise(spans):
        shared = one.stop - after.start
        assert shared == pytest.approx(overlap * len(one), abs=2 if overlap else 0) and shared >= 0


def test_shuffled_regions_share_out_sorted_and_rare_classes():
    classes = np.repeat([0, 1, 2], [400, 4, 96])
    order = even_order(classes, np.random.default_rng(0))
    assert sorted(order) == list(range(500))
    for region in order.reshape(4, -1):
        assert np.abs(np.bincount(classes[region]) - [100, 1, 24]).sum() == 0


def test_each_member_masters_its_own_overlapping_region():
    settings = Committee(members=3, overlap=0.5, shuffle=False)
    members, records = train_committee(X[:800], Y[:800], settings, np.random.default_rng(0))
    assert [(record.start, record.stop) for record in records] == [(0, 400), (200, 600), (400, 800)]
    for member, record in zip(members, records, strict=True):
        assert errors(member, X[record.start : record.stop], Y[record.start : record.stop]) == 0
        assert record.start == record.base.min() and record.base.max() < record.stop


def test_one_member_reproduces_the_papers_row(mnist_folder):
    training, test = (load_data(mnist_folder, split=split) for split in ("train", "test"))
    paper = load_recipe("paper")
    one = paper.model_copy(update={"committee": paper.committee.model_copy(update={"members": 1})})
    model = train(training.x[:5000], training.y[:5000], one)
    (record,) = model.records
    assert len(record.errors) == 6 and len(set(record.base)) == pytest.approx(1385, abs=5)
    for fixed, tolerance in (False, 0.0005), (True, 0.0015):
        accuracy = (model.predict(test.x, fixed=fixed) == test.y).mean()
        assert accuracy == pytest.approx(0.946, abs=tolerance)


@pytest.mark.parametrize("subspace", ["pca", "svd"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_no_function_is_a_copy_of_a_sample(subspace, shuffle):
    """Class 8 has one sample, and class 9 two, which lie in different regions."""
    (eight, *_), (nine, other, *_) = np.flatnonzero(Y == 8), np.flatnonzero(Y == 9)
    rows = [nine, *np.flatnonzero(Y < 8)[:300], eight, other]
    settings = Committee(subspace=subspace, members=2, functions=6, shuffle=shuffle)
    members, records = train_committee(X[rows], Y[rows], settings, np.random.default_rng(0))
    likeness = unit_energy(reference_functions(members)) @ unit_energy(X[[eight, nine, other]]).T
    assert np.abs(likeness).max() < 0.99
    assert [errors(member, X[[nine, other]], 9) for member in members] == [0, 0]
    assert all(r.start <= r.base.min() and r.base.max() < r.stop for r in records)
    assert all(len(member.errors) < settings.max_steps for member in members)
