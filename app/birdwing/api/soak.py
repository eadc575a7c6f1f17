"""Stressing a core's Verilog with gaps, bad frames, resets and loads."""

from birdwing_hw.folder import CoreFolder, CoreLike
from birdwing_hw.frames import port_words
from birdwing_sim import soak as soaking
from birdwing_sim.design import Simulator

from ..data import Source, load_data


def soak(
    core: CoreLike,
    data: Source | None = None,
    *,
    samples: int = 1_000_000,
    seed: int = 0,
    simulator: Simulator = "verilator",
) -> soaking.Soak:
    """Stream samples, drawn from ``data`` or at random, with gaps, bad frames, resets and loads."""
    core, words = CoreFolder.open(core), None
    if data is not None:
        words = port_words(core.model, load_data(data, "test", model=core.model, target="none").x)
    return soaking.soak(core, words, samples=samples, seed=seed, simulator=simulator)
