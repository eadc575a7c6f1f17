"""Where rounding and saturation arise: in the inputs, and layer by layer."""

from dataclasses import dataclass

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.network.fixed_layer import FixedLayer
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.model import Model

_TRACED_SAMPLES = 2000
_TRACED_VALUES = 1 << 25
_LEAST_TRACED_SAMPLES = 128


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


def layer_errors(model: Model, scaled: Array, words: Ints) -> tuple[LayerError, ...]:
    """From evenly spaced samples, given both as unrounded and as whole input words."""
    network, fixed, intake = model.network, model.fixed, model.intake
    affordable = _TRACED_VALUES // sum(wiring.outputs for wiring in network.wirings)
    stride = -(-len(words) // min(max(affordable, _LEAST_TRACED_SAMPLES), _TRACED_SAMPLES))
    steps = [intake.step(network.word_step), *(layer.step for layer in fixed.layers)]
    # For the input and each layer: the energy of the error and of the signal, clipped, values.
    totals = np.zeros((len(steps), 4))
    for real, whole in zip(*(network.batches(a[::stride]) for a in (scaled, words)), strict=True):
        integers = intake(whole)
        clipped = _clips(np.floor(real + 0.5), intake.shift, intake.output)
        for number, exact in enumerate(network.trace(real)):
            if number:
                layer = fixed.layers[number - 1]
                sums = layer.sums(integers)
                clipped, integers = _clips_in(layer, sums), layer.activate(sums)
            error = integers * steps[number] - exact
            totals[number] += _energy(error), _energy(exact), np.count_nonzero(clipped), exact.size
    formats: list[tuple[str, int | None, int]] = [("input", None, intake.bits)]
    formats += [
        (str(number), scale.weight_bits, scale.output_bits)
        for number, scale in enumerate(model.scales)
    ]
    return tuple(
        LayerError(*format, (error / (signal or 1)) ** 0.5, over / values)
        for format, (error, signal, over, values) in zip(formats, totals.tolist(), strict=True)
    )


def clipped_inputs(model: Model, scaled: Array, words: Ints) -> Ints:
    """For each sample, how many of its features lie outside the range that the model can tell.

    The top of a narrowed word's range, which only rounds up past the last level, is inside.
    """
    intake, counts = model.intake, []
    low, end = intake.output.low << intake.shift, intake.output.high + 1 << intake.shift
    first = model.fixed.layers[0] if scaling_layers(model) else None
    parts = (model.network.batches(a, model.network.wirings[:1]) for a in (scaled, words))
    for real, whole in zip(*parts, strict=True):
        outside = (real < low - 0.5) | (real >= end - 0.5)
        if first:
            outside |= _clips_in(first, first.sums(intake(whole))).T
        counts.append(np.count_nonzero(outside, axis=1))
    return np.concatenate(counts)


def scaling_layers(model: Model) -> int:
    """One if the core's first layer only brings the features to a common scale, else zero."""
    first = model.network.wirings[0]
    return int(first.macs == first.inputs == first.outputs and len(model.scales) > 1)


def _clips_in(layer: FixedLayer, sums: Array) -> Array:
    """A rectifier's zeros are its purpose, so they do not count."""
    clips = _clips(sums, layer.shift, layer.shape.narrowed)
    return clips & (sums > 0) if layer.shape.activation == "relu" else clips


def _clips(sums: Array, shift: int, to: Format) -> Array:
    """Marks the integers that ``narrow`` would saturate."""
    half = (1 << shift) >> 1
    return np.asarray((sums < (to.low << shift) - half) | (sums >= (to.high + 1 << shift) - half))


def _energy(values: Array) -> float:
    rows = np.einsum("vn,vn->v", values, values)
    return float(rows.sum(dtype=np.float64))
