"""The batch bench: streams samples and loads models through the player, onto the scoreboard."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeAlias, TypeVar

import numpy as np
from cocotb.triggers import select

from birdwing_golden.arrays import Ints
from birdwing_golden.atomic import replacing
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.network.model import Model
from birdwing_hw.folder import CoreFolder
from birdwing_hw.frames import port_of
from birdwing_hw.info import CoreInfo
from birdwing_hw.interface import loading
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import Register

from ..design import Simulator
from ..runner import run
from .player import Fault, Player, player_design
from .recordings import Recordings, Run
from .scoreboard import Reign, Scoreboard

T = TypeVar("T")
Scenario: TypeAlias = Callable[["Bench"], Awaitable[T]]

WAVEFORM_FILE = "mismatch.vcd"

_TRACE_DEPTH = 4
_TRACE_MARGIN = 8
_BATCH_BYTES = 1 << 22
_BATCH_MACS = 1 << 27
_BATCH_CLOCKS = 1 << 22
_BATCH_OPERATIONS = 1 << 16


@dataclass(frozen=True, eq=False)
class Trial:
    """What a bench starts from: a core, the model in it, and samples ``first`` onwards.

    A core for signals is sent ``recordings``, and ``words`` are what its classifier gets of them.
    """

    info: CoreInfo
    model: Model
    words: Ints
    first: int = 0
    seed: int = 0
    recordings: Recordings | None = None

    @classmethod
    def of_signals(
        cls, info: CoreInfo, model: Model, signals: Sequence[Ints], first: int = 0, seed: int = 0
    ) -> "Trial":
        recordings = Recordings.of(model, signals)
        return cls(info, model, recordings.words, first, seed, recordings)


class Bench:
    """Lives inside the simulator. What the core does wrong raises ``Fault``, but for a wrong
    result, which the scoreboard keeps so that the rest can be counted."""

    def __init__(self, dut: Any, trial: Trial) -> None:
        self.info, self.seed = trial.info, trial.seed
        self.player = Player(dut, trial.info)
        self.board = Scoreboard(trial.info, trial.model, trial.words, trial.first)
        frame_bytes = self.info.sample_frame.size
        most = max(_BATCH_BYTES // max(frame_bytes, 8 * self.board.results.shape[1]), 1)
        self.batch = min(max(_BATCH_MACS // trial.model.network.macs, 16), most, 8192)
        """How many samples to send at once."""
        self.recordings, self.beats, self._due_beat = trial.recordings, 0, 0
        self.count = len(self.recordings.signals if self.recordings else trial.words)
        """Of the samples, or recordings, that can be sent."""
        self.frame_clocks = self.info.clocks_per_sample
        if self.info.signal:
            self.frame_clocks *= self.info.signal.window
            self.batch = min(max(_BATCH_CLOCKS // self.frame_clocks, 4), self.batch)

    async def send(self, samples: Ints, lengths: Ints | None = None) -> None:
        """Queue a frame for each sample, of ``lengths`` beats if given, and check what has come.

        Recordings have their own lengths.
        """
        if self.recordings:
            await self._send_run(self.recordings.run(samples))
            return
        beats = self.info.beats_per_sample
        lengths = np.full(len(samples), beats) if lengths is None else lengths
        frame = np.repeat(np.arange(len(samples)), lengths)
        position = np.arange(len(frame)) - (np.cumsum(lengths) - lengths)[frame]
        data = self.info.pack_samples(self.board.words[samples])[frame, position % beats]
        self.board.expect(samples, lengths == beats)
        await self.player.feed(data, position == lengths[frame] - 1, position == 0)
        await self.check()

    async def _send_run(self, run: Run) -> None:
        due = np.append(self._due_beat, self.beats + np.flatnonzero(run.due))
        self.board.expect(run.rows, np.ones(len(run.rows), bool), np.diff(due))
        self.beats, self._due_beat = self.beats + len(run.samples), due[-1]
        await self.player.feed(self.info.sample_frame.pack(run.samples)[:, 0], run.last, run.due)
        await self.check()

    async def check(self) -> None:
        self.board.check(*await self.player.collect())

    async def drain(self) -> None:
        """Check every result that is due, and that no more follow."""
        await self.player.drain()
        await self.player.wait(self.info.latency_clocks)
        await self.check()
        if self.board.in_flight:
            raise self.fault("a result ended before its last beat")

    async def read(self, *registers: int) -> list[int]:
        values = await self._operate(np.array(registers))
        return [int(value) for value in values]

    async def load(self, model: Model, image: Image) -> None:
        """Load a model as a host would, and tell the scoreboard when it may take over."""
        operations = loading.load(image, *await self.read(Register.MODEL_ID, Register.LIVE))
        switch = max(
            number
            for number, operation in enumerate(operations)
            if isinstance(operation, loading.Write) and Register.LIVE in operation.addresses[:1]
        )
        await self.carry_out(operations[:switch])
        self.board.reigns.append(reign := Reign(model, earliest=self.player.clock))
        await self.carry_out(operations[switch : switch + 1])
        reign.latest = self.player.clock
        await self.carry_out(operations[switch + 1 :])

    async def carry_out(self, operations: Iterable[loading.Operation]) -> None:
        for operation in operations:
            if isinstance(operation, loading.Poll):
                await self._poll(operation)
                continue
            for start in range(0, len(operation.addresses), _BATCH_OPERATIONS):
                part = slice(start, start + _BATCH_OPERATIONS)
                addresses, words = operation.addresses[part], operation.words[part]
                if isinstance(operation, loading.Write):
                    await self._operate(addresses, words)
                elif (wrong := await self._operate(addresses) != words).any():
                    raise self.fault(f"{operation.complaint}: see {addresses[wrong.argmax()]:#x}")

    def fault(self, message: str) -> Fault:
        """A fault that has shown itself just now."""
        return Fault(message, self.player.clock - self.player.patience, self.player.clock)

    async def watch(self) -> NoReturn:
        """Raise ``Fault`` when the core stalls."""
        port = await self.player.stall()
        await self.check()
        sample = self.board.awaited
        where = f" at sample {sample + 1:,}" if port == "stream" and sample is not None else ""
        raise self.fault(
            f"the core stalled{where}: its {port} did not move for {self.player.patience:,} "
            f"clocks, and its latency is {self.info.latency_clocks:,}"
        )

    async def _operate(self, addresses: Ints, words: Ints | None = None) -> Ints:
        replies = await self.player.operate(addresses, words)
        if replies.errors.any():
            which = replies.errors.argmax()
            kind, clock = "read" if words is None else "write", int(replies.clocks[which])
            message = f"the core gave an error for a {kind} at {addresses[which]:#x}"
            raise Fault(message, clock - _TRACE_MARGIN, clock)
        return replies.data

    async def _poll(self, poll: loading.Poll) -> None:
        deadline = self.player.free_clocks + self.player.patience
        while (await self.read(poll.address))[0] & poll.bits != poll.bits:
            if self.player.free_clocks > deadline:
                raise self.fault(f"the core stalled: {poll.address:#x} never showed {poll.bits:#x}")
            await self.player.wait(self.info.latency_clocks // 8 + 1)


@dataclass(frozen=True)
class Rig:
    """A core in a simulator, seen from outside it. ``verilog`` may differ from the folder's."""

    folder: CoreFolder
    simulator: Simulator
    verilog: Sequence[Path]

    @classmethod
    def of(
        cls, folder: CoreFolder | Path | str, simulator: Simulator, verilog: Sequence[Path] | None
    ) -> "Rig":
        folder = CoreFolder.open(folder)
        if not folder.info.frozen:
            folder.image(folder.model)  # It refuses a model of another shape.
        return cls(
            folder, simulator, folder.verilog if verilog is None else list(map(Path, verilog))
        )

    def checked(self, words: Ints) -> Ints:
        """``words``, if the core's input port can carry them."""
        info = self.folder.info
        words, word = np.asarray(words), port_of(self.folder.model)[1].word
        if not words.size:
            raise InputError("there are no samples to simulate")
        if words.ndim != 2 or (
            words.shape[1] % info.features if info.signal else words.shape[1] != info.features
        ):
            raise InputError(
                f"the core takes samples of {info.features} features, "
                f"but the data has shape {words.shape}"
            )
        if words.dtype.kind not in "iu" or words.min() < word.low or words.max() > word.high:
            raise InputError(
                f"the core takes integers from {word.low} to {word.high}: Model.words makes them"
            )
        return words

    def play(
        self, scenario: Scenario[T], trials: Sequence[Trial], description: str, total: int
    ) -> list[T | Fault]:
        """Play ``scenario`` on each trial, side by side."""
        jobs = [partial(_play, scenario, trial) for trial in trials]
        design = player_design(self.folder.info, self.verilog)
        return run(design, self.simulator, jobs, description, total)

    def trace(self, scenario: Scenario[Any], trial: Trial, fault: Fault) -> tuple[Path | None, str]:
        """Replay a trial up to its fault, for a waveform. Gives its path and a word on it."""
        design = player_design(self.folder.info, self.verilog, _TRACE_DEPTH)
        path = self.folder.path / WAVEFORM_FILE
        try:
            with replacing(path) as scratch:
                job = partial(_replay, scenario, trial, fault, scratch.absolute())
                run(design, self.simulator, [job], "Recording a waveform")
        except (OSError, CheckError, InputError) as error:
            return None, f"There is no waveform: {error}"
        return path, f"The waveform is in {path}"


async def _play(scenario: Scenario[T], trial: Trial, dut: Any) -> T | Fault:
    bench = Bench(dut, trial)
    await bench.player.start(trial.seed)
    try:
        return (await select(scenario(bench), bench.watch()))[1]
    except Fault as fault:
        if not bench.board.mismatch:
            return fault
        first = bench.board.mismatch[1]
        return Fault(f"{first}. Then {fault}", first.start, first.stop)


async def _replay(
    scenario: Scenario[Any], trial: Trial, fault: Fault, waveform: Path, dut: Any
) -> None:
    """The same trial gives the same clocks, so the waveform can begin just before the fault."""
    Path("waveform.vcd").symlink_to(waveform)
    bench = Bench(dut, trial)
    await bench.player.start(trial.seed, trace_from=max(fault.start - _TRACE_MARGIN, 0))
    with suppress(Fault):
        end = bench.player.wait(max(fault.stop - bench.player.clock, 0) + _TRACE_MARGIN)
        await select(scenario(bench), end)
