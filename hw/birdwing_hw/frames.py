"""The one definition of what travels on a core's streams: a sample's frame, and a result's.

The gateware, the benches, the board's host, the C driver and the data sheet all read it.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.model import Features, Model
from birdwing_golden.network.spectrum import SAMPLE

OWNER_BITS = 16
"""The width of a result's class, and of its member."""


@dataclass(frozen=True)
class Field:
    """``count`` integers of ``bits`` each, side by side."""

    name: str
    bits: int
    signed: bool
    count: int = 1
    meaning: str = ""


@dataclass(frozen=True)
class Frame:
    """``fields`` as one string of bits, lowest first, cut into beats and padded with zeros.

    A value may straddle two beats. Only a frame of one field may have values that are not whole
    bytes.
    """

    fields: tuple[Field, ...]
    beat_bytes: int

    @classmethod
    def of_features(cls, count: int, feature: Format, beat_bytes: int) -> "Frame":
        return cls((Field("features", feature.bits, feature.signed, count),), beat_bytes)

    @classmethod
    def of_values(cls, count: int, value_bytes: int, beat_bytes: int) -> "Frame":
        """The result of a model with no classes."""
        return cls((Field("values", 8 * value_bytes, True, count),), beat_bytes)

    @classmethod
    def of_decision(cls, score_bytes: int, beat_bytes: int) -> "Frame":
        """The result of a classifier, in the order of ``Decisions``."""
        ties = "The class index. Ties go to the lowest class, then the lowest member"
        fields = (
            Field("class_index", OWNER_BITS, False, meaning=ties),
            Field("member", OWNER_BITS, False, meaning="The member that gave it"),
            Field("score", 8 * score_bytes, True, meaning="Its score"),
            Field("margin", 8 * score_bytes, False, meaning="Its lead over the best other class"),
        )
        return cls(fields, beat_bytes)

    @classmethod
    def of_result(cls, value: Format, outputs: int | None, beat_bytes: int) -> "Frame":
        """A vector of ``outputs`` such values or, with ``None``, a decision with such a score."""
        if outputs:
            return cls.of_values(outputs, (value.bits + (not value.signed) + 7) // 8, beat_bytes)
        # One more bit makes an unsigned score signed.
        return cls.of_decision(value.bits // 8 + 1, beat_bytes)

    @classmethod
    def of_model(cls, model: Model, beat_bytes: int) -> "Frame":
        """The result of ``model``."""
        fixed = model.fixed
        if fixed.readout:
            return cls.of_result(fixed.readout.shape.score, None, beat_bytes)
        return cls.of_result(fixed.layers[-1].shape.output, fixed.outputs, beat_bytes)

    @property
    def offsets(self) -> list[int]:
        """The lowest bit of each field and, last, the number of bits in use."""
        return list(accumulate((field.bits * field.count for field in self.fields), initial=0))

    @property
    def values(self) -> int:
        return sum(field.count for field in self.fields)

    @property
    def used_bytes(self) -> int:
        return -(-self.offsets[-1] // 8)

    @property
    def beats(self) -> int:
        return -(-self.used_bytes // self.beat_bytes)

    @property
    def size(self) -> int:
        """In bytes, with the padding."""
        return self.beats * self.beat_bytes

    def describe(self) -> list[tuple[str, Field]]:
        """Each field with its bits, as in Verilog: ``31:16``."""
        edges = pairwise(self.offsets)
        return [(f"{end - 1}:{low}", f) for (low, end), f in zip(edges, self.fields, strict=True)]

    def pack(self, values: Ints) -> Ints:
        """``values[sample, value]`` as the bytes ``[sample, beat, byte]``."""
        data = np.zeros((len(values), self.size), np.uint8)
        first = 0
        for field, offset in zip(self.fields, self.offsets, strict=False):
            part = _to_bytes(values[:, first : first + field.count], field.bits)
            data[:, offset // 8 : offset // 8 + part.shape[1]] = part
            first += field.count
        return data.reshape(-1, self.beats, self.beat_bytes)

    def unpack(self, beats: Ints) -> Ints:
        """The inverse of ``pack``, for a frame whose values are whole bytes."""
        data = beats.reshape(len(beats), -1)
        places = zip(self.fields, self.offsets, strict=False)
        return np.hstack([_from_bytes(data[:, offset // 8 :], field) for field, offset in places])


def port_of(model: Model) -> tuple[Features, InputQuantiser]:
    """What a sample is on a core's input port. A signal's features are its channels."""
    if not (front := model.front):
        return model.features, model.intake
    names = model.schema.feature_names if model.schema else ()
    offset, gain = (np.array(terms) if terms else None for terms in (front.offset, front.gain))
    features = Features((front.channels,), names or None, offset, gain)
    return features, InputQuantiser(SAMPLE, SAMPLE.bits)


def port_words(model: Model, x: Array) -> Ints:
    """The integers for the input port: a row for each sample of ``x``, or for each recording."""
    return model.front.samples(x).reshape(len(x), -1) if model.front else model.words(x)


def port_results(model: Model, words: Ints) -> Ints:
    """``expected_results`` for the rows that ``port_words`` gives."""
    if front := model.front:
        features = front.windows(words.reshape(len(words), -1, front.channels)).features
        words = model.front_words(features)
    return expected_results(model, words)


def expected_results(model: Model, words: Ints) -> Ints:
    """The integer model's results for input ``words``, as ``Frame.pack`` takes them."""
    if model.classes:
        return np.stack(model.fixed.decide(words), axis=1).astype(np.int64)
    return model.fixed.vectors(words)


def power_of_two(least: int) -> int:
    """The default width of a beat: DMA engines and interconnects take no other."""
    return 1 << (least - 1).bit_length()


def _to_bytes(values: Ints, bits: int) -> Ints:
    size = -(-bits // 8)
    wide = np.ascontiguousarray(values, f"<i{power_of_two(size)}")
    data = wide.view(np.uint8).reshape(*values.shape, -1)[..., :size]
    if bits % 8:
        single = np.unpackbits(data, axis=-1, count=bits, bitorder="little")
        return np.packbits(single.reshape(len(values), -1), axis=-1, bitorder="little")
    return data.reshape(len(values), -1)


def _from_bytes(data: Ints, field: Field) -> Ints:
    size = field.bits // 8
    wide = np.zeros((len(data), field.count, 8), np.uint8)
    wide[..., 8 - size :] = data[:, : field.count * size].reshape(-1, field.count, size)
    whole = wide.view("<i8" if field.signed else "<u8")[..., 0]
    return np.asarray(whole >> 64 - field.bits, np.int64)
