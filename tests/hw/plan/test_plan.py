"""The planner, the estimate's refusals, and what a model must share with a core to load."""

import numpy as np
import pytest

from birdwing_golden.errors import CheckError, InputError
from birdwing_hw.devices import DEVICES
from birdwing_hw.interface.image import Image, shape_id
from birdwing_hw.interface.loading import extends
from birdwing_hw.plan.estimate import estimate
from birdwing_hw.plan.fit import check_fits
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from birdwing_hw.plan.store import StorePlan
from random_models import random_model

MODEL = random_model(features=196, shared=((4, 4),), planes=(14, 14), classes=4, members=1)


@pytest.mark.parametrize("interval", [1, 2, 7, 13, 100, 1000])
def test_every_stage_meets_the_interval_with_few_idle_lanes(interval):
    plan = plan_core(MODEL, CoreOptions(interval))
    assert plan.interval == interval
    assert max(switch.folding.steps for switch in plan.switches) <= interval
    assert plan.mac_lanes <= 1.5 * MODEL.network.macs / interval + 2 * len(plan.stages)


def test_a_long_interval_gives_each_layer_one_lane_and_a_longer_one_gives_all_of_them_one():
    plan = plan_core(MODEL, CoreOptions(MODEL.network.macs))
    assert plan.interval == max(wiring.macs for wiring in MODEL.network.wirings)
    assert [stage.weights.lanes for stage in plan.stages] == [1, 1, 1]
    plan = plan_core(MODEL, CoreOptions(10**12))
    assert plan.mac_lanes == 1 and plan.interval < 2 * MODEL.network.macs


def test_a_narrow_bus_sets_the_interval_unless_one_is_asked_for():
    assert plan_core(MODEL, CoreOptions(bus_bytes=1)).interval == 196
    with pytest.raises(InputError, match="at least 20 bytes a beat, not 4"):
        plan_core(MODEL, CoreOptions(10, bus_bytes=4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"interval": 0}, "interval must be at least 1, not 0"),
        ({"spare_members": -1}, "spare members must be at least 0"),
        ({"spare_members": 20_000}, "over the limit of 65,535"),
        ({"spare_classes": 2}, "need at least one spare member"),
        ({"device": "ecp9"}, "unknown device 'ecp9'"),
        ({"bus_bytes": 10**9}, "over the limit"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        plan_core(MODEL, CoreOptions(**options))


@pytest.mark.parametrize("device", DEVICES)
def test_hard_blocks_are_used_but_never_overdrawn(device):
    used = estimate(plan_core(MODEL, CoreOptions(400, device=device)))
    assert 0 < used.multipliers <= DEVICES[device].multipliers
    assert 0 < used.block_rams <= DEVICES[device].block_rams


def test_a_core_too_large_is_refused_with_an_interval_that_fits():
    options = CoreOptions(4, device="ice40-up5k")
    with pytest.raises(
        CheckError, match=r"LUT4 of its 5,280.*An interval of \d+ would fit"
    ) as error:
        check_fits(plan_core(MODEL, options), MODEL, options)
    advised = CoreOptions(int(str(error.value).split()[-3]), device="ice40-up5k")
    assert estimate(plan_core(MODEL, advised)).shortage(DEVICES["ice40-up5k"]) is None


def test_advice_for_another_device_says_to_plan_for_it():
    model, options = random_model(features=96, planes=(48,)), CoreOptions(4)
    with pytest.raises(CheckError, match="would fit, if generated with --device ice40-up5k"):
        check_fits(plan_core(model, options), model, options, "ice40-up5k")


def test_weights_that_no_interval_can_hold_are_refused():
    model = random_model(features=2000, shared=(), planes=(2000,), functions=8)
    options = CoreOptions(5000, device="ice40-up5k")
    with pytest.raises(
        CheckError, match=r"longest interval, [\d,]+ clocks.*block RAMs.*No interval fits"
    ):
        check_fits(plan_core(model, options), model, options)


def test_a_store_packs_fields_lowest_first_and_keeps_groups_apart():
    store = StorePlan(depth=1, lanes=4, fields=(12, 8), groups=2)
    banks = store.pack(np.array([[0x123, -1, 0x456, 0]]), np.array([[0xAB, 0xCD, 1, -2]]))
    assert store.bank_widths == [32, 8, 32, 8]
    assert banks[:, 0].tolist() == [0xFFFAB123, 0xCD, 0x00001456, 0xFE]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": 13}, "number of features is 13, not 12"),
        ({"weight_bits": 5}, "layer 0 is .*5-bit weights.*, not .*4-bit weights"),
        ({"functions": 3}, "functions a subspace is 3, not 2"),
        ({"members": 3}, "9 subspaces, and there is room for 6"),
        ({"kind": "centred"}, "readout is centred, not energy"),
        ({"input_bits": 3}, "input format"),
    ],
)
def test_a_model_of_another_shape_does_not_fit(change, message):
    plan, other = plan_core(random_model(), CoreOptions(8)), random_model(**change)
    with pytest.raises(InputError, match=message):
        Image.of(plan, other)
    assert shape_id(plan_core(other, CoreOptions(8))) != shape_id(plan)


def test_a_retrained_model_is_no_extension_of_the_loaded_one():
    plan = plan_core(random_model(), CoreOptions(8, spare_members=1))
    old, retrained = Image.of(plan, random_model()), Image.of(plan, random_model(members=3, seed=1))
    assert extends(old, old.model_id(), old.live)
    assert not extends(old, old.model_id(), 0)
    assert not extends(retrained, old.model_id(), old.live)
    assert len(set(retrained.addresses.tolist())) == len(retrained.words) > len(old.words)
