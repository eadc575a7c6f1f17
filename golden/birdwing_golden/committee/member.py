"""A member of the committee, and re-entry, which trains it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, Ints
from ..recipe import Committee
from .subspace import Subspace, unit_energy

_FUNCTIONS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class Member:
    """One subspace for each class of a region.

    ``base`` lists the region's samples that they were fitted to, with repeats. ``errors`` counts
    the region's errors at each step of re-entry; the subspaces are those of the best step.
    """

    classes: Ints
    subspaces: tuple[Subspace, ...]
    base: Ints
    errors: tuple[int, ...]


def score(subspaces: Sequence[Subspace], samples: Floats) -> Floats:
    """The scores ``[subspace, sample]`` of unit-energy ``samples[sample, feature]``."""
    size = len(subspaces[0].functions)
    at_once = max(_FUNCTIONS_AT_ONCE // size, 1)
    scores = np.empty((len(subspaces), len(samples)), samples.dtype)
    for start in range(0, len(subspaces), at_once):
        group = subspaces[start : start + at_once]
        projections = np.concatenate([subspace.functions for subspace in group]) @ samples.T
        for number, subspace in enumerate(group):
            scores[start + number] = subspace.scores(projections[number * size :][:size])
    return scores


def first_base(classes: Ints, share: float) -> Ints:
    """The leading ``share`` of a region, and the first two samples of every class."""
    return np.union1d(np.arange(round(share * len(classes))), first_two(classes))


def first_two(classes: Ints) -> Ints:
    """The positions of each class's first two samples: the fewest that a subspace is fitted to."""
    order = np.argsort(classes, kind="stable")
    return order[np.arange(len(order)) - np.searchsorted(classes[order], classes[order]) < 2]


def reenter(region: Array, classes: Ints, base: Ints, settings: Committee) -> Member:
    """Fit to the ``base`` of ``region[sample, feature]``, which must hold each of its classes.

    Samples that come out wrong enter the base, again if they are there already, and their classes
    are fitted anew, until none is wrong or ``settings.max_steps`` is reached.
    """
    samples = unit_energy(region)
    present, truth = np.unique(classes, return_inverse=True)
    mendable = np.bincount(truth)[truth] > 1
    counts = np.bincount(base, minlength=len(samples))
    scores = np.empty((len(present), len(samples)), samples.dtype)
    subspaces: dict[int, Subspace] = {}
    errors: list[int] = []
    changed = list(range(len(present)))
    while changed and len(errors) < settings.max_steps:
        for number in changed:
            own = np.flatnonzero((truth == number) & (counts > 0))
            subspaces[number] = Subspace.fit(
                samples[own], counts[own], settings.functions, settings.subspace == "pca"
            )
        scores[changed] = score([subspaces[number] for number in changed], samples)
        wrong = scores.argmax(axis=0) != truth
        errors.append(int(wrong.sum()))
        if errors[-1] < min(errors[:-1], default=len(samples) + 1):
            best, best_counts = tuple(subspaces.values()), counts
        wrong &= mendable
        counts = counts + wrong
        changed = np.unique(truth[wrong]).tolist()
    return Member(present, best, np.repeat(np.arange(len(samples)), best_counts), tuple(errors))
