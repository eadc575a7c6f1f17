"""Which label each of a network's outputs stands for, judged from labelled samples."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from birdwing_golden.arrays import Ints

_LEAST_ACCURACY = 0.5
_STANDARD_ERRORS = 2.0


def evident_order(winners: Ints, classes: Ints) -> Ints | None:
    """The class of each output, or ``None`` if the samples leave doubt.

    ``winners`` is each sample's highest output, and there are as many classes as outputs. The
    best order must get most samples right, and beat any swap of two labels by more than chance.
    """
    count = int(classes.max()) + 1
    votes = np.bincount(winners * count + classes, minlength=count**2).reshape(count, count)
    order: Ints = linear_sum_assignment(votes, maximize=True)[1]
    votes = votes[:, order]
    right = votes.diagonal()
    kept, swapped = right[:, None] + right, votes + votes.T
    clear = kept - swapped > _STANDARD_ERRORS * np.sqrt(kept + swapped)
    np.fill_diagonal(clear, True)
    return order if clear.all() and right.sum() > _LEAST_ACCURACY * len(classes) else None
