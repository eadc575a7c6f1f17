"""A bench on cocotbext-axi: a second opinion on the ports, sharing no driver with the player."""

import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, Timer, with_timeout
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from birdwing_hw.frames import expected_results
from birdwing_hw.interface import loading
from random_models import random_words


class AxiBench:
    """Owns the clock, the reset, the source, the sink and the bus master."""

    def __init__(self, dut, folder):
        self.dut, self.folder, self.info, self.model = dut, folder, folder.info, folder.model
        self.rng = np.random.default_rng(0)
        self.words = random_words(self.model, 64)
        self.frames = self.info.pack_samples(self.words)
        self.due = []
        self.answer_with(self.model)
        wires = {"clock": dut.aclk, "reset": dut.aresetn, "reset_active_level": False}
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), **wires)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), **wires)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), **wires)

    async def start(self):
        self.dut.aresetn.value = 0
        await Timer(1, "ns")
        Clock(self.dut.aclk, 10, "ns").start(start_high=False)
        await self.reset()

    def answer_with(self, model):
        self.results = self.info.result_frame.pack(expected_results(model, self.words))

    async def clocks(self, count):
        await ClockCycles(self.dut.aclk, count)

    async def reset(self):
        """Reset for one clock. Whatever came out before it must have been right."""
        self.dut.aresetn.value = 0
        await RisingEdge(self.dut.aclk)
        while not self.sink.empty():
            self._compare(self.sink.recv_nowait(compact=False))
        self.source.clear()
        self.due.clear()
        self.dut.aresetn.value = 1
        await RisingEdge(self.dut.aclk)

    def send(self, count, beats=None):
        """Queue ``count`` frames, of the right length unless ``beats`` is given."""
        beats = beats or self.info.beats_per_sample
        bad = beats != self.info.beats_per_sample
        for sample in self.rng.integers(len(self.words), size=count):
            frame = np.resize(self.frames[sample], beats * self.info.input_bytes_per_beat)
            self.source.send_nowait(frame.tobytes())
            self.due.append(((self.results[sample] * (not bad)).astype(np.uint8).tobytes(), bad))

    async def finish(self):
        """Every result comes and is right, and then the sink stays empty."""
        patience = 100 * (self.info.latency_clocks + self.info.clocks_per_sample)
        while self.due:
            self._compare(await with_timeout(self.sink.recv(compact=False), 10 * patience, "ns"))
        self.sink.clear_pause_generator()
        self.sink.pause = False
        await self.clocks(self.info.latency_clocks + 2)
        assert self.sink.empty() and self.sink.idle() and self.source.idle()

    def _compare(self, frame):
        assert self.due, "a result that no frame asked for"
        data, bad = self.due.pop(0)
        assert (bytes(frame.tdata).hex(), set(frame.tuser)) == (data.hex(), {int(bad)})

    async def read(self, address):
        """The word at ``address``, or None for an error response."""
        reply = await with_timeout(self.bus.read(int(address), 4), 100, "us")
        return int.from_bytes(reply.data, "little") if _okay(reply) else None

    async def write(self, address, word, size=4):
        """Whether the core took the write."""
        data = int(word).to_bytes(size, "little")
        return _okay(await with_timeout(self.bus.write(int(address), data), 100, "us"))

    async def carry_out(self, operations):
        for operation in operations:
            if isinstance(operation, loading.Poll):
                for _ in range(10 * self.info.latency_clocks):
                    if await self.read(operation.address) & operation.bits == operation.bits:
                        break
                else:
                    raise AssertionError(f"{operation} never ended")
                continue
            for address, word in zip(operation.addresses, operation.words, strict=True):
                if isinstance(operation, loading.Write):
                    assert await self.write(address, word), hex(address)
                else:
                    assert await self.read(address) == word, hex(address)


def _okay(reply):
    assert reply.resp in (AxiResp.OKAY, AxiResp.SLVERR)
    return reply.resp == AxiResp.OKAY


async def play(folder, scenarios, dut):
    """Play the scenarios in one simulator, with a reset between them, and name those that ran."""
    bench = AxiBench(dut, folder)
    await bench.start()
    for scenario in scenarios:
        await scenario(bench)
        await bench.finish()
        await bench.reset()
    return [scenario.__name__ for scenario in scenarios]
