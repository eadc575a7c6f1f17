"""Fixed against float: accuracy at each weight width, and where the error arises."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from birdwing_golden.arrays import Array
from birdwing_golden.errors import InputError
from birdwing_golden.network.fixed_layer import FixedLayer
from birdwing_golden.network.fixed_point import MAX_BITS, Format, narrow
from birdwing_golden.network.model import Model
from birdwing_golden.progress import task
from birdwing_golden.training.quantise import with_weight_bits
from birdwing_golden.transforms.probes import snr_db

from ..data import Data, Source, load_data
from ..data.labels import accuracy, rms_error

_TRACED_SAMPLES = 2000


@dataclass(frozen=True)
class Width:
    """The model with all its weights rounded to one width, and not tuned again."""

    bits: int
    accuracy: float | None = None
    agreement: float | None = None
    snr_db: float | None = None


@dataclass(frozen=True)
class LayerError:
    """``error`` is the distance from the float outputs, as a share of their size.

    It includes the error of earlier layers. ``saturation`` is the share of outputs that clip.
    """

    layer: str
    weight_bits: int | None
    output_bits: int
    error: float
    saturation: float


@dataclass(frozen=True, eq=False)
class Comparison:
    """What ``compare`` found. A figure is ``None`` where the model or the data cannot give it.

    The outputs are each sample's class index or, from a model with no classes, its vector.
    """

    model: Model
    data: Data
    float_outputs: Array
    fixed_outputs: Array
    widths: tuple[Width, ...]
    layers: tuple[LayerError, ...]
    narrowest_bits: int | None
    float_accuracy: float | None = None
    fixed_accuracy: float | None = None
    agreement: float | None = None
    max_loss: float | None = None
    snr_db: float | None = None
    float_rms_error: float | None = None
    fixed_rms_error: float | None = None
    min_snr_db: float | None = None

    def summary(self) -> dict[str, Any]:
        """The figures, as ``birdwing compare --json`` prints them."""
        keys = ["float_accuracy", "fixed_accuracy", "agreement", "max_loss"]
        width_keys = ["bits", "accuracy", "agreement"]
        if not self.model.classes:
            keys = ["snr_db", "float_rms_error", "fixed_rms_error", "min_snr_db"]
            width_keys = ["bits", "snr_db"]
        return {
            "samples": len(self.data),
            **{key: getattr(self, key) for key in (*keys, "narrowest_bits")},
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
    the agreement if there are no labels. With no classes, it must keep ``min_snr_db``.
    """
    if not 0 <= max_loss <= 1:
        raise InputError(f"the loss is a fraction from 0 to 1, not {max_loss}")
    if bits is None:
        bits = (2, 3, 4, 5, 6, 7, 8, 10, 12) if model.classes else range(6, 20, 2)
    if outside := [width for width in bits if not 2 <= width <= 32]:
        raise InputError(f"weights take 2 to 32 bits, not {outside[0]}")
    data = load_data(data, "test", model=model)
    widths = sorted(set(bits))

    with task("Comparing", len(widths) + 2) as advance:

        def run(variant: Model, *, fixed: bool = True) -> Array:
            outputs = (variant.classify if model.classes else variant.predict)(data.x, fixed=fixed)
            advance(1)
            return outputs

        def right(outputs: Array) -> float | None:
            return None if data.y is None else accuracy(outputs, data.y, model.classes)

        exact, rounded, rows = run(model, fixed=False), run(model), []
        for width in widths:
            outputs = run(with_weight_bits(model, width))
            rows.append(
                Width(width, right(outputs), float(np.mean(outputs == exact)))
                if model.classes
                else Width(width, snr_db=snr_db(exact, outputs))
            )

    if model.classes:
        float_accuracy = right(exact)
        least = (1 if float_accuracy is None else float_accuracy) - max_loss - 1e-12
        scores = [row.agreement if data.y is None else row.accuracy for row in rows]
        figures = {
            "float_accuracy": float_accuracy,
            "fixed_accuracy": right(rounded),
            "agreement": float(np.mean(rounded == exact)),
            "max_loss": max_loss,
        }
    else:
        least, scores = min_snr_db, [row.snr_db for row in rows]
        figures = {
            "snr_db": snr_db(exact, rounded),
            "float_rms_error": rms_error(exact, data.y),
            "fixed_rms_error": rms_error(rounded, data.y),
            "min_snr_db": min_snr_db,
        }
    enough = (w for w, s in zip(widths, scores, strict=True) if s is not None and s >= least)
    layers = _layer_errors(model, data.x[:: -(-len(data) // _TRACED_SAMPLES)])
    return Comparison(
        model, data, exact, rounded, tuple(rows), layers, next(enough, None), **figures
    )


def _layer_errors(model: Model, x: Array) -> tuple[LayerError, ...]:
    network, fixed, intake = model.network, model.fixed, model.intake
    steps = [intake.step(network.word_step), *(layer.step for layer in fixed.layers)]
    # For the input and each layer: the energy of the error and of the signal, clipped, values.
    totals = np.zeros((len(steps), 4))
    for scaled in network.batches(model.features.scale(x)):
        words = intake.word.round(scaled.astype(np.float64))
        integers = fixed.trace(words)
        whole = np.floor(scaled + 0.5).clip(-(2.0**60), 2.0**60)
        clipped = [
            _clipped(whole, intake.shift, intake.output),
            *map(_clipped_in, fixed.layers, integers),
        ]
        for number, exact in enumerate(network.trace(scaled)):
            error = integers[number] * steps[number] - exact
            energies = (np.square(values, dtype=np.float64).sum() for values in (error, exact))
            totals[number] += (*energies, clipped[number], exact.size)
    formats: list[tuple[str, int | None, int]] = [("input", None, intake.bits)]
    formats += [
        (str(number), scale.weight_bits, scale.output_bits)
        for number, scale in enumerate(model.scales)
    ]
    return tuple(
        LayerError(*format, (error / (signal or 1)) ** 0.5, over / values)
        for format, (error, signal, over, values) in zip(formats, totals.tolist(), strict=True)
    )


def _clipped_in(layer: FixedLayer, x: Array) -> int:
    """A rectifier's zeros are its purpose, so they do not count."""
    sums = layer.sums(x)
    if layer.shape.activation == "relu":
        sums = np.maximum(sums, 0)
    return _clipped(sums, layer.shift, layer.shape.narrowed)


def _clipped(sums: Array, shift: int, to: Format) -> int:
    free = narrow(sums.astype(np.int64), shift, Format(MAX_BITS, signed=True))
    return int(np.count_nonzero((free < to.low) | (free > to.high)))
