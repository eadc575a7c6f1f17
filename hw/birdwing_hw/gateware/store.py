"""A store of loadable weights, and the ring bus that reaches it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.parts import RamShape, levels
from ..plan.store import STATION_BANKS, WORD_BITS
from .pipeline import choose, delay_pulse, register, submodule
from .ram import WritePort, ram


class Ring(NamedTuple):
    """The bus between two stations. Each station registers all of it, so no wire is long.

    ``write`` is a pulse; the rest must be steady from the clock before it to the clock after.
    While ``peek`` is held, every RAM reads ``row``, and the station that has ``bank`` replaces
    ``data`` with its word.
    """

    bank: Value
    row: Value
    data: Value
    write: Value
    peek: Value


class Stores:
    """Builds a core's stores, which start with ``image``, and threads ``ring`` through them."""

    def __init__(self, image: Image, allotment: Allotment, ring: Ring) -> None:
        self._image, self._allotment, self.ring = image, allotment, ring

    def read(self, parent: Module, name: str, address: Value) -> list[list[Value]]:
        """``[lane][field]`` of the row at ``address``, ``STORE_LATENCY`` clocks later."""
        m = submodule(parent, name)
        first_bank, plan = self._image.plan.stores[name]
        banks = [
            (RamShape(plan.depth, width), init.tolist())
            for width, init in zip(plan.bank_widths, self._image.banks[name], strict=True)
        ]
        words = [
            word
            for first in range(0, len(banks), STATION_BANKS)
            for word in self._station(
                m, first_bank + first, banks[first : first + STATION_BANKS], address
            )
        ]
        fields = _cut(words, plan.fields * plan.lanes)
        return [list(islice(fields, len(plan.fields))) for _ in range(plan.lanes)]

    def _station(
        self, m: Module, first: int, banks: list[tuple[RamShape, list[int]]], address: Value
    ) -> list[Value]:
        ring, name = self.ring, f"station{first // STATION_BANKS}"
        bank, row = register(m, ring.bank, f"{name}_bank"), register(m, ring.row, f"{name}_row")
        write = register(m, ring.write, f"{name}_write")
        peek = delay_pulse(m, ring.peek, 1, f"{name}_peek")
        select = bank[: levels(STATION_BANKS)]
        here = register(m, bank[len(select) :] == first // STATION_BANKS, f"{name}_here")
        read_row = Mux(peek, row[: levels(banks[0][0].depth)], address)
        read_row = register(m, read_row, f"{name}_address")
        data = Signal(WORD_BITS, name=f"{name}_data", reset_less=True)
        words = []
        for number, (shape, init) in enumerate(banks):
            label = f"bank{first + number}"
            enable = register(m, write & here & (select == number), f"{label}_write")
            port = WritePort(enable, row, data)
            words.append(
                ram(m, self._allotment, shape, read_row, name=label, write=port, init=init)
            )
        word = register(m, choose(select, words), f"{name}_word")
        m.d.sync += data.eq(Mux(register(m, here & peek, f"{name}_answers"), word, ring.data))
        self.ring = Ring(bank, row, data, write, peek)
        return words


def _cut(words: list[Value], widths: tuple[int, ...]) -> Iterator[Value]:
    """Cut the concatenation of ``words`` into fields, in time that is linear in their number."""
    index = low = 0
    for width in widths:
        pieces: list[Value] = []
        while missing := width - sum(map(len, pieces)):
            pieces.append(words[index][low : low + missing])
            low += len(pieces[-1])
            if low == len(words[index]):
                index, low = index + 1, 0
        yield pieces[0] if len(pieces) == 1 else Cat(pieces)
