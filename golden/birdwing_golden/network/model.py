"""A model: a network, how it rounds to integers, and what its inputs and outputs mean."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from .chain import FixedNetwork, InputQuantiser, Network
from .fixed_layer import Scale
from .front_end import FrontEnd
from .schema import Schema

Label: TypeAlias = bool | int | float | str

MAX_FEATURES = 1 << 20


@dataclass(frozen=True, eq=False)
class Features:
    """The user's features, and their mapping to input words: ``(value - offset) * gain``.

    With no ``offset`` and ``gain``, the features are integers and go into the core as they are.
    """

    shape: tuple[int, ...]
    names: tuple[str, ...] | None = None
    offset: Floats | None = None
    gain: Floats | None = None

    def __post_init__(self) -> None:
        if min(self.shape, default=0) < 1 or self.count > MAX_FEATURES:
            raise InputError(f"a sample has 1 to {MAX_FEATURES:,} features, not {self.shape}")
        if self.names is not None and len(self.names) != self.count:
            raise InputError(f"{self.count} features cannot have {len(self.names)} names")
        if (self.offset is not None or self.gain is not None) and not all(
            terms is not None and terms.shape == (self.count,) and np.isfinite(terms).all()
            for terms in (self.offset, self.gain)
        ):
            raise InputError("each feature needs one finite offset and one finite gain")

    @property
    def count(self) -> int:
        return prod(self.shape)

    def scale(self, x: Array) -> Array:
        """``x[sample, ...]`` as ``[sample, feature]`` in the units of input words, unrounded."""
        if x.ndim < 2 or prod(x.shape[1:]) != self.count:
            raise InputError(
                f"the model takes {self.count} features a sample, "
                f"but the data has {prod(x.shape[1:])}"
            )
        x = x.reshape(len(x), self.count)
        if x.dtype.kind == "f" and not np.isfinite(x).all():
            row, column = np.argwhere(~np.isfinite(x))[0]
            raise InputError(f"sample {row + 1}, feature {column + 1} is {x[row, column]}")
        return x if self.gain is None else (x - self.offset) * self.gain


@dataclass(frozen=True, eq=False)
class MemberRecord:
    """How one member was trained by re-entry. It holds positions in the data, never samples.

    The member's region is samples ``start`` to ``stop`` of everything learned, in order.
    ``base`` lists the samples that it fitted, with repeats; ``errors`` its errors at each step.
    """

    start: int
    stop: int
    base: Ints
    errors: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Model:
    """Everything that a model file holds.

    ``classes`` gives the user's label for each class index; a model that gives values has none.
    ``label`` names the label's column, and ``schema`` describes the training data, if known.
    ``interval``, ``device``, ``frozen`` and ``latency`` are the defaults for its core.
    ``intake`` quantises the input words for layer 0; its name is part of the file format.
    ``recipe`` records the settings that it was trained with.
    With a ``front`` end the model takes signals, and ``features`` describes what that gives.
    With ``output_units``, each of the network's outputs counts in a unit of its own.
    """

    features: Features
    network: Network
    intake: InputQuantiser
    scales: tuple[Scale, ...]
    classes: tuple[Label, ...] = ()
    label: str | None = None
    records: tuple[MemberRecord, ...] = ()
    recipe: dict[str, Any] = field(default_factory=dict)
    interval: int | None = None
    device: str | None = None
    frozen: bool = False
    latency: int | None = None
    schema: Schema | None = None
    front: FrontEnd | None = None
    output_units: Floats | None = None

    def __post_init__(self) -> None:
        if self.features.count != self.network.inputs:
            raise InputError(f"{self.features.count} features meet {self.network.inputs} inputs")
        if self.front and (
            self.front.shape != self.features.shape or self.features.gain is not None
        ):
            raise InputError("the front end does not give the model's features")
        if (units := self.output_units) is not None and (
            self.classes or units.shape != (self.network.outputs,) or not np.isfinite(units).all()
        ):
            raise InputError("each output needs one finite unit")
        readout = self.network.readout
        if len(self.classes) != (readout.classes.max() + 1 if readout else 0):
            raise InputError(f"{len(self.classes)} labels do not match the readout's classes")

    @cached_property
    def fixed(self) -> FixedNetwork:
        """The integer model."""
        return FixedNetwork.of(self.network, self.intake, self.scales)

    @property
    def members(self) -> int:
        readout = self.network.readout
        return int(readout.members.max()) + 1 if readout else 0

    @property
    def output_steps(self) -> Floats:
        """What one unit of each of the integer model's outputs is worth to the user."""
        units = np.ones(self.network.outputs) if self.output_units is None else self.output_units
        return units * self.fixed.layers[-1].step

    def scale(self, x: Array) -> Array:
        """``x`` in the units of the network's input words, unrounded."""
        return self.features.scale(self.front.features(x, fixed=False) if self.front else x)

    def words(self, x: Array) -> Ints:
        """The integers that go into the core for ``x``: scaled, rounded and saturated."""
        x = self.front.features(x) if self.front else x
        scaled, word = self.features.scale(x), self.intake.word
        if scaled.dtype.kind in "iu":
            limits = np.iinfo(scaled.dtype)
            if word.low <= limits.min and limits.max <= word.high:
                return scaled
        return word.round(scaled.astype(np.float64)).astype(np.int64)

    def front_words(self, features: Array) -> Ints:
        """The input words for rows of integer ``features`` that the front end gave."""
        return self.intake.word.saturate(features.astype(np.int64))

    def classify(self, x: Array, *, fixed: bool = True) -> Ints:
        """The class index of each sample, by the integer model or by the float one."""
        if fixed:
            return self.fixed.decide(self.words(x)).classes
        return self.network.decide(self.scale(x)).classes

    def labels(self, classes: Ints) -> Array:
        """The user's label for each class index, and ``None`` for one that the guard rejected."""
        readout = self.network.readout
        if readout and readout.guard:
            return np.array([*self.classes, None], object)[np.minimum(classes, len(self.classes))]
        mixed = len({type(label) for label in self.classes}) > 1
        return np.array(self.classes, object if mixed else None)[classes]

    def predict(self, x: Array, *, fixed: bool = True) -> Array:
        """Each sample's label or, from a model with no classes, its real output vector."""
        if self.classes:
            return self.labels(self.classify(x, fixed=fixed))
        if fixed:
            return self.fixed.vectors(self.words(x)) * self.output_steps
        vectors = self.network.vectors(self.scale(x))
        return vectors if self.output_units is None else vectors * self.output_units
