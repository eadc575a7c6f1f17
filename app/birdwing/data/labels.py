"""Labels stay as the user wrote them, and still match a model's classes from another file."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Label

from .cells import MISSING, any_number, is_error


def from_text(cells: Sequence[str]) -> Array:
    """Integers if every label prints back the same as one, such as 7 but not 007; else text."""
    if all(_is_plain(cell) and "." not in cell and len(cell) < 16 for cell in set(cells)):
        return np.fromiter(map(int, cells), np.int64, len(cells))
    # As objects, one long label does not widen all the others.
    return np.array(cells, object if max(map(len, cells)) > 64 else None)


def first_missing(cells: Sequence[str]) -> int | None:
    """The first cell that is no one-line label. ``NA`` is one, except among plain numbers."""
    distinct = set(cells)
    markers = {cell for cell in distinct if cell.lower() in MISSING}
    if not (distinct - markers and all(map(_is_plain, distinct - markers))):
        markers &= {""}
    markers |= {cell for cell in distinct if is_error(cell) or len(cell.splitlines()) > 1}
    return next(row for row, cell in enumerate(cells) if cell in markers) if markers else None


def are_measurements(labels: Array) -> bool:
    """Whether the labels are numbers with fractions, of which many occur only once."""
    counts = Counter(map(str, labels.tolist()))
    if sum(count == 1 for count in counts.values()) <= max(len(counts) // 4, 20):
        return False
    values = list(map(any_number, counts))
    return None not in values and any(value % 1 for value in values if value)


def class_indices(labels: Array, classes: Sequence[Label]) -> Ints:
    """The index in ``classes`` of each label, or -1. The text 3 matches the numbers 3 and 3.0."""
    by_text = {str(one): index for index, one in enumerate(classes)}
    by_value = {
        any_number(str(one)): index
        for index, one in enumerate(classes)
        if not isinstance(one, str) or _is_plain(one)
    }
    by_value.pop(None, None)
    texts = [str(label) for label in labels.tolist()]
    known = {text: by_text.get(text, by_value.get(any_number(text), -1)) for text in set(texts)}
    return np.array([known[text] for text in texts], np.int64)


def accuracy(answers: Ints, labels: Array, classes: Sequence[Label]) -> float:
    """The share of ``answers``, which are class indices, that name their sample's label."""
    return float(np.mean(answers == class_indices(labels, classes)))


def as_classes(labels: Array, classes: Sequence[Label]) -> Array:
    """Spell each label as ``classes`` does. New ones become text if the classes are."""
    text = all(isinstance(one, str) for one in classes)
    spelled = [
        classes[index] if index >= 0 else str(label) if text else label
        for label, index in zip(labels.tolist(), class_indices(labels, classes), strict=True)
    ]
    return np.array(spelled, object if len(set(map(type, spelled))) > 1 else None)


def _is_plain(cell: str) -> bool:
    """Whether ``cell`` is a number exactly as Python prints it."""
    value = any_number(cell)
    return value is not None and cell in (str(value), str(int(value)))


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
