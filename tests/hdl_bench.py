"""Amaranth's own simulator as plain functions, for the tests of single components."""

import numpy as np
from amaranth.sim import Simulator

from birdwing_golden.network.digit_map import PADDING


def run(design, bench):
    """Await ``bench(ctx)`` on a clocked design, and give what it returns."""
    simulator, results = Simulator(design), []

    async def keep(ctx):
        results.append(await bench(ctx))

    simulator.add_clock(1e-6)
    simulator.add_testbench(keep)
    simulator.run()
    return results[0]


def play(design, inputs, watched, clocks):
    """Set each ``(clock, signal, value)`` of ``inputs`` for that one clock, and 0 otherwise.

    Gives ``[clock, signal]`` for the ``watched`` signals.
    """
    due = {}
    for clock, signal, value in inputs:
        due.setdefault(clock, []).append((signal, int(value)))

    async def bench(ctx):
        seen = []
        for clock in range(clocks):
            for signal, _ in due.get(clock - 1, ()):
                ctx.set(signal, 0)
            for signal, value in due.get(clock, ()):
                ctx.set(signal, value)
            seen.append([ctx.get(signal) for signal in watched])
            await ctx.tick()
        return np.array(seen)

    return run(design, bench)


def fed(port, feed, x, origins):
    """The inputs that put ``x[value, sample]`` on ``port`` as ``feed`` says, from each origin."""
    for sample, origin in enumerate(origins):
        for clock, values in zip(feed.earliest, feed.values, strict=True):
            yield origin + clock, port.valid, 1
            for lane, value in zip(port.lanes, values, strict=True):
                yield origin + clock, lane, 0 if value == PADDING else x[value, sample]


def stage_outputs(stage, plan, number, x, more=()):
    """Run ``x[value, sample]`` through the stage behind switch ``number``, at the full rate.

    Gives the clocks of its output beats, counted from the first sample's, and their lanes.
    """
    origins = plan.interval * np.arange(1, x.shape[1] + 1)
    inputs = [*fed(stage.i, plan.switches[number].source, x, origins), *more]
    inputs += [(origin + stage.start_clock, stage.start, 1) for origin in origins]
    clocks = origins[-1] + plan.result_clock + plan.interval
    seen = play(stage, inputs, [stage.o.valid, *stage.o.lanes], clocks)
    (valid,) = np.nonzero(seen[:, 0])
    return valid - origins[0], seen[valid, 1:]
