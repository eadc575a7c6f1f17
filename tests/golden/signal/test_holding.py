import numpy as np

from birdwing_golden.signal.holding import signal_folds


def folds(classes, groups, overlap):
    return signal_folds(classes, groups, overlap, np.random.default_rng(0))


def test_groups_stay_whole_and_each_window_is_held_once():
    groups, classes = np.arange(210) // 30, np.arange(210) // 10 % 3
    found = folds(classes, groups, 1)
    assert all(not set(groups[kept]) & set(groups[held]) for kept, held in found)
    assert sorted(np.concatenate([held for _, held in found])) == list(range(210))


def test_a_class_with_one_recording_is_held_in_runs_that_overlap_no_training_window():
    classes = np.arange(100) // 50
    for kept, held in folds(classes, classes, 3):
        assert np.bincount(classes[held]).tolist() == [10, 10]
        alike = classes[kept, None] == classes[held]
        assert np.abs(kept[:, None] - held)[alike].min() == 4


def test_a_class_too_short_to_cut_is_only_trained_on():
    classes = np.array([0] * 40 + [1] * 2)
    assert all({40, 41} <= set(kept) for kept, _ in folds(classes, None, 3))
