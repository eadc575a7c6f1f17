"""A chain of layers with its readout, in float and in fixed point.

Both networks take ``words[sample, feature]``, in the units that the core's input port carries.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate
from math import isclose, isfinite
from typing import TypeAlias, TypeVar

import numpy as np

from ..arrays import Array, Floats, Ints
from ..errors import InputError
from .digit_map import DigitMap
from .fixed_layer import FixedLayer, Scale
from .fixed_point import Format, exact_dtype, narrow
from .layer import Layer, Wiring
from .pyramids import plane_count, with_outputs
from .readout import Decisions, FixedReadout, Readout, ReadoutShape

MAX_LAYERS = 64
MAX_WEIGHTS = 1 << 27

_BATCH_VALUES = 1 << 22
_SLICE_VALUES = 1 << 13
"""Planes are run a slice of about this many values a sample at a time, which stays in the cache."""


_Step: TypeAlias = Callable[[Array], Array]
_R = TypeVar("_R")


def _required(readout: _R | None) -> _R:
    if not readout:
        raise InputError("this model gives values, not classes")
    return readout


def _apply(x: Array, layer: _Step) -> Array:
    return layer(x)


class Chain(ABC):
    """The forward pass that the float and the integer network share."""

    layers: Sequence[Layer] | Sequence[FixedLayer]
    readout: Readout | FixedReadout | None
    output_map: DigitMap | None

    @property
    @abstractmethod
    def wirings(self) -> list[Wiring]: ...

    @abstractmethod
    def _enter(self, words: Array) -> Array:
        """The input of layer 0, as ``[feature, sample]``."""

    @abstractmethod
    def _scores(self, y: Array, x: Array) -> Array:
        """``[subspace, sample]``, from the network's outputs and inputs."""

    @property
    def inputs(self) -> int:
        return self.wirings[0].inputs

    @property
    def outputs(self) -> int:
        return (self.output_map or self.wirings[-1]).outputs

    @property
    def macs(self) -> int:
        return sum(wiring.macs for wiring in self.wirings)

    def trace(self, words: Array) -> list[Array]:
        """The input of layer 0, then each layer's outputs, all as ``[value, sample]``."""
        return list(accumulate(self.layers, _apply, initial=self._enter(words)))

    def batches(
        self, words: Array, wirings: Sequence[Wiring] = (), most: int = 512
    ) -> Iterator[Array]:
        """Cut ``words`` into pieces that take bounded memory in ``wirings``, or else in a trace."""
        if words.ndim != 2 or words.shape[1] != self.inputs or not len(words):
            raise InputError(f"expected samples of {self.inputs} features, got shape {words.shape}")
        widest = max(max(one.outputs, one.digit_map.outputs) for one in wirings or self.wirings)
        size = min(max(_BATCH_VALUES // max(widest, self.outputs), 1), most)
        return (words[start : start + size] for start in range(0, len(words), size))

    @cached_property
    def _slices(self) -> tuple[list[Wiring], list[list[_Step]]]:
        """The chain's wirings with one slice of its planes, and the layers of each such slice."""
        wirings, outputs = self.wirings, self.wirings[-1].outputs
        if (count := plane_count(wirings)) < 2:
            return wirings, [[self.layers[-1]]]
        size = min(max(_SLICE_VALUES // wirings[-count].positions, 16), outputs)
        slices: list[list[_Step]] = []
        for start in range(0, outputs, size):
            fewer = with_outputs(wirings, min(size, outputs - start))
            channels = slice(start, start + size)
            slices.append([self.layers[n].part(fewer[n], channels) for n in range(-count, 0)])
        return with_outputs(wirings, size), slices

    def _ends(self, words: Array) -> Iterator[tuple[Array, Array]]:
        wirings, slices = self._slices
        for batch in self.batches(words, wirings, most=256):
            x = self._enter(batch)
            shared = reduce(_apply, self.layers[: -len(slices[0])], x)
            y = np.concatenate([reduce(_apply, layers, shared) for layers in slices])
            yield (self.output_map.apply(y) if self.output_map else y), x

    def vectors(self, words: Array) -> Array:
        """What the last layer gives, as ``[sample, output]``."""
        return np.concatenate([y.T for y, _ in self._ends(words)])

    def score_batches(self, words: Array) -> Iterator[Array]:
        """The scores ``[subspace, sample]``, for a few of the samples at a time."""
        return (self._scores(y, x) for y, x in self._ends(words))

    def decide(self, words: Array) -> Decisions:
        """Classify each sample."""
        parts = list(map(_required(self.readout).decide, self.score_batches(words)))
        return Decisions(*(np.concatenate(field) for field in zip(*parts, strict=True)))


@dataclass(frozen=True, eq=False)
class Network(Chain):
    """The float network. Layer 0 sees ``words * word_step``.

    ``output_map`` reorders or cuts the last layer's outputs. With no readout they are the result.
    """

    layers: tuple[Layer, ...]
    readout: Readout | None = None
    output_map: DigitMap | None = None
    word_step: float = 1.0

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"a network has 1 to {MAX_LAYERS} layers, not {len(self.layers)}")
        if self.macs > MAX_WEIGHTS:
            raise InputError(f"{self.macs:,} weights are over the limit of {MAX_WEIGHTS:,}")
        if not (isfinite(self.word_step) and self.word_step > 0):
            raise InputError(f"an input word cannot be worth {self.word_step}")
        for number, (wiring, after) in enumerate(
            zip(self.wirings, [*self.wirings[1:], self.output_map], strict=True)
        ):
            if after and after.inputs != wiring.outputs:
                raise InputError(
                    f"layer {number} gives {wiring.outputs} values, not {after.inputs}"
                )
        if self.readout and self.readout.subspaces * self.readout.functions != self.outputs:
            raise InputError(f"the readout does not cover the network's {self.outputs} outputs")

    @property
    def wirings(self) -> list[Wiring]:
        return [layer.wiring for layer in self.layers]

    def _enter(self, words: Array) -> Floats:
        return np.multiply(words.T, self.word_step, dtype=self.layers[0].weights.dtype, order="C")

    def _scores(self, y: Array, x: Array) -> Floats:
        return _required(self.readout).scores(y, x)


@dataclass(frozen=True)
class InputQuantiser:
    """How the core narrows each input ``word`` for layer 0, which takes ``bits`` of it."""

    word: Format
    bits: int
    shift: int = 0

    def __post_init__(self) -> None:
        if self.word.bits not in (8, 16, 24, 32):
            raise InputError(f"a feature takes 1 to 4 whole bytes, not {self.word.bits} bits")
        if not (1 <= self.bits <= self.word.bits and 0 <= self.shift <= self.word.bits):
            raise InputError(f"cannot take {self.bits} bits of a word shifted by {self.shift}")

    @property
    def output(self) -> Format:
        return Format(self.bits, self.word.signed)

    def step(self, word_step: float) -> float:
        """The real value of one unit of the output, from that of one unit of a word."""
        return word_step * (1 << self.shift)

    def __call__(self, words: Array) -> Array:
        """Narrow ``words[sample, feature]`` to ``[feature, sample]``."""
        dtype = exact_dtype(2 << self.word.bits)
        return narrow(words.T.astype(dtype, order="C"), self.shift, self.output)


@dataclass(frozen=True, eq=False)
class FixedNetwork(Chain):
    """The integer model, which the hardware must equal bit for bit."""

    intake: InputQuantiser
    layers: tuple[FixedLayer, ...]
    readout: FixedReadout | None = None
    output_map: DigitMap | None = None

    @classmethod
    def of(
        cls, network: Network, intake: InputQuantiser, scales: Sequence[Scale]
    ) -> "FixedNetwork":
        """Round a float network."""
        if len(scales) != len(network.layers):
            raise InputError(f"{len(network.layers)} layers cannot have {len(scales)} scales")
        format = intake.output
        step = input_step = intake.step(network.word_step)
        layers = []
        for layer, scale in zip(network.layers, scales, strict=True):
            layers.append(FixedLayer.of(layer, scale, format, step))
            format, step = layers[-1].shape.output, layers[-1].step
        if not (readout := network.readout):
            return cls(intake, tuple(layers), None, network.output_map)
        shape = ReadoutShape(readout.kind, readout.functions, format, network.inputs, intake.output)
        if shape.kind == "centred" and not isclose(step, input_step * 2.0**shape.length_shift):
            raise InputError("centred projections must be in the units of the input's length")
        return cls(intake, tuple(layers), FixedReadout(shape, readout), network.output_map)

    @property
    def wirings(self) -> list[Wiring]:
        return [layer.shape.wiring for layer in self.layers]

    def _enter(self, words: Array) -> Array:
        return self.intake(words)

    def vectors(self, words: Array) -> Array:
        return super().vectors(words).astype(np.int64)

    def class_scores(self, words: Array) -> Ints:
        """The best score among each class's subspaces, as ``[sample, class]``."""
        classes = _required(self.readout).readout.classes
        order = np.argsort(classes, kind="stable")
        starts = np.searchsorted(classes[order], np.arange(classes.max() + 1))
        parts = [np.maximum.reduceat(part[order], starts).T for part in self.score_batches(words)]
        return np.concatenate(parts)

    def _scores(self, y: Array, x: Array) -> Ints:
        return _required(self.readout).scores(y, x)
