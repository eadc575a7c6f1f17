"""The ``auto`` recipe for a frozen core: the committee that does best within a budget of logic."""

from collections.abc import Sequence
from math import log2

from ..arrays import Array, Ints
from ..frozen.choices import Choice, FrozenSpace
from ..progress import task
from ..recipe import Recipe
from .choices import Space
from .search import LEAST_HELD, Trainer, Trials

PRICE_OF_DOUBLING = 0.002
"""With no size given, how much twice the logic must lower the validation loss."""

_ENOUGH_HELD = 8000
"""On a table, two seeds of a pruned committee differ by more than most choices do."""


def choose_frozen_recipe(
    x: Array, classes: Ints, recipe: Recipe, seed: int, train: Trainer, groups: Ints | None = None
) -> Recipe:
    """As ``choose_recipe``, for a ``recipe`` that is frozen."""
    pinned = recipe.model_dump(exclude_unset=True, exclude_none=True, exclude={"method"})
    space = Space(x.shape[1:], int(classes.max()) + 1, pinned)
    choices = FrozenSpace(space.features, space.classes, space.is_image, recipe.max_lut)
    trials = Trials(space, x, classes, seed, train, groups, 1 if space.is_image else _ENOUGH_HELD)
    stages = choices.stages(len(x)) if trials.held >= LEAST_HELD else []
    best = choices.first(len(x))
    with task("Choosing a recipe", len(stages)) as advance:
        for stage in stages:
            best = _winner(choices, trials, best, stage(best))
            advance(1)
    return space.pinned_recipe(choices.settings(best, len(x)))


def _winner(choices: FrozenSpace, trials: Trials, best: Choice, rivals: Sequence[Choice]) -> Choice:
    """The rival that beats ``best`` by most, or else ``best``."""
    samples, folds = len(trials.folds[0][0]), len(trials.folds)
    recipes = {
        one: trials.space.pinned_recipe(choices.settings(one, samples, folds))
        for one in (best, *rivals)
    }
    if len(set(recipes.values())) == 1:
        return best
    trials.run([one for one in dict.fromkeys(recipes.values()) if one not in trials.verdicts])
    chance = trials.verdicts[recipes[best]].chance

    def cost(choice: Choice) -> float:
        price = PRICE_OF_DOUBLING * log2(choice.size)
        doubt = 0 if choice == best or choice.size < best.size else chance
        return trials.verdicts[recipes[choice]].loss + price + doubt

    return min(recipes, key=cost)
