"""The base of remembered samples, which lets a committee learn without forgetting.

It is training data, so it has a file of its own and never enters a model or a core.
"""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import numpy as np

from ..arrays import Array, Floats, Ints
from ..atomic import replacing_in
from ..errors import InputError
from ..network.guarded import guard_of
from ..network.model import Model
from ..network.model_file import FileKind, read_archive, save_model, write_archive
from ..recipe import Recipe

BASE_FILE = FileKind("Birdwing base", 1)
MAX_BASE_BYTES = 256 << 20

_NEW_TO_OLD = 0.25
_MAX_NEW_WEIGHT = 16


@dataclass(frozen=True, eq=False)
class Base:
    """Input ``words[sample, feature]`` and their ``classes``, for the model with this digest.

    ``seen`` counts the samples of each class that the model has learned from. ``held`` are the
    words on which its guard is set, if it has one, and which it must never train on.
    """

    digest: str
    words: Ints
    classes: Ints
    seen: Ints
    held: Ints | None = None

    def check(self, model: Model, name: object = "the base") -> None:
        """Refuse any model but the one that this base was made for."""
        if self.digest != digest(model):
            raise InputError(f"{name} belongs to another model, or to an earlier state of this one")
        if not (
            all(array.dtype.kind in "iu" for array in (self.words, self.classes, self.seen))
            and self.classes.ndim == 1
            and self.words.shape == (len(self.classes), model.features.count)
            and self.seen.shape == (len(model.classes),)
            and np.array_equal(np.unique(self.classes), np.arange(len(self.seen)))
            and self.seen.min() > 0
            and (self.held is None or self.held.shape[1:] == self.words.shape[1:])
        ):
            raise InputError(f"{name} is damaged: its samples do not fit the model")


@dataclass(frozen=True, eq=False)
class Pool:
    """Samples to learn from, and how many of all those seen each one stands for."""

    words: Ints
    classes: Ints
    weights: Floats
    seen: Ints

    @classmethod
    def of(cls, base: Base | None, words: Ints, classes: Ints) -> "Pool":
        """New samples, after those of ``base``. Where they are few, each counts for more."""
        if base is None:
            return cls(words, classes, np.ones(len(words)), np.bincount(classes))
        seen = np.bincount(classes, minlength=len(base.seen))
        seen[: len(base.seen)] += base.seen
        old = (base.seen / np.bincount(base.classes))[base.classes]
        new = np.clip(base.seen.sum() * _NEW_TO_OLD / len(words), 1, _MAX_NEW_WEIGHT)
        return cls(
            np.concatenate([base.words, words]),
            np.concatenate([base.classes, classes]),
            np.concatenate([old, np.full(len(words), new)]),
            seen,
        )

    def repeats(self, rng: np.random.Generator) -> Ints:
        """How often to take each sample: by its weight, at least once, and twice on average."""
        shares = self.weights / max(self.weights.min(), self.weights.mean() / 2)
        return np.asarray(np.maximum(shares + rng.random(len(shares)), 1).astype(np.int64))

    def base(self, model: Model, held: Ints | None, rng: np.random.Generator) -> Base | None:
        """What ``model`` remembers of the pool, beside the words ``held`` out for its guard."""
        kept = _balanced_draw(self.classes, self.weights, _room(model), rng)
        if not len(kept):
            return None
        return Base(digest(model), self.words[kept], self.classes[kept], self.seen, held)


def remember(model: Model, x: Array, y: Array, *, seed: int = 0) -> Base | None:
    """The base of a model just trained on ``x`` and ``y``, or ``None`` if it keeps none."""
    # Every command opens files through this module, and most need none of training.
    from ..train import labelled
    from .guarding import recorded_held

    if not (room := _room(model)):
        return None
    x, labels, classes = labelled(x, y, model.classes)
    held = None
    if guard := guard_of(model):
        words = compact_words(model, x)
        if (positions := recorded_held(guard, words)) is None:
            raise InputError("a guarded model's base needs the very data that it was trained on")
        held, x, classes = (
            words[positions],
            np.delete(x, positions, 0),
            np.delete(classes, positions),
        )
    seen = np.bincount(classes)
    if labels != model.classes or np.count_nonzero(seen) < len(labels):
        raise InputError("a base needs samples of each of the model's classes, and of no other")
    kept = _balanced_draw(classes, np.ones(len(x)), room, np.random.default_rng(seed))
    return Base(digest(model), compact_words(model, x[kept]), classes[kept], seen, held)


def compact_words(model: Model, x: Array) -> Ints:
    """The input words of ``x``, in the smallest type that holds any word."""
    return model.words(x).astype(_word_type(model), copy=False)


def digest(model: Model) -> str:
    """A checksum of a model's weights and labels, and of how it reads features."""
    checksum = sha256(json.dumps(model.classes).encode())
    arrays = [model.features.offset, model.features.gain]
    arrays += [array for layer in model.network.layers for array in (layer.weights, layer.bias)]
    for array in arrays:
        if array is not None:
            checksum.update(array.astype("<f8").tobytes())
    return checksum.hexdigest()


def base_path(path: Path) -> Path:
    """Where the base of the model file ``path`` lives."""
    return path.with_name(f"{path.name}.base")


def save_with_base(model: Model, base: Base | None, path: Path) -> None:
    """Write both files or neither. With no ``base``, that of a replaced model is removed."""
    beside = base_path(path)
    if base:
        base.check(model)
    with replacing_in(path.parent) as scratch:
        save_model(model, scratch / path.name)
        if base:
            write_archive(base, BASE_FILE, scratch / beside.name)
    if base is None and _owner(beside) not in (None, digest(model)):
        beside.unlink()


def load_base(model: Model, path: Path) -> Base | None:
    """The base beside the model file ``path``, or ``None`` if there is no such file."""
    beside = base_path(path)
    if not beside.exists():
        return None
    base = read_archive(Base, BASE_FILE, beside)
    base.check(model, beside)
    return base


def _owner(file: Path) -> str | None:
    try:
        return read_archive(Base, BASE_FILE, file).digest
    except InputError:
        return None


def _word_type(model: Model) -> np.dtype[np.integer]:
    word = model.intake.word
    return np.min_scalar_type(word.low or word.high)


def _room(model: Model) -> int:
    """How many samples ``model`` remembers: none, or at least one of each class."""
    readout = model.network.readout
    if not (model.recipe and readout and readout.kind != "maximum"):
        return 0
    recipe = Recipe.of(model.recipe)
    wanted = 0 if recipe.prunes else recipe.remember
    fitting = MAX_BASE_BYTES // (model.features.count * _word_type(model).itemsize)
    return wanted and max(min(wanted, fitting), len(model.classes))


def _balanced_draw(classes: Ints, weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Up to ``count`` samples, from each class in turn, and within a class by weight."""
    by_class = np.lexsort((rng.exponential(size=len(classes)) / weights, classes))
    own = classes[by_class]
    ranks = np.arange(len(own)) - np.searchsorted(own, own)
    return by_class[np.argsort(ranks, kind="stable")[:count]]
