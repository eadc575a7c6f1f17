"""The readout: from the last layer's outputs to scores, and from scores to a decision."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from .fixed_point import Format, exact_dtype
from .guard import REJECTED, Guard, total_format

ReadoutKind: TypeAlias = Literal["maximum", "energy", "centred"]

MAX_SUBSPACES = 65_535
"""Also the most classes and members: each is a 16-bit field of a result."""


class Decisions(NamedTuple):
    """For each sample: the winner, its score, and its lead over the best of any other class.

    Where a guard rejects the sample, its class is ``REJECTED`` and the rest stays.
    """

    classes: Ints
    members: Ints
    scores: Array
    margins: Array


@dataclass(frozen=True, eq=False)
class Readout:
    """Scores each subspace, and says which class and member own it.

    Each subspace takes ``functions`` consecutive outputs ``y``. Its score is:

    - ``maximum``: its one output.
    - ``energy``: the sum of their squares.
    - ``centred``: the squares of all but the last, plus ``2 r y[-1] - r**2 offset``, where ``r``
      is the length of the network's input. The last function is the part of the class mean that
      lies outside the subspace, and ``offset`` is that part's energy.

    A ``guard`` judges the integer model's scores. The float model rejects nothing.
    """

    kind: ReadoutKind
    functions: int
    classes: Ints
    members: Ints
    offsets: Floats | None = None
    guard: Guard | None = None

    def __post_init__(self) -> None:
        shape = (self.classes.size,)
        if not 2 <= self.classes.size <= MAX_SUBSPACES:
            raise InputError(f"a readout has 2 to {MAX_SUBSPACES:,} subspaces, not {shape[0]:,}")
        for owners in self.classes, self.members:
            if owners.shape != shape or owners.dtype.kind != "i":
                raise InputError("a readout needs one class and one member for each subspace")
            if owners.min() < 0 or owners.max() >= MAX_SUBSPACES:
                raise InputError(f"classes and members are numbered from 0 to {MAX_SUBSPACES - 1}")
        if self.classes.min() == self.classes.max():
            raise InputError("a readout needs at least two classes")
        centred = self.kind == "centred"
        if self.functions < 1 + centred or (self.kind == "maximum" and self.functions > 1):
            raise InputError(
                f"a readout of kind {self.kind} cannot take {self.functions} functions"
            )
        offsets = self.offsets
        if centred != (
            offsets is not None and offsets.shape == shape and all(np.isfinite(offsets))
        ):
            raise InputError("a centred readout, and no other, has an offset for each subspace")

    @property
    def subspaces(self) -> int:
        return len(self.classes)

    def energies(self, y: Array) -> Array:
        """The scores ``[subspace, sample]`` before any centring."""
        if self.kind == "maximum":
            return y
        squared = self.functions - (self.kind == "centred")
        projections = y.reshape(self.subspaces, self.functions, -1)[:, :squared]
        return np.asarray(np.einsum("skn,skn->sn", projections, projections))

    def along_mean(self, y: Array) -> Array:
        """The last output of each subspace."""
        return y[self.functions - 1 :: self.functions]

    def scores(self, y: Floats, x: Floats) -> Floats:
        """The float scores, from the network's outputs ``y`` and inputs ``x``."""
        scores = self.energies(y)
        if self.offsets is not None:
            length = np.linalg.norm(x, axis=0)
            scores += length * (2 * self.along_mean(y) - length * self.offsets[:, None])
        return scores

    @cached_property
    def _ranking(self) -> Ints:
        return np.lexsort((self.members, self.classes))

    def decide(self, scores: Array) -> Decisions:
        """The maximum rule. Ties go to the lowest class, then to the lowest member."""
        winners = self._ranking[scores[self._ranking].argmax(axis=0)]
        classes, best = self.classes[winners], scores.max(axis=0)
        rivals = np.where(self.classes[:, None] == classes, scores.min(axis=0), scores)
        return Decisions(classes, self.members[winners], best, best - rivals.max(axis=0))


@dataclass(frozen=True)
class ReadoutShape:
    """The integer widths of a readout.

    A centred one measures the input's length in the units of the projections. Those units make
    the longest possible input just fit, so no orthonormal function can saturate.
    """

    kind: ReadoutKind
    functions: int
    projection: Format
    features: int
    feature: Format

    @property
    def energy(self) -> Format:
        """The sum of the squares of the network's inputs."""
        return Format.holding(0, self.features * self.feature.magnitude**2)

    @property
    def length(self) -> Format:
        return Format(self.projection.bits - 1, signed=False)

    @property
    def length_shift(self) -> int:
        """One unit of a projection is ``2**length_shift`` units of an input. May be negative."""
        return -(-self.energy.bits // 2) - self.length.bits

    @property
    def offset(self) -> Format:
        """A fraction below one."""
        return Format(self.projection.bits, signed=False)

    @property
    def score(self) -> Format:
        if self.kind == "maximum":
            return self.projection
        square = self.projection.magnitude**2
        if self.kind == "energy":
            return Format.holding(0, self.functions * square)
        return Format.holding(-3 * square, (self.functions + 1) * square)


@dataclass(frozen=True, eq=False)
class FixedReadout:
    """The integer readout. Centring adds ``r * (2 * y[-1] - (r * offset >> offset bits))``."""

    shape: ReadoutShape
    readout: Readout

    def __post_init__(self) -> None:
        if guard := self.readout.guard:
            total_format(self.shape.score, self.readout.subspaces)
            if guard.floor > self.shape.score.high:
                raise InputError(f"no score reaches the guard's floor of {guard.floor}")

    @cached_property
    def offsets(self) -> Ints:
        offsets, format = self.readout.offsets, self.shape.offset
        if offsets is None:
            return np.zeros(self.readout.subspaces, np.int64)
        return format.round(offsets.astype(np.float64) * (1 << format.bits)).astype(np.int64)

    def lengths(self, x: Array) -> Ints:
        """The length of each input vector, rounded down, in the units of the projections."""
        x = x.astype(exact_dtype(self.shape.energy.high), copy=False)
        up, down = max(-2 * self.shape.length_shift, 0), max(2 * self.shape.length_shift, 0)
        return np.array(
            [isqrt(int(energy) << up >> down) for energy in np.einsum("in,in->n", x, x)]
        )

    def scores(self, y: Array, x: Array) -> Ints:
        y = y.astype(exact_dtype(self.shape.score.magnitude), copy=False)
        scores = self.readout.energies(y).astype(np.int64)
        if self.shape.kind == "centred":
            length = self.lengths(x)
            pull = length * self.offsets[:, None] >> self.shape.offset.bits
            scores += length * (2 * self.readout.along_mean(y).astype(np.int64) - pull)
        return scores

    def decide(self, scores: Ints) -> Decisions:
        """The maximum rule, and then any guard."""
        decisions, guard = self.readout.decide(scores), self.readout.guard
        if not guard:
            return decisions
        classes = np.where(guard.rejects(scores), REJECTED, decisions.classes.astype(np.int64))
        return decisions._replace(classes=classes)
