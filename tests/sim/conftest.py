import shutil

import pytest

from birdwing_hw.folder import CoreFolder
from birdwing_hw.generate import generate
from birdwing_hw.plan.options import CoreOptions
from birdwing_sim.benches.variants import first_subspaces
from random_models import random_model


@pytest.fixture(scope="session")
def grown():
    """Three members. The core starts with two of them."""
    return random_model(features=11, members=3, seed=1)


@pytest.fixture(scope="session")
def core(tmp_path_factory, grown):
    """One small classifier for most tests, so that Verilator builds it once."""
    options = CoreOptions(interval=9, bus_bytes=3, spare_members=1, spare_classes=0)
    return generate(first_subspaces(grown, 6), tmp_path_factory.mktemp("a core"), options)


@pytest.fixture(scope="session")
def vector_core(tmp_path_factory):
    """No readout: signed 16-bit words in, and results of several beats."""
    model = random_model(
        features=5,
        kind=None,
        shared=(),
        planes=(2, 3),
        functions=7,
        word=(16, True),
        output_bits=11,
    )
    return generate(model, tmp_path_factory.mktemp("vectors"), CoreOptions(interval=7), "vectors")


@pytest.fixture
def copy(core, tmp_path):
    """The core in a folder that a test may spoil."""
    return CoreFolder.open(shutil.copytree(core.path, tmp_path / "spoilt $core's é"))
