"""Holding windows out for validation, so that none overlaps a window that is trained on."""

import numpy as np

from ..arrays import Ints

FOLDS = 5

_LEAST_GROUPS = 3


def signal_folds(
    classes: Ints, groups: Ints | None, overlap: int, rng: np.random.Generator
) -> list[tuple[Ints, Ints]]:
    """Ways to hold about a fifth out, as ``(training, held)``. No class is missing from training.

    Groups stay whole where a class has enough of them. Any other class is cut into runs of
    consecutive windows, and the ``overlap`` windows on each side of a held run are left out.
    """
    places = np.full(len(classes), -1)
    members = [np.flatnonzero(classes == number) for number in range(classes.max() + 1)]
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        dealt, turn = np.full(groups.max() + 1, -1), 0
        for own in members:
            if len(present := rng.permutation(np.unique(groups[own]))) >= _LEAST_GROUPS:
                new = present[dealt[present] < 0]
                dealt[new] = (turn + np.arange(len(new))) % FOLDS
                places[own], turn = dealt[groups[own]], turn + len(new)
    folds: list[tuple[Ints, Ints]] = []
    for fold in range(FOLDS):
        held, kept = places == fold, places != fold
        for own in members:
            if places[own[0]] < 0:
                start, stop = (len(own) * edge // FOLDS for edge in (fold, fold + 1))
                held[own[start:stop]] = True
                kept[own[max(start - overlap, 0) : stop + overlap]] = start == stop
            if not kept[own].any():
                held[own], kept[own] = False, True
        if held.any():
            folds.append((np.flatnonzero(kept), np.flatnonzero(held)))
    return folds
