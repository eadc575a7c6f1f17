"""The loss that tunes a committee: cross-entropy over the lengths of its projections."""

import numpy as np

from ..arrays import Array, Floats, Ints
from ..network.readout import Readout
from ..training.optimiser import AdamW
from .teacher import Teacher

_FIRST_LOGIT = 4.0
_FINAL_HARDNESS = 2.0
_TEMPERATURE_RATE = 0.01
_TEACHER_SHARE = 0.5
_SOFTENING = 2.0
"""Both sides' logits are divided by this, so that the teacher's second thoughts count too."""


class CommitteeLoss:
    """A subspace's logit is a learned temperature times the length of its projection.

    The subspaces of a class join by a log-sum-exp that hardens towards the maximum rule.
    With a ``teacher``, half of the loss is the cross-entropy against that one's beliefs.
    """

    def __init__(self, readout: Readout, classes: Ints, teacher: Teacher | None = None) -> None:
        self.readout, self.classes, self._teacher = readout, classes, teacher
        self._temperature: AdamW | None = None
        sizes = np.bincount(readout.classes)
        by_class = np.argsort(readout.classes, kind="stable")
        self._slots = np.empty_like(by_class)
        self._slots[by_class] = np.arange(len(by_class)) - np.repeat(sizes.cumsum() - sizes, sizes)
        self._grid = (int(sizes.max()), len(sizes))

    @property
    def temperature(self) -> float:
        return float(np.exp(self._temperature.values[0])) if self._temperature else 1.0

    def __call__(self, outputs: Floats, samples: Ints, progress: float, words: Array) -> Floats:
        readout, count = self.readout, len(samples)
        lengths = np.sqrt(readout.energies(outputs) + 1e-12)
        if self._temperature is None:
            self._temperature = AdamW(np.log([_FIRST_LOGIT / max(lengths.mean(), 1e-3)]))
        temperature = self.temperature
        hardness = 1 + (_FINAL_HARDNESS - 1) * progress

        grid = np.full((*self._grid, count), -np.inf, outputs.dtype)
        grid[self._slots, readout.classes] = lengths * (temperature * hardness)
        within, joined = _softmax(grid)
        at_classes, _ = _softmax(joined / hardness)
        at_classes[self.classes[samples], np.arange(count)] -= 1
        if self._teacher:
            softened, _ = _softmax(joined / (hardness * _SOFTENING))
            apart = softened - self._teacher.beliefs(words, _SOFTENING)
            at_classes += _TEACHER_SHARE * (_SOFTENING * apart - at_classes)
        at_lengths = (within * at_classes)[self._slots, readout.classes] * (temperature / count)

        self._temperature.step(np.array([np.vdot(at_lengths, lengths)]), _TEMPERATURE_RATE)
        projections = outputs.reshape(readout.subspaces, readout.functions, count)
        return np.asarray(projections * (at_lengths / lengths)[:, None]).reshape(outputs.shape)


def _softmax(logits: Floats) -> tuple[Floats, Floats]:
    """The softmax and the log-sum-exp along the first axis."""
    top = logits.max(axis=0)
    powers = np.exp(np.maximum(logits - top, -30))
    total = powers.sum(axis=0)
    return powers / total, top + np.log(total)
