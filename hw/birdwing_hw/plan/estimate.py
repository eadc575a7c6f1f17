"""Sharing out a device's multipliers and block RAMs, and estimating what a core then takes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass, replace
from typing import TypeVar

from ..devices import ECP5, Device, Family, find_device
from .parts import DotShape, RamShape
from .schedule import Plan
from .serial import SerialPlan

Part = TypeVar("Part", DotShape, RamShape)
AnyPlan = TypeVar("AnyPlan", bound=Plan)

_NAMES = {
    "lut4": "LUT4",
    "flip_flops": "flip-flops",
    "multipliers": "multipliers",
    "block_rams": "block RAMs",
    "single_port_rams": "single-port RAMs",
}
_LEAST_SAVING = 24
"""A block RAM that would save fewer LUTs than this is left free."""
_UNBEARABLE_SAVING = 400
"""A RAM that would take more LUTs than this for each block gets blocks, even if none is left."""
_DEEPEST_IN_LUT_RAM, _DEEPEST_IN_REGISTERS = 128, 4
"""Synthesis puts any deeper RAM into blocks, unless it is told otherwise."""

LOGIC_SHARE, BLOCK_RAM_SHARE = 0.7, 0.9


@dataclass(frozen=True)
class Resources:
    lut4: int
    flip_flops: int
    multipliers: int
    block_rams: int
    single_port_rams: int = 0

    @classmethod
    def of(cls, device: Device) -> "Resources":
        """All that ``device`` has."""
        return cls(*(getattr(device, key) for key in _NAMES))

    def __add__(self, other: "Resources") -> "Resources":
        return Resources(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def shortage(self, device: Device, whose: str = "its") -> str | None:
        """In words, the resources of which ``device`` has too few."""
        have = asdict(Resources.of(device))
        lacks = [
            f"{need:,} {_NAMES[key]} of {whose} {have[key]:,}"
            for key, need in asdict(self).items()
            if need > have[key]
        ]
        return " and ".join(lacks) or None


@dataclass
class Allotment:
    """How many dot products and RAMs of each shape go into hard blocks."""

    family: Family
    dots: Counter[DotShape]
    rams: Counter[RamShape]

    @classmethod
    def of(cls, plan: Plan) -> "Allotment":
        """Give each block to the part that it saves the most logic in.

        With no device there is no limit. A RAM too large for logic takes blocks regardless.
        """
        device, parts = plan.device, plan.parts
        family = device.family if device else ECP5

        def saving(part: DotShape | RamShape) -> float:
            without, within = (part.logic(family, in_blocks=b).lut4(family) for b in (False, True))
            return without - within

        def share(wanted: Counter[Part], size: Callable[[Part], int], left: float) -> Counter[Part]:
            given: Counter[Part] = Counter()
            for part in sorted(
                wanted, key=lambda part: (not _is_free(part), -saving(part) / size(part))
            ):
                count = int(min(wanted[part], max(left, 0) / size(part)))
                if _is_free(part) or (
                    isinstance(part, RamShape) and saving(part) > _UNBEARABLE_SAVING * size(part)
                ):
                    count = wanted[part]
                given[part], left = count, left - count * size(part)
            return given

        def worth_blocks(ram: RamShape) -> bool:
            if ram.free:
                return ram.depth > (
                    _DEEPEST_IN_LUT_RAM if family.lut_ram else _DEEPEST_IN_REGISTERS
                )
            return saving(ram) >= _LEAST_SAVING * ram.blocks(family)

        dots = Counter({dot: n for dot, n in parts.dots.items() if dot.wants_multipliers})
        rams = Counter({ram: n for ram, n in parts.rams.items() if worth_blocks(ram)})
        if device:
            dots = share(dots, lambda dot: dot.multipliers(family), device.multipliers)
            blocks = device.block_rams
            if isinstance(plan, SerialPlan):
                blocks = min(blocks, plan.block_ram_budget(family))
            rams = share(rams, lambda ram: ram.blocks(family), blocks)
        return cls(family, dots, rams)

    def take(self, part: DotShape | RamShape) -> bool:
        """Whether one more part of this shape goes into hard blocks."""
        left: Counter[DotShape | RamShape] = self.dots if isinstance(part, DotShape) else self.rams  # type: ignore[assignment]
        left[part] -= 1
        return left[part] >= 0


def _is_free(part: DotShape | RamShape) -> bool:
    return isinstance(part, RamShape) and part.free


def with_room(device: Device) -> Device:
    """What a core may take of ``device``, if the user's own logic is to fit beside it."""
    return replace(
        device,
        lut4=int(device.lut4 * LOGIC_SHARE),
        flip_flops=int(device.flip_flops * LOGIC_SHARE),
        block_rams=int(device.block_rams * BLOCK_RAM_SHARE),
    )


def on_device(plan: AnyPlan, device: Device | str | None) -> AnyPlan:
    """The same schedule, with the hard blocks of ``device``."""
    device = find_device(device) if isinstance(device, str) else device
    return plan if device in (None, plan.device) else replace(plan, device=device)


def estimate(plan: Plan, device: Device | str | None = None) -> Resources:
    """What the core takes on ``device``, else on the plan's, else on an ECP5 of any size."""
    plan = on_device(plan, device)
    allotment, logic = Allotment.of(plan), plan.parts.logic
    family = allotment.family
    for ram, count in plan.parts.rams.items():
        logic += ram.logic(family, in_blocks=True) * allotment.rams[ram]
        logic += ram.logic(family, in_blocks=False) * (count - allotment.rams[ram])
    multipliers = 0.0
    for dot, count in plan.parts.dots.items():
        shares = plan.busy_shares(dot)
        shares += [1.0] * (count - len(shares))
        in_blocks = sum(shares[: allotment.dots[dot]])
        logic += dot.logic(family, in_blocks=True) * in_blocks
        logic += dot.logic(family, in_blocks=False) * (sum(shares) - in_blocks)
        multipliers += in_blocks * dot.multipliers(family)
    return Resources(
        round(logic.lut4(family)),
        round(logic.flip_flops),
        round(multipliers),
        sum(count * ram.blocks(family) for ram, count in allotment.rams.items()),
        plan.parts.single_port_rams,
    )
