import numpy as np
import pytest

from birdwing_hw.frames import expected_results
from birdwing_hw.gateware.readout import Readout, Vector
from birdwing_hw.interface.image import Image
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from birdwing_sim.benches.variants import first_subspaces
from hdl_bench import fed, stage_outputs
from random_models import random_model, random_words


@pytest.mark.parametrize("interval", [2, 9])
@pytest.mark.parametrize("kind", ["energy", "centred", "maximum"])
def test_the_readout_decides_among_the_subspaces_that_are_live(kind, interval):
    model = random_model(kind=kind)
    plan, words = plan_core(model, CoreOptions(interval)), random_words(model, 8)
    readout = Readout(Image.of(plan, model), plan.tail, Allotment.of(plan))
    x, *_, y = model.fixed.trace(words)
    origins, live = plan.interval * np.arange(1, 9), [6, 3] * 4
    more = [(o + readout.start_clock, readout.live, n) for o, n in zip(origins, live, strict=True)]
    feed = plan.inlet.feed(plan.interval)
    clocks, lanes = stage_outputs(
        readout, plan, -1, y, [*more, *fed(readout.features, feed, x, origins)]
    )

    assert clocks.tolist() == (plan.result_clock + origins - origins[0]).tolist()
    assert lanes[::2].tolist() == expected_results(model, words[::2]).tolist()
    assert lanes[1::2].tolist() == expected_results(first_subspaces(model, 3), words[1::2]).tolist()


def test_a_vector_leaves_in_order_and_padded_with_zeros():
    model = random_model(kind=None, functions=7)
    plan, words = plan_core(model, CoreOptions(4, result_bytes=3)), random_words(model, 5)
    clocks, lanes = stage_outputs(
        Vector(plan, Allotment.of(plan)), plan, -1, model.fixed.trace(words)[-1]
    )
    values = lanes.reshape(5, -1)
    assert clocks[0] == plan.result_clock
    assert values[:, :7].tolist() == model.fixed.vectors(words).tolist()
    assert not values[:, 7:].any()
