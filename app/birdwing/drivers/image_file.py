"""The file that the C driver loads: a model's bus words, its labels and its input scaling.

Numbers are little-endian 32-bit words, but for the IEEE doubles. Places count bytes from the start.

    header     IMAGE_MAGIC, shape id, subspaces, classes, named features, scaled features
    doubles    the output step, then each scaled feature's offset, then each one's gain
    subspaces  for each, the place where its runs end, and the model id up to there
    places     of each class's label, then of each feature's name
    runs       an address, a count, and that many words for successive addresses
    texts      in UTF-8, each ended by a zero byte
    CRC-32     of everything before it
"""

import zlib
from itertools import accumulate, pairwise

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.network.model import Model
from birdwing_hw.interface.image import Image, shape_id

from .quoting import encoded

IMAGE_MAGIC = int.from_bytes(b"BWI1", "little")


def image_file(model: Model, image: Image) -> bytes:
    features = model.features
    names = features.names or ()
    scaling = [terms for terms in (features.offset, features.gain) if terms is not None]
    counts = image.live, len(model.classes), len(names), features.count if scaling else 0
    head = _words(np.array([IMAGE_MAGIC, shape_id(image.plan), *counts]))
    head += np.concatenate([[model.fixed.layers[-1].step], *scaling]).astype("<f8").tobytes()
    texts = [encoded(text) + b"\0" for text in (*model.classes, *names)]

    ends = np.array([image.words_before(subspace + 1) for subspace in range(image.live)])
    parts = (_words(image.words[start:stop]) for start, stop in pairwise([0, *ends]))
    model_ids = list(accumulate(parts, lambda crc, part: zlib.crc32(part, crc), initial=0))[1:]
    runs, run_ends = _runs(image.addresses, image.words, ends)

    runs_at = len(head) + 4 * (2 * image.live + len(texts))
    subspaces = np.stack([runs_at + 4 * run_ends, model_ids], axis=1)
    places = runs_at + 4 * len(runs) + np.cumsum([0, *map(len, texts)])[:-1]
    body = b"".join([head, _words(subspaces), _words(places), _words(runs), *texts])
    return body + zlib.crc32(body).to_bytes(4, "little")


def _runs(addresses: Ints, words: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The words as runs, none of which crosses one of ``ends``; and those ends among the runs."""
    jumps = np.flatnonzero(np.diff(addresses) != 4) + 1
    edges = np.unique(np.concatenate([[0], jumps, ends]))
    starts = edges[:-1]
    heads = np.stack([addresses[starts], np.diff(edges)], axis=1).ravel()
    return np.insert(words, np.repeat(starts, 2), heads), ends + 2 * np.searchsorted(starts, ends)


def _words(values: Ints) -> bytes:
    return values.astype("<u4").tobytes()
