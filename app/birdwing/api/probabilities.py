"""Probabilities from scores: a softmax, whose temperature is set by cross-validation.

A model is surer of its training samples than of new ones. So twins of it are trained on most of
the data, and the temperature is the one that best explains the labels of the rest.
"""

from math import ceil

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from birdwing_golden.arrays import Array, Floats
from birdwing_golden.auto.validation import FOLDS, folds
from birdwing_golden.network.model import Model
from birdwing_golden.recipe import Recipe
from birdwing_golden.train import labelled, random_source

from ..data import Data
from .guard import groups_of
from .train import train

_ENOUGH_HELD = 600
_UNIT_SAMPLES = 2000
_LOG_TEMPERATURES = (-6.0, 6.0)


def logits(model: Model, x: Array) -> Floats:
    """``[sample, class]``, which rank as the integer model's scores do.

    A tuned committee's loss takes the lengths of its projections as logits, and a perceptron's
    its outputs. An untuned committee judges by angle, so a sample's size must not count.
    """
    readout, scores = model.network.readout, model.fixed.class_scores(model.words(x)).astype(float)
    if readout and readout.kind == "maximum":
        return scores
    if "tuning" in model.recipe:
        return np.asarray(np.sqrt(scores))
    return np.asarray(scores / np.maximum(np.abs(scores).max(axis=1, keepdims=True), 1))


def fit_temperature(model: Model, data: Data, *, seed: int, jobs: int) -> float:
    """For a model that was trained on ``data``."""
    _, _, classes = labelled(data.x, data.labels, model.classes)
    recipe = Recipe.of(model.recipe | {"accept": None})
    count = min(ceil(_ENOUGH_HELD * FOLDS / len(data)), FOLDS)
    parts, truth = [], []
    for kept, held in folds(classes, random_source(seed), count, groups=groups_of(data)):
        if len(held):
            twin = train(data.take(kept), recipe, seed=seed, jobs=jobs)
            parts.append(logits(twin, data.x[held]) / _unit(twin, data.x[kept]))
            truth.append(classes[held])
    unit = _unit(model, data.x)
    if not parts:
        return unit
    held_out, right = np.concatenate(parts), np.concatenate(truth)
    # As in Platt's method, one imagined error keeps a faultless validation from giving certainty.
    doubt = 1 / (len(right) + 2)

    def loss(log_temperature: float) -> float:
        logs = log_softmax(held_out / np.exp(log_temperature), axis=1)
        own = logs[np.arange(len(right)), right].mean()
        return float(-(1 - doubt) * own - doubt * logs.mean())

    return unit * float(np.exp(minimize_scalar(loss, bounds=_LOG_TEMPERATURES).x))


def _unit(model: Model, x: Array) -> float:
    """The usual spread of a training sample's logits, in which twins' logits are alike."""
    return float(logits(model, x[:: ceil(len(x) / _UNIT_SAMPLES)]).std(axis=1).mean()) or 1.0
