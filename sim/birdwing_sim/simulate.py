"""Runs samples through a core's Verilog, and checks every result and the timing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cocotb.triggers import Event, gather
from joblib import cpu_count

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.model import Model
from birdwing_golden.network.readout import Decisions
from birdwing_golden.progress import task
from birdwing_hw.folder import CoreFolder
from birdwing_hw.info import CoreInfo
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.loading import extends

from .benches.bench import Bench, Rig, Trial
from .benches.player import Fault
from .design import Simulator

_MACS_FOR_A_PROCESS = {"verilator": 200_000_000, "icarus": 500_000}
"""The least work, about a second's, that is worth another simulator's start."""

_MACS_A_CLOCK = 50
"""What a clock of a core for signals costs, in the same unit."""


@dataclass(frozen=True)
class Load:
    """How a model went in while samples streamed.

    With ``kept_rate`` it only added members, and no result was late. Otherwise it replaced the
    old model, and the stream paused. Each model gave the stated number of results meanwhile.
    """

    kept_rate: bool
    words: int
    clocks: int
    old_results: int
    new_results: int


@dataclass(frozen=True, eq=False)
class Simulation:
    """What a core did. It gave ``decisions`` or, with no readout, ``vectors[sample, output]``.

    ``first_mismatch`` counts from 0; messages count samples from 1.
    """

    samples: int
    mismatches: int
    clocks_per_sample: int
    latency_clocks: int
    decisions: Decisions | None
    vectors: Ints | None
    load: Load | None = None
    first_mismatch: int | None = None
    waveform: Path | None = None


class MismatchError(CheckError):
    """The core ran to the end, but differs from the integer model or from ``core.json``."""

    def __init__(self, message: str, simulation: Simulation) -> None:
        super().__init__(message, simulation)
        self.simulation = simulation

    def __str__(self) -> str:
        return str(self.args[0])


class _Share(NamedTuple):
    """One process's part of a simulation."""

    results: Ints
    wrong: Array
    mismatch: tuple[int, Fault] | None
    latency: int
    spacings: set[int]
    load: Load | None


def simulate(
    folder: CoreFolder | Path | str,
    words: Ints,
    *,
    simulator: Simulator = "verilator",
    load: Model | None = None,
    verilog: Sequence[Path] | None = None,
    processes: int | None = None,
    waveform: bool = True,
) -> Simulation:
    """Stream ``words[sample, feature]`` back to back through the core in ``folder``.

    For signals a row is a recording, with the channels of each time side by side.
    With ``load``, that model first goes in over the bus while samples stream, and then answers
    all of ``words``. ``verilog`` replaces the folder's files, for instance by a netlist and its
    cell models. A long run is shared among ``processes``, by default one for each core.

    Wrong results or timing raise ``MismatchError``, and a stall raises ``CheckError``. Unless
    ``waveform`` is off, a wrong result or a stall leaves ``mismatch.vcd`` in the folder.
    """
    rig = Rig.of(folder, simulator, verilog)
    info, model, words = rig.folder.info, rig.folder.model, rig.checked(words)
    scenario = partial(_stream, (load, rig.folder.image(load)) if load else None)
    if processes is None:
        macs = words.shape[1] * info.clocks_per_sample * _MACS_A_CLOCK if info.signal else 0
        work = len(words) * (macs or model.network.macs) // _MACS_FOR_A_PROCESS.get(simulator, 1)
        processes = min(max(work, 1), cpu_count())
    if processes < 1:
        raise InputError(f"a simulation needs at least one process, not {processes}")
    edges = np.linspace(0, len(words), min(processes, len(words)) + 1).astype(int).tolist()
    trials = [_trial(info, model, words[start:stop], start) for start, stop in pairwise(edges)]

    def traced(trial: Trial, fault: Fault, message: str) -> tuple[Path | None, str]:
        if not waveform:
            return None, message
        path, note = rig.trace(scenario, trial, fault)
        return path, f"{message}. {note}"

    shares, outcomes = [], rig.play(scenario, trials, "Simulating", len(words))
    for trial, outcome in zip(trials, outcomes, strict=True):
        if isinstance(outcome, Fault):
            raise CheckError(traced(trial, outcome, str(outcome))[1])
        shares.append(outcome)
    simulation = _joined(info, shares)
    for trial, share in zip(trials, shares, strict=True):
        if share.mismatch:
            sample, fault = share.mismatch
            message = (
                f"{simulation.mismatches:,} of {simulation.samples:,} samples differ, first {fault}"
            )
            path, message = traced(trial, fault, message)
            raise MismatchError(message, replace(simulation, first_mismatch=sample, waveform=path))
    for key in "clocks_per_sample", "latency_clocks":
        if (measured := getattr(simulation, key)) != (promised := getattr(info, key)):
            message = f"core.json gives {key} as {promised:,}, but the core took {measured:,}"
            raise MismatchError(message, simulation)
    return simulation


def _trial(info: CoreInfo, model: Model, words: Ints, first: int) -> Trial:
    if not info.signal:
        return Trial(info, model, words, first)
    trial = Trial.of_signals(info, model, list(words.reshape(len(words), -1, info.features)), first)
    if not len(trial.words):
        raise InputError("the model gives no result for this recording, so there is none to check")
    return trial


def _joined(info: CoreInfo, shares: list[_Share]) -> Simulation:
    results = np.concatenate([share.results for share in shares])
    spacings = set().union(*(share.spacings for share in shares))
    return Simulation(
        samples=len(results),
        mismatches=sum(int(share.wrong.sum()) for share in shares),
        # One result that is early or late must show, so take the spacing furthest from the promise.
        clocks_per_sample=max(spacings, key=lambda clocks: abs(clocks - info.clocks_per_sample)),
        latency_clocks=shares[0].latency,
        decisions=Decisions(*results.T) if info.classes else None,
        vectors=None if info.classes else results,
        load=shares[0].load,
    )


def _enough_to_fill(bench: Bench) -> int:
    """Frames enough that the first result leaves while the last are still to come."""
    if bench.recordings and len(bench.board.words) > 2 * bench.count:
        return 1
    return bench.info.latency_clocks // bench.frame_clocks + 3


async def _stream(new: tuple[Model, Image] | None, bench: Bench) -> _Share:
    board, samples = bench.board, bench.count
    load = await _load_while_streaming(bench, *new) if new else None
    spacings = board.spacings if load and load.kept_rate else set()
    board.restart()
    frames = max(samples, _enough_to_fill(bench))  # Too few would not show the rate.
    with task("Simulating") as advance:
        for start in range(0, frames, bench.batch):
            batch = np.arange(start, min(start + bench.batch, frames))
            await bench.send(batch % samples)
            advance(int((batch < samples).sum()))
    await bench.drain()
    spacings |= board.spacings
    return _Share(board.results, board.wrong, board.mismatch, board.latency or 0, spacings, load)


async def _load_while_streaming(bench: Bench, model: Model, image: Image) -> Load:
    info, board, player, loaded = bench.info, bench.board, bench.player, Event()
    old, fill = board.reigns[0], _enough_to_fill(bench)
    size = max(fill, min(bench.batch, len(image.words) // bench.frame_clocks // 8))

    async def stream() -> None:
        for start in count(0, size):
            last = loaded.is_set()
            await bench.send(np.arange(start, start + size) % bench.count)
            if last:
                return

    async def load() -> int:
        await player.wait(info.latency_clocks)
        start = player.clock
        await bench.load(model, image)
        loaded.set()
        return player.clock - start

    _, clocks = await gather(stream(), load())
    await bench.drain()
    kept_rate = extends(image, info.model_id, info.live)
    words = len(image.words) - (image.words_before(info.live) if kept_rate else 0)
    return Load(kept_rate, words, clocks, old.answered, board.reigns[-1].answered)
