from collections import Counter

import numpy as np
import pytest
from amaranth import Module, Signal, signed

from birdwing_golden.network.digit_map import PADDING, DigitMap
from birdwing_golden.network.layer import Wiring
from birdwing_hw.devices import ECP5
from birdwing_hw.gateware.chain import beats
from birdwing_hw.gateware.sequencer import SEQUENCER_LATENCY
from birdwing_hw.gateware.switch import switched
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.folding import Folding, Loops, fold
from birdwing_hw.plan.switch import TAP_LEAD, Feed, SwitchPlan
from hdl_bench import fed, play

IN_ORDER = Wiring(DigitMap.resize(12, 12), 1, 2, 4, 3)
TRANSPOSED = Wiring(DigitMap.transpose((3, 4), (1, 0)), 1, 2, 4, 3)
PADDED = Wiring(DigitMap.resize(12, 15), 1, 2, 5, 3)


def kind(plan):
    if plan.wire_delay is not None:
        return "wire"
    return "RAM" if any(port.buffered for port in plan.ports) else "register"


@pytest.mark.parametrize(
    ("wiring", "feed_lanes", "lanes", "width", "made_of"),
    [
        (IN_ORDER, 3, (1, 2, 1, 3), None, "wire"),
        (IN_ORDER, 3, (1, 1, 4, 3), None, "register"),
        (IN_ORDER, 1, (1, 1, 4, 3), None, "register"),
        (TRANSPOSED, 3, (1, 1, 1, 3), None, "RAM"),
        (TRANSPOSED, 1, (1, 1, 2, 2), 3, "RAM"),
        (IN_ORDER, 2, (1, 1, 1, 3), 3, "RAM"),
        (TRANSPOSED, 3, (1, 1, 2, 2), 4, "RAM"),
        (PADDED, 3, (1, 1, 1, 3), 7, "RAM"),
        (PADDED, 5, (1, 1, 2, 1), None, "RAM"),
    ],
)
def test_each_step_gets_the_taps_of_the_wiring(wiring, feed_lanes, lanes, width, made_of):
    values, folding = fold(np.arange(12), (feed_lanes,), PADDING), Folding(wiring, Loops(*lanes))
    clocks, interval = 8 + np.arange(len(values)), max(len(values), folding.steps)
    plan = SwitchPlan(Feed(values, 8, clocks, clocks), folding, interval, True, width=width)
    assert kind(plan) == made_of
    m, port, start = Module(), beats(signed(8), feed_lanes).flip().create(), Signal()
    taps, _ = switched(m, plan, Allotment(ECP5, Counter(), Counter()), port, start)

    x = np.random.default_rng(0).integers(-128, 128, (12, 4))
    origins = interval * np.arange(4)
    inputs = [(origin + plan.start - SEQUENCER_LATENCY, start, 1) for origin in origins]
    first = plan.start + TAP_LEAD
    seen = play(m, [*inputs, *fed(port, plan.source, x, origins)], taps, first + 4 * interval)
    for origin, expected in zip(origins, np.moveaxis(wiring.taps(x), -1, 0), strict=True):
        for_each_output = np.broadcast_to(expected[:, None], wiring.loops)
        by_step = folding.by_step(for_each_output).reshape(-1, *lanes)[:, :, 0]
        got = seen[origin + first :][: folding.steps]
        assert got.tolist() == by_step.reshape(folding.steps, -1).tolist()


def test_a_gearbox_brings_an_images_rows_together_for_one_narrow_ram():
    tiles = Wiring(DigitMap.tiles((28, 28), (4, 4)), 1, 8, 49, 16)
    clocks = np.arange(13)
    feed = Feed(fold(np.arange(784), (64,), PADDING), 2, clocks - 12, 0 * clocks)
    plan = SwitchPlan(feed, Folding(tiles, Loops(1, 4, 7, 16)), 14).leanest()
    assert (plan.width, len(plan.ports), plan.multiplexers) == (4 * 28, 1, {})
