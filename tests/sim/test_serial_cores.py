"""A serial core's Verilog does all that any core's does: it loads, reads back and survives."""

import numpy as np
import pytest
import scipy.fft

import birdwing
from birdwing_golden.transforms.probes import as_samples, as_values, snr_db, white_noise
from birdwing_hw.folder import CoreFolder
from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.benches.variants import first_subspaces
from birdwing_sim.simulate import simulate
from birdwing_sim.soak import soak
from random_models import random_model, random_words

GROWN = random_model(features=5, shared=((3, 2),), planes=(4,), members=2, seed=1)


def serial(model, folder, **options):
    """The core as a later run finds it, with nothing but its folder to go by."""
    generate(model, folder, CoreOptions(10**6, device="ice40-up5k", **options))
    core = CoreFolder.open(folder)
    assert core.info.layout.serial
    return core


@pytest.fixture(scope="module")
def committee(tmp_path_factory):
    folder = tmp_path_factory.mktemp("serial")
    return serial(first_subspaces(GROWN, 3), folder, spare_members=1, spare_classes=0)


def test_a_member_loads_at_the_full_rate(committee):
    words = random_words(GROWN, 12)
    result = simulate(committee, words, simulator="icarus", load=GROWN)
    np.testing.assert_array_equal(result.decisions, GROWN.fixed.decide(words))
    assert result.decisions.members.max() == 1 and result.load.kept_rate
    assert result.clocks_per_sample == committee.info.clocks_per_sample


def test_it_survives_the_soak(committee):
    result = soak(committee, samples=120, seed=1, simulator="icarus")
    assert result.samples >= 120 and result.resets


def test_an_ffts_core_takes_the_inverse_transform_too(tmp_path):
    core, inverse = serial(birdwing.fft(32), tmp_path), birdwing.fft(32, inverse=True)
    assert core.info.layout.serial.ties
    x = white_noise(inverse, 3) @ [1, 1j]
    words = inverse.words(as_samples(inverse, x))
    result = simulate(core, words, simulator="icarus", load=inverse)
    spectra = as_values(inverse, result.vectors * inverse.fixed.layers[-1].step)
    assert core.plan.interval == core.info.clocks_per_sample
    assert snr_db(scipy.fft.ifft(x, norm="forward"), spectra) > 80
