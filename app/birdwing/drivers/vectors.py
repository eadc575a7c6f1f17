"""The Verilog test bench's vectors. They are synthetic, so they give away no training data."""

import zlib
from dataclasses import dataclass

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.network.front_end import FrontEnd
from birdwing_golden.network.model import Model
from birdwing_golden.network.spectrum import SAMPLE
from birdwing_hw.frames import port_results
from birdwing_hw.info import CoreInfo
from birdwing_hw.interface.image import Image

ROW_BYTES = 32
"""Simulators limit the length of a number, so the vectors are cut into rows."""

_SAMPLES = 6, 32
_CLOCKS, _BYTES = 1 << 16, 1 << 17
_READ_BACK_WORDS = 1 << 16


@dataclass(frozen=True)
class Vectors:
    """``rows`` holds, in hexadecimal, every sample's frame and then every result.

    ``memory_crc`` covers each word of each store, bank by bank.
    """

    samples: int
    rows: list[str]
    memory_words: int
    memory_crc: int
    row_bytes: int = ROW_BYTES

    @classmethod
    def of(cls, info: CoreInfo, model: Model, image: Image | None) -> "Vectors":
        size = info.sample_frame.size + info.result_frame.size
        count = int(np.clip(min(_CLOCKS // info.clocks_per_sample, _BYTES // size), *_SAMPLES))
        words = _clips(model.front) if model.front else _words(model, count)
        results = info.result_frame.pack(port_results(model, words))
        data = info.pack_samples(words).tobytes() + results.tobytes()
        rows = [data[at : at + ROW_BYTES][::-1].hex() for at in range(0, len(data), ROW_BYTES)]
        stores = image.banks.values() if image else ()
        memory = b"".join(banks.astype("<u4").tobytes() for banks in stores)
        return cls(len(words), rows, len(memory) // 4, zlib.crc32(memory))

    @property
    def read_back(self) -> bool:
        """Whether reading every weight is quick enough to be the default."""
        return self.memory_words <= _READ_BACK_WORDS


def _words(model: Model, count: int) -> Ints:
    """Zeros, the port's limits, then noise over what the core takes in, from sparse to dense."""
    rng, intake = np.random.default_rng(0), model.intake
    word, shape = intake.word, (count, model.features.count)
    low = max(intake.output.low << intake.shift, word.low)
    high = min(intake.output.high + 1 << intake.shift, word.high + 1)
    words = rng.integers(low, high, shape)
    words *= rng.random(shape) < np.linspace(0, 1.25, count)[:, None]
    words[1] = rng.choice([word.low, word.high], shape[1])
    return words


def _clips(front: FrontEnd) -> Ints:
    """Faint noise that swells and fades, and noise that swells past the port's limits."""
    swell = np.sin(np.linspace(0, np.pi, front.window))[:, None] ** 4
    noise = np.random.default_rng(0).normal(size=(2, front.window, front.channels))
    clips = noise * (1 + swell * np.reshape([100, SAMPLE.high], (2, 1, 1)))
    return SAMPLE.round(clips).astype(np.int64).reshape(2, -1)
