"""Evolution: a committee works off its errors on everything that it has learned.

No member is added and every width stays, so the result loads into the same core.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Array, Ints
from ..errors import InputError
from ..network.guard import Guard
from ..network.model import Model
from ..progress import task
from ..recipe import Tuning
from ..train import random_source
from .base import Base, Pool
from .committee_reentry import CommitteeReentry
from .guarding import recorded_held, renew_guard
from .learn import Learned, Lesson, retune

MAX_ROUNDS = 50
PATIENCE = 5
"""Evolution ends after this many rounds in a row that leave no fewer errors than the best."""

_RETUNINGS = 8
_REPEATS = 2


def evolve(model: Model, base: Base | None, x: Array, y: Array, *, seed: int = 0) -> Learned:
    """Give the model with the fewest errors on ``x``, which is all that it has learned, in order.

    An untuned committee runs committee re-entry. A tuned one is retuned with its errors repeated,
    and for it the order does not matter. Samples held out for a guard stay out, and set it again.
    """
    lesson, rng = Lesson.of(model, base, x, y), random_source(seed)
    model, held = lesson.model, None
    if guard := lesson.guard:
        positions, held = _held(lesson, guard)
        lesson = lesson.without(positions)
    _check_classes(lesson)
    # Data that is only a part of what was learned must not push the rest out.
    earlier = base if base and base.seen.sum() > len(lesson.words) else None
    pool = Pool.of(earlier, lesson.words, lesson.classes)
    with threadpool_limits(1):
        if tuning := lesson.recipe.tuning:
            before = lesson.wrong(model)
            rounds = _retunings(lesson, pool, before, tuning, rng)
        else:
            committee = CommitteeReentry(lesson)
            before = lesson.wrong(model)
            rounds = committee.rounds(before)
        best, history = _best_of(rounds, model, before, int(lesson.contradicted.sum()))
    if guard and held is not None:
        best = renew_guard(best, guard, pool.words, pool.classes, [held], rng)
    after = before if best is model else lesson.wrong(best)
    outcome = lesson.outcome(best, pool.base(best, held, rng), before, after)
    return replace(outcome, rounds=history)


def _held(lesson: Lesson, guard: Guard) -> tuple[Ints, Ints]:
    """Where the guard's held-out samples lie in the lesson, and the words of them all."""
    if (positions := recorded_held(guard, lesson.words)) is not None:
        return positions, lesson.words[positions]
    if not (lesson.recipe.tuning and lesson.base and lesson.base.held is not None):
        raise InputError(
            "evolving needs everything given so far, in order, to find the guard's held-out "
            f"samples: that is {guard.samples:,} samples, and this data is not that"
        )
    held = {row.tobytes() for row in lesson.base.held}
    return np.flatnonzero([row.tobytes() in held for row in lesson.words]), lesson.base.held


def _check_classes(lesson: Lesson) -> None:
    known = len(lesson.model.classes)
    if len(lesson.labels) > known:
        raise InputError(
            f"evolving adds no class, and the model does not know {lesson.labels[known]!r}: "
            "learn it first"
        )
    if len(missing := np.setdiff1d(np.arange(known), lesson.classes)):
        raise InputError(
            "evolving needs everything learned so far, "
            f"but the data has no sample of class {lesson.labels[missing[0]]!r}"
        )


def _best_of(
    rounds: Iterator[tuple[Model, Array]], best: Model, wrong: Array, floor: int
) -> tuple[Model, tuple[int, ...]]:
    """Run until only ``floor`` errors are left, or they stop falling."""
    history = [int(wrong.sum())]
    with task("Evolving") as advance:
        for model, wrong in islice(rounds, MAX_ROUNDS if history[0] > floor else 0):
            if wrong.sum() < min(history):
                best = model
            history.append(int(wrong.sum()))
            advance(1)
            if history[-1] <= floor or len(history) - np.argmin(history) > PATIENCE:
                break
    return best, tuple(history[1:])


def _retunings(
    lesson: Lesson, pool: Pool, wrong: Array, settings: Tuning, rng: np.random.Generator
) -> Iterator[tuple[Model, Array]]:
    """Every layer moves, but for one that scales the features. All keep their scales."""
    model, recipe = lesson.model, lesson.recipe
    scaling = model.network.layers[: -len(recipe.shared) - len(recipe.planes)]
    frozen = [len(layer.weights) for layer in scaling]
    frozen += [0] * (len(model.scales) - len(frozen))
    epochs, steps = max(settings.epochs // 20, 2), -(-settings.min_steps // 4)
    brief = settings.model_copy(update={"epochs": epochs, "min_steps": steps, "decay": 0.0})
    repeats = pool.repeats(rng)
    for _ in range(_RETUNINGS):
        repeats[-len(wrong) :] += _REPEATS * (wrong & ~lesson.contradicted)
        model = retune(model, pool, repeats, brief, frozen, rng)
        wrong = lesson.wrong(model)
        yield model, wrong
