"""The counters that walk a folded stage through its steps."""

from typing import NamedTuple

from amaranth import Const, Module, Mux, Signal, Value

from ..plan.folding import Folding
from .pipeline import delay_pulse, submodule

SEQUENCER_LATENCY = 1
"""Clocks from the ``start`` pulse to the first step."""


class Counter(NamedTuple):
    value: Value
    at_end: Value


def counter(m: Module, size: int, advance: Value, name: str) -> Counter:
    """Counts from 0 to ``size - 1``, then starts again. ``at_end`` comes from a register."""
    if size == 1:
        return Counter(Const(0, 1), Const(1))
    value, at_end = Signal(range(size), name=name), Signal(name=f"{name}_at_end")
    with m.If(advance):
        m.d.sync += [value.eq(Mux(at_end, 0, value + 1)), at_end.eq(value == size - 2)]
    return Counter(value, at_end)


def starts(m: Module, ends: Value, advance: Value, name: str) -> Value:
    """Whether the latest ``advance`` was one that ``ends``, so that a new round begins."""
    flag = Signal(name=name, init=1)
    with m.If(advance):
        m.d.sync += flag.eq(ends)
    return flag


class Steps(NamedTuple):
    """Where a stage is. The pulses ``begin`` and ``end`` mark a sample's first and last step,
    and ``beat_end`` a beat's last. ``beat_begin`` is only meaningful during a step."""

    active: Value
    step: Value
    tap_set: Value
    begin: Value
    beat_begin: Value
    beat_end: Value
    end: Value


def beat_number(m: Module, folding: Folding, steps: Steps, clocks: int) -> Value:
    """The number of the beat that the step of ``clocks`` ago belongs to."""
    passed = delay_pulse(m, steps.beat_end, clocks, "beat_passed")
    return counter(m, folding.beats, passed, "beat").value


def sequencer(parent: Module, folding: Folding, start: Value) -> Steps:
    """Takes one step a clock through a whole sample."""
    m, blocks = submodule(parent, "sequencer"), folding.blocks
    active, begin = Signal(), Signal()
    step = counter(m, folding.steps, active, "step")
    m.d.sync += [active.eq(start | active & ~step.at_end), begin.eq(start)]
    tap_block = counter(m, blocks.radix, active, "tap_block")
    beat_end = active & tap_block.at_end
    beat_begin = starts(m, tap_block.at_end, active, "beat_begin") if blocks.radix > 1 else Const(1)

    inner = blocks.positions * blocks.radix
    if blocks.fanout == 1:
        tap_set = step.value
    elif blocks.channels == 1:
        tap_set = counter(m, inner, active, "tap_set").value
    else:
        within = counter(m, inner, active, "within_channel")
        fanout = counter(m, blocks.fanout, active & within.at_end, "fanout_block")
        tap_set = Signal(range(folding.tap_sets))
        following = tap_set + Mux(within.at_end & ~fanout.at_end, 1 - inner, 1)
        with m.If(active):
            m.d.sync += tap_set.eq(Mux(step.at_end, 0, following))
    return Steps(active, step.value, tap_set, begin, beat_begin, beat_end, active & step.at_end)
