import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.neighbors import KNeighborsClassifier

from birdwing_golden.auto.validation import folds, neighbour_groups


def log(recordings, rows=60, interleaved=False):
    """Each recording sits at a place of its own, which says nothing about its class."""
    rng = np.random.default_rng(0)
    owners = np.arange(recordings * rows)
    owners = owners // rows if not interleaved else owners // (2 * rows) * 2 + owners % 2
    x = rng.normal(size=(recordings, 6))[owners] + rng.normal(0, 0.05, (len(owners), 6))
    return x * [1, 1e3, 1, 1e-3, 1, 1], owners % 2, owners


@pytest.mark.parametrize(("recordings", "interleaved"), [(6, False), (40, False), (40, True)])
def test_no_recording_of_a_log_is_on_both_sides(recordings, interleaved):
    x, classes, owners = log(recordings, interleaved=interleaved)
    split = folds(classes, np.random.default_rng(0), 5, groups=neighbour_groups(x, classes))
    assert sum(len(held) for _, held in split) == len(x)
    for kept, held in split:
        assert not set(owners[kept]) & set(owners[held])
        assert set(classes[kept]) == {0, 1}


def test_a_drifting_log_is_held_out_in_stretches():
    x = np.random.default_rng(0).normal(size=(4000, 8)).cumsum(axis=0)
    classes = np.arange(4000) // 100 % 2

    def score(groups):
        split = folds(classes, np.random.default_rng(0), 5, groups=groups)
        fits = [(KNeighborsClassifier(1).fit(x[k], classes[k]), h) for k, h in split if len(h)]
        return np.mean([fit.score(x[held], classes[held]) for fit, held in fits])

    assert score(None) > 0.97
    assert score(neighbour_groups(x, classes)) < 0.65


def test_other_data_has_no_neighbours():
    x, classes, _ = log(40)
    order = np.random.default_rng(0).permutation(len(x))
    assert neighbour_groups(x[order], classes[order]) is None
    assert neighbour_groups(np.zeros_like(x), classes) is None
    for x, classes in load_digits(return_X_y=True), load_wine(return_X_y=True):
        order = x[:, 3].argsort()
        assert neighbour_groups(x, classes) is neighbour_groups(x[order], classes[order]) is None


def test_groups_stay_whole_and_a_class_of_one_group_stays_in_training():
    groups = np.arange(330) // 30
    classes = np.where(groups == 10, 3, np.arange(330) % 3)
    split = folds(classes, np.random.default_rng(0), 5, groups=groups)
    for kept, held in split:
        assert len(held) == 60 and not set(groups[kept]) & set(groups[held])
    assert sorted(np.concatenate([held for _, held in split])) == list(range(300))
