"""The guard: the rule by which the integer model answers "none of these"."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Ints
from ..errors import InputError
from .fixed_point import MAX_BITS, Format

REJECTED = 0xFFFF
"""The class of a sample that the guard rejects. No real class has this number."""

_MEAN_SHARE_BITS = 7
"""The share of an average subspace is resolved to at least this many bits."""


def share_bits(subspaces: int) -> int:
    """The fraction bits of a share, among this many subspaces."""
    return _MEAN_SHARE_BITS + (subspaces - 1).bit_length()


def total_format(score: Format, subspaces: int) -> Format:
    """Of the sum of all scores, with the negative ones as zero."""
    return Format.holding(0, subspaces * score.high)


@dataclass(frozen=True, eq=False)
class Guard:
    """Passes a sample whose best score stands out. With every negative score taken as zero:

        floor <= best <= ceiling  and  best >= sum of all scores * share >> share_bits

    The thresholds were set to ``accept`` this share of real samples, on those at the positions
    ``held`` among all the ``samples`` that the model has been given. It never trained on those,
    and ``checksum`` is of their words.
    """

    floor: int
    share: int
    share_bits: int
    ceiling: int = 1 << MAX_BITS
    accept: float = 1.0
    held: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    samples: int = 0
    checksum: int = 0

    def __post_init__(self) -> None:
        if not (
            0 < self.share_bits <= share_bits(REJECTED)
            and 0 <= self.share < 1 << self.share_bits
            and 0 <= self.floor <= self.ceiling <= 1 << MAX_BITS
            and 0 < self.accept <= 1
        ):
            raise InputError("a guard's thresholds are out of range")
        held = self.held
        if held.ndim != 1 or held.dtype.kind != "i" or ((held < 0) | (held >= self.samples)).any():
            raise InputError(f"a guard's held-out samples must be among its {self.samples:,}")

    def rejects(self, scores: Ints) -> Array:
        """Marks each stranger among the integer ``scores[subspace, sample]``."""
        positive = np.maximum(scores, 0)
        # The product is taken in two parts, since the whole of it may not fit in 64 bits.
        high, low = np.divmod(positive.sum(axis=0), 1 << self.share_bits)
        bar = high * self.share + (low * self.share >> self.share_bits)
        best = positive.max(axis=0)
        return np.asarray((best < np.maximum(bar, self.floor)) | (best > self.ceiling))
