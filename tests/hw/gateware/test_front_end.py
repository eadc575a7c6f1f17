from collections import Counter

import numpy as np
import pytest
from amaranth.sim import Simulator

from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.events import Events
from birdwing_golden.network.fixed_point import Format
from birdwing_golden.network.front_end import Analysis, FrontEnd
from birdwing_golden.network.spectrum import Spectrum
from birdwing_hw.devices import ICE40
from birdwing_hw.gateware.front_end import Front
from birdwing_hw.gateware.front_end.detector import Detector
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.front_end import FrontPlan
from birdwing_hw.plan.ports import InletPlan
from hdl_bench import run

EIGHT, SIXTEEN = Spectrum(8, (1, 2, 4)), Spectrum(16, (0, 1, 3, 4, 8))
EVENTS = Events(2, 1, least=2, rise=9, depth=20, margin=4)
FRONTS = {
    "samples": FrontEnd(1, 6, 2),
    "samples of three channels, with a gap": FrontEnd(3, 4, 7),
    "one frame": FrontEnd(1, 32, 16, Analysis(Spectrum(32, (2, 3, 9, 15)), 16, 1, 1, 1, 150)),
    "pooled, with means": FrontEnd(2, 29, 8, Analysis(SIXTEEN, 4, 4, 2, 2, 140, 5)),
    "relative": FrontEnd(1, 30, 10, Analysis(EIGHT, 10, 3, 4, 1, None, 0)),
    "events": FrontEnd(1, 33, 4, Analysis(EIGHT, 4, 7, 2, 2, events=EVENTS)),
    "events, absolute": FrontEnd(2, 29, 3, Analysis(EIGHT, 3, 8, 8, 1, 60, 8, EVENTS)),
}


def recording(rng, length, channels):
    """Bursts of noise of any loudness, from silence to the limits of a sample."""
    sizes = 2.0 ** rng.choice([-9, 2, 3, 3, 3, 9, 12, 20], length // 13 + 1).repeat(13)[:length]
    values = rng.normal(size=(length, channels)) * sizes[:, None]
    return np.rint(values).clip(-32768, 32767).astype(np.int16)


def play(front, recordings, word=Format(16, True), gaps=0.0, stalls=0.0, in_blocks=True):  # noqa: B008
    """Gives the rows of features, the clocks of the input beats, and those of the rows' ends."""
    plan, count = FrontPlan(front), front.shape[0] * front.shape[1]
    parts, rng = plan.parts, np.random.default_rng(1)
    allotment = Allotment(ICE40, Counter(parts.dots if in_blocks else ()), Counter(parts.rams))
    design = Front(plan, InletPlan(InputQuantiser(word, 8), count, word.bytes), allotment)
    beats = [(row, n == len(one) - 1) for one in recordings for n, row in enumerate(one)]
    taken, ends, features, done = [], [], [], []

    async def source(ctx):
        ctx.set(design.enabled, 1)
        for row, last in beats:
            if rng.random() < gaps:
                await ctx.tick().repeat(int(rng.integers(1, 3 * plan.beat_clocks)))
            ctx.set(design.i.p, {"data": int.from_bytes(row.tobytes(), "little"), "last": last})
            ctx.set(design.i.valid, 1)
            await ctx.tick().until(design.i.ready)
            ctx.set(design.i.valid, 0)
        done.append(True)

    async def sink(ctx):
        clock = quiet = pause = 0
        while quiet < 2 * plan.delay or not done:
            pause = int(rng.integers(2 * plan.delay)) if rng.random() < stalls else pause - 1
            ctx.set(design.o.ready, pause <= 0)
            _, _, enters, valid, beat = await ctx.tick().sample(
                design.i.valid & design.i.ready, design.o.valid, design.o.p
            )
            quiet = 0 if enters or valid else quiet + 1
            assert quiet < 4 * plan.delay + 4 * plan.beat_clocks
            taken.extend([clock] * enters)
            if valid and pause <= 0:
                features.append(beat.data - (word.signed and beat.data > word.high) * 2**word.bits)
                ends.extend([clock] * beat.last)
                assert beat.last == (len(features) % count == 0)
            clock += 1

    simulator = Simulator(design)
    simulator.add_clock(1e-6)
    simulator.add_testbench(source)
    simulator.add_testbench(sink)
    simulator.run()
    return np.reshape(features, (-1, count)), np.array(taken), np.array(ends)


def expected(front, recordings):
    found = [front.windows(one[None]) for one in recordings]
    starts = np.cumsum([0, *map(len, recordings)])
    times = np.concatenate([one.times + start for one, start in zip(found, starts, strict=False)])
    return np.concatenate([one.features for one in found]), times


@pytest.mark.parametrize("name", FRONTS)
def test_streams_and_clips_give_the_models_features_at_the_planned_clocks(name):
    front, rng = FRONTS[name], np.random.default_rng(0)
    lengths = [front.window, 130 if front.events else 64, 3, front.window]
    recordings = [recording(rng, length, front.channels) for length in lengths]
    features, taken, ends = play(front, recordings)
    rows, times = expected(front, recordings)
    assert len(rows) >= 4
    assert features.tolist() == rows.tolist()
    assert set(np.diff(taken)) == {FrontPlan(front).beat_clocks}
    assert set(ends - taken[times - 1]) == {FrontPlan(front).delay}


@pytest.mark.parametrize("name", ["samples", "events"])
def test_gaps_and_back_pressure_lose_nothing(name):
    front, rng = FRONTS[name], np.random.default_rng(2)
    lengths = [front.window, *[front.window // 3] * 4, 60, front.window]
    recordings = [recording(rng, length, front.channels) for length in lengths]
    stalls = 1.2 / FrontPlan(front).delay
    features = play(front, recordings, gaps=0.1, stalls=stalls, in_blocks=False)[0]
    assert features.tolist() == expected(front, recordings)[0].tolist()


@pytest.mark.parametrize("word", [Format(8, True), Format(8, False), Format(24, True)])
def test_features_saturate_to_the_classifiers_word(word):
    front, clip = FRONTS["samples"], np.array([[-300], [-5], [0], [127], [200], [999]], np.int16)
    assert play(front, [clip], word)[0].tolist() == clip.T.clip(word.low, word.high).tolist()


def test_the_detector_reports_the_models_events():
    rng, analysis = np.random.default_rng(0), FRONTS["events"].analysis
    steps = rng.choice([0, 20, 100, 100, 108, 130, 245], 400).repeat(rng.integers(1, 9, 400))
    loudness, detector = steps + rng.integers(11, size=len(steps)), Detector(analysis, 1)

    async def bench(ctx):
        reports = []
        for frame, level in enumerate(loudness.tolist()):
            ctx.set(detector.loudness, level)
            ctx.set(detector.fresh, frame == 0)
            ctx.set(detector.start, 1)
            await ctx.tick()
            ctx.set(detector.start, 0)
            due, reach = (
                await ctx.tick().sample(detector.due, detector.reach).until(detector.decided)
            )
            reports += [(frame, reach)] * due
        return reports

    wanted = list(EVENTS.ends(loudness, analysis.history))
    assert len(wanted) > 50
    assert run(detector, bench) == wanted
