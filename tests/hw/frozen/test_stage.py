"""The frozen stage in Amaranth's simulator, against the integer model."""

import numpy as np
import pytest

from birdwing_hw.frozen.plan import plan_frozen
from birdwing_hw.gateware.frozen.stage import FrozenStage
from birdwing_hw.plan.options import CoreOptions
from hdl_bench import fed, play
from random_models import random_model, random_words

SMALL = {"features": 6, "shared": ((3, 2),), "planes": (4,), "output_bits": 4, "weight_bits": 3}


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ({}, {}),
        ({}, {"device": "ecp5-25k"}),
        ({"kind": "centred", "members": 1}, {"latency": 2, "packed": True}),
        ({"kind": "maximum", "activation": "sigmoid", "word": (8, True)}, {"latency": 4}),
        ({"kind": None, "functions": 3}, {"latency": 2}),
        ({"members": 1}, {"bus_bytes": 2}),
    ],
)
def test_results_come_on_time_and_match(shape, options):
    model = random_model(**SMALL | shape)
    plan, words = plan_frozen(model, CoreOptions(**options)), random_words(model, 12)
    stage, fixed = FrozenStage(plan), model.fixed
    origins = plan.interval * np.arange(1, len(words) + 1)
    inputs = fed(stage.i, plan.inlet.feed(plan.interval), fixed.intake(words), origins)
    seen = play(stage, inputs, [stage.o.valid, *stage.o.lanes], origins[-1] + plan.latency + 2)
    (clocks,) = np.nonzero(seen[:, 0])
    assert clocks.tolist() == (origins + plan.result_clock).tolist()
    expected = np.transpose(fixed.decide(words)) if model.classes else fixed.vectors(words)
    np.testing.assert_array_equal(seen[clocks, 1:], expected)
