"""A whole core in Amaranth's own simulator: its layers' outputs, its results and its timing."""

import numpy as np

from birdwing_golden.network.digit_map import PADDING
from birdwing_hw.frames import expected_results
from birdwing_hw.gateware.core import Core
from birdwing_hw.plan.pipelined import PipelinedPlan
from hdl_bench import run
from random_models import random_words


def check(plan, model, samples=7):
    """Stream samples back to back, from a source that does not wait for the core to wake."""
    core, words, frame = Core(plan, model), random_words(model, samples), plan.outlet.frame
    sent = model.intake(words).T.astype(np.int64) if plan.inlet.packed else words
    beats = plan.inlet.frame.pack(sent).reshape(-1, plan.inlet.beat_bytes)

    async def bench(ctx):
        stages = list(core.stages.values())[:-1] if isinstance(plan, PipelinedPlan) else []
        layers, results, starts = [[] for _ in stages], [], []
        ctx.set(core.o.ready, 1)
        await ctx.tick().repeat(max(plan.wake_clocks - 2, 1))
        for clock in range(plan.latency + plan.interval * (samples + 1) + 8):
            ctx.set(core.i.valid, len(starts) < len(beats))
            if len(starts) < len(beats):
                ctx.set(core.i.p.data, int.from_bytes(beats[len(starts)].tobytes(), "little"))
                ctx.set(core.i.p.last, (len(starts) + 1) % plan.inlet.beats == 0)
                if ctx.get(core.i.ready):
                    starts.append(clock)
            for seen, stage in zip(layers, stages, strict=True):
                if ctx.get(stage.o.valid):
                    seen.append([ctx.get(lane) for lane in stage.o.lanes])
            if ctx.get(core.o.valid):
                data = ctx.get(core.o.p.data).to_bytes(frame.beat_bytes, "little")
                results.append((clock - starts[0], data))
            await ctx.tick()
        return layers, results

    layers, results = run(core, bench)
    for number, expected in enumerate(model.fixed.trace(words)[1 : len(layers) + 1]):
        carried = plan.stages[number].folding.outputs
        used = (carried != PADDING) & (carried < len(expected))
        got = np.reshape(layers[number], (samples, *carried.shape))[:, used]
        np.testing.assert_array_equal(got, expected[carried[used]].T, f"layer {number}")
    clocks, data = zip(*results, strict=True)
    assert clocks[:: frame.beats] == tuple(plan.latency + plan.interval * np.arange(samples))
    assert b"".join(data) == frame.pack(expected_results(model, words)).tobytes()
