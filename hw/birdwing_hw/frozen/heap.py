"""Adding up a heap of bits, in which a bit of column ``c`` is worth ``2**c``.

An adder takes two bits from each of some neighbouring columns, and a third from the lowest as
its carry in. It gives one bit back to each column, and its carry out to the next:

    column   3 2 1 0          3 2 1 0
               a a a          s s s s
               b b b    ->
                   c

Every bit that comes out costs one LUT, so long adders are cheapest: this one removes three bits
for four LUTs, where a full adder removes one for two. Each level of adders at least halves the
tallest column, until one last adder can take what is left.
"""

from typing import NamedTuple

from .netlist import AND, ONE, XOR, ZERO, Bit, Netlist, truth_of

CHAIN_CELLS = 20
"""Adders share carry chains up to this long. Timing analysis follows a chain from end to end."""

_WORTHWHILE_COLUMNS = 4
"""A shorter adder is made only where the heap would otherwise need another level."""

_PARITY = truth_of(lambda a, b, c: a ^ b ^ c, 3)
_MAJORITY = truth_of(lambda a, b, c: a + b + c > 1, 3)


class _Adder(NamedTuple):
    """``pairs`` are the operands' bits, from ``column`` up."""

    column: int
    carry: Bit
    pairs: list[tuple[Bit, Bit]]

    @classmethod
    def starting(cls, column: int, bits: list[Bit]) -> "_Adder":
        """From two or three bits. The carry is never constant, or Yosys would cut the chain."""
        carry, a, b = sorted([*bits, ZERO][:3], key=lambda bit: bit <= ONE)
        return cls(column, carry, [(a, b)])


def add_up(netlist: Netlist, heap: list[list[Bit]], unused: int = 0) -> list[Bit]:
    """The sum, modulo ``2**len(heap)``. Nothing will read its lowest ``unused`` bits."""
    level = min((netlist.depth(bit) for bits in heap for bit in bits if bit > ONE), default=0)
    while True:
        tall = [n for n, bits in enumerate(heap) if len(bits) > 1]
        if not tall:
            return [bits[0] if bits else ZERO for bits in heap]
        low, lowest = tall[0], heap[tall[0]]
        if len(lowest) > 3 or any(len(heap[n]) > 2 for n in tall[1:]):
            _build(netlist, heap, _take_level(netlist, heap, level))
            level += 1
        elif len(lowest) == 2 and (ONE in lowest or low < unused):
            # One gate or none does for this column, and the adder can start at the next.
            heap[low] = [netlist.gate(XOR, *lowest)]
            if low + 1 < len(heap):
                heap[low + 1].append(netlist.gate(AND, *lowest))
        else:
            _build(netlist, heap, [_take_all(heap, low)])


def _take_all(heap: list[list[Bit]], low: int) -> _Adder:
    """Take one adder's operands, from column ``low`` up to the first empty one."""
    adder = _Adder.starting(low, heap[low])
    heap[low] = []
    for bits in heap[low + 1 :]:
        if not bits:
            break
        adder.pairs.append((bits.pop(), bits.pop() if bits else ZERO))
    return adder


def _take_level(netlist: Netlist, heap: list[list[Bit]], level: int) -> list[_Adder]:
    """Take the operands of one level of adders, from the bits that are ready by then.

    A bit that is ``n`` levels late takes the room of ``2**n`` that are ready.
    """
    ready, late = [], []
    for column, bits in enumerate(heap):
        # Constants go last, where they often fill an input that would be idle.
        ready.append(sorted((b for b in bits if netlist.depth(b) <= level), key=lambda b: b > ONE))
        heap[column] = [bit for bit in bits if netlist.depth(bit) > level]
        late.append(sum(1 << netlist.depth(bit) - level for bit in heap[column]))
    tallest = max(len(bits) + room for bits, room in zip(ready, late, strict=True))
    halved = 1 << (tallest - 1).bit_length() - 1

    adders: list[_Adder] = []
    running: list[_Adder] = []
    for column, bits in enumerate(ready):
        excess = len(running) + len(bits) + late[column] // 2 - halved
        arrived, running = running, []
        for adder in arrived:
            if len(bits) > 1 or (bits and excess > 0):
                excess -= min(len(bits), 2)
                adder.pairs.append((bits.pop(), bits.pop() if bits else ZERO))
                running.append(adder)
        ahead = ready[column + 1 : column + _WORTHWHILE_COLUMNS]
        pairs_ahead = min((len(above) // 2 for above in ahead), default=len(bits))
        while (len(bits) > 1 and excess > 0) or (len(bits) > 2 and pairs_ahead > len(running)):
            taken = [bits.pop() for _ in range(min(len(bits), 3))]
            excess -= len(taken) - 1
            running.append(_Adder.starting(column, taken))
            adders.append(running[-1])
        heap[column] += bits
    return adders


def _build(netlist: Netlist, heap: list[list[Bit]], adders: list[_Adder]) -> None:
    """Make the adders, and put their results on the heap.

    They share carry chains, which cost LUTs to begin and end. One cell stands between two adders,
    with the second one's carry in on both its inputs. Its sum is then the first one's carry out,
    and its own carry out is that carry in:

        {0, a2, c2, a1, c1} + {0, b2, c2, b1, c1} = {a2 + b2 + c2, a1 + b1 + c1, 0}
    """
    chains: list[list[_Adder]] = []
    for adder in sorted(adders, key=lambda adder: -len(adder.pairs)):
        if len(adder.pairs) == 1:
            inputs = adder.carry, *adder.pairs[0]
            _put(heap, adder, [netlist.gate(truth, *inputs) for truth in (_PARITY, _MAJORITY)])
        elif chains and sum(len(one.pairs) + 1 for one in [*chains[-1], adder]) < CHAIN_CELLS:
            chains[-1].append(adder)
        else:
            chains.append([adder])
    for chain in chains:
        cells = [pair for adder in chain for pair in [(adder.carry, adder.carry), *adder.pairs]]
        if chain[-1].column + len(chain[-1].pairs) < len(heap):
            cells.append((ZERO, ZERO))
        sums = netlist.add(*zip(*cells, strict=True))[1:]
        for adder in chain:
            _put(heap, adder, sums[: len(adder.pairs) + 1])
            del sums[: len(adder.pairs) + 1]


def _put(heap: list[list[Bit]], adder: _Adder, sums: list[Bit]) -> None:
    for bits, bit in zip(heap[adder.column :], sums, strict=False):
        if bit != ZERO:
            bits.append(bit)
