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
    after the last of them. Two samples are at least ``pace`` clocks apart."""

    score: Format
    lanes: int
    capacity: int
    deciding: int
    pace: int = 1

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
    def serial(self) -> bool:
        """Whether there is time to multiply by the share a bit at a time, with one adder."""
        longest = self._total_latency + MASK_LATENCY + self.share_bits + COMPARE_LATENCY
        return self.pace > self.share_bits and self.pace >= longest - self.deciding

    @property
    def _total_latency(self) -> int:
        return self.sum_latency + ACCUMULATOR_LATENCY

    @property
    def bar_latency(self) -> int:
        """Clocks from the last scores to the share of their total."""
        adding = self.share_bits if self.serial else levels(self.share_bits)
        return self._total_latency + MASK_LATENCY + adding

    @property
    def latency(self) -> int:
        """Clocks from the winner to the verdict."""
        return max(self.bar_latency - self.deciding, 0) + COMPARE_LATENCY

    @property
    def result_copies(self) -> int:
        """The registers in which each bit of a result waits for the verdict."""
        return 1 if self.serial else self.latency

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
        if self.serial:
            product = Logic(
                cells=total + 1, luts=total + terms / 2, registers=total + terms, adders=1
            )
        summing += Logic(registers=score * min(self.latency - COMPARE_LATENCY, self.result_copies))
        early = max(self.deciding - self.bar_latency, 0)
        verdict = Logic(luts=3 * score, registers=early * total + self.sum_latency, adders=3)
        return Parts(summing + product + verdict)
