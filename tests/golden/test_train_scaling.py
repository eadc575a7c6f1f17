import numpy as np
import pytest

from birdwing_golden.recipe import Input, Recipe
from birdwing_golden.train import train
from birdwing_golden.training.scaling import fit_scaling

STANDARD = Input(scaling="standard", bits=12)
TABLE = Recipe.of(
    {
        "input": STANDARD,
        "shared": [{"fanout": 16}],
        "committee": {"functions": 2, "constant": True, "max_steps": 3, "least_share": 0.03},
        "tuning": {"epochs": 1, "min_steps": 300, "rate": 0.03},
    }
)


@pytest.mark.parametrize("unit", [1.0, -1.0, 100])
@pytest.mark.parametrize("each", [3, 12])
def test_rare_classes_far_out_stay_apart(unit, each):
    rng = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [3000, each, each])
    x = rng.normal(size=(len(classes), 2))
    x[:, 1] += np.array([0, 80, 900])[classes]
    x = (x * unit).astype(type(unit))
    assert train(x, classes, TABLE).predict(x).tolist() == classes.tolist()


def test_outliers_of_any_class_do_not_flatten_a_column():
    rng = np.random.default_rng(0)
    x, classes = rng.standard_cauchy((5000, 40)), rng.integers(3, size=5000)
    gains = [fit_scaling(x, STANDARD, None, given).features.gain for given in (None, classes)]
    assert np.array_equal(*gains)


def test_integer_columns_whose_units_lie_too_far_apart_for_the_core():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(-(2**31), 2**31, 400), rng.integers(2, size=400)])
    y = (x[:, 0] > 0) ^ x[:, 1]
    assert (train(x, y, TABLE).predict(x) == y).mean() > 0.97


@pytest.mark.parametrize(
    ("low", "high", "dtype", "limits"),
    [
        (0, 50, int, (-128, 127)),
        (0, 255, int, (-32_768, 32_767)),
        (-32_000, 32_000, int, (-32_768, 32_767)),
        (0, 30_000, np.int16, (-32_768, 32_767)),
        (0, 30_000, int, (0, 65_535)),
        (0, 65_535, np.uint16, (0, 65_535)),
        (0, 70_000, int, (-(2**23), 2**23 - 1)),
        (-(2**23), 0, int, (-(2**23), 2**23 - 1)),
        (0, 2**32 - 1, int, (0, 2**32 - 1)),
    ],
)
def test_integers_keep_their_bytes_and_get_what_room_those_leave(low, high, dtype, limits):
    x = np.linspace(low, high, 40).round().astype(dtype)[:, None]
    scaling = fit_scaling(x, STANDARD)
    assert (scaling.intake.word.low, scaling.intake.word.high) == limits
    assert scaling.features.gain is None
