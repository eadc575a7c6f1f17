"""The file that the C driver loads: a model's bus words, its labels and its input scaling.

Numbers are little-endian 32-bit words, but for the IEEE doubles. Places count bytes from the start.

    header     IMAGE_MAGIC, shape id, subspaces, classes, named features, scaled features
    doubles    the output step, then each scaled feature's offset, then each one's gain
    subspaces  for each, the place where its runs end, and the model id up to there
    places     of each class's label, then of each feature's name
    runs       an address, a count, and that many words for successive addresses
    steps      only if the output step is NaN: a double for each output
    texts      in UTF-8, each ended by a zero byte
    columns    only if the model has categories or fills gaps: see ``column_table``. Its place and
               ``COLUMNS_MARK`` follow it, so a driver that knows no columns still opens the image
    CRC-32     of everything before it
"""

import struct
import zlib
from itertools import accumulate, pairwise

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.network.model import Model
from birdwing_golden.network.schema import Schema
from birdwing_hw.frames import port_of
from birdwing_hw.interface.image import Image, shape_id

from .quoting import encoded

IMAGE_MAGIC = int.from_bytes(b"BWI1", "little")
COLUMNS_MARK = int.from_bytes(b"\xffCO\0", "little")
"""No text in UTF-8 can end in this."""

_COLUMN = struct.Struct("<3Id")


def image_file(model: Model, image: Image) -> bytes:
    features = port_of(model)[0]
    names = features.names or ()
    scaling = [terms for terms in (features.offset, features.gain) if terms is not None]
    counts = image.live, len(model.classes), len(names), features.count if scaling else 0
    head = _words(np.array([IMAGE_MAGIC, shape_id(image.plan), *counts]))
    step, steps = model.fixed.layers[-1].step, b""
    if model.output_units is not None:
        step, steps = np.nan, model.output_steps.astype("<f8").tobytes()
    head += np.concatenate([[step], *scaling]).astype("<f8").tobytes()
    texts = [encoded(text) + b"\0" for text in (*model.classes, *names)]

    ends = np.array([image.words_before(subspace + 1) for subspace in range(image.live)])
    parts = (_words(image.words[start:stop]) for start, stop in pairwise([0, *ends]))
    model_ids = list(accumulate(parts, lambda crc, part: zlib.crc32(part, crc), initial=0))[1:]
    runs, run_ends = _runs(image.addresses, image.words, ends)

    runs_at = len(head) + 4 * (2 * image.live + len(texts))
    subspaces = np.stack([runs_at + 4 * run_ends, model_ids], axis=1)
    places = runs_at + 4 * len(runs) + len(steps) + np.cumsum([0, *map(len, texts)])[:-1]
    body = b"".join([head, _words(subspaces), _words(places), _words(runs), steps, *texts])
    if names and (columns := column_table(model.schema)):
        body += columns + _words(np.array([len(body), COLUMNS_MARK]))
    return body + zlib.crc32(body).to_bytes(4, "little")


def column_table(schema: Schema | None) -> bytes:
    """How a table's columns become features; empty if each is simply one feature.

    Places count from the table's own start.

        count      of the input columns
        columns    for each: the place of its name, its number of categories, the place of their
                   places, and the double that fills a gap, which is NaN if a gap is refused
        places     of each column's categories
        texts      as in an image
    """
    columns = schema.inputs if schema else ()
    if not any(column.categories or column.fill is not None for column in columns):
        return b""
    categories = [category for column in columns for category in column.categories]
    texts = [encoded(text) + b"\0" for text in (*(column.name for column in columns), *categories)]
    places_at = 4 + _COLUMN.size * len(columns)
    places = places_at + 4 * len(categories) + np.cumsum([0, *map(len, texts)])[:-1]
    records = []
    for column, name_at in zip(columns, places, strict=False):
        fill = np.nan if column.fill is None else column.fill
        records.append(_COLUMN.pack(name_at, len(column.categories), places_at, fill))
        places_at += 4 * len(column.categories)
    head = _words(np.array([len(columns)]))
    return b"".join([head, *records, _words(places[len(columns) :]), *texts])


def _runs(addresses: Ints, words: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """The words as runs, none of which crosses one of ``ends``; and those ends among the runs."""
    jumps = np.flatnonzero(np.diff(addresses) != 4) + 1
    edges = np.unique(np.concatenate([[0], jumps, ends]))
    starts = edges[:-1]
    heads = np.stack([addresses[starts], np.diff(edges)], axis=1).ravel()
    return np.insert(words, np.repeat(starts, 2), heads), ends + 2 * np.searchsorted(starts, ends)


def _words(values: Ints) -> bytes:
    return values.astype("<u4").tobytes()
