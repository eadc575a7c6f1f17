from dataclasses import replace

import numpy as np
import pytest

from birdwing_golden.errors import InputError
from birdwing_golden.network.guard import REJECTED, Guard
from birdwing_golden.network.model_file import load_model, save_model
from random_models import random_model, random_words


def test_a_score_passes_at_its_floor_and_at_its_share_rounded_down():
    scores = np.array([[10, 9, 20, 20, 20, -1], [0, 0, 11, 11, 19, -5], [0, 0, 10, 11, -90, -9]])
    assert Guard(10, 64, 7).rejects(scores).tolist() == [False, True, False, True, False, True]
    assert Guard(0, 0, 7, ceiling=10).rejects(scores).tolist() == [0, 0, 1, 1, 1, 0]
    assert not Guard(0, 0, 7).rejects(scores).any()


def test_wide_scores_do_not_overflow():
    scores = np.random.default_rng(0).integers(1 << 58, size=(3, 200))
    expected = [max(s) < sum(s) * 4_000_001 >> 23 for s in scores.T.tolist()]
    assert 40 < sum(expected) < 160
    assert Guard(0, 4_000_001, 23).rejects(scores).tolist() == expected


def test_a_saved_guard_changes_only_the_class(tmp_path):
    plain = random_model()
    readout = replace(plain.network.readout, guard=Guard(1, 40, 7))
    save_model(replace(plain, network=replace(plain.network, readout=readout)), tmp_path / "m")
    words = random_words(plain, 100)
    before, after = (m.fixed.decide(words) for m in (plain, load_model(tmp_path / "m")))
    rejected = readout.guard.rejects(next(plain.fixed.score_batches(words)))
    assert 0 < rejected.sum() < 100
    assert np.array_equal(after.classes, np.where(rejected, REJECTED, before.classes))
    assert np.array_equal(after[1:], before[1:])


@pytest.mark.parametrize(
    "fields", [(-1, 0, 7), (0, 128, 7), (0, 0, 60), (5, 0, 7, 4), (0, 0, 7, 9, 0.9, [3], 3)]
)
def test_impossible_thresholds_are_refused(fields):
    with pytest.raises(InputError, match="guard"):
        Guard(*(np.array(one) if isinstance(one, list) else one for one in fields))
