"""Quantisation: choosing each layer's steps so that rounding and saturation cost least."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats
from ..network.chain import InputQuantiser, Network
from ..network.fixed_layer import FixedLayer, LayerShape, Scale
from ..network.fixed_point import Format
from ..network.layer import Layer
from ..network.model import Model
from ..network.readout import ReadoutShape

_SAMPLES = 2048
_MACS = 1 << 30
_VALUES = 1 << 14
_CLIPS = 2.0 ** (np.arange(8, -33, -1) / 8)
"""The ranges to try, as multiples of the largest magnitude."""


def calibrate(
    network: Network,
    intake: InputQuantiser,
    words: Array,
    bits: Sequence[tuple[int, int]],
    *,
    kept: Sequence[Scale] = (),
    headroom: float = 1.0,
) -> tuple[Scale, ...]:
    """Choose a scale for each layer's ``(weight bits, output bits)``, from typical ``words``.

    The first layers keep the scales in ``kept``. ``headroom`` leaves room for outputs, and for
    weights in the last layer, that many times larger than those seen.
    """
    outputs = _typical_outputs(network, words)
    return _scales(network, intake, [values * headroom for values in outputs], bits, kept, headroom)


def with_weight_bits(model: Model, bits: int) -> Model:
    """The model with weights of another width, and outputs of the same width and range.

    A layer that only scales the features keeps its own width.
    """
    network, scales = model.network, model.scales
    kept = scales[:1] if network.wirings[0].loops == (1, 1, network.inputs, 1) else ()
    if all(scale.weight_bits == bits for scale in scales[len(kept) :]):
        return model
    ranges = [np.array([layer.step * layer.shape.output.high]) for layer in model.fixed.layers]
    widths = [(bits, scale.output_bits) for scale in scales]
    changed = _scales(network, model.intake, ranges, widths, kept, 1.0, clip_outputs=False)
    return replace(model, scales=changed)


def rounding_error(values: Array, format: Format, step: float) -> float:
    """The energy that rounding to multiples of ``step`` adds, as a share of the values' own."""
    error = format.round(values / step) * step - values
    return float(error @ error / (values @ values or 1))


def thin(values: Array) -> Floats:
    """A bounded random draw of ``values``, with both extremes."""
    flat = values.reshape(-1)
    if len(flat) > _VALUES:
        drawn = flat[np.random.default_rng(0).integers(len(flat), size=_VALUES)]
        flat = np.append(drawn, [flat.min(), flat.max()])
    return flat.astype(np.float64)


def _typical_outputs(network: Network, words: Array) -> list[Floats]:
    count = min(len(words), _SAMPLES, max(_MACS // network.macs, 64))
    drawn = words[np.random.default_rng(0).choice(len(words), count, replace=False)]
    batches = [[thin(y) for y in network.trace(batch)[1:]] for batch in network.batches(drawn)]
    return [thin(np.concatenate(parts)) for parts in zip(*batches, strict=True)]


def _scales(
    network: Network,
    intake: InputQuantiser,
    outputs: Sequence[Floats],
    bits: Sequence[tuple[int, int]],
    kept: Sequence[Scale],
    headroom: float,
    clip_outputs: bool = True,
) -> tuple[Scale, ...]:
    format, step = intake.output, intake.step(network.word_step)
    first_step, readout, scales = step, network.readout, list(kept)
    for number, (layer, values, widths) in enumerate(
        zip(network.layers, outputs, bits, strict=True)
    ):
        if number >= len(kept):
            shape = LayerShape.of(layer, format, *widths)
            last = layer is network.layers[-1]
            weights = thin(layer.weights) * (headroom if last else 1)
            if layer.activation == "sigmoid":
                scale = _scale_to(shape.sigmoid_step, shape, weights, step)
            elif last and readout and readout.kind == "centred":
                units = ReadoutShape(
                    readout.kind, readout.functions, shape.output, network.inputs, intake.output
                )
                scale = _scale_to(first_step * 2.0**units.length_shift, shape, weights, step)
            else:
                scale = _free_scale(layer, shape, weights, values, step, clip_outputs)
            scales.append(scale)
        fixed = FixedLayer.of(layer, scales[number], format, step)
        format, step = fixed.shape.output, fixed.step
    return tuple(scales)


def _scale_to(output_step: float, shape: LayerShape, weights: Floats, input_step: float) -> Scale:
    """The best scale whose narrowed sums have a given step, which leaves only the shift free."""
    steps = output_step / input_step / 2.0 ** np.arange(shape.max_shift + 1)
    shift = int(np.argmin([rounding_error(weights, shape.weight, step) for step in steps]))
    return Scale(shape.weight.bits, shape.output.bits, float(steps[shift]), shift)


def _free_scale(
    layer: Layer,
    shape: LayerShape,
    weights: Floats,
    outputs: Floats,
    input_step: float,
    clip_outputs: bool,
) -> Scale:
    """The scale with the least error in the weights and the outputs together."""
    weight_peak = float(np.abs(weights).max()) or 1.0
    peak = float(np.abs(outputs).max()) or 1.0
    if layer.limit is not None:
        scale = _scale_to(layer.limit / shape.output.high, shape, weights, input_step)
        if scale.shift or weight_peak <= 2 * scale.weight_step * shape.weight.high:
            return scale
    costs = {}
    for weight_step in (_CLIPS * weight_peak / shape.weight.high).tolist():
        weight_error = rounding_error(weights, shape.weight, weight_step)
        sum_step = input_step * weight_step
        fitting = int(np.ceil(np.log2(peak / shape.output.high / sum_step)))
        for wanted in range(fitting - 3 * clip_outputs, fitting + 1):
            shift = min(max(wanted, 0), shape.max_shift)
            error = rounding_error(outputs, shape.output, sum_step * (1 << shift))
            costs[weight_step, shift] = weight_error + error
    return Scale(shape.weight.bits, shape.output.bits, *min(costs, key=costs.__getitem__))
