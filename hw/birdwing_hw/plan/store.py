"""Stores: the RAMs that hold a model, and how their bits are cut into bus words."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from birdwing_golden.arrays import Ints

from .parts import RAM_LATENCY, Logic, Parts, RamShape, ceil_div, levels

WORD_BITS = 32
STATION_BANKS = 8
"""Banks that share one register stage of the bus."""

STORE_LATENCY = 1 + RAM_LATENCY


@dataclass(frozen=True)
class StorePlan:
    """``depth`` rows, each with one record of ``fields`` bits for each of ``lanes``.

    A row is cut into banks of at most one bus word. No bank spans two of the ``groups``, so
    writing one member never touches a word that another is being read from.
    """

    depth: int
    lanes: int
    fields: tuple[int, ...]
    groups: int = 1

    @property
    def bank_widths(self) -> list[int]:
        whole, rest = divmod(self.lanes // self.groups * sum(self.fields), WORD_BITS)
        return ([WORD_BITS] * whole + [rest] * bool(rest)) * self.groups

    @property
    def stations(self) -> int:
        return ceil_div(len(self.bank_widths), STATION_BANKS)

    def pack(self, *fields: Ints) -> Ints:
        """Turn each field's ``[row, lane]`` into ``[bank, row]``, lowest bits first."""
        bits = np.concatenate(
            [
                np.unpackbits(
                    field.astype("<i8", order="C")[..., None].view(np.uint8),
                    axis=-1,
                    count=width,
                    bitorder="little",
                )
                for field, width in zip(fields, self.fields, strict=True)
            ],
            axis=-1,
        ).reshape(self.depth, self.groups, -1)
        bits = np.pad(bits, ((0, 0), (0, 0), (0, -bits.shape[-1] % WORD_BITS)))
        return np.packbits(bits.reshape(self.depth, -1), axis=-1, bitorder="little").view("<u4").T

    @property
    def parts(self) -> Parts:
        widths, row = self.bank_widths, levels(self.depth)
        passing = Logic(cells=WORD_BITS + 2, registers=row + 14)
        station = passing + Logic(
            cells=row + widths[0] * (len(widths) > 1), registers=widths[0] * (len(widths) == 1)
        )
        read_back = Logic(cells=len(widths), luts=0.55 * sum(widths[2:]))
        rams = Counter({RamShape(self.depth, width): n for width, n in Counter(widths).items()})
        return Parts(station * self.stations + read_back, rams=rams)
