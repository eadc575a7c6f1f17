"""The plan of a frozen core: its circuit, cut into clocks, between the usual ports."""

from dataclasses import dataclass, replace
from functools import cached_property

from birdwing_golden.errors import InputError
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.model import Model

from ..frames import Frame
from ..plan.options import CoreOptions
from ..plan.parts import Logic, Parts
from ..plan.ports import REGISTER_QUEUE_LATENCY, InletPlan, OutletPlan
from ..plan.schedule import Plan
from .circuit import Circuit
from .timing import QUANTISER_DELAY, Schedule, Timing, absorbed_gates, lifetimes, readers_of


@dataclass(frozen=True)
class FrozenPlan(Plan):
    """One model, with its weights as constants. ``results`` is the frame on the output port."""

    results: Frame
    circuit: Circuit
    schedule: Schedule

    @cached_property
    def outlet(self) -> OutletPlan:
        lanes = tuple(Format.holding(value.low, value.high) for value in self.circuit.outputs)
        return OutletPlan(self.results, lanes, in_registers=True)

    @property
    def result_clock(self) -> int:
        return self.inlet.latency + self.schedule.registers

    @property
    def shares_chains(self) -> bool:
        """A core for no particular chip must route on all."""
        return bool(self.device and self.device.family.shares_chains)

    @property
    def datapath_parts(self) -> Parts:
        circuit, inlet = self.circuit, self.inlet
        adders = [cell for cell in circuit.cells if cell.truth is None]
        absorbed = len(absorbed_gates(circuit, readers_of(circuit)))
        # An adder's lowest bit only starts its chain, which `Logic` counts by itself.
        luts = sum(len(cell.outputs) for cell in circuit.cells) - len(adders) - absorbed
        held = [len(clocks) for clocks in lifetimes(circuit, self.schedule).values() if clocks]
        paired = min(len(held), luts)
        gathered = (inlet.groups - 1) * inlet.lanes * inlet.intake.bits
        registers = sum(held) - paired + gathered + self.schedule.registers
        chains = sum(1 if self.shares_chains else len({0, *cell.joints}) for cell in adders)
        return Parts(Logic(paired, luts - paired, registers, adders=chains, gates=absorbed))


def plan_frozen(model: Model, options: CoreOptions) -> FrozenPlan:
    """The fastest clock within the latency that was asked for, or else a fast one.

    The core takes a sample every clock, unless an interval or a narrow stream is asked for.
    """
    if options.spare_members:
        raise InputError("a frozen core cannot be reloaded, so it has no spare members")
    interval = options.interval or 1
    inlet, results = options.inlet(model, interval), options.result_frame(model, interval)
    interval = max(interval, inlet.beats, results.beats)
    inlets = [inlet] if inlet.beats > 1 else [replace(inlet, latency=clocks) for clocks in (0, 1)]

    def ports_latency(inlet: InletPlan) -> int:
        return inlet.beats - 1 + inlet.latency + REGISTER_QUEUE_LATENCY

    latency = options.latency or model.latency
    if latency and latency < (least := ports_latency(inlets[0])):
        raise InputError(
            f"with {inlet.beats} beats a frame the latency is at least {least} clocks, "
            f"not {latency}: widen the input stream"
        )
    circuit = Circuit.of(model.fixed)
    timing = Timing(circuit)

    def planned(inlet: InletPlan) -> FrozenPlan:
        registers = latency - ports_latency(inlet) if latency else None
        schedule = timing.schedule(registers, _arrival(inlet))
        device = options.device_for(model)
        return FrozenPlan(interval, inlet, results, circuit, schedule, device=device)

    if not latency:
        return planned(inlets[-1])
    plans = [planned(inlet) for inlet in inlets if ports_latency(inlet) <= latency]
    return min(plans, key=lambda plan: (plan.schedule.period, plan.latency))


def _arrival(inlet: InletPlan) -> float:
    """The delay of the input quantiser, if no register follows it."""
    word, bits, shift = inlet.feature.bits, inlet.intake.bits, inlet.intake.shift
    only_wires = inlet.packed or shift == word or (bits == word and not shift)
    return 0.0 if inlet.latency or only_wires else QUANTISER_DELAY
