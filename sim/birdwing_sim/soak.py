"""The soak: a long, seeded run of gaps, back-pressure, bad frames, resets and loads."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from cocotb.triggers import gather, select

from birdwing_golden.arrays import Ints
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.model import Model
from birdwing_golden.progress import task
from birdwing_hw.folder import CoreFolder
from birdwing_hw.interface import loading
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import Register

from .benches.bench import Bench, Rig, Trial
from .benches.player import Fault
from .benches.recordings import mixed_signals
from .benches.scoreboard import Reign
from .benches.variants import first_subspaces, shuffled
from .design import Simulator

_RANDOM_WORDS = 1 << 21
_BUS_CLOCKS = 4
"""About how long a bus operation takes. It only steers where resets fall."""


@dataclass(frozen=True)
class Soak:
    """What a soak went through. ``samples`` counts the right results of good frames.

    For signals it counts the samples sent, and ``results`` those that were checked.

    ``lost_at_reset`` frames were in flight at a reset. Loads ran to the end as ``extensions``,
    which add members, or as ``replacements``; a reset fell into ``loads_cut_short`` more.
    """

    samples: int = 0
    bad_frames: int = 0
    resets: int = 0
    lost_at_reset: int = 0
    extensions: int = 0
    replacements: int = 0
    loads_cut_short: int = 0
    read_backs: int = 0
    clocks: int = 0
    results: int = 0


def soak(
    folder: CoreFolder | Path | str,
    words: Ints | None = None,
    *,
    samples: int = 1_000_000,
    seed: int = 0,
    simulator: Simulator = "verilator",
    models: Sequence[Model] = (),
    waveform: bool = True,
) -> Soak:
    """Run until at least ``samples`` results are right, or raise ``CheckError`` at the first fault.

    Samples are drawn from ``words``, by default random ones. Loads choose among the core's own
    model, a shuffled twin, smaller committees cut from both, and any further ``models``.
    """
    if samples < 1 or seed < 0:
        raise InputError(f"a soak cannot have {samples} samples and the seed {seed}")
    rig, rng = Rig.of(folder, simulator, None), np.random.default_rng(seed)
    info, model = rig.folder.info, rig.folder.model
    if model.front:
        signals = mixed_signals(model.front, None if words is None else rig.checked(words), rng)
        trial = Trial.of_signals(info, model, signals, seed=seed)
    elif words is not None:
        trial = Trial(info, model, rig.checked(words), seed=seed)
    else:
        word, rows = model.intake.word, min(max(_RANDOM_WORDS // info.features, 16), samples)
        faintness = rng.integers(word.bits, size=(rows, 1)) * (rng.random((rows, 1)) < 0.25)
        words = rng.integers(word.low, word.high + 1, (rows, info.features)) >> faintness
        trial = Trial(info, model, words, seed=seed)
    choices = list(models) if info.frozen else [model, shuffled(model, rng), *models]
    if info.capacity > info.live:
        choices += [first_subspaces(choice, int(rng.integers(info.live))) for choice in choices]
    scenario = partial(_soak, [(choice, rig.folder.image(choice)) for choice in choices], samples)
    (outcome,) = rig.play(scenario, [trial], "Soaking", samples)
    if isinstance(outcome, Fault):
        note = f". {rig.trace(scenario, trial, outcome)[1]}" if waveform else ""
        raise CheckError(f"the soak with seed {seed} failed: {outcome}{note}")
    return outcome


async def _soak(choices: list[tuple[Model, Image]], samples: int, bench: Bench) -> Soak:
    frames = samples // bench.info.frame_beats if bench.recordings else samples
    soaker, board = _Soaker(bench, choices, min(frames // 50 + 4, 2000)), bench.board
    done = good = 0
    with task("Soaking") as advance:
        while done < samples:
            await soaker.episode()
            if board.mismatch:
                raise board.mismatch[1]
            good = board.answered - board.flagged
            right = bench.beats if bench.recordings and good else good
            advance(min(right, samples) - done)
            done = right
    counts = {"results": good, "clocks": bench.player.clock, **soaker.counts}
    return Soak(samples=done, bad_frames=board.flagged, **counts)


class _Soaker:
    """Plays episodes: a burst of frames, perhaps beside bus work, perhaps cut by a reset."""

    def __init__(self, bench: Bench, choices: list[tuple[Model, Image]], burst: int) -> None:
        self.bench, self.choices, self.burst = bench, choices, min(burst, bench.batch)
        self.rng = np.random.default_rng([bench.seed, 1])
        self.counts: Counter[str] = Counter()
        self.loaded = next(iter(choices), None)
        """A frozen core has no choices, and no bus."""
        self.loading: tuple[Model, Image] | None = None
        self.before_reset = (0, 0)

    async def episode(self) -> None:
        bench, rng = self.bench, self.rng
        await bench.player.set_traffic(self._pattern(), self._pattern())
        frames = int(rng.integers(1, self.burst + 1))
        work, span = [partial(self._stream, frames)], frames * bench.frame_clocks
        if (draw := rng.random()) < 0.5 and self.choices:
            choice = self.choices[rng.integers(len(self.choices))]
            delay = int(rng.integers(span)) // 2 + 1
            work.append(partial(self._use_bus, delay, choice if draw < 0.45 else None))
            span = delay + _BUS_CLOCKS * len(choice[1].words)

        async def play() -> None:
            await gather(*(part() for part in work))
            await bench.drain()

        if rng.random() < 0.3:
            await select(play(), bench.player.wait(int(rng.integers(span)) + 1))
            await self._reset()
        else:
            await play()
            if self.loaded:
                await self._check_counters()

    def _pattern(self) -> tuple[float, float]:
        """The chances to stop and to start again: never, for moments, or to fill every queue."""
        longest = 3 * max(self.bench.info.latency_clocks, self.bench.frame_clocks)
        if self.rng.random() < 0.3:
            return 0, 1
        pause = longest ** self.rng.random()
        return min(self.rng.uniform(0.05, 1.5) / pause, 1), 1 / pause

    async def _stream(self, frames: int) -> None:
        rng, beats = self.rng, self.bench.info.beats_per_sample
        lengths = np.full(frames, beats)
        bad = rng.random(frames) < rng.choice([0, 0.01, 0.3])
        lengths[bad] = rng.integers(1, 2 * beats + 2, bad.sum())
        if rng.random() < 0.2:
            start = rng.integers(frames)
            lengths[start : start + rng.integers(2 * self.bench.info.latency_clocks)] = 1
        await self.bench.send(rng.integers(self.bench.count, size=frames), lengths)

    async def _use_bus(self, delay: int, choice: tuple[Model, Image] | None) -> None:
        await self.bench.player.wait(delay)
        if choice:
            await self._load(choice)
        elif self.loaded:
            await self.bench.carry_out(loading.read_back(self.loaded[1]))
            self.counts["read_backs"] += 1

    async def _load(self, choice: tuple[Model, Image]) -> None:
        grows = loading.extends(choice[1], *await self.bench.read(Register.MODEL_ID, Register.LIVE))
        self.loading = choice
        await self.bench.load(*choice)
        self.loaded, self.loading = choice, None
        self.counts["extensions" if grows else "replacements"] += 1

    async def _reset(self) -> None:
        bench, board = self.bench, self.bench.board
        await bench.player.reset(int(self.rng.integers(1, 4)))
        await bench.check()
        self.counts.update(resets=1, lost_at_reset=board.in_flight)
        self.before_reset = board.answered, board.flagged
        board.restart()
        if not self.loaded:
            return
        model_id, live = await bench.read(Register.MODEL_ID, Register.LIVE)
        if cut := self.loading:
            self.counts["loads_cut_short"] += 1
            if (model_id, live) == (cut[1].model_id(), cut[1].live):
                self.loaded = cut
        self.loading = None
        board.reigns = deque([Reign(self.loaded[0])])
        if cut and not live:
            await self._check_silence()
            await self._load(cut)
            await bench.drain()
        elif live != self.loaded[1].live:
            raise bench.fault(f"after a reset {live} subspaces answer, not {self.loaded[1].live}")

    async def _check_silence(self) -> None:
        """Half a model is in the core, so it must answer no frame until a load has finished."""
        bench = self.bench
        await bench.player.set_traffic((0, 1), (0, 1))
        await bench.send(np.zeros(1, np.int64))
        await bench.player.wait(2 * bench.info.latency_clocks + bench.frame_clocks)
        await bench.check()
        if bench.board.answered != self.before_reset[0]:
            raise bench.fault("the core answered while it held half a model")

    async def _check_counters(self) -> None:
        board, (answered, flagged) = self.bench.board, self.before_reset
        sent = [(board.answered - answered) % 2**32, (board.flagged - flagged) % 2**32]
        counted = await self.bench.read(Register.RESULTS, Register.BAD_FRAMES)
        if counted != sent:
            raise self.bench.fault(f"RESULTS and BAD_FRAMES hold {counted}, not {sent}")
