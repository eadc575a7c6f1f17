"""Cores of any shape, width and folding equal the integer model and keep their timing."""

import tempfile
from pathlib import Path

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.simulate import simulate
from random_models import random_model, random_words

radices = st.integers(2, 5)
shapes = st.fixed_dictionaries(
    {
        "features": st.integers(1, 19),
        "shared": st.lists(st.tuples(radices, st.integers(1, 3)), max_size=2),
        "planes": st.lists(radices, min_size=1, max_size=3),
        "classes": st.integers(2, 4),
        "members": st.integers(1, 2),
        "functions": st.integers(1, 3),
        "kind": st.sampled_from(["energy", "centred", "maximum", None]),
        "activation": st.sampled_from(["relu", "linear", "sigmoid"]),
        "word": st.tuples(st.sampled_from([8, 16, 24]), st.booleans()),
        "input_bits": st.integers(1, 8),
        "weight_bits": st.integers(2, 9),
        "output_bits": st.integers(3, 12),
        "extreme": st.booleans(),
        "seed": st.integers(0, 1000),
    }
)


@settings(max_examples=12, phases=[Phase.generate])
@given(shapes, st.sampled_from([3, 7, 12, 25, 60]), st.sampled_from([None, "ecp5-85k"]))
def test_any_core_equals_its_integer_model(shape, interval, device):
    model = random_model(**shape)
    words = random_words(model, 10)
    with tempfile.TemporaryDirectory() as folder:
        core = generate(model, Path(folder), CoreOptions(interval=interval, device=device))
        result = simulate(core, words, simulator="icarus", waveform=False)
    wanted = model.fixed.decide(words) if model.classes else model.fixed.vectors(words)
    np.testing.assert_array_equal(result.decisions or result.vectors, wanted)
    assert result.clocks_per_sample <= interval
