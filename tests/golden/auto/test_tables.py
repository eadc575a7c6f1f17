import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

from birdwing_golden.auto.tables import table_recipe
from birdwing_golden.recipe import built_in_recipes, load_recipe
from birdwing_golden.train import train

RECIPES = {name: load_recipe(name) for name in built_in_recipes()}
FIXED = [
    name
    for name, one in RECIPES.items()
    if not (one.method == "auto" or one.fits_values or one.signal)
]


@pytest.mark.parametrize("name", FIXED)
def test_every_recipe_learns_a_table_of_many_units(name):
    x, y = load_wine(return_X_y=True)
    assert (train(x[::2], y[::2], RECIPES[name]).predict(x[1::2]) == y[1::2]).mean() > 0.9


def test_pixels_in_a_row_stay_with_re_entry():
    x, demo = load_digits().data, RECIPES["demo"]
    assert table_recipe(demo, x) == demo
    x[:, 20] *= 1000
    assert table_recipe(demo, x).tuning == demo.table_tuning


def test_auto_stops_early_on_noisy_labels():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 12))
    tuning = train(x, x[:, 0] + rng.normal(0, 1.5, 300) > 0, RECIPES["auto"]).recipe["tuning"]
    assert (tuning["min_steps"], tuning["start"]) == (150, "random")
