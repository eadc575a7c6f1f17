from dataclasses import replace

import numpy as np
import pytest

from birdwing_golden.errors import InputError
from birdwing_golden.network.model_file import load_model, save_model
from birdwing_golden.network.schema import Column, Schema
from random_models import random_model

SCHEMA = Schema(
    (
        Column("id", "unused", reason="a row counter"),
        Column("heat", fill=20.5, low=18.0, high=29.0),
        Column("maker", "category", ("", "East", "West"), fill=0.0),
        Column("state", "label"),
        Column("serviced", "boolean"),
    )
)


def test_gaps_are_filled_and_categories_spread():
    values = np.array([[19, 2, 1], [np.nan, np.nan, 0], [3.5, -1, 0]])
    assert SCHEMA.encode(values).tolist() == [
        [19, 0, 0, 1, 1],
        [20.5, 1, 0, 0, 0],
        [3.5, 0, 0, 0, 0],
    ]
    assert SCHEMA.feature_names == ("heat", "maker=", "maker=East", "maker=West", "serviced")


def test_a_gap_that_training_never_saw_is_refused():
    with pytest.raises(InputError, match="sample 2 has a gap in column 'serviced'"):
        SCHEMA.encode(np.array([[1, 1, 1], [1, 1, np.nan]]))


def test_the_model_file_keeps_it(tmp_path):
    model = replace(random_model(features=5, shared=(), planes=(5,)), schema=SCHEMA)
    save_model(model, tmp_path / "m.bw")
    assert load_model(tmp_path / "m.bw").schema == SCHEMA
