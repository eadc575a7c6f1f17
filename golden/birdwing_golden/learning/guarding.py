"""Setting a guard: samples are held out of training, and its thresholds let most of those pass."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Array, Ints
from ..auto.validation import FOLDS, folds
from ..committee.regions import even_order
from ..errors import InputError
from ..network.guard import REJECTED, Guard, share_bits
from ..network.guarded import with_guard
from ..network.model import Model
from .strangers import synthetic_noise, tuned_against_noise

_ENOUGH_HELD = 2000
_ENOUGH_REJECTED = 20

_BY_FLOOR = 0.1
_BY_CEILING = 0.3
"""Of the real samples that the guard may reject, the parts that the floor and the ceiling take.

An image's values are bounded, so there the ceiling takes none.
"""

_ROOM = 1.25
"""A floor or ceiling that may reject no held-out sample lies this factor beyond them all."""

_ENOUGH_NOISE_REJECTED = 0.999
_MOST_ACCURACY_LOST = 0.005
_TRIED_NOISE = 2000


def hold_out(classes: Ints, accept: float, groups: Ints | None, rng: np.random.Generator) -> Ints:
    """The positions of a fifth of the samples, or of fewer if those are plenty."""
    ((_, held),) = folds(classes, rng, groups=groups)
    if groups is None or len(np.unique(groups[held])) == len(held):
        enough = max(_ENOUGH_HELD, _ENOUGH_REJECTED / (1 - accept)) if accept < 1 else len(held)
        held = held[even_order(classes[held], rng)[: round(enough)]] if len(held) else held
    return np.sort(held).astype(np.int64)


def check_enough(held: int, accept: float) -> None:
    """Refuse to promise a share that so few held-out samples cannot show."""
    if not held or (accept < 1 and not _may_reject(held, accept)):
        needed = FOLDS * ceil(1 / (1 - accept) - 1e-9) if accept < 1 else FOLDS
        raise InputError(
            f"a guard that accepts {accept:g} of real samples is set on a fifth of the data, and "
            f"{held} held-out samples are too few: give about {needed:,} in all, or a lower share"
        )


def held_checksum(words: Ints, earlier: int = 0) -> int:
    return zlib.crc32(words.astype("<i8", order="C").tobytes(), earlier)


def recorded_held(guard: Guard, words: Ints) -> Ints | None:
    """The held-out positions, if ``words`` are all that the model was given, in order."""
    same = len(words) == guard.samples and held_checksum(words[guard.held]) == guard.checksum
    return guard.held if same else None


def add_guard(
    model: Model, words: Ints, classes: Ints, held: Ints, accept: float, rng: np.random.Generator
) -> Model:
    """Guard a model that was trained on all of ``words`` but those at the positions ``held``."""
    record = Guard(0, 0, 1, accept=accept, held=held, samples=len(words))
    record = replace(record, checksum=held_checksum(words[held]))
    trained = np.delete(np.arange(len(words)), held)
    model = replace(model, recipe=model.recipe | {"accept": accept}) if model.recipe else model
    return renew_guard(model, record, words[trained], classes[trained], [words[held]], rng)


def renew_guard(
    model: Model,
    record: Guard,
    words: Ints,
    classes: Ints,
    held: Sequence[Ints],
    rng: np.random.Generator,
    frozen: Sequence[int] = (),
) -> Model:
    """Set the thresholds of ``record`` so that each set of ``held`` words passes often enough.

    If noise would still pass, the model is also tuned against it, on its training ``words``.
    ``frozen`` is as for ``tune``. That is undone if it does not help, or costs accuracy.
    """
    plain = with_guard(model, None)
    with threadpool_limits(1):
        model = with_thresholds(plain, record, held)
        noise = synthetic_noise(plain, words, _TRIED_NOISE, rng)
        before = _rejected_share(model, noise)
        if before >= _ENOUGH_NOISE_REJECTED:
            return model
        if not (tuned := tuned_against_noise(plain, words, rng, frozen)):
            return model
        drawn = rng.permutation(len(words))[: 2 * _ENOUGH_HELD]
        was, now = (
            np.mean(each.fixed.decide(words[drawn]).classes == classes[drawn])
            for each in (plain, tuned)
        )
        tuned = with_thresholds(tuned, record, held)
        helps = _rejected_share(tuned, noise) > before
        return tuned if helps and now >= was - _MOST_ACCURACY_LOST else model


def with_thresholds(model: Model, record: Guard, held: Sequence[Ints]) -> Model:
    """Each threshold is the most lenient that any set of ``held`` words asks for."""
    asked = [_thresholds(model, words, record.accept) for words in held]
    floors, ceilings, shares, bits = zip(*asked, strict=True)
    guard = replace(
        record, floor=min(floors), ceiling=max(ceilings), share=min(shares), share_bits=bits[0]
    )
    return with_guard(model, guard)


def _thresholds(model: Model, words: Ints, accept: float) -> tuple[int, int, int, int]:
    """The floor, the ceiling, the share and its bits."""
    scores = np.maximum(np.concatenate(list(model.fixed.score_batches(words)), axis=1), 0)
    best, bits = scores.max(axis=0), share_bits(len(scores))
    ordered, count = np.sort(best).tolist(), _may_reject(len(words), accept)
    low = int(_BY_FLOOR * count)
    high = int(_BY_CEILING * count) if len(model.features.shape) == 1 else 0
    # A sample that scores nothing, as a blank does in an untuned committee, never passes.
    lowest = max(ordered[low - 1] if low else int(ordered[0] / _ROOM), 1)
    highest = max(ordered[-high] if high else int(ordered[-1] * _ROOM), lowest)
    shares = np.floor(best / np.maximum(scores.sum(axis=0), 1) * (1 << bits))
    shares[(best < lowest) | (best > highest)] = 0
    # The sample on the floor and that on the ceiling each stand for one more to be rejected.
    share = np.sort(shares)[max(count - bool(low) - bool(high) - 1, 0)]
    return lowest, highest, min(int(share), (1 << bits) - 1), bits


def _may_reject(held: int, accept: float) -> int:
    """The ``k`` for which a new sample, which falls below the ``k``-th lowest of ``held`` others
    with probability ``k / (held + 1)``, still passes often enough."""
    return floor((1 - accept) * (held + 1) + 1e-9)


def noise_rejected(model: Model, words: Ints) -> float:
    """The share of synthetic noise, in the range of ``words``, that the model's guard rejects."""
    noise = synthetic_noise(model, words, _TRIED_NOISE, np.random.default_rng(0))
    return _rejected_share(model, noise)


def _rejected_share(model: Model, words: Array) -> float:
    return float(np.mean(model.fixed.decide(words).classes == REJECTED))
