"""Labels stay as the user wrote them, and still match a model's classes from another file."""

from collections import Counter
from collections.abc import Sequence
from typing import Any
from unicodedata import normalize

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Label

from .cells import any_number, indices, is_gap, lacks_number, meaning
from .table import Cells, Table, listed

FEW_CLASSES = 20
"""Up to so many classes are believable, however few the samples."""


def read_labels(table: Table, cells: Cells) -> Array:
    """A column of classes. ``NA`` is a label, except among plain numbers."""
    codes, words = cells.text
    numeric = {isinstance(meaning(word), float) for word in words if not lacks_number(word)}
    missing = [
        lacks_number(word)
        if numeric == {True}
        else not word or (word[0] == "#" and is_gap(word)) or len(word.splitlines()) > 1
        for word in words
    ]
    if any(missing):
        raise table.fault(
            cells, np.array(missing)[codes], "is not a label. Correct it, or give another --label"
        )
    if table.typed and cells.objects is None:
        return cells.values
    if table.typed and cells.objects:
        return one_spelling(np.array(cells.objects, object)[cells.values])
    values = list(map(meaning, words))
    if all(isinstance(value, float) and value % 1 == 0 and abs(value) < 1e15 for value in values):
        return np.array(values).astype(np.int64)[codes]
    return _array(usual_spellings(words, np.bincount(codes)))[codes]


def usual_spellings(words: Sequence[str], counts: Ints) -> list[str]:
    """Each word in the commonest of its spellings."""
    meanings = list(map(meaning, words))
    totals: Counter[tuple[str | float, str]] = Counter()
    for one, word, count in zip(meanings, words, counts.tolist(), strict=True):
        totals[one, normalize("NFC", word.strip())] += count
    usual = dict(sorted(totals, key=lambda pair: (totals[pair], pair[1])))
    return [usual[one] for one in meanings]


def one_spelling(labels: Array) -> Array:
    """Merge the spellings of an array's text labels."""
    if labels.dtype.kind not in "OU":
        return labels
    codes, found = _distinct(labels)
    if not all(isinstance(label, str) for label in found):
        return _array(found)[codes]
    return _array(usual_spellings(found, np.bincount(codes)))[codes]


def check_classes(labels: Array) -> None:
    """Refuse labels that are measurements or identifiers."""
    codes, found = _distinct(labels)
    if len(found) <= FEW_CLASSES:
        return
    values = [any_number(str(label)) for label in found[:1000]]
    fractions = None not in values and any(value % 1 for value in values if value)
    if fractions and np.sum(np.bincount(codes) == 1) > max(len(found) // 4, FEW_CLASSES):
        fault = "the labels look like measurements, not classes"
    elif 2 * len(found) > len(labels):
        fault = f"{len(labels):,} samples have {len(found):,} different labels"
    else:
        return
    raise InputError(
        f"{fault}: name the label's column with --label, or fit values with --recipe function"
    )


def class_indices(labels: Array, classes: Sequence[Label]) -> Ints:
    """The index in ``classes`` of each label, or -1. The text 3 matches the numbers 3 and 3.0."""
    codes, found = _distinct(labels)
    return np.array(indices(map(str, found), list(map(str, classes))), np.int64)[codes]


def require_known(labels: Array, classes: Sequence[Label]) -> None:
    """Refuse data on which a model could only score zero."""
    if class_indices(labels, classes).max() < 0:
        raise InputError(
            f"the model knows none of the labels {listed(map(str, _distinct(labels)[1]))}: "
            f"its classes are {listed(map(str, classes))}"
        )


def accuracy(answers: Ints, labels: Array, classes: Sequence[Label]) -> float:
    """The share of ``answers``, which are class indices, that name their sample's label."""
    return float(np.mean(answers == class_indices(labels, classes)))


def as_classes(labels: Array, classes: Sequence[Label]) -> Array:
    """Spell each label as ``classes`` does. New ones become text if the classes are."""
    text = all(isinstance(one, str) for one in classes)
    codes, found = _distinct(labels)
    places = indices(map(str, found), list(map(str, classes)))
    spelled = [
        classes[place] if place >= 0 else str(label) if text else label
        for label, place in zip(found, places, strict=True)
    ]
    return _array(spelled)[codes]


def _distinct(labels: Array) -> tuple[Ints, list[Any]]:
    """Each label's index among the distinct ones, and those."""
    if labels.dtype.kind not in "OU":
        found, codes = np.unique(labels, return_inverse=True)
        return codes, found.tolist()
    places: dict[Any, int] = {}
    return np.array([places.setdefault(one, len(places)) for one in labels.tolist()]), list(places)


def _array(labels: Sequence[Label]) -> Array:
    # As objects, mixed types stay apart, and one long label does not widen all the others.
    plain = len(set(map(type, labels))) == 1 and max(len(str(one)) for one in labels) <= 64
    return np.array(labels, None if plain else object)


def rms_error(outputs: Array, targets: Array | None) -> float | None:
    """The root mean square distance of ``outputs[sample, output]`` from the targets, if any."""
    if targets is None:
        return None
    if targets.dtype.kind not in "biuf" or targets.size != outputs.size:
        raise InputError(
            f"the model gives {outputs.shape[1]} numbers a sample, "
            f"but y holds {targets.dtype} values of shape {targets.shape}"
        )
    return float(np.sqrt(np.mean((outputs - targets.reshape(outputs.shape)) ** 2)))
