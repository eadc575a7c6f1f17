import numpy as np

from birdwing_hw.gateware.store import Store
from birdwing_hw.interface.image import Image
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from birdwing_hw.plan.store import STORE_LATENCY
from birdwing_sim.benches.variants import shuffled
from hdl_bench import run
from random_models import random_model


def test_a_store_gives_the_models_weights_and_then_those_that_the_ring_wrote():
    old = random_model(features=24, shared=(), planes=(24,), weight_bits=5)
    new, plan = shuffled(old, np.random.default_rng(0)), plan_core(old, CoreOptions(3))
    (first_bank, shape), folding = plan.stores["layer0_weights"], plan.stages[0].folding
    assert shape.stations > 1
    store = Store(Image.of(plan, old), "layer0_weights", Allotment.of(plan))
    ring, banks = store.ring_in, Image.of(plan, new).banks["layer0_weights"]

    async def rows(ctx):
        seen = []
        for clock in range(shape.depth + STORE_LATENCY):
            ctx.set(store.address, clock % shape.depth)
            seen.append([ctx.get(weight.as_signed()) for (weight,) in store.records])
            await ctx.tick()
        return seen[STORE_LATENCY:]

    async def bench(ctx):
        before = await rows(ctx)
        for (bank, row), word in np.ndenumerate(banks):
            ctx.set(ring.bank, first_bank + bank)
            ctx.set(ring.row, row)
            ctx.set(ring.data, int(word))
            for write in 0, 1, 0:
                ctx.set(ring.write, write)
                await ctx.tick()
        await ctx.tick().repeat(shape.stations + 1)
        after = await rows(ctx)
        ctx.set(ring.data, 0)
        ctx.set(ring.peek, 1)
        await ctx.tick().repeat(shape.stations + 10)
        return before, after, ctx.get(store.ring_out.data)

    before, after, peeked = run(store, bench)
    assert before == folding.by_step(old.fixed.layers[0].weights).tolist()
    assert after == folding.by_step(new.fixed.layers[0].weights).tolist() != before
    assert peeked == banks[-1, -1]
