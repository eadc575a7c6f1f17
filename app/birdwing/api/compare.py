"""Fixed against float: accuracy for each class and weight width, and where the error arises."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from birdwing_golden.arrays import Array, Floats, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.guard import REJECTED
from birdwing_golden.network.guarded import guard_of, with_guard
from birdwing_golden.network.model import Label, Model
from birdwing_golden.progress import task
from birdwing_golden.training.quantise import with_weight_bits
from birdwing_golden.transforms.probes import snr_db
from birdwing_golden.transforms.transform import Transform

from ..data import Data, Source, load_data
from ..data.labels import class_indices, require_known, rms_error
from .rounding import LayerError, clipped_inputs, layer_errors
from .signals import is_stream

_CLASS_WIDTHS = (2, 3, 4, 5, 6, 7, 8, 10, 12)
_VALUE_WIDTHS = range(6, 20, 2)

_WIDTH_MACS = 5_000_000_000
_LEAST_WIDTH_SAMPLES = 1500
"""Each default width is scored on as many samples as that many products allow, or on this many."""

_CLOSE_CALLS = 2 / 3


@dataclass(frozen=True)
class Width:
    """The model with all its weights rounded to one width, and not tuned again."""

    bits: int
    accuracy: float | None = None
    agreement: float | None = None
    snr_db: float | None = None


@dataclass(frozen=True)
class Recall:
    """The share of one class's samples that each model gets right, and that a guard rejects."""

    label: Label
    samples: int
    float_recall: float
    fixed_recall: float
    rejected: float | None


@dataclass(frozen=True)
class OutputError:
    """One output of a model that fits values, numbered from 1."""

    output: int
    snr_db: float
    float_rms_error: float | None
    fixed_rms_error: float | None


@dataclass(frozen=True, eq=False)
class Comparison:
    """What ``compare`` found. A figure is ``None`` where the model or the data cannot give it.

    The outputs are each sample's class index before any guard or, from a model with no classes,
    its vector. ``width_samples`` says on how many samples each of the ``widths`` was scored.
    """

    model: Model
    data: Data
    float_outputs: Array
    fixed_outputs: Array
    widths: tuple[Width, ...]
    width_samples: int
    narrowest_bits: int | None
    layers: tuple[LayerError, ...]
    clipped_inputs: int
    clipped_samples: int
    float_accuracy: float | None = None
    fixed_accuracy: float | None = None
    agreement: float | None = None
    max_loss: float | None = None
    recalls: tuple[Recall, ...] = ()
    accepted: float | None = None
    accepted_accuracy: float | None = None
    strangers_rejected: float | None = None
    snr_db: float | None = None
    float_rms_error: float | None = None
    fixed_rms_error: float | None = None
    min_snr_db: float | None = None
    outputs: tuple[OutputError, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The figures, as ``birdwing compare --json`` prints them."""
        keys = ["float_accuracy", "fixed_accuracy", "agreement", "max_loss"]
        width_keys, table = ["bits", "accuracy", "agreement"], "recalls"
        if guard_of(self.model):
            keys += ["accepted", "accepted_accuracy", "strangers_rejected"]
        if not self.model.classes:
            keys = ["snr_db", "float_rms_error", "fixed_rms_error", "min_snr_db"]
            width_keys, table = ["bits", "snr_db"], "outputs"
        keys += ["clipped_inputs", "clipped_samples", "narrowest_bits", "width_samples"]
        return {
            "samples": len(self.data),
            **{key: getattr(self, key) for key in keys},
            table: [asdict(row) for row in getattr(self, table)] or None,
            "widths": [{key: getattr(width, key) for key in width_keys} for width in self.widths],
            "layers": [asdict(layer) for layer in self.layers],
        }


def compare(
    model: Model,
    data: Source,
    *,
    bits: Sequence[int] | None = None,
    max_loss: float = 0.005,
    min_snr_db: float = 60.0,
) -> Comparison:
    """Score the integer model against the float one, as it is and with weights of each of ``bits``.

    The narrowest width is the first that loses at most ``max_loss`` of the float accuracy, or of
    the agreement if there are no labels. With no classes, it must keep ``min_snr_db``. On a large
    job a classifier's default widths are estimated; those named in ``bits`` never are.
    """
    if not 0 <= max_loss <= 1:
        raise InputError(f"the loss is a fraction from 0 to 1, not {max_loss}")
    if outside := [width for width in bits or () if not 2 <= width <= 32]:
        raise InputError(f"weights take 2 to 32 bits, not {outside[0]}")
    data = load_data(data, "test", model=model)
    if model.classes and data.y is not None and not guard_of(model):
        require_known(data.y, model.classes)
    if is_stream(model, data):
        raise InputError("compare takes labelled clips or windows, not one long recording")
    scaled, words = model.scale(data.x), model.words(data.x)
    if model.classes:
        affordable = max(_WIDTH_MACS // model.network.macs, _LEAST_WIDTH_SAMPLES)
        widths, most = (_CLASS_WIDTHS, affordable) if bits is None else (bits, len(data))
        figures = _of_classes(model, data, scaled, words, sorted(set(widths)), most, max_loss)
    else:
        figures = _of_values(
            model, data, sorted(set(_VALUE_WIDTHS if bits is None else bits)), min_snr_db
        )
    clipped = clipped_inputs(model, scaled, words)
    return Comparison(
        model,
        data,
        layers=layer_errors(model, scaled, words),
        clipped_inputs=int(clipped.sum()),
        clipped_samples=int(np.count_nonzero(clipped)),
        **figures,
    )


def _of_classes(
    model: Model,
    data: Data,
    scaled: Array,
    words: Ints,
    widths: list[int],
    most: int,
    max_loss: float,
) -> dict[str, Any]:
    guard, plain = guard_of(model), with_guard(model, None)
    truth = None if data.y is None else class_indices(data.y, model.classes)
    # A guard is there for samples of unknown classes, so with one they are not errors.
    known = np.full(len(data), True) if truth is None or not guard else truth >= 0
    labelled = truth is not None and known.any()

    with task("Comparing", len(widths) + 2) as advance:
        exact = model.network.decide(scaled)
        advance(1)
        rounded = plain.fixed.decide(words).classes
        advance(1)
        right = exact.classes == truth
        float_accuracy = _share(right[known]) if labelled else None
        rows, weights = _telling_samples(exact.margins / (np.abs(exact.scores) + 1e-30), most)
        table = []
        for width in widths:
            answers = with_weight_bits(plain, width).fixed.decide(words[rows]).classes
            accuracy = None
            if truth is not None and labelled:
                gained = weights[answers == truth[rows]].sum() - weights[right[rows]].sum()
                accuracy = float(np.clip((right.sum() + gained) / known.sum(), 0, 1))
            agreement = 1 - weights[answers != exact.classes[rows]].sum() / len(data)
            table.append(Width(width, accuracy, float(agreement)))
            advance(1)

    least = (1 if float_accuracy is None else float_accuracy) - max_loss - 1e-12
    scores = [row.accuracy if labelled else row.agreement for row in table]
    enough = (row.bits for row, score in zip(table, scores, strict=True) if (score or 0) >= least)
    figures: dict[str, Any] = {
        "float_outputs": exact.classes,
        "fixed_outputs": rounded,
        "widths": tuple(table),
        "width_samples": len(rows),
        "narrowest_bits": next(enough, None),
        "float_accuracy": float_accuracy,
        "fixed_accuracy": _share((rounded == truth)[known]) if labelled else None,
        "agreement": _share(rounded == exact.classes),
        "max_loss": max_loss,
    }
    rejected = model.fixed.decide(words).classes == REJECTED if guard else None
    if rejected is not None:
        figures["accepted"] = _share(~rejected[known])
        figures["strangers_rejected"] = _share(rejected[~known])
        if labelled:
            figures["accepted_accuracy"] = _share((rounded == truth)[known & ~rejected])
    if truth is not None:
        figures["recalls"] = _recalls(model, truth, right, rounded == truth, rejected)
    return figures


def _telling_samples(margins: Floats, most: int) -> tuple[Ints, Floats]:
    """At most ``most`` samples, and how many each stands for.

    Rounding changes the closest calls first, so those are all taken, and the rest are thinned.
    """
    if len(margins) <= most:
        return np.arange(len(margins)), np.ones(len(margins))
    close, clear = np.split(np.argsort(margins, kind="stable"), [round(_CLOSE_CALLS * most)])
    count = most - len(close)
    drawn = clear[(2 * np.arange(count) + 1) * len(clear) // (2 * count)]
    return np.append(close, drawn), np.repeat([1, len(clear) / count], [len(close), count])


def _recalls(
    model: Model, truth: Ints, in_float: Array, in_fixed: Array, rejected: Array | None
) -> tuple[Recall, ...]:
    def count(marked: Array) -> list[int]:
        return list(
            np.bincount(truth[marked & (truth >= 0)], minlength=len(model.classes)).tolist()
        )

    sizes, floats, fixeds = count(truth >= 0), count(in_float), count(in_fixed)
    lost = None if rejected is None else count(rejected)
    return tuple(
        Recall(label, size, floats[n] / size, fixeds[n] / size, lost[n] / size if lost else None)
        for n, (label, size) in enumerate(zip(model.classes, sizes, strict=True))
        if size
    )


def _of_values(model: Model, data: Data, widths: list[int], min_snr_db: float) -> dict[str, Any]:
    """A transform's outputs are one signal. Any other model is as good as its worst output."""
    exact, rounded = model.predict(data.x, fixed=False), model.predict(data.x)
    apart = exact.shape[1] > 1 and not Transform.of(model)

    def worst_snr_db(outputs: Array) -> float:
        return min(map(snr_db, exact.T, outputs.T)) if apart else snr_db(exact, outputs)

    table = []
    with task("Comparing", len(widths)) as advance:
        for width in widths:
            outputs = with_weight_bits(model, width).predict(data.x)
            table.append(Width(width, snr_db=worst_snr_db(outputs)))
            advance(1)
    enough = (row.bits for row in table if row.snr_db is not None and row.snr_db >= min_snr_db)
    figures = {
        "float_outputs": exact,
        "fixed_outputs": rounded,
        "widths": tuple(table),
        "width_samples": len(data),
        "narrowest_bits": next(enough, None),
        "snr_db": worst_snr_db(rounded),
        "float_rms_error": rms_error(exact, data.y),
        "fixed_rms_error": rms_error(rounded, data.y),
        "min_snr_db": min_snr_db,
    }
    rows = []
    for n in range(exact.shape[1] * apart):
        wanted = None if data.y is None else data.y.reshape(exact.shape)[:, n]
        errors = (rms_error(outputs[:, [n]], wanted) for outputs in (exact, rounded))
        rows.append(OutputError(n + 1, snr_db(exact[:, n], rounded[:, n]), *errors))
    return figures | {"outputs": tuple(rows)}


def _share(marks: Array) -> float | None:
    return float(marks.mean()) if len(marks) else None
