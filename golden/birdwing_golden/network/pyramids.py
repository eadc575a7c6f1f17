"""In extra planes each output has a pyramid of its own, so outputs can be added or taken apart."""

from dataclasses import replace

from ..errors import InputError
from .digit_map import DigitMap
from .layer import Wiring


def plane_count(wirings: list[Wiring]) -> int:
    """How many layers at the end of the chain are extra planes. Those before them are shared."""
    first = len(wirings) - 1
    while first and wirings[first].fanout == 1:
        first -= 1
    outputs = wirings[-1].outputs
    apart = wirings[first].fanout == outputs and all(
        wiring.channels == outputs and _channel_leads(wiring.digit_map, outputs)
        for wiring in wirings[first + 1 :]
    )
    return len(wirings) - first if apart else 0


def first_plane(wirings: list[Wiring]) -> int:
    """The first layer of the planes, in a chain that must have some."""
    if not (count := plane_count(wirings)):
        raise InputError("this network does not end in extra planes, so it cannot grow")
    return len(wirings) - count


def with_outputs(wirings: list[Wiring], outputs: int) -> list[Wiring]:
    """The same chain with ``outputs`` pyramids. Weights of the planes grow along axis 0."""
    if outputs == wirings[-1].outputs:
        return wirings
    first = first_plane(wirings)
    grown = [*wirings[:first], replace(wirings[first], fanout=outputs)]
    for wiring in wirings[first + 1 :]:
        old = wiring.digit_map
        axes = ((outputs, *sizes[1:]) for sizes in (old.shape, old.resized, old.digits))
        shape, resized, digits = axes
        digit_map = DigitMap(shape, resized, digits, old.order)
        grown.append(replace(wiring, digit_map=digit_map, channels=outputs))
    return grown


def _channel_leads(digit_map: DigitMap, channels: int) -> bool:
    leading = {digit_map.shape[0], digit_map.resized[0], digit_map.digits[0]}
    return leading == {channels} and digit_map.order[0] == 0
