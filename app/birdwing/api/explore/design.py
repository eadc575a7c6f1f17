"""One point of a search, and what the user asked of it."""

from dataclasses import asdict, dataclass
from math import inf, isfinite
from pathlib import Path
from typing import Any

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_hw.plan.estimate import Resources

_LONGEST_INTERVAL = 1 << 30


@dataclass(frozen=True, eq=False)
class Design:
    """A model in a ``frozen`` or a reloadable core. With no ``interval``, no such core fits.

    ``resources`` and ``mhz`` are estimates until it is ``routed``; ``speed_up`` corrects the guess
    at the clock by what an earlier route gave. ``latency_option`` is what a frozen core was planned
    with, and ``latency_clocks`` what the core takes.
    """

    file: Path
    model: Model
    accuracy: float
    frozen: bool = False
    speed_up: float = 1.0
    interval: int | None = None
    latency_option: int | None = None
    latency_clocks: int | None = None
    resources: Resources | None = None
    mhz: float = 0.0
    routed: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """Those of ``generate`` that give this core."""
        return {"frozen": self.frozen, "interval": self.interval, "latency": self.latency_option}

    @property
    def fmax_mhz(self) -> float | None:
        return self.mhz if self.routed else None

    @property
    def lut4(self) -> float:
        return self.resources.lut4 if self.resources else inf

    @property
    def latency_ns(self) -> float:
        return 1e3 * self.latency_clocks / self.mhz if self.latency_clocks else inf

    def rate(self) -> float:
        """Samples a second."""
        return self.mhz * 1e6 / self.interval if self.interval else 0.0

    def summary(self) -> dict[str, Any]:
        """A rate or a time is only given once it comes from a route."""
        return {
            "frozen": self.frozen,
            "members": self.model.members,
            "macs_per_sample": self.model.network.macs,
            "weight_bits": self.model.scales[-1].weight_bits,
            "validation_accuracy": self.accuracy,
            "interval": self.interval,
            "lut4": self.resources.lut4 if self.resources else None,
            "samples_per_second": self.rate() if self.routed else None,
            "latency_ns": self.latency_ns if self.routed else None,
        }

    def details(self) -> dict[str, Any]:
        resources = asdict(self.resources) if self.resources else {}
        timing = {"fmax_mhz": self.fmax_mhz, "latency_clocks": self.latency_clocks}
        return self.summary() | resources | timing


@dataclass(frozen=True)
class Request:
    """The limits that a design must meet, and which of those that do is the best.

    Without a least accuracy, that is the most accurate. With one, it is the fastest, or the
    smallest if the rate or the latency has a limit too.
    """

    min_accuracy: float | None = None
    min_rate: float | None = None
    max_latency_ns: float | None = None
    max_lut: int | None = None

    def __post_init__(self) -> None:
        if self.min_accuracy is not None and not 0 <= self.min_accuracy <= 1:
            raise InputError(f"an accuracy is a fraction from 0 to 1, not {self.min_accuracy}")
        for limit, meaning in (
            (self.min_rate, "a rate is a positive number of samples a second"),
            (self.max_latency_ns, "a latency is a positive number of nanoseconds"),
            (self.max_lut, "a size is a positive number of LUT4"),
        ):
            if limit is not None and not (isfinite(limit) and limit > 0):
                raise InputError(f"{meaning}, not {limit}")

    def interval(self, mhz: float) -> int:
        """The longest interval that could do at this clock; if no time has a limit, one."""
        clocks = []
        if self.min_rate:
            clocks.append(mhz * 1e6 / self.min_rate)
        if self.max_latency_ns and self.min_accuracy is not None:
            clocks.append(mhz * self.max_latency_ns / 1e3)
        return max(int(min(*clocks, _LONGEST_INTERVAL)), 1) if clocks else 1

    def is_accurate(self, design: Design) -> bool:
        return design.accuracy >= (self.min_accuracy or 0)

    def is_small(self, design: Design) -> bool:
        return design.resources is not None and design.lut4 <= (self.max_lut or inf)

    def is_fast(self, design: Design, speed_up: float = 1) -> bool:
        return speed_up * design.rate() >= (self.min_rate or 0)

    def is_prompt(self, design: Design, speed_up: float = 1) -> bool:
        return design.latency_ns <= speed_up * (self.max_latency_ns or inf)

    def allows(self, design: Design, speed_up: float = 1) -> bool:
        """Whether the design meets every limit, at ``speed_up`` times its clock."""
        in_time = self.is_fast(design, speed_up) and self.is_prompt(design, speed_up)
        return in_time and self.is_small(design) and self.is_accurate(design)

    def merit(self, design: Design) -> tuple[float, ...]:
        if self.min_accuracy is None:
            return design.accuracy, design.rate(), -design.lut4
        timed = self.min_rate or self.max_latency_ns
        return -design.lut4 if timed else design.rate(), design.accuracy, -design.lut4
