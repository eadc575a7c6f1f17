"""The cocotb half of ``player.v``: hands it batches, and reads its logs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cocotb.triggers import FallingEdge, RisingEdge, Timer, select

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import CheckError
from birdwing_hw.info import CoreInfo

from ..design import Design

CLOCK_NS = 10

_NOT_HEX = 16
_NIBBLES = np.full(256, _NOT_HEX, np.uint8)
_NIBBLES[list(b"0123456789abcdef")] = range(16)


class Fault(CheckError):
    """Something that a core did wrong, and the clocks from ``start`` to ``stop`` that show it."""

    def __init__(self, message: str, start: int, stop: int) -> None:
        super().__init__(message, start, stop)
        self.start, self.stop = start, stop

    def __str__(self) -> str:
        return str(self.args[0])


class Beats(NamedTuple):
    """Beats that the sink took. ``unknown`` marks those with an X or a Z, which read as 0."""

    clocks: Ints
    tlast: Array
    tuser: Array
    unknown: Array
    data: Ints


class Replies(NamedTuple):
    """For each bus operation: the clock of its reply, whether that was an error, and its data."""

    clocks: Ints
    errors: Array
    data: Ints


def player_design(info: CoreInfo, verilog: Sequence[Path], trace_depth: int = 0) -> Design:
    """The player around a core. It can trace ``trace_depth`` levels of modules, itself included."""
    defines = {
        "CORE": info.name,
        "IN_BYTES": info.input_bytes_per_beat,
        "OUT_BYTES": info.output_bytes_per_beat,
    }
    if info.address_bits:
        defines["BUS"] = 1
    if trace_depth:
        defines["TRACE"] = trace_depth
    sources = [Path(__file__).with_suffix(".v"), *verilog]
    return Design(sources, "birdwing_player", defines, ["py_*"], trace=bool(trace_depth))


class Player:
    """Drives a core through ``player.v``. Every method returns just after a rising clock edge."""

    def __init__(self, dut: Any, info: CoreInfo) -> None:
        self.dut, self.info = dut, info
        # A read passes every bank.
        self.patience = 4 * (info.latency_clocks + info.clocks_per_sample) + info.banks + 1000
        """The clocks without progress that make a stall. Gaps and back-pressure do not count."""

    @property
    def clock(self) -> int:
        """The number of the next rising edge."""
        return int(self.dut.py_clock.value)

    @property
    def free_clocks(self) -> int:
        """How many clocks so far had no gap and no back-pressure."""
        return int(self.dut.py_free_clocks.value)

    async def start(self, seed: int = 0, trace_from: int = 0) -> None:
        """Bring the core out of its first reset, and wait until it is awake."""
        await _settle()
        random = int(np.random.default_rng(seed).integers(1, 1 << 63))
        await self._set(patience=self.patience, random=random, trace_from=trace_from)
        await self.dut.py_clock.value_change
        await _settle()
        await self.reset(1 + self.info.wake_clocks)

    async def wait(self, clocks: int) -> None:
        await Timer(clocks * CLOCK_NS, "ns")

    async def reset(self, clocks: int) -> None:
        """Hold the core in reset, and drop the beats and operations that are not yet played."""
        await self._set(reset=1)
        await self.wait(clocks)
        await self._set(reset=0)
        await self.wait(1)

    async def set_traffic(self, gaps: tuple[float, float], stalls: tuple[float, float]) -> None:
        """Give the source and the sink their chances, each clock, to stop and to start again."""
        names = ("source_stop", "source_start", "sink_stop", "sink_start")
        chances = (int(np.ceil(chance * 65536)) for chance in (*gaps, *stalls))
        await self._set(**dict(zip(names, chances, strict=True)))

    async def feed(self, data: Ints, tlast: Array, opens: Array) -> None:
        """Queue the beats ``data[beat, byte]``, as soon as those before are all on offer.

        One result is owed for each beat that ``opens``.
        """
        await _low(self.dut.py_feed)
        _write_records("beats", tlast + 2 * opens, data[:, ::-1])
        await self._set(feed=1)

    async def drain(self) -> None:
        """Wait until every frame has had its result."""
        await _low(self.dut.py_feed)
        await _low(self.dut.py_owed)

    async def collect(self) -> tuple[Ints, Beats]:
        """Since the last call: the clocks at which frames began, and the beats that came out."""
        await self._flush()
        starts, _, _ = _read_log("starts", 0)
        width = self.info.output_bytes_per_beat
        clocks, rows, unknown = _read_log("results", 1 + -(-width // 8) * 8)
        tlast, tuser = rows[:, 0] & 1 > 0, rows[:, 0] & 2 > 0
        return starts, Beats(clocks, tlast, tuser, unknown, rows[:, ::-1][:, :width])

    async def operate(self, addresses: Ints, data: Ints | None = None) -> Replies:
        """Write ``data`` to ``addresses`` on the bus, one after the other, or else read them."""
        fields = np.stack([addresses, np.zeros_like(addresses) if data is None else data], axis=1)
        await self._flush()
        Path("replies").write_bytes(b"")  # A reset may have cut the last operations short.
        _write_records("operations", data is not None, fields.astype(">u4").view(np.uint8))
        await self._set(bus=1)
        await _low(self.dut.py_bus)
        await self._flush()
        clocks, rows, unknown = _read_log("replies", 5)
        values = rows[:, 1:].copy().view(">u4")[:, 0].astype(np.int64)
        return Replies(clocks, (rows[:, 0] > 0) | unknown, values)

    async def stall(self) -> str:
        """Wait for a stall, and name the port that has stopped."""
        which, _ = await select(
            RisingEdge(self.dut.py_stalled), RisingEdge(self.dut.py_bus_stalled)
        )
        await _settle()
        return ("stream", "bus")[which]

    async def _flush(self) -> None:
        await self._set(flush=1)
        await _low(self.dut.py_flush)

    async def _set(self, **values: int) -> None:
        for name, value in values.items():
            self.dut[f"py_{name}"].value = value
        await _settle()


async def _settle() -> None:
    """Leave the present time step, so that all its assignments have happened."""
    await Timer(1, "ps")


async def _low(signal: Any) -> None:
    if signal.value:
        await FallingEdge(signal)
        await _settle()


def _write_records(name: str, flag: Array | bool, fields: Ints) -> None:
    records = np.empty((len(fields), 1 + fields.shape[1]), np.uint8)
    records[:, 0], records[:, 1:] = 2 * flag, fields
    records[-1, 0] |= 1
    records.tofile(name)


def _read_log(name: str, width: int) -> tuple[Ints, Ints, Array]:
    """Empty a log. For each line: its clock, its ``width`` bytes, and whether any is unknown."""
    lines = np.fromfile(name, np.uint8).reshape(-1, 2 * (8 + width) + 1)
    os.truncate(name, 0)
    nibbles = _NIBBLES[lines[:, :-1]]
    rows = nibbles[:, ::2] << 4 | nibbles[:, 1::2] & 15
    clocks = rows[:, :8].copy().view(">i8")[:, 0].astype(np.int64)
    return clocks, rows[:, 8:], (nibbles == _NOT_HEX).any(axis=1)
