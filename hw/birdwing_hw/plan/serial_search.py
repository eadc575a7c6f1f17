"""Choosing a serial core: the width of its digits, and whether to store repeated kernels once."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from math import log2

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_golden.transforms.transform import Transform

from ..devices import ECP5
from ..frames import Frame
from .digits import Tie, Tied, layer_digits
from .estimate import estimate
from .folded import FoldedPlan
from .folding import Loops, in_whole_beats
from .layout import Unfolded, joined
from .options import CoreOptions
from .serial import Serial, SerialPlan

ONE_LANE = Loops(1, 1, 1, 1)

_LUTS_PER_BLOCK_RAM = 400
_LUTS_PER_MULTIPLIER = 100
_BLOCK_RAMS_PER_DOUBLING = 1.5
"""Narrower digits fill the RAMs better, but take more clocks. Twice the time must save so many."""


def size(plan: FoldedPlan) -> float:
    """In block RAMs, which are what a small chip runs out of."""
    used = estimate(plan)
    luts = used.lut4 + _LUTS_PER_MULTIPLIER * used.multipliers
    return used.block_rams + luts / _LUTS_PER_BLOCK_RAM


def overflows(plan: FoldedPlan) -> bool:
    return bool(plan.device and estimate(plan).shortage(plan.device))


def narrower_too(result: Frame, model: Model, options: CoreOptions) -> list[Frame]:
    """Narrower beats need fewer of a vector's values at once, and so a narrower queue."""
    halvings = 1 if model.classes or options.result_bytes else result.beat_bytes.bit_length()
    return [replace(result, beat_bytes=result.beat_bytes >> n) for n in range(halvings)]


def serial_core(
    model: Model, options: CoreOptions, pieces: Sequence[Unfolded], interval: int
) -> FoldedPlan | None:
    """The best serial core that takes no more than ``interval``, if there is one."""
    if interval < model.network.macs:
        return None
    plans = [plan for plan in _serial_cores(model, options, pieces) if plan.interval <= interval]

    def cost(plan: FoldedPlan) -> tuple[bool, int, float]:
        assert isinstance(plan, SerialPlan)
        budget = plan.block_ram_budget(plan.device.family if plan.device else ECP5)
        excess = max(estimate(plan).block_rams - budget, 0)
        return overflows(plan), excess, size(plan) + _BLOCK_RAMS_PER_DOUBLING * log2(plan.interval)

    return min(plans, key=cost, default=None)


def _serial_cores(
    model: Model, options: CoreOptions, pieces: Sequence[Unfolded]
) -> Iterator[FoldedPlan]:
    # There is time to spare on both streams, and narrow ones need narrow buffers.
    unhurried, steps = replace(options, interval=None), model.features.count + model.network.macs
    inlet, result = unhurried.inlet(model, steps), unhurried.result_frame(model, steps)
    if inlet.lanes > 1 and not options.bus_bytes:
        inlet = replace(inlet, beat_bytes=1)
    widths = [frame.beat_bytes for frame in narrower_too(result, model, options)]
    stages = [piece.folded(ONE_LANE) for piece in pieces[:-1]]
    tails = {
        width: pieces[-1].folded(
            ONE_LANE if model.classes else in_whole_beats(1, Frame.of_model(model, width))
        )
        for width in widths
    }
    queues = (True,) if model.classes else (False, True)
    device = options.device_for(model)
    for bits in range(2, max(layer.shape.weight.bits for layer in model.fixed.layers) + 1):
        for ties, in_registers, width in product(
            dict.fromkeys([(), _ties(model, bits)]), queues, widths
        ):
            with suppress(InputError):
                serial = Serial(bits, in_registers, ties)
                yield joined([*stages, tails[width]], None, inlet, width, device, serial)


def _ties(model: Model, bits: int) -> tuple[Tie, ...]:
    """Only a fast transform is tied. Any other model's repeats are chance, and a core that
    counted on them would refuse that model's successor."""
    transform, ties = Transform.of(model), []
    if not transform or transform.kind == "matrix":
        return ()
    for layer in model.fixed.layers:
        if not (tied := Tied.of(layer, *layer_digits(layer.shape, bits), bits)):
            return ()
        ties.append(Tie(*tied.table.shape))
    return tuple(ties)
