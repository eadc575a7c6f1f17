"""``train --device`` gives a model whose core fits the chip, with room for the user's own logic."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import birdwing
from birdwing_golden.errors import CheckError
from birdwing_hw.devices import DEVICES
from birdwing_hw.plan.fit import misfit

UP5K = DEVICES["ice40-up5k"]
QUICK = {"method": "auto", "tuning": {"min_steps": 60, "epochs": 1}}


def test_a_model_that_would_be_too_large_shrinks_until_it_fits():
    x, y = make_blobs(260, 60, centers=26, random_state=0)
    recipe = QUICK | {"committee": {"functions": 12}}
    assert "block RAMs" in misfit(birdwing.train((x[:200], y[:200]), recipe), UP5K)
    model = birdwing.train((x[:200], y[:200]), recipe, device=UP5K.name)
    core = birdwing.estimate(model)
    assert core["device"] == UP5K.name and core["estimated_block_rams"] <= 27
    assert core["estimated_lut4"] <= 0.7 * UP5K.lut4
    assert np.mean(model.predict(x[200:]) == y[200:]) > 0.9
    assert "at an interval of 10 clocks" in misfit(replace(model, interval=10), UP5K)


def test_when_nothing_fits_the_message_names_what_is_over_at_the_longest_interval():
    x, y = make_blobs(60, 8000, centers=6, random_state=0)
    wanted = (
        r"smallest model.*ice40-up5k.*longest interval, [\d,]+ clocks.*block RAMs of the allowed"
    )
    with pytest.raises(CheckError, match=wanted):
        birdwing.train((x, y), device=UP5K.name)
