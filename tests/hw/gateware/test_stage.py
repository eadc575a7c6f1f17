import numpy as np
import pytest

from birdwing_golden.network.digit_map import PADDING
from birdwing_hw.gateware.stage import FoldedStage
from birdwing_hw.interface.image import Image
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from hdl_bench import stage_outputs
from random_models import random_model, random_words


@pytest.mark.parametrize("interval", [2, 7, 24])
@pytest.mark.parametrize(
    "shape",
    [{"activation": "relu"}, {"activation": "sigmoid"}, {"activation": "linear", "extreme": True}],
)
def test_a_stage_gives_its_layers_outputs_at_the_planned_clocks(shape, interval):
    model = random_model(shared=((3, 2), (2, 3)), planes=(2,), classes=2, members=1, **shape)
    plan = plan_core(model, CoreOptions(interval))
    stage = FoldedStage(Image.of(plan, model), 1, Allotment.of(plan))
    x = model.fixed.trace(random_words(model, 6))[1]
    clocks, lanes = stage_outputs(stage, plan, 1, x)

    feed = plan.switches[2].source
    assert clocks.tolist() == (feed.latest + plan.interval * np.arange(6)[:, None]).ravel().tolist()
    used = feed.values != PADDING
    got = lanes.reshape(6, *feed.values.shape)[:, used]
    np.testing.assert_array_equal(got, model.fixed.layers[1](x)[feed.values[used]].T)
