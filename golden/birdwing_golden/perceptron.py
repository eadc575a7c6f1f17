"""The multilayer perceptron: sigmoid hidden layers, a linear output and squared error.

    z = t + W sigmoid(z before),    e = (v - f)**2 / 2,    de/dv = v - f

Each layer is the common one, with a single position and a radix of all its inputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .arrays import Array, Floats, Ints
from .errors import InputError
from .network.chain import Network
from .network.fixed_layer import Scale
from .network.fixed_point import Format
from .network.layer import Layer, Wiring
from .network.model import Label, Model
from .network.readout import Readout
from .recipe import Perceptron, Recipe, Tuning
from .training.optimiser import AdamW
from .training.quantise import calibrate
from .training.scaling import Scaling
from .training.shaping import random_layer, within_limit
from .training.tuning import tune

SPARE_BITS = 1
"""Output bits kept free, for samples that give more than any seen in training."""

_START_SAMPLES = 256
_SHARED_UNIT_RATIO = 4.0
"""Outputs whose sizes differ by no more than this factor share one unit."""


@dataclass(frozen=True, eq=False)
class SquaredError:
    """The loss against ``targets``: class indices, or real values ``[sample, output]``."""

    targets: Array

    def __call__(self, outputs: Floats, samples: Ints, progress: float, words: Array) -> Floats:
        wanted = self.targets[samples].T
        if wanted.ndim == 1:
            wanted = wanted == np.arange(len(outputs))[:, None]
        return np.asarray((outputs - wanted) / len(samples))


@dataclass(frozen=True, eq=False)
class GradientDescent:
    """The plain rule ``W -= rate * dE/dW``, with any decay added to the gradient."""

    values: Floats
    decay: float

    def step(self, gradient: Floats, rate: float) -> None:
        self.values[...] -= rate * (gradient + self.decay * self.values)


def maximum_readout(classes: int) -> Readout:
    """One output for each class; the highest wins."""
    return Readout("maximum", 1, np.arange(classes), np.zeros(classes, np.int64))


def train_perceptron(
    x: Array,
    classes: Ints,
    labels: tuple[Label, ...],
    scaling: Scaling,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Model:
    """Train the output of each sample's class towards one, and the others towards zero."""
    return with_output_room(_fit(x, classes, labels, scaling, recipe, rng))


def output_units(values: Floats) -> Floats | None:
    """A unit for each output of ``values[sample, output]`` that brings all to one size, so that
    rounding costs each the same share. Gives ``None`` if they are of one size already."""
    sizes = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.abs(values[0]))
    sizes = np.where(sizes > 0, sizes, sizes.max())
    return sizes if sizes.max() > _SHARED_UNIT_RATIO * sizes.min() else None


def fit_function(
    x: Array, values: Floats, scaling: Scaling, recipe: Recipe, rng: np.random.Generator
) -> Model:
    """Approximate ``values[sample, output]``. The model's outputs are in the units of those."""
    if (units := output_units(values)) is not None:
        values = values / units
    centres = values.mean(axis=0)
    spread = float(values.std(axis=0).max() or np.abs(centres).max() or 1)
    targets = ((values - centres) / spread).astype(np.float32)
    model = _fit(x, targets, (), scaling, recipe, rng)

    last, scale = model.network.layers[-1], model.scales[-1]
    step = model.fixed.layers[-1].step * spread
    reach = (1 << scale.output_bits - 1) - 1 + round(np.abs(centres).max() / step)
    bits = Format.holding(-reach, reach).bits
    if bits + SPARE_BITS > 32:
        raise InputError(
            f"the values vary by {spread:g} around {np.abs(centres).max():g}, which 32 bits "
            "cannot resolve: subtract their mean"
        )
    last = replace(
        last,
        weights=last.weights.astype(np.float64) * spread,
        bias=np.asarray(last.bias, np.float64) * spread + centres[:, None],
    )
    scale = replace(scale, output_bits=bits, weight_step=scale.weight_step * spread)
    return replace(with_output_room(_with_last(model, last, scale)), output_units=units)


def with_output_room(model: Model) -> Model:
    """Add ``SPARE_BITS`` to the outputs, and widen any layer whose bias would saturate.

    A bias is as wide as its layer's sums, so wider weights of the same step make room for it.
    """
    last, scale = model.network.layers[-1], model.scales[-1]
    if last.activation != "sigmoid":
        scale = replace(scale, output_bits=scale.output_bits + SPARE_BITS)
        model = _with_last(model, replace(last, limit=None), scale)
    scales, step = [], model.intake.step(model.network.word_step)
    for layer, fixed, scale in zip(
        model.network.layers, model.fixed.layers, model.scales, strict=True
    ):
        shape = fixed.shape
        bias = 0 if layer.bias is None else np.abs(layer.bias).max() / (step * scale.weight_step)
        while bias > shape.bias.high:
            shape = replace(shape, weight=Format(shape.weight.bits + 1, signed=True))
        scales.append(replace(scale, weight_bits=shape.weight.bits))
        step = fixed.step
    return replace(model, scales=tuple(scales))


def _with_last(model: Model, layer: Layer, scale: Scale) -> Model:
    network = replace(model.network, layers=(*model.network.layers[:-1], layer))
    return replace(model, network=network, scales=(*model.scales[:-1], scale))


def _fit(
    x: Array,
    targets: Array,
    labels: tuple[Label, ...],
    scaling: Scaling,
    recipe: Recipe,
    rng: np.random.Generator,
) -> Model:
    settings, words = recipe.perceptron or Perceptron(), scaling.words(x)
    sizes = [scaling.features.count, *settings.hidden, len(labels) or targets.shape[1]]
    wirings = within_limit([Wiring.dense(*pair) for pair in pairwise(sizes)])
    drawn = words[rng.integers(len(words), size=_START_SAMPLES)]
    layers = _first_layers(wirings, drawn, scaling, settings.steepness, rng)
    readout = maximum_readout(len(labels)) if labels else None
    network = Network(layers, readout, word_step=scaling.word_step)
    bits = [(scale.weight_bits, scale.output_bits) for scale in scaling.scales]
    bits += [(weight_bits, settings.hidden_bits) for weight_bits in settings.each_weight_bits]
    bits[-1] = bits[-1][0], settings.output_bits - SPARE_BITS
    scales = calibrate(network, scaling.intake, drawn, bits, kept=scaling.scales)
    return tune(
        Model(scaling.features, network, scaling.intake, scales, labels),
        words,
        SquaredError(targets),
        recipe.tuning or Tuning(),
        rng,
        frozen=[len(layer.weights) for layer in scaling.layers],
        optimiser=AdamW if settings.descent == "adam" else GradientDescent,
    )


def _first_layers(
    wirings: Sequence[Wiring],
    words: Array,
    scaling: Scaling,
    steepness: float,
    rng: np.random.Generator,
) -> tuple[Layer, ...]:
    """Random layers whose sigmoids each pass their middle at one of the samples in ``words``.

    Their sums vary by about ``steepness`` over the samples. The outputs start at zero.
    """
    layers = list(scaling.layers)
    values: Floats = words.T * scaling.word_step
    for layer in layers:
        values = layer(values)
    for wiring in wirings[:-1]:
        layer = random_layer(wiring, "sigmoid", rng)
        sums = layer.sums(values)
        gain = steepness / (np.sqrt(sums.var(axis=1).mean()) or 1)
        middles = sums[np.arange(len(sums)), rng.integers(len(words), size=len(sums)), None]
        weights, bias = ((gain * terms).astype(np.float32) for terms in (layer.weights, -middles))
        layers.append(Layer(wiring, weights, bias, "sigmoid"))
        values = layers[-1](values)
    zeros = np.zeros(wirings[-1].weight_shape, np.float32)
    return (*layers, Layer(wirings[-1], zeros, zeros[..., 0].copy()))
