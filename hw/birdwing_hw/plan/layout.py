"""From recorded choices to a plan, with no search.

An image must fit a core that is already in the field, whatever the planner would choose today. So
``core.json`` holds every choice that moves a word in memory: ``record`` gives those keys, and
``restore`` builds the plan from them. A new choice needs a field in ``Layout``, with a default that
describes the cores made before it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeAlias

from birdwing_golden.errors import InputError
from birdwing_golden.network.digit_map import MAX_VALUES, DigitMap
from birdwing_golden.network.fixed_layer import LayerShape
from birdwing_golden.network.layer import Wiring
from birdwing_golden.network.model import Model
from birdwing_golden.network.pyramids import first_plane, with_outputs

from ..devices import ECP5, Device, find_device
from .folded import FoldedPlan
from .folding import Folding, Loops
from .pipelined import PipelinedPlan
from .ports import InletPlan
from .readout import ReadoutPlan, VectorPlan
from .serial import Serial, SerialPlan
from .stage import StagePlan
from .store import WORD_BITS
from .switch import Gathering

Piece: TypeAlias = StagePlan | ReadoutPlan | VectorPlan

_FIRST_GATHERING = Gathering(replace(ECP5, chain_luts=4.3), scarcity=2, gearbox=False)
"""How the cores from before the key ``layout`` chose their switches."""


@dataclass(frozen=True)
class Layout:
    """The choices beside the lanes and the capacity.

    ``offset_inputs`` says for each layer whether its signed inputs are made unsigned, which its
    stored biases make up for. From layer ``first_growing`` on, and in the readout, no bank holds
    words of two subspaces. A bank has up to ``bank_width`` bits, and a store takes
    ``station_banks`` bank numbers at a time. ``switch_widths`` move no word, but set the latency.
    """

    offset_inputs: tuple[bool, ...]
    first_growing: int
    bank_width: int = 32
    station_banks: int = 8
    serial: Serial | None = None
    switch_widths: tuple[int | None, ...] | None = None


class Record(Protocol):
    """What ``restore`` reads of ``core.json``."""

    @property
    def clocks_per_sample(self) -> int: ...
    @property
    def output_bytes_per_beat(self) -> int: ...
    @property
    def device(self) -> str | None: ...
    @property
    def capacity(self) -> int: ...
    @property
    def lanes(self) -> Sequence[Sequence[int]]: ...
    @property
    def layout(self) -> Layout | None: ...


def record(plan: FoldedPlan) -> dict[str, Any]:
    """The keys of ``core.json`` that fix the memory's layout."""
    layout = Layout(
        tuple(stage.offsets_input for stage in plan.stages),
        sum(not stage.grows for stage in plan.stages),
        plan.bank_width,
        plan.station_banks,
        plan.serial if isinstance(plan, SerialPlan) else None,
        tuple(one.width for one in plan.switches) if isinstance(plan, PipelinedPlan) else None,
    )
    lanes = [piece.folding.lanes for piece in (*plan.stages, plan.tail)]
    return {"capacity": plan.tail.capacity, "lanes": lanes, "layout": layout}


def restore(model: Model, inlet: InletPlan, info: Record) -> FoldedPlan:
    """The plan of the core that was generated for ``model``, or ``InputError``."""
    pieces = folded(unfolded(model, info.capacity), info.lanes)
    layout = info.layout or _first_layout(model, info.capacity, pieces)
    switches = layout.switch_widths or (None,) * len(pieces)
    if not len(layout.offset_inputs) + 1 == len(switches) == len(pieces):
        raise InputError(f"its layout is not for {len(pieces) - 1} layers")
    widths = layout.bank_width, layout.serial.digit_bits if layout.serial else WORD_BITS
    if (
        not all(2 <= width <= WORD_BITS for width in widths)
        or layout.station_banks.bit_count() != 1
    ):
        raise InputError("its layout has banks that no core has")
    if not all(width is None or 0 < width <= MAX_VALUES for width in switches):
        raise InputError("its layout has switches that no core has")
    *layers, tail = pieces
    stages = [
        replace(stage, offsets_input=offset, grows=number >= layout.first_growing)
        for number, (stage, offset) in enumerate(zip(layers, layout.offset_inputs, strict=True))
        if isinstance(stage, StagePlan)
    ]
    if isinstance(tail, ReadoutPlan):
        tail = replace(tail, grows=layout.first_growing < len(stages))
    device = find_device(info.device) if info.device else None
    # A serial core's interval follows from its pipeline, on which its image must not depend.
    ports = None if layout.serial else info.clocks_per_sample, inlet, info.output_bytes_per_beat
    plan = joined([*stages, tail], *ports, device, layout.serial)
    if isinstance(plan, PipelinedPlan):
        plan = replace(plan, gathering=layout.switch_widths or _FIRST_GATHERING)
    return replace(plan, bank_width=layout.bank_width, station_banks=layout.station_banks)


def _first_layout(model: Model, capacity: int, pieces: Sequence[Piece]) -> Layout:
    """What the cores from before the key ``layout`` have. These rules must never change."""

    def offset(shape: LayerShape, taps: int) -> bool:
        narrower, wider = sorted((shape.input.bits, shape.weight.bits))
        return shape.input.signed and taps > 1 and narrower > 2 and narrower + 2 * wider < 18

    stages = [piece for piece in pieces if isinstance(piece, StagePlan)]
    readout = model.network.readout
    spare = readout and capacity > readout.subspaces
    return Layout(
        tuple(offset(stage.shape, stage.folding.lanes.radix) for stage in stages),
        first_plane(model.network.wirings) if spare else len(stages),
    )


class Unfolded(NamedTuple):
    """A stage or the tail before it is folded."""

    wiring: Wiring
    planned: Callable[[Folding], Piece]

    def folded(self, lanes: Sequence[int]) -> Piece:
        return self.planned(Folding(self.wiring, Loops(*lanes)))


def unfolded(model: Model, capacity: int) -> list[Unfolded]:
    """The layers and then the tail, with room for ``capacity`` subspaces."""
    fixed = model.fixed
    wirings, output_map, first_growing = fixed.wirings, fixed.output_map, len(fixed.layers)
    if fixed.readout and capacity > fixed.readout.readout.subspaces:
        first_growing = first_plane(wirings)
        wirings = with_outputs(wirings, capacity * fixed.readout.shape.functions)

    def stage(number: int) -> Unfolded:
        shape = replace(fixed.layers[number].shape, wiring=wirings[number])
        return Unfolded(
            shape.wiring, lambda fold: StagePlan.of(shape, fold, number >= first_growing)
        )

    output_map = output_map or DigitMap.resize(wirings[-1].outputs, wirings[-1].outputs)
    if readout := fixed.readout:
        wiring = Wiring(output_map, capacity, 1, 1, readout.shape.functions)
        grows = first_growing < len(wirings)
        guarded = bool(readout.readout.guard)
        tail = Unfolded(wiring, lambda fold: ReadoutPlan(readout.shape, fold, grows, guarded))
    else:
        wiring = Wiring(output_map, 1, 1, 1, output_map.outputs)
        tail = Unfolded(wiring, lambda fold: VectorPlan(fixed.layers[-1].shape.output, fold))
    return [*map(stage, range(len(wirings))), tail]


def folded(pieces: list[Unfolded], lanes: Sequence[Sequence[int]]) -> list[Piece]:
    if len(lanes) != len(pieces):
        raise InputError(f"{len(lanes)} foldings do not fit {len(pieces) - 1} layers and a tail")
    return [piece.folded(counts) for piece, counts in zip(pieces, lanes, strict=True)]


def joined(
    pieces: Sequence[Piece],
    interval: int | None,
    inlet: InletPlan,
    result_bytes: int,
    device: Device | None,
    serial: Serial | None = None,
) -> FoldedPlan:
    """The stages and the tail as a core, at ``interval`` or else at the shortest that it has."""
    *stages, tail = pieces
    if serial and isinstance(tail, ReadoutPlan):  # It has multipliers to spare, and no RAM.
        tail = replace(tail, square_tables=False)
    fields: Any = interval or 1, inlet, tuple(stages), tail, result_bytes
    plan: FoldedPlan
    if serial:
        plan = SerialPlan(*fields, serial=serial, device=device)  # type: ignore[misc]
        slowest = plan.shortest_interval
    else:
        plan = PipelinedPlan(*fields, device=device)
        slowest = max(inlet.beats, plan.outlet.frame.beats, *(one.folding.steps for one in pieces))
    outlet = plan.outlet
    if outlet.entries > 1 and sum(outlet.field_bits) % (8 * result_bytes):
        raise InputError(f"{len(outlet.lanes)} values do not fill beats of {result_bytes} bytes")
    if interval and slowest > interval:
        raise InputError(f"these lanes take {slowest} clocks a sample, not {interval}")
    return plan if interval else replace(plan, interval=slowest)
