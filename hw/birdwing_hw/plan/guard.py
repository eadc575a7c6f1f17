"""The plan of the guard, which runs beside the readout's decision."""

from dataclasses import dataclass

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.guard import Guard, share_bits, total_format

from .parts import ACCUMULATOR_LATENCY, Logic, Parts, levels
from .store import StorePlan

MASK_LATENCY = 1
"""Of each register that passes a value or zero: a score that counts, or a partial product."""

COMPARE_LATENCY = 1


@dataclass(frozen=True)
class GuardPlan:
    """Up to ``capacity`` scores come on ``lanes``. Their winner is known ``deciding`` clocks
    after the last of them."""

    score: Format
    lanes: int
    capacity: int
    deciding: int

    @property
    def positive(self) -> Format:
        """Of a score with any negative value as zero, and of its floor and ceiling."""
        return Format.holding(0, self.score.high)

    @property
    def total(self) -> Format:
        return total_format(self.score, self.capacity)

    @property
    def share_bits(self) -> int:
        return share_bits(self.capacity)

    @property
    def sum_latency(self) -> int:
        """Clocks from a beat of scores to their sum."""
        return MASK_LATENCY + levels(self.lanes)

    @property
    def bar_latency(self) -> int:
        """Clocks from the last scores to the share of their total."""
        return self.sum_latency + ACCUMULATOR_LATENCY + MASK_LATENCY + levels(self.share_bits)

    @property
    def latency(self) -> int:
        """Clocks from the winner to the verdict."""
        return max(self.bar_latency - self.deciding, 0) + COMPARE_LATENCY

    @property
    def store(self) -> StorePlan:
        """One record: the floor, the ceiling and the share."""
        return StorePlan(1, 1, (self.positive.bits, self.positive.bits, self.share_bits))

    def thresholds(self, guard: Guard | None) -> list[Ints]:
        """The store's fields. Those of a model with no guard pass everything."""
        guard = guard or Guard(0, 0, self.share_bits)
        if guard.share_bits > self.share_bits:
            raise InputError("the model does not fit this core: its guard is set too finely")
        share = guard.share << self.share_bits - guard.share_bits
        ceiling = min(guard.ceiling, self.positive.high)
        return [np.array([[field]]) for field in (guard.floor, ceiling, share)]

    @property
    def parts(self) -> Parts:
        """Without the store."""
        score, total, terms = self.positive.bits, self.total.bits, self.share_bits
        summing = Logic(registers=self.lanes * score) + Logic.tree(self.lanes, score)
        summing += Logic(cells=total, luts=total / 2, adders=1)
        product = Logic(registers=terms * total) + Logic.tree(terms, total)
        early = max(self.deciding - self.bar_latency, 0)
        verdict = Logic(luts=3 * score, registers=early * total + self.sum_latency, adders=3)
        return Parts(summing + product + verdict)
