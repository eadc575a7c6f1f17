"""The planner: it chooses lanes so that every stage meets one interval at the least cost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import gcd, isqrt, prod
from typing import NamedTuple, TypeAlias

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.digit_map import DigitMap
from birdwing_golden.network.layer import Wiring
from birdwing_golden.network.model import Model
from birdwing_golden.network.pyramids import first_plane, with_outputs
from birdwing_golden.network.readout import MAX_SUBSPACES

from ..devices import ECP5, Device, Family
from ..frames import Frame
from .estimate import estimate
from .folded import FoldedPlan
from .folding import Folding, Loops
from .options import CoreOptions
from .parts import ceil_div
from .ports import InletPlan
from .readout import ReadoutPlan, VectorPlan
from .stage import StagePlan
from .switch import Feed, SwitchPlan

MAX_MAC_LANES = 1 << 18
DEFAULT_MAC_LANES = 64

_SCARCITIES = (1, 2, 4, 8)
"""Rising prices of a block RAM, tried until the device has enough of them."""

_CANDIDATES = 20
_SWITCH_WORK = 2_000_000
"""Values that the search may route through trial switches, for each layer."""

Piece: TypeAlias = StagePlan | ReadoutPlan | VectorPlan


class _Unfolded(NamedTuple):
    """A stage or the tail before it is folded."""

    wiring: Wiring
    planned: Callable[[Folding], Piece]

    def folded(self, lanes: Sequence[int]) -> Piece:
        return self.planned(Folding(self.wiring, Loops(*lanes)))


class _Path(NamedTuple):
    """The cheapest way found to one folding of the latest stage."""

    price: float
    inlet: InletPlan
    lanes: tuple[Loops, ...]
    feed: Feed


def plan_core(model: Model, options: CoreOptions | None = None) -> FoldedPlan:
    """Fold ``model`` to the interval. An interval past the one-lane core's gives that core."""
    options = options or CoreOptions()
    capacity = _capacity(model, options)
    unfolded = _unfolded_stages(model, capacity)
    device = options.device_for(model)
    macs = sum(piece.wiring.macs for piece in unfolded[:-1])
    interval = options.interval or model.interval or ceil_div(macs, DEFAULT_MAC_LANES)
    longest = max(model.features.count, *(piece.wiring.macs for piece in unfolded))
    narrow = replace(options, interval=None)
    beats = narrow.inlet(model, longest).beats, narrow.result_frame(model, longest).beats
    interval = min(interval, max(longest, *beats))
    inlet, result = options.inlet(model, interval), options.result_frame(model, interval)
    interval = max(interval, inlet.beats, result.beats)
    inlets = [inlet] if options.bus_bytes else _wider_too(inlet)
    if macs > MAX_MAC_LANES * interval:
        raise InputError(
            f"an interval of {interval} needs more than the limit of {MAX_MAC_LANES:,} "
            f"multiply-accumulates a clock: use {ceil_div(macs, MAX_MAC_LANES)} or more"
        )
    plans, family = [], device.family if device else ECP5
    for scarcity in _SCARCITIES:
        path = _search(unfolded, inlets, result, interval, family, scarcity)
        plans.append(
            assemble(model, interval, path.inlet, path.lanes, capacity, result.beat_bytes, device)
        )
        if not device or estimate(plans[-1]).block_rams <= device.block_rams:
            return plans[-1]
        if estimate(plans[-1]).block_rams > 2 * device.block_rams:
            break
    return plans[0]


def _search(
    unfolded: list[_Unfolded],
    inlets: list[InletPlan],
    result: Frame,
    interval: int,
    family: Family,
    scarcity: float,
) -> _Path:
    """Stage by stage, keep the cheapest way to each folding. Pricing a switch is the slow part,
    so pairs of foldings are tried in the order of their price without it."""
    paths = [
        _Path(
            inlet.parts.price(family, scarcity) + 2 * inlet.beat_bytes,
            inlet,
            (),
            inlet.feed(interval),
        )
        for inlet in inlets
    ]
    for stage in unfolded:
        candidates = _candidates(stage.wiring, interval)
        if stage is unfolded[-1] and len(result.fields) == 1:
            candidates = _in_whole_beats(candidates, result)
        pieces = [stage.folded(lanes) for lanes in candidates]
        prices = [piece.parts.price(family, scarcity) for piece in pieces]
        trials = sorted(
            ((path.price + prices[n], n, path) for path in paths for n in range(len(pieces))),
            key=lambda trial: trial[:2],
        )
        best: dict[int, _Path] = {}
        limit, budget = np.inf, _SWITCH_WORK
        for count, (bound, n, path) in enumerate(trials):
            if bound > limit or (budget < 0 and count >= 8):
                break
            if n in best and best[n].price <= bound:
                continue
            piece = pieces[n]
            is_tail = not isinstance(piece, StagePlan)
            switch = SwitchPlan(path.feed, piece.folding, interval, zero_padding=is_tail).leanest()
            budget -= piece.folding.taps.size + 2000 + 300 * len(switch.ports)
            price = bound + switch.parts.price(family, scarcity)
            if n not in best or price < best[n].price:
                feed = piece.feed(switch.start) if isinstance(piece, StagePlan) else path.feed
                best[n] = _Path(price, path.inlet, (*path.lanes, piece.folding.lanes), feed)
                limit = min(limit, price + 0.3 * prices[n] + 300)
        paths = list(best.values())
    return min(paths, key=lambda path: path.price)


def assemble(
    model: Model,
    interval: int,
    inlet: InletPlan,
    lanes: Sequence[Sequence[int]],
    capacity: int,
    result_bytes: int,
    device: Device | None = None,
) -> FoldedPlan:
    """The plan with the given lanes for each stage and, last, for the tail."""
    unfolded = _unfolded_stages(model, capacity)
    if len(lanes) != len(unfolded):
        raise InputError(f"{len(lanes)} foldings do not fit {len(unfolded) - 1} layers and a tail")
    *stages, tail = (piece.folded(counts) for piece, counts in zip(unfolded, lanes, strict=True))
    plan = FoldedPlan(interval, inlet, tuple(stages), tail, result_bytes, device=device)  # type: ignore[arg-type]
    outlet = plan.outlet
    if outlet.entries > 1 and sum(outlet.field_bits) % (8 * result_bytes):
        raise InputError(f"{len(outlet.lanes)} values do not fill beats of {result_bytes} bytes")
    steps = (piece.folding.steps for piece in (*stages, tail))
    if (slowest := max(inlet.beats, outlet.frame.beats, *steps)) > interval:
        raise InputError(f"these lanes take {slowest} clocks a sample, not {interval}")
    return plan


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


def _unfolded_stages(model: Model, capacity: int) -> list[_Unfolded]:
    fixed = model.fixed
    wirings, output_map, first_growing = fixed.wirings, fixed.output_map, len(fixed.layers)
    if fixed.readout and capacity > fixed.readout.readout.subspaces:
        first_growing = first_plane(wirings)
        wirings = with_outputs(wirings, capacity * fixed.readout.shape.functions)

    def stage(number: int) -> _Unfolded:
        shape = replace(fixed.layers[number].shape, wiring=wirings[number])
        return _Unfolded(shape.wiring, lambda fold: StagePlan(shape, fold, number >= first_growing))

    output_map = output_map or DigitMap.resize(wirings[-1].outputs, wirings[-1].outputs)
    if readout := fixed.readout:
        wiring = Wiring(output_map, capacity, 1, 1, readout.shape.functions)
        grows = first_growing < len(wirings)
        guarded = bool(readout.readout.guard)
        tail = _Unfolded(wiring, lambda fold: ReadoutPlan(readout.shape, fold, grows, guarded))
    else:
        wiring = Wiring(output_map, 1, 1, 1, output_map.outputs)
        tail = _Unfolded(wiring, lambda fold: VectorPlan(fixed.layers[-1].shape.output, fold))
    return [*map(stage, range(len(wirings))), tail]


def _wider_too(inlet: InletPlan) -> list[InletPlan]:
    """A wider input stream may spare the first switch its buffers."""
    wider = [replace(inlet, beat_bytes=inlet.beat_bytes << doublings) for doublings in (1, 2)]
    return [inlet, *(one for one in wider if one.beat_bytes < 2 * inlet.frame.used_bytes)]


def _in_whole_beats(candidates: list[Loops], result: Frame) -> list[Loops]:
    """Round a vector's lanes up, so that each clock's values fill a whole number of beats."""
    (values,) = result.fields
    unit = 8 * result.beat_bytes // gcd(8 * result.beat_bytes, values.bits)
    counts = (min(ceil_div(lanes.radix, unit) * unit, values.count) for lanes in candidates)
    return [Loops(1, 1, 1, count) for count in dict.fromkeys(counts)]


def _lane_counts(size: int) -> Ints:
    """The fewest lanes for each number of blocks."""
    small = np.arange(1, isqrt(size) + 2)
    return np.unique(-(-size // np.concatenate([small, -(-size // small)])))


def _candidates(wiring: Wiring, interval: int) -> list[Loops]:
    """The leanest foldings that meet the interval, and the leanest of the more regular kinds,
    which tend to need no buffer."""
    loops = np.array(wiring.loops)
    grid = np.meshgrid(*map(_lane_counts, wiring.loops), indexing="ij")
    lanes = np.stack([axis.ravel() for axis in grid], axis=1)
    lanes = lanes[(-(-loops // lanes)).prod(axis=1) <= interval]
    outputs = lanes[:, :3].prod(axis=1)
    effort = outputs * (lanes[:, 3] + 3) + lanes.prod(axis=1) // lanes[:, 1] / 2
    lanes = lanes[np.argsort(effort, kind="stable")]
    whole, single = lanes == loops, lanes == 1
    even = (loops % lanes == 0).all(axis=1)
    in_order = (single[:, 1] | whole[:, 2]) & (single[:, 0] | whole[:, 1:3].all(axis=1))
    kinds = (slice(None), even, even & whole[:, 1], in_order & whole[:, 3])
    count = _CANDIDATES if prod(wiring.loops) > interval else 2
    return list(dict.fromkeys(Loops(*row) for k in kinds for row in lanes[k][:count].tolist()))
