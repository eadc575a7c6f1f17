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

_RING_REGISTERS = 14
"""A station's copy of the bank's number and of the strobes, and what it decodes from them."""


@dataclass(frozen=True)
class StorePlan:
    """``depth`` rows, each with one record of ``fields`` bits for each of ``lanes``.

    A row is cut into banks of at most ``bank_width`` bits. No bank spans two of the ``groups``,
    so writing one member never touches a word that another is being read from.
    """

    depth: int
    lanes: int
    fields: tuple[int, ...]
    groups: int = 1
    bank_width: int = WORD_BITS
    station_banks: int = STATION_BANKS

    @property
    def bank_widths(self) -> list[int]:
        whole, rest = divmod(self.lanes // self.groups * sum(self.fields), self.bank_width)
        return ([self.bank_width] * whole + [rest] * bool(rest)) * self.groups

    @property
    def stations(self) -> int:
        return ceil_div(len(self.bank_widths), self.station_banks)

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
        bits = np.pad(bits, ((0, 0), (0, 0), (0, -bits.shape[-1] % self.bank_width)))
        bits = bits.reshape(self.depth, -1, self.bank_width)
        bits = np.pad(bits, ((0, 0), (0, 0), (0, WORD_BITS - self.bank_width)))
        return np.packbits(bits.reshape(self.depth, -1), axis=-1, bitorder="little").view("<u4").T

    @property
    def parts(self) -> Parts:
        widths, row = self.bank_widths, levels(self.depth)
        passing = Logic(cells=WORD_BITS + 2, registers=row + _RING_REGISTERS)
        station = passing + Logic(cells=row)
        read_back = Logic(cells=1, registers=widths[0])
        if len(widths) > 1:
            # A register for each pair of banks. A station's last LUT can join two of those.
            joining = sum(widths[4 :: self.station_banks])
            read_back = Logic(cells=2 * len(widths) + sum(widths[::2]), luts=joining)
        rams = Counter({RamShape(self.depth, width): n for width, n in Counter(widths).items()})
        return Parts(station * self.stations + read_back, rams=rams)
