"""The ``auto`` recipe: trials on a validation split choose an ordinary recipe, a key at a time."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, inf, log2
from typing import Protocol

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..arrays import Array, Ints
from ..network.model import Model
from ..progress import listening, task
from ..recipe import Recipe
from .choices import Choice, Space
from .fitting import Limit, Shortage
from .validation import FOLDS, Verdict, folds, neighbour_groups

LEAST_HELD = 20
"""With fewer samples to validate on, nothing is compared."""

MAX_ROUNDING_LOSS = 0.005

PRICE_OF_DOUBLING = 0.001
"""How much a model with twice the weight memory must lower the validation loss."""

_ENOUGH_HELD = 600
_TRIAL_SAMPLES = 20_000
_TRIAL_VALUES = 1 << 24
_TRIAL_WORK = 8e10
_FINAL_WORK = 5e11
_WORTH_WORKERS = 200_000


class Trainer(Protocol):
    def __call__(self, x: Array, y: Array, recipe: Recipe, *, seed: int) -> Model: ...


def choose_recipe(
    x: Array,
    classes: Ints,
    recipe: Recipe,
    seed: int,
    train: Trainer,
    groups: Ints | None = None,
    shortage: Shortage | None = None,
) -> Recipe:
    """The recipe to train ``x`` and its class indices with. What ``recipe`` sets, stays.
    With ``shortage``, only models that fit the chip are tried.

    Budgets count operations, never seconds, so the choice does not depend on the machine's speed
    or on where joblib runs the trials.
    """
    pinned = recipe.model_dump(exclude_unset=True, exclude={"method"})
    space = Space(x.shape[1:], int(classes.max()) + 1, pinned)
    trials = Trials(space, x, classes, seed, train, groups)
    limit = Limit(space, x, classes, shortage)
    # Each stage needs so many samples before its differences stand out from chance.
    needs = {space.distortions: 0, space.scalings: 0, space.shapes: 0, space.decays: 400}
    needs |= {space.sizes: 2000, limit.trades: 400, space.starts: 400}
    needs |= {space.briefs: 0, space.widths: 1000, space.lengths: 2000}
    stages = [stage for stage, least in needs.items() if len(x) >= least]
    best = limit.first(space.first(len(x)))
    if trials.held >= LEAST_HELD:
        with task("Choosing a recipe", len(stages)) as advance:
            for stage in stages:
                best = trials.winner(best, limit.within(stage(best)))
                advance(1)
    # The winner gets the epochs that it was tried with, if the larger budget allows.
    return space.recipe(best, len(x), min(_TRIAL_WORK * len(x) / trials.samples, _FINAL_WORK))


def best_seed(x: Array, classes: Ints, recipe: Recipe, seed: int, train: Trainer) -> int:
    """The seed of the try with the least loss on its training samples, which get fresh noise.

    A small committee cannot fit them all, so that loss ranks the tries with no sample held out.
    """
    assert recipe.tuning
    tuning, rng = recipe.tuning, np.random.default_rng(seed)
    once = recipe.model_copy(update={"tuning": tuning.model_copy(update={"tries": 1})})
    drawn = rng.integers(len(x), size=min(_TRIAL_SAMPLES, ceil(_TRIAL_VALUES / x[0].size)))
    judged = x[drawn]
    if tuning.distortion and x.ndim == 2:
        judged = rng.normal(judged, tuning.distortion.noise * x.std(axis=0))
    seeds = range(seed * tuning.tries, (seed + 1) * tuning.tries)
    calls = (delayed(_trial)(train, once, one, x, classes, judged, classes[drawn]) for one in seeds)
    losses = []
    with task("Trying seeds", tuning.tries) as advance:
        for verdict in Parallel(return_as="generator", batch_size=1)(calls):
            losses.append(verdict.loss)
            advance(1)
    return seeds[np.argmin(losses)]


class Trials:
    """Trains each recipe once on each fold, and keeps the verdicts.

    There are as many folds as it takes to hold out ``enough`` samples.
    """

    def __init__(
        self,
        space: Space,
        x: Array,
        classes: Ints,
        seed: int,
        train: Trainer,
        groups: Ints | None = None,
        enough: int = _ENOUGH_HELD,
    ) -> None:
        self.space, self.seed, self.train = space, seed, train
        most = max(min(_TRIAL_SAMPLES, _TRIAL_VALUES // space.features), FOLDS * space.classes)
        count = min(ceil(enough * FOLDS / len(x)), FOLDS) if len(x) <= most else 1
        groups = neighbour_groups(x, classes) if groups is None else groups
        if groups is not None and len(x) <= most:
            count = FOLDS  # The samples of one group tell little more than one of them does.
        self.folds = [
            (x[kept], classes[kept], x[held], classes[held])
            for kept, held in folds(
                classes, np.random.default_rng(seed), count, most, groups=groups
            )
            if len(held)
        ]
        self.samples = min(len(x), most) * (1 - 1 / FOLDS)
        self.held = sum(len(fold[-1]) for fold in self.folds)
        self.verdicts: dict[Recipe, Verdict] = {}

    def winner(self, best: Choice, rivals: Sequence[Choice]) -> Choice:
        """The rival that beats ``best`` by most, or else ``best``."""
        samples, work = len(self.folds[0][0]), _TRIAL_WORK / len(self.folds)
        recipes = {one: self.space.recipe(one, samples, work) for one in (best, *rivals)}
        if len(set(recipes.values())) == 1:
            return best
        self.run([one for one in dict.fromkeys(recipes.values()) if one not in self.verdicts])

        held = self.verdicts[recipes[best]]

        def cost(choice: Choice) -> float:
            verdict = self.verdicts[recipes[choice]]
            if choice.bits < best.bits and replace(choice, bits=best.bits) == best:
                # Logic grows with the square of the width, so the narrowest that holds wins.
                holds = verdict.loss <= held.loss + held.chance / 2
                safe = verdict.rounding_loss <= MAX_ROUNDING_LOSS
                return -1 / choice.bits if holds and safe else inf
            price = PRICE_OF_DOUBLING * log2(self.space.weight_memory(choice))
            # Stopping early is the safer side to err on, so it need not win by more than chance.
            favoured = choice == best or choice.brief > best.brief
            return verdict.loss + price + (0 if favoured else held.chance)

        return min(recipes, key=cost)

    def run(self, recipes: list[Recipe]) -> None:
        # Starting workers takes longer than all the trials on a small table.
        small = self.folds[0][0].size < _WORTH_WORKERS and len(self.folds) > 1
        verdicts = iter(
            Parallel(n_jobs=1 if small else None, batch_size=1)(
                delayed(_trial)(self.train, recipe, self.seed, *fold)
                for recipe in recipes
                for fold in self.folds
            )
        )
        for recipe in recipes:
            self.verdicts[recipe] = sum((next(verdicts) for _ in self.folds), Verdict())


def _trial(
    train: Trainer, recipe: Recipe, seed: int, x: Array, y: Ints, held_x: Array, held_y: Ints
) -> Verdict:
    # Left in force: a trial that ends must not give BLAS back its threads under one that runs.
    threadpool_limits(1)
    with listening(None):
        return Verdict.of(train(x, y, recipe, seed=seed), held_x, held_y)
