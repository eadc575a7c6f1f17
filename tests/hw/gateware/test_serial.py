"""Serial cores equal the integer model and keep their timing, in Amaranth's own simulator."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import birdwing
from birdwing_golden.network.guard import REJECTED, Guard
from birdwing_hw.plan.layout import unfolded
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import _capacity
from birdwing_hw.plan.serial_search import _serial_cores
from core_bench import check
from random_models import random_model, random_words


def serial_cores(model, **options):
    options = CoreOptions(**options)
    return list(_serial_cores(model, options, unfolded(model, _capacity(model, options))))


@st.composite
def designs(draw):
    word = draw(st.sampled_from([8, 16, 24])), draw(st.booleans())
    kind, small = draw(st.sampled_from(["energy", "centred", "maximum", None])), st.integers(1, 3)
    model = random_model(
        features=draw(st.integers(1, 7)),
        shared=draw(st.lists(st.tuples(small, st.integers(1, 2)), max_size=2)),
        planes=draw(st.lists(small, min_size=1, max_size=2)),
        classes=draw(st.integers(2, 3)),
        members=1,
        functions=draw(small),
        kind=kind,
        activation=draw(st.sampled_from(["linear", "relu", "sigmoid"])),
        word=word,
        input_bits=draw(st.integers(1, word[0])),
        weight_bits=draw(st.sampled_from([2, 3, 4, 5, 9, 19])),
        output_bits=draw(st.integers(2, 10)),
        extreme=draw(st.booleans()),
        seed=draw(st.integers(0, 99)),
    )
    plans = serial_cores(
        model,
        spare_members=draw(st.integers(0, 1)) if kind else 0,
        bus_bytes=draw(st.sampled_from([None, 1, 4, 32])),
        result_bytes=draw(st.sampled_from([None, 1, 4])),
        packed=draw(st.booleans()),
        device=draw(st.sampled_from(["ice40-up5k", "ecp5-25k", "ecp5-25k"])),
    )
    assume(plans := [plan for plan in plans if plan.interval < 900])
    return draw(st.sampled_from(plans)), model


@settings(max_examples=15)
@given(designs())
def test_any_shape_matches_with_digits_of_any_width(design):
    check(*design, samples=6)


TRANSFORMS = {
    "fft": lambda: birdwing.fft(8),
    "real fft": lambda: birdwing.fft(6, real_input=True),
    "hadamard": lambda: birdwing.walsh_hadamard(8, radices=(2, 2, 2)),
}


@pytest.mark.parametrize(("name", "bits"), [("fft", 18), ("real fft", 7), ("hadamard", 2)])
def test_a_transform_with_its_repeats_stored_once_matches(name, bits):
    model = TRANSFORMS[name]()
    plans = serial_cores(model, device="ecp5-25k")
    check(next(p for p in plans if p.serial.ties and p.serial.digit_bits == bits), model, 6)


def test_a_guard_rejects_what_the_integer_model_does():
    model = random_model(features=4, shared=(), planes=(4,), members=1, output_bits=10)
    scores = np.maximum(next(model.fixed.score_batches(random_words(model, 12))), 0)
    share = np.median(scores.max(axis=0) / (scores.sum(axis=0) + 1))
    readout = replace(model.network.readout, guard=Guard(1, int(share * 256), 8))
    model = replace(model, network=replace(model.network, readout=readout))
    assert 2 < np.sum(model.fixed.decide(random_words(model, 12)).classes == REJECTED) < 10
    check(serial_cores(model, device="ecp5-25k")[-1], model, 12)
