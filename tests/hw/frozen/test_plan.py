"""Latencies and intervals of frozen cores."""

from dataclasses import replace

import pytest

from birdwing_golden.errors import InputError
from birdwing_hw.frozen.plan import plan_frozen
from birdwing_hw.plan.options import CoreOptions
from random_models import random_model

MODEL = random_model()


def test_more_clocks_are_spread_by_delay():
    plans = [plan_frozen(MODEL, CoreOptions(latency=clocks)) for clocks in (1, 2, 3, 5, 8)]
    assert [plan.latency for plan in plans] == [1, 2, 3, 5, 8]
    whole = plans[0].schedule.period
    for plan in plans[1:]:
        assert whole / plan.latency < plan.schedule.period < 1.4 * whole / plan.latency


def test_clocks_that_would_not_raise_the_rate_are_left_out():
    default, generous = (plan_frozen(MODEL, CoreOptions(latency=n)) for n in (None, 1000))
    assert default.latency <= generous.latency < 100
    assert generous.schedule.period <= default.schedule.period


def test_the_models_latency_is_the_default():
    model = replace(MODEL, latency=4, interval=9)
    assert (plan := plan_frozen(model, CoreOptions())).latency == 4
    assert plan.interval == 1
    assert plan_frozen(model, CoreOptions(latency=6)).latency == 6


def test_a_narrow_stream_sets_the_interval_and_the_least_latency():
    plan = plan_frozen(MODEL, CoreOptions(bus_bytes=4, latency=5))
    assert (plan.interval, plan.latency) == (3, 5)
    with pytest.raises(InputError, match="at least 5 clocks, not 4"):
        plan_frozen(MODEL, CoreOptions(bus_bytes=4, latency=4))


def test_spare_members_are_refused():
    with pytest.raises(InputError, match="cannot be reloaded"):
        plan_frozen(MODEL, CoreOptions(spare_members=1))
