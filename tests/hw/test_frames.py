import numpy as np
import pytest

from birdwing_golden.network.fixed_point import Format
from birdwing_hw.frames import Frame
from birdwing_hw.plan.options import CoreOptions
from birdwing_hw.plan.search import plan_core
from random_models import random_model


def beats(frame, *values):
    return [beat.tobytes().hex() for beat in frame.pack(np.array([values]))[0]]


def test_features_straddle_beats_and_the_rest_is_zero():
    frame = Frame.of_features(3, Format(24, True), 4)
    assert beats(frame, 1, -2, 0x030405) == ["010000fe", "ffff0504", "03000000"]


def test_packed_features_fill_bytes_from_the_lowest_bit():
    assert beats(Frame.of_features(3, Format(3, True), 1), -1, 2, -4) == ["17", "01"]


def test_a_decision_has_its_fields_in_order():
    frame, decision = Frame.of_decision(3, 8), [0x8001, 2, -3, 0x800004]
    assert beats(frame, *decision) == ["01800200fdffff04", "0080000000000000"]
    assert frame.unpack(frame.pack(np.array([decision]))).tolist() == [decision]
    assert [bits for bits, _ in frame.describe()] == ["15:0", "31:16", "55:32", "79:56"]


@pytest.mark.parametrize("interval", [1, 3, 10, 100])
@pytest.mark.parametrize("shape", [{}, {"kind": None, "functions": 7}])
def test_both_streams_are_powers_of_two_unless_a_width_is_asked_for(shape, interval):
    model = random_model(features=13, word=(24, True), output_bits=19, **shape)
    plan = plan_core(model, CoreOptions(interval))
    assert plan.inlet.beat_bytes.bit_count() == plan.outlet.frame.beat_bytes.bit_count() == 1
    assert plan.outlet.frame.beats == 1 or not model.classes
    plan = plan_core(model, CoreOptions(bus_bytes=1, result_bytes=1))
    assert (plan.inlet.beats, plan.outlet.frame.beat_bytes) == (39, 1)
    assert plan.interval >= max(39, plan.outlet.frame.beats)


def test_a_packed_stream_carries_only_the_bits_that_the_model_reads():
    model = random_model(features=784, input_bits=2, shared=((16, 1),), planes=(49,))
    assert plan_core(model, CoreOptions(14, 14, packed=True)).inlet.beats == 14
