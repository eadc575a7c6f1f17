"""A serial core's program: passes over nested loops, whose addresses all come from counters.

A digit map only reshapes and transposes, so a tap's address is a sum of loop indices times
strides. The second layer of a 16-point Walsh-Hadamard transform of radices 2, 2 and 4 reads

    tap[channel, position, u] = input[8 * channel + position + 4 * u]

and so needs no table. When a loop advances and those inside it start again, the address moves by
a constant, which depends on nothing but the pass and that loop.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Literal, NamedTuple

from birdwing_golden.network.layer import Wiring

from .digits import Tie


class Loop(NamedTuple):
    """``size`` rounds. Each moves the ``tap``'s address and, in a tied layer, the kernel's
    ``position`` or the output's place in the ``fanout``, by so much."""

    size: int
    tap: int = 0
    position: int = 0
    fanout: int = 0


Nest = tuple[Loop, ...]
"""Loops, the innermost first."""


@dataclass(frozen=True)
class Pass:
    """For each round of the ``outer`` loops, one output. That takes a step for each digit of its
    bias and, after each of the last ``weight_digits``, a step for each round of the ``inner`` ones.

    A ``layer`` pass writes its outputs to the value RAM. The ``shift`` pass before it has one
    output, the layer's shift. The last pass is a ``copy``, which sends its taps to the tail; its
    biases are the subspaces' owners, and it has no weights.
    """

    kind: Literal["shift", "layer", "copy"]
    bias_digits: int
    weight_digits: int = 0
    inner: Nest = ()
    outer: Nest = ()
    first_tap: int = 0
    tie: Tie | None = None

    @property
    def outputs(self) -> int:
        return prod(loop.size for loop in self.outer)

    @property
    def output_steps(self) -> int:
        return self.bias_digits + self.weight_digits * prod(loop.size for loop in self.inner)

    @property
    def steps(self) -> int:
        return self.outputs * self.output_steps

    @property
    def output_words(self) -> int:
        return self.bias_digits if self.kind == "copy" else self.output_steps

    @property
    def words(self) -> int:
        """Its rows of the weights' store."""
        return (
            self.tie.positions * self.tie.columns if self.tie else self.outputs * self.output_words
        )

    @property
    def pattern_words(self) -> int:
        """Its rows of the pattern's store, in a core that has one."""
        return prod(loop.size for loop in self.outer if loop.fanout) * self.output_words


def nests(wiring: Wiring) -> tuple[Nest, Nest] | None:
    """The inner and the outer loops of a layer; ``None`` if counters cannot give its addresses,
    as when a kernel straddles two axes of a transposition. Padding gets any address."""
    digit_map = wiring.digit_map
    strides = [prod(digit_map.shape[axis + 1 :]) for axis in range(len(digit_map.shape))]
    axes = [Loop(*axis) for axis in zip(digit_map.resized, strides, strict=True)]
    if not (digits := _regrouped(axes[::-1], digit_map.digits)):
        return None
    transposed = [loop for digit in reversed(digit_map.order) for loop in digits[digit]]
    if not (loops := _regrouped(transposed, (wiring.channels, wiring.positions, wiring.radix))):
        return None
    channels, positions, radix = loops
    numbered = (
        loop._replace(position=prod(inner.size for inner in positions[:n]))
        for n, loop in enumerate(positions)
    )
    fanout = [Loop(wiring.fanout, fanout=1)] * (wiring.fanout > 1)
    return radix, (*numbered, *fanout, *channels)


def _regrouped(loops: Sequence[Loop], sizes: Sequence[int]) -> list[Nest] | None:
    """The same addresses in the same order, as a nest for each of ``sizes``, outermost first."""
    left: list[Loop] = []
    for loop in loops:
        if left and loop.tap == left[-1].size * left[-1].tap:
            left[-1] = Loop(left[-1].size * loop.size, left[-1].tap)
        elif loop.size > 1:
            left.append(loop)
    groups = []
    for size in reversed(sizes):
        group, needed = [], size
        while needed > 1:
            loop = left.pop(0)
            taken = min(needed, loop.size)
            if max(needed, loop.size) % taken:
                return None
            if taken < loop.size:
                left.insert(0, Loop(loop.size // taken, loop.tap * taken))
            group.append(Loop(taken, loop.tap))
            needed //= taken
        groups.append(tuple(group))
    return groups[::-1]


def jumps(sizes: Sequence[int], strides: Sequence[int]) -> list[int]:
    """For each loop, how an address moves when it advances and those inside it start again."""
    moves, reached = [], 0
    for size, stride in zip(sizes, strides, strict=True):
        moves.append(stride - reached)
        reached += (size - 1) * stride
    return moves
