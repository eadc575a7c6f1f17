"""Validation: holding samples out, and judging a committee on them."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
from scipy.special import softmax

from ..arrays import Array, Floats, Ints
from ..committee.growth import committee_of
from ..committee.regions import even_order
from ..network.model import Model

FOLDS = 5

_CHANCE = 0.4
_TEMPERATURES = 2.0 ** np.arange(-1, 5.5, 0.5)


def folds(
    classes: Ints, rng: np.random.Generator, count: int = 1, most: int | None = None
) -> list[tuple[Ints, Ints]]:
    """``count`` ways to hold a fifth out, as ``(training, held)``, from ``most`` samples in all.

    Both parts have their share of each class, and a class is never missing from training.
    """
    order = even_order(classes, rng)
    firsts = order[np.unique(classes[order], return_index=True)[1]]
    order = order[:most]
    parts = [np.setdiff1d(part, firsts) for part in np.array_split(order, FOLDS)[:count]]
    return [(np.setdiff1d(np.union1d(order, firsts), held), held) for held in parts]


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
        readout, outputs = committee_of(model), model.fixed.vectors(model.words(x)).T
        scores = readout.energies(outputs.astype(np.float64))
        wrong = readout.decide(scores).classes != classes
        wrong_in_float = model.classify(x, fixed=False) != classes
        lengths = np.zeros((len(model.classes), len(x)))
        np.maximum.at(lengths, readout.classes, np.sqrt(scores))
        return cls(
            len(x),
            int(wrong.sum()),
            _brier(lengths, classes),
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
