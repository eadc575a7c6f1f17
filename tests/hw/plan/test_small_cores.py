"""Small models on a small chip: the block RAMs that they take, and the interval that they get."""

from dataclasses import replace

import numpy as np
import pytest

import birdwing
from birdwing_golden.errors import InputError
from birdwing_golden.network.digit_map import PADDING, DigitMap
from birdwing_golden.network.layer import Wiring
from birdwing_golden.transforms.probes import as_samples, as_values, snr_db, white_noise
from birdwing_hw.devices import DEVICES
from birdwing_hw.interface.image import Image
from birdwing_hw.plan.digits import digit_count, to_digits
from birdwing_hw.plan.estimate import estimate, with_room
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.program import nests
from birdwing_hw.plan.search import fully_folded, plan_core
from birdwing_sim.benches.variants import shuffled
from random_models import random_model

UP5K = DEVICES["ice40-up5k"]
ON_UP5K = CoreOptions(device=UP5K.name)

MODELS = {
    "8 points": lambda: birdwing.fft(8),
    "64 points": lambda: birdwing.fft(64),
    "hadamard": lambda: birdwing.walsh_hadamard(64),
    "a few weights": random_model,
    "sigmoids": lambda: random_model(activation="sigmoid", kind="centred", output_bits=8),
    "a table": lambda: random_model(features=13, shared=((13, 64),), planes=(64,), weight_bits=12),
    "narrow weights": lambda: random_model(features=196, shared=((4, 4),), planes=(49, 4)),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_fully_folded_core_leaves_little_block_ram_empty(name):
    model = MODELS[name]()
    used = estimate(fully_folded(model, ON_UP5K)).block_rams
    layers = model.fixed.layers
    bits = sum(
        x.weights.size * x.shape.weight.bits + x.bias.size * x.shape.output.bits for x in layers
    )
    assert used <= 1.5 * np.ceil(bits / 4096) + 2


def test_an_fft_of_256_points_takes_half_of_the_up5ks_block_rams():
    model = birdwing.fft(256)
    used = estimate(plan_core(model, ON_UP5K))
    assert used.block_rams <= 15 and used.single_port_rams == 2 and not used.shortage(UP5K)
    x = white_noise(model, 4) @ [1, 1j]
    assert snr_db(np.fft.fft(x), as_values(model, model.predict(as_samples(model, x)))) > 70


def test_a_core_that_stores_repeats_once_takes_only_models_that_have_them():
    model = birdwing.fft(64)
    plan, layers = fully_folded(model, ON_UP5K), list(model.network.layers)
    twin = Image.of(plan, shuffled(model, np.random.default_rng(0)))
    assert twin.model_id() != Image.of(plan, model).model_id()
    weights = layers[1].weights.copy()
    weights[-1, -1, -1] = 0.123
    layers[1] = replace(layers[1], weights=weights)
    other = replace(model, network=replace(model.network, layers=tuple(layers)))
    with pytest.raises(InputError, match="layer 1 do not repeat"):
        Image.of(plan, other)


def test_with_no_interval_a_core_slows_down_until_it_fits():
    model = random_model(features=40, shared=((40, 16),), planes=(16,), weight_bits=8)
    assert estimate(plan_core(model), UP5K).shortage(UP5K)
    fitting, aimed = plan_core(model, ON_UP5K), plan_core(replace(model, device=UP5K.name))
    assert not estimate(fitting).shortage(UP5K) and estimate(fitting).shortage(with_room(UP5K))
    assert not estimate(aimed).shortage(with_room(UP5K))
    assert fitting.interval < aimed.interval < fully_folded(model, ON_UP5K).interval


@pytest.mark.parametrize("bits", [2, 3, 8, 18])
def test_the_fewest_digits_hold_both_ends_of_a_range(bits):
    for high in 1, 7, 8, 119, 120, 2**40:
        values, count = np.array([-high - 1, 0, high]), digit_count(-high - 1, high, bits)
        for digits in count, count - 1:
            places = 1 << bits * np.arange(digits)[::-1]
            assert np.array_equal(to_digits(values, digits, bits) @ places, values) == (
                digits == count
            )


@pytest.mark.parametrize(
    "wiring",
    [
        Wiring(DigitMap.tiles((7, 9, 3), (2, 4)), 1, 2, 12, 24),
        Wiring(DigitMap.transpose((2, 2, 4, 3), (0, 3, 2, 1)), 2, 3, 3, 8),
        Wiring(DigitMap((3, 5), (2, 6), (2, 6), (0, 1)), 2, 1, 2, 3),
    ],
)
def test_counters_give_the_address_of_every_tap(wiring):
    inner, outer = nests(wiring)
    loops = (*inner, *outer)[::-1]
    addresses = np.array(list(np.ndindex(*(loop.size for loop in loops)))) @ [n.tap for n in loops]
    sources = wiring.sources[wiring.switch].ravel()
    assert np.array_equal(addresses[sources != PADDING], sources[sources != PADDING])


def test_counters_cannot_follow_kernels_that_straddle_a_transposition():
    assert nests(Wiring(DigitMap.transpose((2, 3), (1, 0)), 1, 1, 2, 3)) is None


@pytest.mark.parametrize(("points", "real", "interval"), [(8, True, 128), (64, False, 1024)])
def test_a_wide_result_queue_does_not_crowd_a_transform_out(points, real, interval):
    plan = plan_core(birdwing.fft(points, real_input=real), replace(ON_UP5K, interval=interval))
    assert plan.interval == interval and not estimate(plan).shortage(UP5K)
