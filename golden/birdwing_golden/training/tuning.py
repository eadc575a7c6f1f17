"""Tuning: backpropagation, first in float and then with the integer model as the forward pass."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import cos, pi
from typing import Protocol, TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from ..network.chain import FixedNetwork
from ..network.fixed_layer import FixedLayer, Scale
from ..network.layer import Layer
from ..network.model import Model
from ..progress import task
from ..recipe import Tuning
from .backprop import Gradient, backward
from .distortion import distorter
from .optimiser import AdamW
from .quantise import calibrate

Loss: TypeAlias = Callable[[Floats, Ints, float, Array], Floats]
"""Takes a batch's outputs ``[output, sample]``, its positions in the data, the share of the tuning
that is done, and its distorted words. Gives the gradient of its mean loss for those outputs."""

_WARM_UP = 0.02


class Optimiser(Protocol):
    """Built from an array and its decay; each step moves that array in place."""

    def step(self, gradient: Floats, rate: float) -> None: ...


class Tuner(Protocol):
    """A model under tuning, and the rule by which its weights follow their gradients."""

    model: Model

    def forward(self, words: Array) -> tuple[list[Layer], list[Floats]]:
        """The layers that move, with the weights that were used, and their trace."""

    def step(
        self, trace: Sequence[Floats], gradients: Sequence[Gradient], rate: float, progress: float
    ) -> None: ...

    def start_rounding(self, words: Array) -> None:
        """Choose the scales, and begin to put the weights' rounding into the forward pass."""

    def finish(self) -> Model: ...


def tune(
    model: Model,
    words: Array,
    loss: Loss,
    settings: Tuning,
    rng: np.random.Generator,
    *,
    frozen: Sequence[int] = (),
    headroom: float = 1.0,
    optimiser: Callable[[Floats, float], Optimiser] = AdamW,
) -> Model:
    """Tune a copy of ``model`` on ``words[sample, feature]``.

    ``frozen`` says, for each of the first layers, how many of its leading output channels must
    not change. Those layers keep their scales and always round. The others are calibrated again,
    with ``headroom``, when their rounding begins.
    """
    tuner = _DenseTuner(model, frozen, headroom, settings.decay, optimiser)
    return descend(tuner, words, loss, settings, rng)


def descend(
    tuner: Tuner, words: Array, loss: Loss, settings: Tuning, rng: np.random.Generator
) -> Model:
    """The tuning loop: batches, distortion, and a learning rate that falls along a cosine."""
    size = min(settings.batch, len(words))
    steps = max(settings.epochs * (len(words) // size), settings.min_steps)
    float_steps = round(steps * (1 - settings.rounded))
    batches = _batches(len(words), size, rng)
    distort = distorter(tuner.model, words, settings.distortion, rng)

    def run(span: range, advance: Callable[[int], None]) -> None:
        for step in span:
            samples, progress = next(batches), step / steps
            seen = distort(words[samples])
            used, trace = tuner.forward(seen)
            gradients = backward(used, trace, loss(trace[-1], samples, progress, seen))
            rate = min((step + 1) / (_WARM_UP * steps), 1) * (1 + cos(pi * progress)) / 2
            tuner.step(trace, gradients, settings.rate * rate, progress)
            advance(1)

    with task("Tuning", steps) as advance:
        try:
            with np.errstate(over="raise", invalid="raise"):
                run(range(float_steps), advance)
                tuner.start_rounding(words)
                run(range(float_steps, steps), advance)
        except FloatingPointError as error:
            raise InputError(f"tuning diverged: try a rate below {settings.rate}") from error
    # The weights moved in place, so an integer model that was cached on the way is stale.
    return replace(tuner.finish())


def forward(
    model: Model, words: Array, rounding: int, settled: Sequence[FixedLayer] = ()
) -> tuple[list[Layer], list[Floats]]:
    """Run ``words``, with the first ``rounding`` layers as the integer model has them.

    ``settled`` holds the first of those, if they never change. Gives the layers after them, with
    the weights that were used, and their trace in real units.
    """
    network, intake = model.network, model.intake
    format, step = intake.output, intake.step(network.word_step)
    whole = intake(words)
    for fixed in settled:
        whole, format, step = fixed(whole), fixed.shape.output, fixed.step
    used, trace = [], [np.multiply(whole, step, dtype=np.float32)]
    for number in range(len(settled), rounding):
        layer, scale = network.layers[number], model.scales[number]
        fixed = FixedLayer.of(layer, scale, format, step)
        whole, format, step = fixed(whole), fixed.shape.output, fixed.step
        weights = np.multiply(fixed.weights, scale.weight_step, dtype=np.float32)
        used.append(replace(layer, weights=weights))
        trace.append(np.multiply(whole, step, dtype=np.float32))
    for layer in network.layers[rounding:]:
        used.append(layer)
        trace.append(layer(trace[-1]))
    return used, trace


class _DenseTuner:
    """Moves every weight that is not held still. ``tune`` explains the arguments."""

    def __init__(
        self,
        model: Model,
        frozen: Sequence[int],
        headroom: float,
        decay: float,
        rule: Callable[[Floats, float], Optimiser],
    ) -> None:
        stills = [*frozen, *[0] * (len(model.scales) - len(frozen))]
        layers = list(model.network.layers)
        first = next(n for n, layer in enumerate(layers) if stills[n] < len(layer.weights))
        self._settled = model.fixed.layers[:first] if first else ()
        self._moving = [
            _Moving(layer, still, decay, rule)
            for layer, still in zip(layers[first:], stills[first:], strict=True)
        ]
        layers[first:] = [part.layer for part in self._moving]
        self.model = replace(model, network=replace(model.network, layers=tuple(layers)))
        self._rounding, self._headroom = len(frozen), headroom

    def forward(self, words: Array) -> tuple[list[Layer], list[Floats]]:
        return forward(self.model, words, self._rounding, self._settled)

    def step(
        self, trace: Sequence[Floats], gradients: Sequence[Gradient], rate: float, progress: float
    ) -> None:
        pairs = zip(self._moving, gradients, strict=True)
        for number, (part, gradient) in enumerate(pairs, len(self._settled)):
            scale = self.model.scales[number] if number < self._rounding else None
            part.step(*gradient, rate, scale)

    def start_rounding(self, words: Array) -> None:
        self.model = _with_limits(self.model, words, self._rounding, self._headroom)
        self._rounding = len(self.model.scales)

    def finish(self) -> Model:
        return self.model


class _Moving:
    """A copy of a layer whose output channels, from ``still`` on, follow their gradients."""

    def __init__(
        self, layer: Layer, still: int, decay: float, rule: Callable[[Floats, float], Optimiser]
    ) -> None:
        bias = None if layer.bias is None else layer.bias.copy()
        self.layer = replace(layer, weights=layer.weights.copy(), bias=bias)
        self._still = still
        self._weights = rule(self.layer.weights[still:], decay)
        self._bias = None if bias is None else rule(bias[still:], 0.0)

    def step(self, weights: Floats, bias: Floats | None, rate: float, scale: Scale | None) -> None:
        self._weights.step(weights[self._still :], rate)
        if self._bias and bias is not None:
            self._bias.step(bias[self._still :], rate)
        if scale:
            # A weight left to drift far past its range would take as long to come back.
            reach, values = 1 << scale.weight_bits - 1, self.layer.weights[self._still :]
            step = scale.weight_step
            np.clip(values, (-reach - 0.25) * step, (reach - 0.75) * step, out=values)


def _batches(count: int, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from rng.permutation(count)[: count - count % size].reshape(-1, size)


def _with_limits(model: Model, words: Array, kept: int, headroom: float) -> Model:
    """Calibrate, and let each float layer saturate where its integer layer does."""
    network = model.network
    bits = [(scale.weight_bits, scale.output_bits) for scale in model.scales]
    scales = calibrate(
        network, model.intake, words, bits, kept=model.scales[:kept], headroom=headroom
    )
    fixed = FixedNetwork.of(network, model.intake, scales)
    layers = tuple(
        layer
        if number < kept or layer.activation == "sigmoid"
        else replace(layer, limit=rounded.step * rounded.shape.output.high)
        for number, (layer, rounded) in enumerate(zip(network.layers, fixed.layers, strict=True))
    )
    return replace(model, network=replace(network, layers=layers), scales=scales)
