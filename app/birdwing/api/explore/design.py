"""One point of a search, and what the user asked of it."""

from dataclasses import asdict, dataclass
from math import isfinite
from pathlib import Path
from typing import Any

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_hw.plan.estimate import Resources


@dataclass(frozen=True, eq=False)
class Design:
    """A model at an interval. With no ``interval`` it fits at none.

    ``resources`` are the estimator's until it is routed, which also gives ``fmax_mhz``.
    """

    file: Path
    model: Model
    accuracy: float
    interval: int | None = None
    resources: Resources | None = None
    fmax_mhz: float | None = None

    def rate(self, likely_mhz: float = 0.0) -> float:
        """Samples a second, at the routed clock or else at the likely one."""
        return (self.fmax_mhz or likely_mhz) * 1e6 / self.interval if self.interval else 0.0

    def summary(self) -> dict[str, Any]:
        return {
            "members": self.model.members,
            "macs_per_sample": self.model.network.macs,
            "weight_bits": self.model.scales[-1].weight_bits,
            "validation_accuracy": self.accuracy,
            "interval": self.interval,
            "lut4": self.resources.lut4 if self.resources else None,
            "samples_per_second": self.rate() or None,
        }

    def details(self) -> dict[str, Any]:
        resources = asdict(self.resources) if self.resources else {}
        return self.summary() | resources | {"fmax_mhz": self.fmax_mhz}


@dataclass(frozen=True)
class Request:
    """With a least accuracy, the fastest design wins; with both limits, the smallest.

    Otherwise the most accurate wins.
    """

    min_accuracy: float | None
    min_rate: float | None

    def __post_init__(self) -> None:
        if self.min_accuracy is not None and not 0 <= self.min_accuracy <= 1:
            raise InputError(f"an accuracy is a fraction from 0 to 1, not {self.min_accuracy}")
        if self.min_rate is not None and not (isfinite(self.min_rate) and self.min_rate > 0):
            raise InputError(
                f"a rate is a positive number of samples a second, not {self.min_rate}"
            )

    def interval(self, mhz: float) -> int:
        """The longest interval that gives the rate at this clock; with no least rate, one."""
        return max(int(min(mhz * 1e6 / self.min_rate, 1 << 30)), 1) if self.min_rate else 1

    def allows(self, design: Design, likely_mhz: float = 0.0) -> bool:
        rate = design.rate(likely_mhz)
        return 0 < rate >= (self.min_rate or 0) and design.accuracy >= (self.min_accuracy or 0)

    def merit(self, design: Design, likely_mhz: float = 0.0) -> tuple[float, ...]:
        small = -design.resources.lut4 if design.resources else 0
        if self.min_accuracy is None:
            return design.accuracy, design.rate(likely_mhz), small
        return small if self.min_rate else design.rate(likely_mhz), design.accuracy, small
