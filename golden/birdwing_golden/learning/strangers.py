"""Synthetic noise, and a short tuning after which no class stands out on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, Ints
from ..network.front_end import FrontEnd
from ..network.model import Model
from ..network.readout import Readout
from ..network.spectrum import SAMPLE
from ..perceptron import SquaredError
from ..recipe import Recipe
from ..training.tuning import Loss, tune

_MOST_SAMPLES, _MOST_VALUES = 50_000, 1 << 26
_NOISE_TO_REAL = 0.1
_LEAST_NOISE = 500
_EPOCHS, _STEPS = 4, 600
_RATE_SHARE = 0.15

_NOISE_WEIGHT = 100.0
_LOW_SHARE, _LOW_SCORE = 0.03, 0.002
"""Quantiles of the real samples' shares and best scores, which noise should stay well below."""

_FLOOR_ROOM = 0.8
_WIDEST_SPREAD = 4.0

_MOST_SIGNAL_VALUES = 1 << 23
_POLES = (0.0, 0.0, 0.7, 0.95)
_SILENT_BITS = -4
"""Noise of this many bits rounds to silence."""


def synthetic_noise(model: Model, words: Ints, count: int, rng: np.random.Generator) -> Ints:
    """About ``count`` samples of four kinds of noise, at all strengths, in the range of ``words``.

    An image's pixels share one range. A table's columns each have their own, and may leave it.
    For signals, half of the samples are what the front end makes of noise.
    """
    shape = (-(-count // 4), words.shape[1])
    real = words[rng.integers(len(words), size=shape[0])].astype(np.float32)
    table = len(model.features.shape) == 1
    low, high = (f(words, axis=0 if table else None).astype(np.float32) for f in (np.min, np.max))

    def strength() -> Floats:
        return rng.random((shape[0], 1), np.float32)

    normal = rng.standard_normal(shape, np.float32)
    if table:
        spreads = real.std(axis=0) * (1 + (_WIDEST_SPREAD - 1) * strength())
        gaussian, uniform = real.mean(axis=0) + normal * spreads, rng.random(shape, np.float32)
    else:
        gaussian = low + (high - low) * (strength() + normal * strength() / 2).clip(0, 1)
        uniform = rng.random(shape, np.float32) * np.sqrt(strength())
    kinds = (
        gaussian,
        low + (high - low) * uniform,
        np.where(rng.random(shape, np.float32) < strength(), high, low),
        rng.permuted(real, axis=0 if table else 1),
    )
    noise = np.concatenate(kinds).astype(np.float64)
    if model.front:
        noise[::2] = np.resize(_heard_noise(model.front, len(noise) // 2, rng), noise[::2].shape)
    return np.asarray(model.intake.word.round(noise).astype(words.dtype))


def _heard_noise(front: FrontEnd, count: int, rng: np.random.Generator) -> Array:
    """The features of up to ``count`` windows of white or low-pass noise, from silence up."""
    from scipy.signal import lfilter

    count = max(
        min(count, _MOST_SIGNAL_VALUES // (front.window * front.channels)) // len(_POLES), 1
    )
    parts = []
    for pole in _POLES:
        white = rng.standard_normal((count, front.window, front.channels), np.float32)
        levels = 2 ** rng.uniform(_SILENT_BITS, SAMPLE.bits - 1, (count, 1, 1))
        samples = SAMPLE.round(lfilter([1], [1, -pole], white, 1) * (1 - pole**2) ** 0.5 * levels)
        parts.append(front.windows(samples, fixed=False).features)
    return np.concatenate(parts)


def tuned_against_noise(
    model: Model, words: Ints, rng: np.random.Generator, frozen: Sequence[int] = ()
) -> Model | None:
    """A model that scores ``words`` as before, and noise evenly or low. Every scale stays.

    Gives ``None`` for a model that is not tuned, or whose pruned weights must stay as they are.
    """
    recipe, readout = Recipe.of(model.recipe), model.network.readout
    if not (readout and recipe.tuning) or recipe.frozen:
        return None
    words = words[rng.permutation(len(words))[: min(_MOST_SAMPLES, _MOST_VALUES // words.shape[1])]]
    words = np.tile(words, (max(round(_LEAST_NOISE / _NOISE_TO_REAL / len(words)), 1), 1))
    noise = synthetic_noise(model, words, round(_NOISE_TO_REAL * len(words)), rng)
    outputs = (model.fixed.vectors(words) * model.fixed.layers[-1].step).astype(np.float32)
    loss: Loss
    if readout.kind == "maximum":
        loss = SquaredError(np.pad(outputs, ((0, len(noise)), (0, 0))))
        trained = len(recipe.perceptron.hidden) + 1 if recipe.perceptron else 2
    else:
        loss = _EvenOnNoise.of(readout, outputs.T)
        trained = len(recipe.shared) + len(recipe.planes)
    frozen = frozen or [len(layer.weights) for layer in model.network.layers[:-trained]]
    brief = {"epochs": _EPOCHS, "min_steps": _STEPS, "decay": 0.0, "distortion": None}
    settings = recipe.tuning.model_copy(update=brief | {"rate": recipe.tuning.rate * _RATE_SHARE})
    stills = [*frozen, *[0] * (len(model.scales) - len(frozen))]
    return tune(model, np.concatenate([words, noise]), loss, settings, rng, frozen=stills)


@dataclass(frozen=True, eq=False)
class _EvenOnNoise:
    """The loss for a committee. The first samples are real, and the rest are noise.

    On a real one, each projection should keep its length, ``lengths[subspace, sample]``. On noise,
    unless all lengths are below ``floor``, no score's share of the total should pass ``share``.
    """

    readout: Readout
    lengths: Floats
    floor: float
    share: float
    weight: float

    @classmethod
    def of(cls, readout: Readout, outputs: Array) -> "_EvenOnNoise":
        energies = readout.energies(np.ascontiguousarray(outputs))
        best = energies.max(axis=0)
        low_share = np.quantile(best / (energies.sum(axis=0) + 1e-12), _LOW_SHARE)
        return cls(
            readout,
            np.sqrt(energies),
            _FLOOR_ROOM * float(np.sqrt(np.quantile(best, _LOW_SCORE))),
            float(low_share + 1 / readout.subspaces) / 2,
            _NOISE_WEIGHT * float(best.mean()),
        )

    def __call__(self, outputs: Floats, samples: Ints, progress: float, words: Array) -> Floats:
        real = samples < self.lengths.shape[1]
        lengths = np.sqrt(self.readout.energies(outputs) + 1e-12)
        # Each subspace's gradient is a multiple of its projection.
        pulls = np.empty_like(lengths)
        pulls[:, real] = 1 - self.lengths[:, samples[real]] / lengths[:, real]
        noise = lengths[:, ~real]
        total = np.square(noise).sum(axis=0)
        shares = np.square(noise) / total
        excess = np.maximum(shares - self.share, 0) * (noise.max(axis=0) > self.floor)
        pulls[:, ~real] = 2 * self.weight / total * (excess - (excess * shares).sum(axis=0))
        return np.asarray(outputs * np.repeat(pulls, self.readout.functions, axis=0) / len(samples))
