import numpy as np
import pytest

from birdwing_golden.network import guard as model
from birdwing_golden.network.fixed_point import Format
from birdwing_hw.gateware.guard import Guard
from birdwing_hw.plan.guard import GuardPlan
from hdl_bench import run

SAMPLES = 60


@pytest.mark.parametrize(
    ("score", "lanes", "beats", "live", "deciding"),
    [
        (Format(5, False), 4, 1, 4, 11),
        (Format(6, True), 3, 2, 5, 2),
        (Format(44, False), 1, 3, 3, 5),
        (Format(9, False), 1, 6, 6, 5),
        (Format(9, True), 2, 7, 13, 20),
    ],
)
def test_the_verdict_is_the_integer_models(score, lanes, beats, live, deciding):
    gap, rng = beats > 2, np.random.default_rng(0)
    plan = GuardPlan(score, lanes, lanes * beats, deciding, pace=beats * (1 + gap))
    assert plan.serial == (beats > 3)
    scores = rng.integers(score.low, score.high + 1, (SAMPLES, beats * lanes))
    scores >>= rng.integers(3, size=(SAMPLES, 1))
    scores[:3] = [[score.low], [score.high], [0]]
    bits = model.share_bits(live) - 1
    rule = model.Guard(
        score.high // 4,
        (1 << bits) * (3 if live < 9 else 7) // (2 * live),
        bits,
        score.high * 7 // 8,
    )
    guard = Guard(plan)
    # Each clock's sample and beat. With a gap, the lanes carry junk between beats.
    clocks = [(sample, beat) for sample in range(SAMPLES) for beat in range(beats)]
    clocks = [slot for one in clocks for slot in (one, None)[: 1 + gap]]
    lasts = {n: slot[0] for n, slot in enumerate(clocks) if slot and slot[1] == beats - 1}

    async def bench(ctx):
        ports = guard.floor, guard.ceiling, guard.share
        for port, field in zip(ports, plan.thresholds(rule), strict=True):
            ctx.set(port, field.item())
        verdicts = []
        for clock, slot in enumerate([*clocks, *[None] * (deciding + plan.latency)]):
            sample, beat = slot or (1, 0)
            ctx.set(guard.valid, bool(slot))
            ctx.set(guard.last, clock in lasts)
            ctx.set(guard.live, (1 << min(live - beat * lanes, lanes)) - 1)
            for port, value in zip(guard.scores, scores[sample, beat * lanes :], strict=False):
                ctx.set(port, int(value))
            ctx.set(guard.winner, int(scores[lasts.get(clock - deciding, 0), :live].max()))
            if clock - deciding - plan.latency in lasts:
                verdicts.append(bool(ctx.get(guard.rejected)))
            await ctx.tick()
        return verdicts

    expected = rule.rejects(scores[:, :live].T)
    assert 0.2 < expected.mean() < 0.9
    assert run(guard, bench) == expected.tolist()
