"""A store of loadable weights, and the ring bus that reaches it."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.folded import FoldedPlan
from ..plan.parts import RamShape, levels
from ..plan.store import WORD_BITS
from .pipeline import delay_pulse, register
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


def ring_bus(plan: FoldedPlan) -> wiring.Signature:
    """The signals of ``Ring``, as a port."""
    widths = plan.bank_bits, max(plan.row_bits, 1), WORD_BITS, 1, 1
    return wiring.Signature(dict(zip(Ring._fields, map(Out, widths), strict=True)))


class Store(wiring.Component):
    """The store ``name`` of ``image``: RAMs that start with its words, and that the ring rewrites.

        ring_in -> station -> station -> ... -> ring_out
                    |   |      |   |
                  bank bank  bank bank  <- address

    ``records`` is the row at ``address``, as ``StorePlan.pack`` was given it.

    Latency: ``STORE_LATENCY``, and on the ring one clock a station. Cost: a RAM for each bank.
    """

    address: Signal
    words: Any
    ring_in: Any
    ring_out: Any

    def __init__(self, image: Image, name: str, allotment: Allotment) -> None:
        self._first_bank, self._plan = image.plan.stores[name]
        self._content, self._allotment = image.banks[name], allotment
        super().__init__(
            {
                "address": In(max(levels(self._plan.depth), 1)),
                "words": Out(WORD_BITS).array(len(self._content)),
                "ring_in": In(ring_bus(image.plan)),
                "ring_out": Out(ring_bus(image.plan)),
            }
        )

    @property
    def records(self) -> list[list[Value]]:
        """``[lane][field]``."""
        plan = self._plan
        words = [word[:width] for word, width in zip(self.words, plan.bank_widths, strict=True)]
        fields = _cut(words, plan.fields * plan.lanes)
        return [list(islice(fields, len(plan.fields))) for _ in range(plan.lanes)]

    def elaborate(self, platform: object) -> Module:
        m, widths, banks = Module(), self._plan.bank_widths, self._plan.station_banks
        ring = Ring(*(getattr(self.ring_in, name) for name in Ring._fields))
        for first in range(0, len(widths), banks):
            ring = self._station(m, ring, first, widths[first : first + banks])
        m.d.comb += [getattr(self.ring_out, name).eq(v) for name, v in ring._asdict().items()]
        return m

    def _station(self, m: Module, ring: Ring, first: int, widths: list[int]) -> Ring:
        number = (self._first_bank + first) // self._plan.station_banks
        name, depth = f"station{number}", self._plan.depth
        bank, row = register(m, ring.bank, f"{name}_bank"), register(m, ring.row, f"{name}_row")
        write = register(m, ring.write, f"{name}_write")
        peek = delay_pulse(m, ring.peek, 1, f"{name}_peek")
        select = bank[: levels(self._plan.station_banks)]
        here = register(m, bank[len(select) :] == number, f"{name}_here")
        read_row = register(m, Mux(peek, row[: levels(depth)], self.address), f"{name}_address")
        data = Signal(WORD_BITS, name=f"{name}_data", reset_less=True)
        words = []
        for place, width in enumerate(widths):
            label, init = f"bank{self._first_bank + first + place}", self._content[first + place]
            port = WritePort(
                register(m, write & here & (select == place), f"{label}_write"), row, data
            )
            shape = RamShape(depth, width)
            words.append(
                ram(m, self._allotment, shape, read_row, name=label, write=port, init=init.tolist())
            )
            m.d.comb += self.words[first + place].eq(words[-1])
        word = _read_back(m, select, words, name)
        m.d.sync += data.eq(Mux(register(m, here & peek, f"{name}_answers"), word, ring.data))
        return Ring(bank, row, data, write, peek)


def _read_back(m: Module, select: Value, words: list[Value], name: str) -> Value:
    """``words[select]``, a clock later. ``select`` must be steady from the clock before.

    A station's RAMs lie far apart, so each pair has a register with only one LUT in front of it.
    """
    if len(words) > 1:
        chosen = (register(m, select == n, f"{name}_reads{n}") for n in range(len(words)))
        words = [word & bit.replicate(len(word)) for word, bit in zip(words, chosen, strict=True)]
    pairs = (reduce(or_, words[n : n + 2]) for n in range(0, len(words), 2))
    return reduce(or_, (register(m, pair, f"{name}_pair{n}") for n, pair in enumerate(pairs)))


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
