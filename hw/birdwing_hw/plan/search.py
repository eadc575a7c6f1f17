"""The search for lanes: every stage must meet one interval, at the least cost.

A stage's lanes decide the order in which it gives its values, and so what the next switch costs.
Take a layer of 8 outputs and radix 4, then one of 2 outputs that each read all 8, at 16 clocks:

    layer 0, 2 lanes    (a) 2 outputs at a time, a tap each   (b) 1 output at a time, 2 taps
    layer 1, 1 lane     reads the 8 values one by one, twice

Both foldings of layer 0 meet the interval, and (b) has one accumulator where (a) has two. After (a)
the switch also needs a RAM two values wide and a multiplexer; after (b), one narrow RAM. In larger
layers the cheaper stage often needs the dearer switch, so no stage can be chosen by itself. The
search is dynamic programming along the chain: for each folding of the latest stage it keeps only
the cheapest way to get there, since nothing later can tell those ways apart.
"""

import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import ceil, isqrt, log, prod
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.layer import Wiring
from birdwing_golden.network.model import Model
from birdwing_golden.network.readout import MAX_SUBSPACES

from ..devices import ECP5, Device, Family
from ..frames import Frame
from .estimate import estimate, with_room
from .folded import FoldedPlan
from .folding import Loops, in_whole_beats
from .layout import Piece, Unfolded, folded, joined, unfolded
from .options import CoreOptions
from .parts import Parts, RamShape, ceil_div
from .ports import InletPlan
from .readout import VectorPlan
from .serial_search import narrower_too, overflows, serial_core, size
from .stage import StagePlan
from .switch import Feed, SwitchPlan

MAX_MAC_LANES = 1 << 18
DEFAULT_MAC_LANES = 64

_SLOWER = 1.25
"""The step between the intervals that are tried until a core fits."""

_SCARCITIES = (2, 4, 8)
"""Rising prices of a block RAM, tried until the device has enough of them."""

_CANDIDATES = 20
"""Foldings of each kind that are tried for a layer."""

_SWITCH_WORK = 2_000_000
"""Values that the search may route through trial switches, for each layer."""
_WORK_PER_SWITCH, _WORK_PER_PORT = 2000, 300
"""What a trial takes beside its values, counted in values."""
_LEAST_TRIALS = 8

_MARGIN_SHARE, _MARGIN_LUTS = 0.3, 300
"""A path stays in the race while it is within this share of the stage's price, and so many LUTs,
of the best. It may yet win that back at the next switch."""

_LUTS_PER_BUS_BYTE = 2
"""The price of a wider input stream to the design that feeds it."""

_QUEUED_RESULTS = 4
"""About how many the outlet has room for. The true number follows from the finished plan."""

_LANES_PER_OUTPUT = 3
"""An accumulator and its narrowing cost about as much as this many products."""
_LANES_PER_TAP = 0.5


class _Path(NamedTuple):
    """The cheapest way found to one folding of the latest stage."""

    price: float
    inlet: InletPlan
    lanes: tuple[Loops, ...]
    feed: Feed


def plan_core(model: Model, options: CoreOptions | None = None) -> FoldedPlan:
    """Fold ``model`` to the interval. One past the fully folded core's gives that core.

    With no interval, the core has ``DEFAULT_MAC_LANES``, or as many fewer as its device calls for.
    A model that was trained for a device also leaves room there for the user's own logic.
    """
    options = options or CoreOptions()
    pieces = unfolded(model, _capacity(model, options))
    if interval := options.interval or model.interval:
        return _within(model, options, pieces, interval)
    macs = sum(piece.wiring.macs for piece in pieces[:-1])
    plan = _within(model, options, pieces, ceil_div(macs, DEFAULT_MAC_LANES))
    if not (device := plan.device):
        return plan
    room = with_room(device) if model.device else device
    if not estimate(plan).shortage(room) or overflows(smallest := fully_folded(model, options)):
        return plan
    return fastest_fitting(model, options, room, plan, smallest) or smallest


def fastest_fitting(
    model: Model, options: CoreOptions, room: Device, too_large: FoldedPlan, smallest: FoldedPlan
) -> FoldedPlan | None:
    """A core that fits ``room``, at about the shortest interval between those of the two given.

    A slower core is nearly always a smaller one, so a bisection spares most of the planning.
    """
    count = ceil(log(smallest.interval / too_large.interval, _SLOWER))
    intervals = sorted({ceil(too_large.interval * _SLOWER**n) for n in range(1, count)})

    @cache
    def fitting(interval: int | None) -> FoldedPlan | None:
        plan = plan_core(model, replace(options, interval=interval)) if interval else smallest
        return None if estimate(plan).shortage(room) else plan

    first = bisect_left(intervals, True, key=lambda interval: bool(fitting(interval)))
    return fitting([*intervals, None][first])


def fully_folded(model: Model, options: CoreOptions) -> FoldedPlan:
    """The core at its longest interval, which is the smallest."""
    return plan_core(model, replace(options, interval=sys.maxsize))


def _within(
    model: Model, options: CoreOptions, pieces: list[Unfolded], interval: int
) -> FoldedPlan:
    """The layers take turns on one stage where there is time for that, and it is smaller."""
    plan = _pipelined(model, options, pieces, interval)
    if serial := serial_core(model, options, pieces, interval):
        return min(plan, serial, key=_smallness)
    return plan


def _pipelined(
    model: Model, options: CoreOptions, pieces: list[Unfolded], interval: int
) -> FoldedPlan:
    longest = max(model.features.count, *(piece.wiring.macs for piece in pieces))
    narrow = replace(options, interval=None)
    beats = narrow.inlet(model, longest).beats, narrow.result_frame(model, longest).beats
    interval = min(interval, max(longest, *beats))
    inlet, result = options.inlet(model, interval), options.result_frame(model, interval)
    interval = max(interval, inlet.beats, result.beats)
    inlets = [inlet] if options.bus_bytes else _wider_too(inlet)
    macs, device = sum(piece.wiring.macs for piece in pieces[:-1]), options.device_for(model)
    if macs > MAX_MAC_LANES * interval:
        raise InputError(
            f"an interval of {interval} needs more than the limit of {MAX_MAC_LANES:,} "
            f"multiply-accumulates a clock: use {ceil_div(macs, MAX_MAC_LANES)} or more"
        )
    family = device.family if device else ECP5

    def planned(result: Frame, scarcity: float) -> FoldedPlan:
        path = _cheapest(pieces, inlets, result, interval, family, scarcity)
        return joined(folded(pieces, path.lanes), interval, path.inlet, result.beat_bytes, device)

    if not device:
        return planned(result, 1)
    results = [frame for frame in narrower_too(result, model, options) if frame.beats <= interval]
    first = min((planned(frame, 1) for frame in results), key=_smallness)
    if not device.block_rams < estimate(first).block_rams <= 2 * device.block_rams:
        return first
    retries = (planned(first.outlet.frame, scarcity) for scarcity in _SCARCITIES)
    return next((plan for plan in retries if estimate(plan).block_rams <= device.block_rams), first)


def _smallness(plan: FoldedPlan) -> tuple[bool, float]:
    return overflows(plan), size(plan)


def assemble(
    model: Model,
    interval: int,
    inlet: InletPlan,
    lanes: Sequence[Sequence[int]],
    capacity: int,
    result_bytes: int,
    device: Device | None = None,
) -> FoldedPlan:
    """The pipelined plan with the given lanes for each stage and, last, for the tail."""
    return joined(folded(unfolded(model, capacity), lanes), interval, inlet, result_bytes, device)


def _capacity(model: Model, options: CoreOptions) -> int:
    readout, classes = model.network.readout, len(model.classes)
    if options.spare_members and (not readout or model.network.output_map):
        raise InputError("only a committee can have spare members")
    if not readout:
        return 1
    more = max(2, ceil_div(classes, 4)) if options.spare_classes is None else options.spare_classes
    capacity = readout.subspaces + options.spare_members * (classes + more)
    if capacity > MAX_SUBSPACES:
        raise InputError(f"{capacity:,} subspaces are over the limit of {MAX_SUBSPACES:,}")
    return capacity


def _wider_too(inlet: InletPlan) -> list[InletPlan]:
    """A wider input stream may spare the first switch its buffers."""
    wider = [replace(inlet, beat_bytes=inlet.beat_bytes << doublings) for doublings in (1, 2)]
    return [inlet, *(one for one in wider if one.beat_bytes < 2 * inlet.frame.used_bytes)]


def _cheapest(
    pieces: Sequence[Unfolded],
    inlets: Sequence[InletPlan],
    result: Frame,
    interval: int,
    family: Family,
    scarcity: float,
) -> _Path:
    """One of ``inlets``, and the lanes of each stage and of the tail."""
    paths = [
        _Path(
            inlet.parts.price(family, scarcity) + _LUTS_PER_BUS_BYTE * inlet.beat_bytes,
            inlet,
            (),
            inlet.feed(interval),
        )
        for inlet in inlets
    ]
    for stage in pieces:
        candidates = _candidates(stage.wiring, interval)
        if stage is pieces[-1] and len(result.fields) == 1:
            candidates = [in_whole_beats(lanes.radix, result) for lanes in candidates]
        options = [stage.folded(lanes) for lanes in dict.fromkeys(candidates)]
        prices = [_with_queue(piece, result).price(family, scarcity) for piece in options]
        paths = _extended(paths, options, prices, interval, family, scarcity)
    return min(paths, key=lambda path: path.price)


def _with_queue(piece: Piece, result: Frame) -> Parts:
    """A vector's lanes also set the width of the outlet's queue."""
    if not isinstance(piece, VectorPlan):
        return piece.parts
    outlet = piece.outlet(result.beat_bytes)
    queue = RamShape(_QUEUED_RESULTS * outlet.entries, outlet.entry_bits)
    return piece.parts + Parts(outlet.serialiser, rams=Counter([queue]))


def _extended(
    paths: list[_Path],
    pieces: list[Piece],
    prices: list[float],
    interval: int,
    family: Family,
    scarcity: float,
) -> list[_Path]:
    """The cheapest path to each of a stage's foldings, ``pieces``, that stays in the race.

    Planning a switch is the slow part. So each pair of a path and a folding is first priced
    without it. That is a lower bound, and the pairs are tried in its order until none can win.
    """
    trials = sorted(
        ((path.price + prices[n], n, path) for path in paths for n in range(len(pieces))),
        key=lambda trial: trial[:2],
    )
    best: dict[int, _Path] = {}
    limit, work_left = np.inf, _SWITCH_WORK
    for count, (bound, n, path) in enumerate(trials):
        if bound > limit or (work_left < 0 and count >= _LEAST_TRIALS):
            break
        if n in best and best[n].price <= bound:
            continue
        piece = pieces[n]
        is_tail = not isinstance(piece, StagePlan)
        switch = SwitchPlan(path.feed, piece.folding, interval, zero_padding=is_tail).leanest()
        work_left -= piece.folding.taps.size + _WORK_PER_SWITCH + _WORK_PER_PORT * len(switch.ports)
        price = bound + switch.parts.price(family, scarcity)
        if n not in best or price < best[n].price:
            feed = piece.feed(switch.start) if isinstance(piece, StagePlan) else path.feed
            best[n] = _Path(price, path.inlet, (*path.lanes, piece.folding.lanes), feed)
            limit = min(limit, price + _MARGIN_SHARE * prices[n] + _MARGIN_LUTS)
    return list(best.values())


def _lane_counts(size: int) -> Ints:
    """The fewest lanes for each number of blocks. A loop of 10 has 1, 2, 3, 4, 5 and 10: with 6 to
    9 lanes it would still take two clocks."""
    small = np.arange(1, isqrt(size) + 2)
    return np.unique(-(-size // np.concatenate([small, -(-size // small)])))


def _candidates(wiring: Wiring, interval: int) -> list[Loops]:
    """The leanest foldings that meet the interval, and the leanest of the more regular kinds,
    which tend to need no buffer."""
    loops = np.array(wiring.loops)
    grid = np.meshgrid(*map(_lane_counts, wiring.loops), indexing="ij")
    lanes = np.stack([axis.ravel() for axis in grid], axis=1)
    lanes = lanes[(-(-loops // lanes)).prod(axis=1) <= interval]
    outputs, taps = lanes[:, :3].prod(axis=1), lanes.prod(axis=1) // lanes[:, 1]
    effort = outputs * (lanes[:, 3] + _LANES_PER_OUTPUT) + _LANES_PER_TAP * taps
    lanes = lanes[np.argsort(effort, kind="stable")]
    whole, single = lanes == loops, lanes == 1
    # No lane is ever idle.
    even = (loops % lanes == 0).all(axis=1)
    # Each tap is read in one step only.
    read_once = even & whole[:, 1]
    # Each step finishes the next few outputs, in their natural order.
    in_order = (single[:, 1] | whole[:, 2]) & (single[:, 0] | whole[:, 1:3].all(axis=1))
    kinds = (slice(None), even, read_once, in_order & whole[:, 3])
    count = _CANDIDATES if prod(wiring.loops) > interval else 2
    return list(dict.fromkeys(Loops(*row) for k in kinds for row in lanes[k][:count].tolist()))
