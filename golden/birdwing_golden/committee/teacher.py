"""Distillation: a larger committee's beliefs, as targets for a smaller one."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from ..arrays import Array, Floats, Ints
from ..network.model import Features, Model
from ..network.readout import Readout
from ..recipe import Distortion
from ..training.distortion import distorter
from .growth import committee_of

_CALIBRATION_SAMPLES = 8192
_LOG_TEMPERATURES = (-2.0, 4.0)
"""The range of the teacher's logits' spread over the classes, as a natural logarithm."""


def energies(model: Model, words: Array) -> Floats:
    """``[subspace, sample]``, from a committee's integer projections."""
    return committee_of(model).energies(model.fixed.vectors(words).T.astype(np.float64))


def class_lengths(readout: Readout, scores: Floats) -> Floats:
    """``[class, sample]``: the length of each class's longest projection, from their energies."""
    classes = range(readout.classes.max() + 1)
    return np.sqrt([scores[readout.classes == class_].max(axis=0) for class_ in classes])


@dataclass(frozen=True, eq=False)
class Teacher:
    """A trained ``model`` that judges the input words of a student with these ``features``."""

    model: Model
    features: Features
    temperature: float = 1.0

    @classmethod
    def of(
        cls,
        model: Model,
        student: Model,
        words: Array,
        classes: Ints,
        distortion: Distortion | None,
        rng: np.random.Generator,
    ) -> "Teacher":
        """Calibrated on distorted samples, since it has learned the plain ones by heart."""
        drawn = rng.integers(len(words), size=_CALIBRATION_SAMPLES)
        seen = distorter(student, words, distortion, rng)(words[drawn])
        lengths = cls(model, student.features).logits(seen)
        unit = lengths.std(axis=0).mean() or 1

        def cross_entropy(power: float) -> float:
            logs = log_softmax(lengths * (np.exp(power) / unit), axis=0)
            return -float(logs[classes[drawn], np.arange(len(drawn))].mean())

        best = minimize_scalar(cross_entropy, bounds=_LOG_TEMPERATURES)
        return cls(model, student.features, float(np.exp(best.x) / unit))

    def logits(self, words: Array) -> Floats:
        x, offset, gain = words, self.features.offset, self.features.gain
        if offset is not None and gain is not None:
            x = words / np.where(gain, gain, np.inf) + offset
        scores = energies(self.model, self.model.words(x))
        return class_lengths(committee_of(self.model), scores) * self.temperature

    def beliefs(self, words: Array, softening: float) -> Floats:
        """``[class, sample]``, from logits that are divided by ``softening``."""
        return np.asarray(softmax(self.logits(words) / softening, axis=0), np.float32)
