"""Samples and results as the bytes on a core's streams, by the rules in ``core.json``."""

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.network.model import Model
from birdwing_hw.folder import CoreInfo

DECISION_FIELDS = ("class", "member", "score", "margin")


def pack_samples(info: CoreInfo, words: Ints) -> Ints:
    """``words[sample, feature]`` as the bytes ``[sample, beat, byte]`` of input frames."""
    data = _little_endian(words, info.feature_bytes)
    return _beats(data, info.beats_per_sample, info.input_bytes_per_beat)


def expected_results(model: Model, words: Ints) -> Ints:
    """The integer model's ``[sample, field]``: ``DECISION_FIELDS``, or else its output vector."""
    if model.classes:
        return np.stack(model.fixed.decide(words), axis=1).astype(np.int64)
    return model.fixed.vectors(words)


def pack_results(info: CoreInfo, results: Ints) -> Ints:
    """``results[sample, field]`` as the bytes ``[sample, beat, byte]`` of output frames."""
    size = _value_bytes(info)
    if info.classes:
        owners, scores = results[:, :2], results[:, 2:]
        data = np.hstack([_little_endian(owners, 2), _little_endian(scores, size)])
    else:
        data = _little_endian(results, size)
    return _beats(data, info.output_beats, info.output_bytes_per_beat)


def unpack_results(info: CoreInfo, beats: Ints) -> Ints:
    """The inverse of ``pack_results``."""
    data, size = beats.reshape(len(beats), -1), _value_bytes(info)
    if info.outputs:
        return _integers(data, info.outputs, size, signed=True)
    scores = _integers(data[:, 4:], 1, size, signed=True)
    margins = _integers(data[:, 4 + size :], 1, size, signed=False)
    return np.hstack([_integers(data, 2, 2, signed=False), scores, margins])


def _value_bytes(info: CoreInfo) -> int:
    return info.score_bytes or info.output_value_bytes or 0


def _little_endian(values: Ints, size: int) -> Ints:
    wide = np.ascontiguousarray(values, f"<i{1 << (size - 1).bit_length()}")
    return wide.view(np.uint8).reshape(*values.shape, -1)[..., :size].reshape(len(values), -1)


def _beats(data: Ints, beats: int, width: int) -> Ints:
    return np.pad(data, ((0, 0), (0, beats * width - data.shape[1]))).reshape(-1, beats, width)


def _integers(data: Ints, count: int, size: int, *, signed: bool) -> Array:
    wide = np.zeros((len(data), count, 8), np.uint8)
    wide[..., 8 - size :] = data[:, : count * size].reshape(-1, count, size)
    return np.asarray(wide.view("<i8" if signed else "<u8")[..., 0] >> 64 - 8 * size, np.int64)
