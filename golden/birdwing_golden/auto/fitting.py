"""Keeping the ``auto`` recipe within a chip. A choice that is too large shrinks until it fits."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeAlias

import numpy as np

from ..arrays import Array, Ints
from ..committee.assembly import train_committee_model
from ..errors import CheckError
from ..network.model import Model
from ..progress import listening
from ..recipe import Recipe, Tuning
from ..training.scaling import fit_scaling
from .choices import Choice, Space

Shortage: TypeAlias = Callable[[Model], str | None]
"""``None`` if a model's core fits the chip. Otherwise words that begin "does not fit"."""

_FIRST_BITS = (8, 6)
"""Weights narrow this far before the network does, since that seldom costs any accuracy."""
_TRADED_BITS = (8, 6, 4)
_SHRINKING = 15 / 16
_LEAST_FANOUT = 4
_UNTRAINED = Tuning(start="random", epochs=1, min_steps=1)


class Limit:
    """What ``shortage`` allows of ``space``. With no such test, everything.

    A core's size follows from a model's shape and widths alone, so each is judged untrained.
    """

    def __init__(self, space: Space, x: Array, classes: Ints, shortage: Shortage | None) -> None:
        self._space, self._shortage, self._samples = space, shortage, len(x)
        self._few = x[np.unique(classes, return_index=True)[1]]
        self._scaling = cache(lambda settings: fit_scaling(x, settings))
        self._lack = cache(self._judge)
        self._binds = False

    def first(self, choice: Choice) -> Choice:
        """``choice``, shrunk to fit, or ``CheckError`` about the smallest model of all."""
        smallest = replace(choice, fanouts=(), members=1, functions=1, bits=_TRADED_BITS[-1])
        if fitting := self.within([choice, replace(choice, fanouts=()), smallest]):
            return fitting[0]
        raise CheckError(f"even the smallest model for this data {self._lacks(smallest)}")

    def within(self, choices: Sequence[Choice]) -> list[Choice]:
        """Each choice, or the nearest to it that fits, if any of its kind does."""
        ladders = [_narrower(choice) for choice in choices]
        return self._largest([[*ladder, *_smaller(ladder[-1])] for ladder in ladders])

    def trades(self, best: Choice) -> list[Choice]:
        """Where the chip has set the size: the largest networks with wider and narrower weights."""
        if not self._binds:
            return []
        fanouts = (2 * best.fanouts[0], *best.fanouts[1:]) if best.fanouts else ()
        functions = best.functions * (1 if fanouts else 2)
        large = [replace(best, fanouts=fanouts, functions=functions, bits=n) for n in _TRADED_BITS]
        return self._largest([[choice, *_smaller(choice)] for choice in large])

    def _largest(self, ladders: list[list[Choice]]) -> list[Choice]:
        """The first that fits of each list. They run from large to small."""
        found = []
        for ladder in ladders:
            place = 0
            if self._lacks(ladder[0]):
                self._binds = True
                place = bisect_left(ladder, True, key=lambda choice: not self._lacks(choice))
            found += ladder[place : place + 1]
        return found

    def _lacks(self, choice: Choice) -> str | None:
        if not self._shortage:
            return None
        recipe = self._space.recipe(choice, self._samples, work=0)
        return self._lack(recipe.model_copy(update={"tuning": _UNTRAINED}))

    def _judge(self, recipe: Recipe) -> str | None:
        assert self._shortage
        scaling = self._scaling(recipe.input_for(self._few.shape[1:]))
        classes, rng = np.arange(len(self._few)), np.random.default_rng(0)
        with listening(None):
            labels = tuple(classes.tolist())
            model = train_committee_model(self._few, classes, labels, scaling, recipe, rng)
        return self._shortage(replace(model, interval=recipe.interval))


def _narrower(choice: Choice) -> list[Choice]:
    return [choice, *(replace(choice, bits=bits) for bits in _FIRST_BITS if bits < choice.bits)]


def _smaller(choice: Choice) -> Iterator[Choice]:
    """Ever smaller networks: with fewer members, then narrower shared layers, then smaller
    subspaces."""
    while True:
        widest = max(choice.fanouts, default=0)
        if choice.members > 1:
            choice = replace(choice, members=choice.members - 1)
        elif widest > max(_LEAST_FANOUT, choice.functions):
            fanouts = list(choice.fanouts)
            fanouts[fanouts.index(widest)] = int(widest * _SHRINKING)
            choice = replace(choice, fanouts=tuple(fanouts))
        elif choice.functions > 1:
            choice = replace(choice, functions=choice.functions - 1)
        else:
            return
        yield choice
