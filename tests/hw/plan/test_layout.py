"""A core's plan comes back from what ``core.json`` records, whatever the planner would choose."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from birdwing_golden.errors import InputError
from birdwing_hw.interface.image import Image
from birdwing_hw.plan.layout import record, restore
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from birdwing_hw.plan.stage import StagePlan
from core_bench import check
from random_models import random_model

MODEL = random_model(word=(8, True), activation="linear", output_bits=5)


def restored(plan, **changes):
    keys = record(plan) | changes
    ports = {"clocks_per_sample": plan.interval, "output_bytes_per_beat": plan.result_bytes}
    return restore(MODEL, plan.inlet, SimpleNamespace(device="ecp5-25k", **ports, **keys))


def words(plan):
    image = Image.of(plan, MODEL)
    return np.stack([image.addresses, image.words]).tolist()


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "from before the key"])
def test_an_image_keeps_its_words_when_the_planner_changes_its_mind(monkeypatch, recorded):
    options = CoreOptions(4, spare_members=1)
    plan = plan_core(MODEL, options)
    assert any(stage.input_offset for stage in plan.stages)
    monkeypatch.setattr(StagePlan, "of", classmethod(lambda cls, *fields: cls(*fields)))
    assert words(plan_core(MODEL, options)) != words(plan)
    assert words(restored(plan) if recorded else restored(plan, layout=None)) == words(plan)


def test_a_core_follows_a_layout_that_the_planner_never_chooses():
    plan = plan_core(MODEL, CoreOptions(6))
    layout = replace(record(plan)["layout"], bank_width=18, station_banks=2)
    layout = replace(layout, switch_widths=(6, *layout.switch_widths[1:]))
    other = restored(plan, layout=layout)
    assert Image.of(other, MODEL).words.max() < 1 << 18 <= Image.of(plan, MODEL).words.max()
    assert other.switches[0].width == 6 != plan.switches[0].width
    check(other, MODEL)


@pytest.mark.parametrize(
    "change",
    [{"offset_inputs": ()}, {"bank_width": 0}, {"station_banks": 3}, {"switch_widths": (0,)}],
)
def test_a_damaged_layout_is_refused(change):
    plan = plan_core(MODEL, CoreOptions(6))
    with pytest.raises(InputError, match="its layout"):
        restored(plan, layout=replace(record(plan)["layout"], **change))
