"""What a user may choose about a core, and the widths of its streams that follow."""

from dataclasses import dataclass, replace

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model

from ..devices import Device, find_device
from ..frames import Frame, power_of_two
from .parts import ceil_div
from .ports import InletPlan

MAX_BUS_BYTES = 1 << 16

_LEAST = {
    "interval": 1,
    "bus_bytes": 1,
    "result_bytes": 1,
    "latency": 1,
    "spare_members": 0,
    "spare_classes": 0,
}


@dataclass(frozen=True)
class CoreOptions:
    """``None`` takes the model's default, or the planner's.

    ``bus_bytes`` and ``result_bytes`` are the widths of the two streams. Each spare member has
    room for a subspace for every class and for ``spare_classes`` more: by default a quarter as
    many again, and at least two.
    """

    interval: int | None = None
    bus_bytes: int | None = None
    spare_members: int = 0
    spare_classes: int | None = None
    device: str | None = None
    result_bytes: int | None = None
    packed: bool = False
    frozen: bool | None = None
    latency: int | None = None

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"{name.replace('_', ' ')} must be at least {least}, not {value}")
        if self.spare_classes and not self.spare_members:
            raise InputError("spare classes need at least one spare member")

    def device_for(self, model: Model) -> Device | None:
        return find_device(name) if (name := self.device or model.device) else None

    def inlet(self, model: Model, interval: int) -> InletPlan:
        """The input port of the width that was asked for, or the narrowest for ``interval``."""
        front = model.front.in_core if model.front else None
        inlet = InletPlan(model.intake, model.features.count, 1, self.packed, front=front)
        width = self._width("input", self.bus_bytes, inlet.frame, interval)
        return replace(inlet, beat_bytes=width)

    def result_frame(self, model: Model, interval: int) -> Frame:
        """The same for the output port. By default a decision is one beat."""
        frame = Frame.of_model(model, 1)
        if model.classes and not self.result_bytes:
            interval = 1
        return replace(frame, beat_bytes=self._width("result", self.result_bytes, frame, interval))

    def _width(self, stream: str, asked: int | None, frame: Frame, interval: int) -> int:
        """A beat that is too narrow lengthens the interval, unless that was asked for too."""
        least = ceil_div(frame.used_bytes, interval)
        if asked and self.interval and asked < least:
            raise InputError(
                f"an interval of {interval} needs at least {least} bytes a beat, not {asked}, "
                f"on the {stream} stream"
            )
        # A beat of less than a value would only add the logic that puts the value together.
        width = asked or power_of_two(max(least, ceil_div(frame.fields[0].bits, 8)))
        if width > MAX_BUS_BYTES:
            raise InputError(
                f"the {stream} stream would be over the limit of {MAX_BUS_BYTES:,} bytes a beat"
            )
        return width
