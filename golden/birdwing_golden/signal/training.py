"""From labelled signals to a model: trials on held-out windows choose its front end."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil, inf, log2, prod
from typing import TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Array, Ints
from ..auto.search import LEAST_HELD
from ..auto.validation import Verdict
from ..errors import CheckError, InputError
from ..network.front_end import FrontEnd, Sampling
from ..network.model import Model
from ..network.spectrum import SAMPLE
from ..progress import listening, task
from ..recipe import Recipe
from ..train import labelled, random_source, train
from .augmentation import varied_features
from .choices import Choice, Space
from .holding import signal_folds

Fits: TypeAlias = Callable[[Model], bool]

_HEADROOM = 4
"""Real values are scaled to leave room for signals this many times larger than any seen."""

_PRICE_OF_DOUBLING = 0.002
_DOUBT = 2
"""Chance is this many times larger where the held windows are not independent."""

_ENOUGH_HELD = 1000
_TRIAL_WINDOWS, _TRIAL_VALUES, _TRIAL_COPIES, _TRIAL_STEPS = 6000, 1 << 25, 3, 700
_FINAL_WINDOWS, _FINAL_VALUES, _FINAL_COPIES, _FINAL_STEPS = 100_000, 1 << 30, 32, 15_000


def train_on_signals(
    x: Array,
    y: Array,
    recipe: Recipe,
    sampling: Sampling,
    *,
    groups: Ints | None = None,
    seed: int = 0,
    fits: Fits | None = None,
) -> Model:
    """Train on windows ``x[window, time, channel]`` and their labels ``y``.

    Windows of one of the ``groups`` are never on both sides of a validation split. With ``fits``,
    only a choice whose model passes it can win. A recipe whose method is not ``auto`` gives the
    classifier, and only the front end is chosen.
    """
    if recipe.fits_values or recipe.frozen:
        raise InputError("a model for signals gives classes, and is never frozen")
    x, labels, classes = labelled(x, y)
    if x.ndim > 3:
        raise InputError(f"signals are x[sample, time, channel], not of shape {x.shape}")
    if len(labels) < 2:
        raise InputError(f"training needs two classes or more, but there is only one: {labels[0]}")
    x, rng = x.reshape(*x.shape[:2], -1), random_source(seed)
    plain = _plain_front(x, sampling)
    space = Space(plain.samples(x), plain, sampling.hop is None, recipe)
    with threadpool_limits(1):
        best = _Trials(space, classes, groups, seed, fits).choose()
        front, copies = space.front(best), recipe.signal and recipe.signal.copies
        if not copies:
            room = min(_FINAL_WINDOWS // len(x), _FINAL_VALUES // x.size, _FINAL_COPIES)
            copies = max(room, 1) if best.varied and recipe.method == "auto" else 1
        with task("Analysing signals", copies) as advance:
            parts = [front.windows(space.samples).features]
            for _ in range(copies - 1):
                advance(1)
                parts.append(varied_features(front, space.samples, rng))
        if recipe.method == "auto":
            recipe = space.classifier(best, copies * len(x), _FINAL_STEPS)
        features = np.concatenate(parts).reshape(-1, *front.shape)
        model = train(features, np.tile(y, copies), recipe, seed=seed)
    return replace(model, front=front)


def _plain_front(x: Array, sampling: Sampling) -> FrontEnd:
    """Integers of 16 bits go into the core as they are, and the host scales anything else."""
    _, window, channels = x.shape
    hop = sampling.hop or max(window // 2, 1)
    front = FrontEnd(channels, window, hop, None, sampling.rate, sampling.clips)
    low, high = x.min(axis=(0, 1)).astype(np.float64), x.max(axis=(0, 1)).astype(np.float64)
    whole = x.dtype.kind != "f" or np.array_equal(x, np.rint(x))
    if whole and low.min() >= SAMPLE.low and high.max() <= SAMPLE.high:
        return front
    reach = np.where(high > low, (high - low) / 2, 1) * _HEADROOM
    offset, gain = (low + high) / 2, SAMPLE.high / reach
    return replace(front, offset=tuple(offset.tolist()), gain=tuple(gain.tolist()))


class _Trials:
    """Trains each choice briefly on each fold, and keeps the verdicts."""

    def __init__(
        self, space: Space, classes: Ints, groups: Ints | None, seed: int, fits: Fits | None
    ) -> None:
        self.space, self.seed, self.fits = space, seed, fits
        rng, plain = random_source(seed), space.plain
        overlap = ceil(plain.window / plain.hop) - 1
        most = min(_TRIAL_WINDOWS, _TRIAL_VALUES // space.samples[0].size)
        step = ceil(len(classes) / max(most, 1))
        used = np.concatenate([np.flatnonzero(classes == n)[::step] for n in np.unique(classes)])
        self.samples, self.classes = space.samples[used], classes[used]
        groups = None if groups is None else groups[used]
        folds = signal_folds(self.classes, groups, ceil(overlap / step), rng)
        sizes = np.cumsum([0, *(len(held) for _, held in folds)])
        # Windows of one group are alike, so few groups tell little, however many windows.
        independent = groups is not None and len(np.unique(groups)) == len(groups)
        self.folds = folds[: np.searchsorted(sizes, _ENOUGH_HELD)] if independent else folds
        # In a stream an event comes at any time and loudness, and in noise.
        self.judged_copies = 2 if space.first().events else 1
        self.doubt = 1 if independent else _DOUBT
        self._features: dict[tuple[FrontEnd, int], Array] = {}
        self._verdicts: dict[tuple[FrontEnd, Recipe, bool, int], tuple[Verdict, float]] = {}

    def choose(self) -> Choice:
        space, best = self.space, self.space.first()
        while self.fits and self.folds and self._trial(best, 0)[1] == inf:
            if (smaller := space.smaller(best)) == best:
                raise CheckError("no model for these signals fits the device")
            best = smaller
        if sum(len(held) for _, held in self.folds) < LEAST_HELD:
            return best
        stages = [space.bursts, space.sizes, space.levels, space.bandings]
        stages += [space.networks, space.trainings, space.kinds]
        with task("Choosing a front end", len(stages)) as advance:
            for stage in stages:
                best = self._winner(best, [space.pinned(rival) for rival in stage(best)])
                advance(1)
        return best

    def _winner(self, best: Choice, rivals: Sequence[Choice]) -> Choice:
        """The rival that beats ``best`` by more than chance, and by most, or else ``best``.

        A rival drops out if it is behind after two folds or more, or far behind after one.
        """
        rivals = [rival for rival in rivals if rival != best and self.space.affordable(rival)]
        if not rivals or self._verdict(best, len(self.folds)).loss <= self._chance(best):
            return best  # Not even a faultless rival would win.

        def lead(rival: Choice, folds: int) -> float:
            one, other = (
                self._verdict(c, folds).loss + self._trial(c, 0)[1] for c in (best, rival)
            )
            return one - other

        for folds in range(1, len(self.folds)):
            grace = self._verdict(best, 1).chance if folds == 1 else 0
            rivals = [rival for rival in rivals if lead(rival, folds) > -grace]
        leads = {best: self._chance(best)} | {one: lead(one, len(self.folds)) for one in rivals}
        winner = max(leads, key=leads.__getitem__)
        kept = self.space.front(winner)
        self._features = {key: rows for key, rows in self._features.items() if key[0] == kept}
        return winner

    def _chance(self, choice: Choice) -> float:
        return self._verdict(choice, len(self.folds)).chance * self.doubt

    def _verdict(self, choice: Choice, folds: int) -> Verdict:
        """Over the first ``folds``."""
        return sum((self._trial(choice, fold)[0] for fold in range(folds)), Verdict())

    def _trial(self, choice: Choice, fold: int) -> tuple[Verdict, float]:
        """The verdict on one fold and, from the first, the price of the model's size."""
        front, copies = self.space.front(choice), _TRIAL_COPIES if choice.varied else 1
        recipe = self.space.classifier(choice, copies * len(self.folds[0][0]), _TRIAL_STEPS)
        recipe = recipe.model_copy(update={"accept": None, "device": None})
        if (key := (front, recipe, choice.varied, fold)) not in self._verdicts:
            kept, held = self.folds[fold]
            x = np.concatenate([self._copy(front, number)[kept] for number in range(copies)])
            with listening(None):
                y = np.tile(self.classes[kept], copies)
                model = train(x.reshape(-1, *front.shape), y, recipe, seed=self.seed)
            judged = (self._copy(front, number)[held] for number in range(self.judged_copies))
            verdict = sum((Verdict.of(model, x, self.classes[held]) for x in judged), Verdict())
            too_large = not fold and self.fits and not self.fits(replace(model, front=front))
            price = inf if too_large else _PRICE_OF_DOUBLING * log2(prod(front.shape))
            self._verdicts[key] = verdict, price
        return self._verdicts[key]

    def _copy(self, front: FrontEnd, number: int) -> Array:
        """The features of the windows themselves, by the faster float model, or of a variation."""
        if (front, number) not in self._features:
            if number:
                rows = varied_features(
                    front, self.samples, np.random.default_rng([self.seed, number])
                )
            else:
                rows = np.rint(front.windows(self.samples, fixed=False).features).astype(np.int16)
            self._features[front, number] = rows
        return self._features[front, number]
