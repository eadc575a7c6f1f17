"""A dense ReLU network, trained to be cheap as a circuit with constant weights.

Each pixel gives its top bit. Most weights are pruned, and the rest are 1, 2 or 4 with a sign,
so that each costs at most one adder.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from birdwing_golden.arrays import Array, Floats, Ints
from birdwing_golden.network.chain import InputQuantiser, Network
from birdwing_golden.network.fixed_layer import Scale
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.layer import Wiring
from birdwing_golden.network.model import Features, Model
from birdwing_golden.perceptron import maximum_readout
from birdwing_golden.recipe import Distortion, Tuning
from birdwing_golden.training.optimiser import AdamW
from birdwing_golden.training.shaping import random_layer
from birdwing_golden.training.tuning import tune

BATCH = 256
ACTIVATION_LIMIT = 4.0
SCORE_BITS = 16
PRUNING_SPAN = (0.05, 0.7)
"""The part of the float tuning over which weights are pruned."""


@dataclass(frozen=True)
class Design:
    """``kept`` is the most weights that each layer keeps. The other epochs tune in float."""

    hidden: tuple[int, ...]
    kept: tuple[int, ...]
    activation_bits: int = 3
    epochs: int = 90
    rounded_epochs: int = 27
    rate: float = 0.01
    decay: float = 0.03
    distortion: float = 0.12


class Pruning(AdamW):
    """Gradually zeroes all but ``kept`` weights, those that the loss would miss least first."""

    def __init__(self, values: Floats, decay: float, kept: int, steps: int) -> None:
        super().__init__(values, decay)
        self._kept, self._span = kept, np.multiply(PRUNING_SPAN, steps)
        self._alive = np.ones_like(values)

    def step(self, gradient: Floats, rate: float) -> None:
        # The offset keeps the moments of a pixel that is never set out of slow subnormals.
        super().step(gradient + 1e-15, rate)
        self.values *= self._alive
        if self._steps % 64 == 0:
            done = np.interp(self._steps, self._span, (0, 1))
            size = self.values.size
            pruned = round(size - size * (self._kept / size) ** (1 - (1 - done) ** 2))
            saliency = np.abs(self.values) * self._square**0.25
            self._alive.flat[np.argsort(saliency, axis=None)[:pruned]] = 0


class PowersOfTwo:
    """Tunes a float copy of the weights that are left, and rounds it to 0, 1, 2 or 4 units."""

    def __init__(self, values: Floats, unit: float) -> None:
        self._values, self._unit, self._alive = values, unit, np.flatnonzero(values)
        self._rule = AdamW(values.take(self._alive))
        self._round()

    def step(self, gradient: Floats, rate: float) -> None:
        self._rule.step(gradient.take(self._alive), rate)
        self._round()

    def _round(self) -> None:
        exact, unit = self._rule.values, self._unit
        np.clip(exact, -4 * unit, 4 * unit, out=exact)
        units = np.take([0, 1, 2, 4], np.digitize(np.abs(exact) / unit, [0.5, 1.5, 3]))
        self._values.put(self._alive, np.copysign(units * unit, exact))


def train_pruned(images: Array, classes: Ints, design: Design, seed: int = 0) -> Model:
    """Train on 8-bit ``images``: first in float while pruning, then as the integer model."""
    rng = np.random.default_rng(seed)
    model = _untrained(Features(images.shape[1:]), int(classes.max()) + 1, design, rng)
    words = model.words(images)
    numbers = {wiring.weight_shape: n for n, wiring in enumerate(model.network.wirings)}
    float_epochs = design.epochs - design.rounded_epochs

    def cross_entropy(outputs: Floats, samples: Ints, progress: float, words: Array) -> Floats:
        beliefs = softmax(outputs, axis=0)
        beliefs[classes[samples], np.arange(len(samples))] -= 1
        return np.asarray(beliefs / len(samples))

    def pruning(values: Floats, decay: float) -> AdamW:
        if values.shape not in numbers:
            return AdamW(values)
        steps = float_epochs * (len(words) // BATCH)
        return Pruning(values, decay, design.kept[numbers[values.shape]], steps)

    def rounding(values: Floats, decay: float) -> AdamW | PowersOfTwo:
        if values.shape not in numbers:
            return AdamW(values)
        return PowersOfTwo(values, scales[numbers[values.shape]].weight_step)

    warps = Distortion(affine=design.distortion, shift=design.distortion / 2)
    settings = Tuning(
        epochs=float_epochs,
        batch=BATCH,
        rate=design.rate,
        decay=design.decay,
        rounded=0,
        distortion=warps,
    )
    model = tune(model, words, cross_entropy, settings, rng, optimiser=pruning)

    # The steps were calibrated for 3 bits, which reach -4. A fourth bit makes room for +4.
    *scales, last = (replace(scale, weight_bits=4) for scale in model.scales)
    scales.append(replace(last, output_bits=SCORE_BITS, shift=0))
    *hidden, output = model.network.layers
    network = replace(model.network, layers=(*hidden, replace(output, limit=None)))
    return tune(
        replace(model, network=network, scales=tuple(scales)),
        words,
        cross_entropy,
        settings.model_copy(update={"epochs": design.rounded_epochs, "rate": design.rate / 3}),
        rng,
        frozen=[0] * len(scales),
        optimiser=rounding,
    )


def _untrained(features: Features, classes: int, design: Design, rng: np.random.Generator) -> Model:
    *hidden, output = (
        Wiring.dense(*pair) for pair in pairwise((features.count, *design.hidden, classes))
    )
    layers = [replace(random_layer(each, "relu", rng), limit=ACTIVATION_LIMIT) for each in hidden]
    layers.append(random_layer(output, "linear", rng))
    scales = [Scale(3, design.activation_bits, 1.0, 0)] * len(hidden)
    return Model(
        features,
        Network(tuple(layers), maximum_readout(classes), word_step=1 / 256),
        InputQuantiser(Format(8, signed=False), bits=1, shift=8),
        (*scales, Scale(3, SCORE_BITS, 1.0, 0)),
        tuple(range(classes)),
    )
