"""Validation: holding samples out, and judging a committee on them."""

from dataclasses import dataclass
from itertools import pairwise
from math import sqrt

import numpy as np
from scipy.special import softmax

from ..arrays import Array, Floats, Ints
from ..committee.growth import committee_of
from ..committee.regions import even_order
from ..committee.teacher import class_lengths, energies
from ..network.model import Model

FOLDS = 5

_NEAR = 0.45
"""In a log, neighbours differ by less than this share of what any two rows of a class do."""
_JUMP = 4
_LEAST_PAIRS = 30
_JUDGED_PAIRS, _JUDGED_FEATURES = 4096, 64

_CHANCE = 0.4
_TEMPERATURES = 2.0 ** np.arange(-1, 5.5, 0.5)


def folds(
    classes: Ints,
    rng: np.random.Generator,
    count: int = 1,
    most: int | None = None,
    *,
    groups: Ints | None = None,
) -> list[tuple[Ints, Ints]]:
    """``count`` ways to hold a fifth out, as ``(training, held)``, from ``most`` samples in all.

    Both parts have their share of each class, as far as keeping each of the ``groups`` whole
    allows. A class is never missing from training.
    """
    order = even_order(classes, rng)
    firsts = order[np.unique(classes[order], return_index=True)[1]]
    order = order[:most]
    used = np.union1d(order, firsts)
    if groups is None:
        parts = [np.setdiff1d(part, firsts) for part in np.array_split(order, FOLDS)[:count]]
    else:
        places = _fold_of_groups(classes, groups, rng)[used]
        parts = [used[places == fold] for fold in range(count)]
        parts = [_spare(held, used, classes, groups) for held in parts]
    return [(np.setdiff1d(used, held), held) for held in parts]


def _fold_of_groups(classes: Ints, groups: Ints, rng: np.random.Generator) -> Ints:
    """Each sample's fold. Each class deals out its own groups, and so do the mixed groups."""
    _, firsts, owners, sizes = np.unique(groups, True, True, True)
    strata = classes[firsts].astype(np.intp)
    strata[owners[classes != strata[owners]]] = -1
    places, order = np.empty(len(sizes), np.intp), rng.permutation(len(sizes))
    for stratum in np.unique(strata):
        own = order[strata[order] == stratum]
        places[own] = FOLDS * (np.cumsum(sizes[own]) - sizes[own]) // sizes[own].sum()
    return places[owners]


def _spare(held: Ints, used: Ints, classes: Ints, groups: Ints) -> Ints:
    """``held``, less a group for each class that would otherwise be missing from training."""
    while len(lost := np.setdiff1d(classes[held], classes[np.setdiff1d(used, held)])):
        held = held[groups[held] != groups[held[classes[held] == lost[0]][0]]]
    return held


def neighbour_groups(x: Array, classes: Ints) -> Ints | None:
    """Stretches of a log whose neighbouring rows are nearly equal, or ``None`` for other data.

    A row held out from between its neighbours would be no test. So each class is cut into at most
    one stretch for each fold, and at the jumps between recordings if it has any.
    """
    x = x.reshape(len(x), -1)
    x = x[:, :: x.shape[1] // _JUDGED_FEATURES + 1]
    order = np.argsort(classes, kind="stable")
    rng = np.random.default_rng(0)
    shuffled = np.lexsort((rng.random(len(x)), classes))
    pairs = np.flatnonzero(np.diff(classes[order]) == 0)
    if len(pairs) < _LEAST_PAIRS:
        return None
    drawn = pairs[:: len(pairs) // _JUDGED_PAIRS + 1]

    def differences(rows: Ints, at: Ints) -> Floats:
        return np.abs(x[rows[at + 1]].astype(np.float64) - x[rows[at]])

    usual = differences(shuffled, drawn).mean(axis=0)
    weights = np.divide(1, usual * np.count_nonzero(usual), np.zeros(len(usual)), where=usual > 0)
    if not weights.any() or np.mean(differences(order, drawn) @ weights) > _NEAR:
        return None
    groups, start = np.empty(len(x), np.intp), 0
    for own, size in enumerate(np.bincount(classes).tolist()):
        steps = differences(order, np.arange(start, start + size - 1)) @ weights
        cuts = np.searchsorted(_cuts(steps), np.arange(size))
        groups[order[start : start + size]] = own * FOLDS + cuts
        start += size
    return groups


def _cuts(steps: Floats) -> Ints:
    """Near each fifth of a run of rows, the place of the largest step from one to the next."""
    if len(steps) < 2 * FOLDS:
        return np.arange(0)
    edges = (np.arange(1, 2 * FOLDS, 2) * len(steps)) // (2 * FOLDS)
    cuts = np.array([start + steps[start:stop].argmax() for start, stop in pairwise(edges)])
    jumps = steps[cuts] > max(_JUMP * np.median(steps), _NEAR)
    return cuts[jumps] if jumps.any() else np.arange(1, FOLDS) * len(steps) // FOLDS


@dataclass(frozen=True)
class Verdict:
    """Sums over held-out samples. Verdicts add up, as over folds.

    ``lost`` samples are right in float and wrong in fixed point, and ``gained`` ones the reverse.
    """

    samples: int = 0
    errors: int = 0
    brier: float = 0.0
    lost: int = 0
    gained: int = 0

    @classmethod
    def of(cls, model: Model, x: Array, classes: Ints) -> "Verdict":
        readout, scores = committee_of(model), energies(model, model.words(x))
        wrong = readout.decide(scores).classes != classes
        wrong_in_float = model.classify(x, fixed=False) != classes
        return cls(
            len(x),
            int(wrong.sum()),
            _brier(class_lengths(readout, scores), classes),
            int(np.sum(wrong & ~wrong_in_float)),
            int(np.sum(~wrong & wrong_in_float)),
        )

    def __add__(self, other: "Verdict") -> "Verdict":
        return Verdict(*(vars(self)[name] + value for name, value in vars(other).items()))

    @property
    def loss(self) -> float:
        """The integer model's error rate, averaged with a smooth score that varies less."""
        return (self.errors + self.brier) / (2 * self.samples)

    @property
    def chance(self) -> float:
        """About how far the losses of two equally good models differ on these samples."""
        return _CHANCE * sqrt((self.loss + 1 / self.samples) / self.samples)

    @property
    def rounding_loss(self) -> float:
        """The accuracy that fixed point loses against float, plus two standard errors."""
        return (self.lost - self.gained + 2 * sqrt(self.lost + self.gained + 1)) / self.samples


def _brier(lengths: Floats, classes: Ints) -> float:
    """Half the squared error of a softmax over ``[class, sample]``, at its best temperature."""
    logits = (lengths / (lengths.std(axis=0).mean() or 1)).astype(np.float32)
    errors = []
    for temperature in _TEMPERATURES.tolist():
        beliefs = softmax(logits * temperature, axis=0)
        beliefs[classes, np.arange(len(classes))] -= 1
        errors.append(float(np.square(beliefs).sum()) / 2)
    return min(errors)
