from dataclasses import replace

import numpy as np
import pytest
import scipy.signal

from birdwing_golden.errors import InputError
from birdwing_golden.network.events import Events
from birdwing_golden.network.front_end import Analysis, FrontEnd
from birdwing_golden.network.spectrum import Spectrum, _fft, cosines

SPECTRUM = Spectrum(32, (2, 4, 7, 11, 16))


def noise(shape, size, seed=0):
    return np.rint(np.random.default_rng(seed).normal(0, size, shape)).astype(np.int16)


def bursts(starts, length=3000, background=5):
    """Tones of 120 samples in quiet noise."""
    stream = noise(length, background)
    for start in starts:
        stream[start : start + 120] += (3000 * np.sin(np.arange(120))).astype(np.int16)
    return stream[None, :, None]


def test_float_levels_are_scipys_band_powers_in_quarter_octaves():
    frames = noise((50, 32), 900)
    power = np.abs(np.fft.rfft(frames * scipy.signal.get_window("hann", 32))) ** 2
    bands = np.stack([power[:, 2:4].sum(1), power[:, 11:16].sum(1)], axis=1)
    assert np.ptp(SPECTRUM.float_levels(frames)[:, [0, 3]] - 4 * np.log2(bands)) < 0.01


@pytest.mark.parametrize("size", [3, 100, 8000])
def test_integer_levels_follow_the_float_ones_at_any_loudness(size):
    frames = noise((300, 32), size)
    error = SPECTRUM.levels(frames) - SPECTRUM.float_levels(frames)
    assert abs(error.mean()) < 0.1
    assert np.abs(error).max() < 1


@pytest.mark.parametrize("points", [8, 256])
def test_the_loudest_frames_leave_the_fft_room_for_a_difference(points):
    waves = np.cos(2 * np.pi * np.outer(np.arange(points), np.arange(points)) / points)
    frames = np.where(np.concatenate([waves, -waves]) >= 0, 32767, -32768)
    tapered = frames * (2**14 - cosines(points) >> 1) + 2**14 >> 15
    assert np.abs(_fft(points.bit_length() - 1).trace(tapered)[1:]).max() < 2**13 + 8
    assert Spectrum(points, (0, points // 2)).levels(frames).max() <= 255


@pytest.mark.parametrize("analysis", [None, Analysis(SPECTRUM, 10, 7, 2, 4, 150, 2)])
def test_each_hop_of_a_stream_is_answered_as_its_window_alone(analysis):
    front, stream = FrontEnd(2, 100, 30, analysis), noise((1, 405, 2), 500)
    found = front.windows(stream)
    assert found.times.tolist() == list(range(100, 406, 30))
    clips = np.stack([stream[0, end - 100 : end] for end in found.times])
    assert np.array_equal(found.features, front.features(clips))


def test_a_channels_mean_keeps_its_sign():
    front = FrontEnd(2, 32, 32, Analysis(SPECTRUM, 32, 1, 1, 1, 150, 3))
    features = front.features(np.tile([[[-800, 403]]], (1, 32, 1))).reshape(2, -1)
    assert features[:, -1].tolist() == [-100, 50]


def test_relative_levels_do_not_change_with_the_gain():
    front, clip = FrontEnd(1, 80, 16, Analysis(SPECTRUM, 16, 4, 4, 1)), noise((5, 80, 1), 40)
    assert np.abs(front.features(clip) - front.features(clip * 64)).max() <= 1


EVENTS = FrontEnd(1, 400, 16, Analysis(SPECTRUM, 16, 24, 4, 2, events=Events(4, 1)))


@pytest.mark.parametrize("background", [0, 5, 100])
def test_each_event_is_reported_once_and_soon(background):
    starts = np.array([700, 1030, 2222])
    found = EVENTS.windows(bursts(starts, background=background))
    assert len(found.times) == 3
    assert all((found.times - starts > 120) & (found.times - starts < 250))


def test_an_event_looks_the_same_in_a_stream_as_in_a_clip():
    stream = bursts([1600], background=0)
    assert np.array_equal(EVENTS.features(stream), EVENTS.features(stream[:, 1552:1952]))


def test_a_clip_always_has_one_result_and_a_quiet_stream_none():
    assert len(EVENTS.features(bursts([40, 270], 400))) == 1
    assert len(EVENTS.features(bursts([], 400))) == 1
    assert len(EVENTS.features(bursts([]))) == 0


def test_a_click_is_no_event_where_events_must_last():
    stream = bursts([2000])
    stream[0, 1000] = 30_000
    patient = replace(EVENTS, analysis=replace(EVENTS.analysis, events=Events(4, 1, least=3)))
    assert len(EVENTS.windows(stream).times) == 2
    assert patient.windows(stream).times.min() > 2000


def test_a_lasting_rise_of_the_background_is_reported_only_once():
    stream = np.concatenate([bursts([], 1000), bursts([], 5000, 300)], axis=1)
    assert len(EVENTS.features(stream)) == 1


@pytest.mark.parametrize(
    ("x", "complaint"),
    [
        (noise((2, 400, 2), 9), "1 channels"),
        (noise((2, 399, 1), 9), "400 or more"),
        (noise((2, 400, 1), 9) / 100, "multiply it by 32,768"),
        (noise((2, 400, 1), 9) * 1e5, "check its unit"),
        (np.full((2, 400), np.nan), "not a number"),
    ],
)
def test_a_signal_of_another_shape_or_unit_is_refused(x, complaint):
    with pytest.raises(InputError, match=complaint):
        EVENTS.features(x)
