"""The bridge's state machine: it receives a request, carries it out and replies."""

from itertools import pairwise
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from ..gateware.control import axi_lite
from ..gateware.pipeline import register
from ..info import CoreInfo
from .buffer import BUFFER_LATENCY, Storage, buffer
from .framing import FRAMES_IN, FRAMES_OUT
from .protocol import BUFFER_BYTES, CRC_BYTES, REPLY, REQUEST, Command, Outcome, framing_id

_HEADER = StructLayout({"sequence": 16, "command": 8, "wanted": 16})


def _patience(info: CoreInfo) -> int:
    """The clocks for which a working core may keep the bridge waiting."""
    return 2 * (info.latency_clocks + info.clocks_per_sample) + info.banks + info.wake_clocks + 64


class Server(wiring.Component):
    """Follows ``protocol``. Nothing reaches the core before the whole request has been checked.

    The buffer has one port, so the server does one thing at a time, and is deaf while it works.
    """

    requests: Any
    replies: Any
    samples: Any
    results: Any
    bus: Any
    reset: Signal

    def __init__(self, info: CoreInfo, storage: Storage) -> None:
        self._info, self._storage = info, storage
        super().__init__(
            {
                "requests": In(FRAMES_IN),
                "replies": Out(FRAMES_OUT),
                "samples": Out(stream.Signature(8)),
                "results": In(stream.Signature(8)),
                "bus": Out(axi_lite(info.address_bits)),
                "reset": Out(1, init=1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m, bus, heard = Module(), self.bus, self.requests.p
        header: Any = Signal(_HEADER)
        sequence, in_step = Signal(16), Signal()
        outcome, command = Signal(8), header.command[:2]
        received = Signal(range(BUFFER_BYTES + 1))
        # Places in the buffer's halves: the request's next byte and its end, and the reply's end.
        place, end, filled = (
            Signal(range(BUFFER_BYTES), name=n) for n in ("place", "end", "filled")
        )
        address, data, write = Signal(len(place) + 1), Signal(8), Signal()
        byte, replying = buffer(m, self._storage, address, data, write), Signal()
        m.d.comb += address.eq(Cat(place, replying))

        def read_buffer(state: str, then: str) -> None:
            states = [state, *(f"{state}_{n}" for n in range(1, BUFFER_LATENCY)), then]
            for this, following in pairwise(states):
                with m.State(this):
                    m.next = following

        def reply_with(value: Value) -> None:
            m.d.comb += [address.eq(Cat(filled, 1)), data.eq(value), write.eq(1)]
            m.d.sync += filled.eq(filled + 1)

        def finish(how: Outcome) -> None:
            m.d.sync += outcome.eq(how)
            if how in (Outcome.STALLED, Outcome.OUT_OF_STEP):
                m.d.sync += in_step.eq(0)
            m.next = "REPLY"

        waited = Signal(range(_patience(self._info) + 1))
        stalled = register(m, waited == _patience(self._info), "stalled")
        m.d.sync += [waited.eq(0), self.reset.eq(0)]

        def wait() -> None:
            m.d.sync += waited.eq(waited + 1)
            with m.If(stalled):
                finish(Outcome.STALLED)

        word, target, count = Signal(32), Signal.like(bus.awaddr), Signal(3)
        m.d.comb += [bus.awaddr.eq(target), bus.araddr.eq(target), bus.wdata.eq(word)]
        m.d.comb += [bus.wstrb.eq(0b1111), bus.bready.eq(1), bus.rready.eq(1)]
        for channel in "aw", "w", "ar":
            with m.If(getattr(bus, f"{channel}ready") | self.reset):
                m.d.sync += getattr(bus, f"{channel}valid").eq(0)

        repeated = register(m, in_step & (header.sequence == sequence), "repeated")
        follows = register(m, in_step & (header.sequence == (sequence + 1)[:16]), "follows")
        streams = command == Command.STREAM
        wants = register(m, filled != header.wanted[: len(filled)], "wants")
        at_end = register(m, place == filled, "at_end")
        with m.FSM():
            with m.State("HUNT"):  # The start of this frame may have been missed.
                m.d.sync += [received.eq(0), replying.eq(0)]
                with m.If(self.requests.valid & heard.end):
                    m.next = "RECEIVE"
            with m.State("RECEIVE"):
                m.d.comb += [address.eq(received[:-1]), data.eq(heard.data)]
                m.d.sync += [place.eq(REQUEST.size), end.eq(received - CRC_BYTES)]
                with m.If(received == BUFFER_BYTES):
                    m.next = "HUNT"
                with m.Elif(self.requests.valid & heard.end):
                    m.d.sync += received.eq(0)
                    with m.If(heard.crc_matches & (received >= REQUEST.size + CRC_BYTES)):
                        m.next = "DISPATCH"
                with m.Elif(self.requests.valid):
                    m.d.comb += write.eq(1)
                    m.d.sync += received.eq(received + 1)
                    with m.If(received < REQUEST.size):
                        m.d.sync += header.eq(Cat(header.as_value()[8:], heard.data))
            with m.State("DISPATCH"):
                m.d.sync += [sequence.eq(header.sequence), count.eq(0)]
                with m.If(command == Command.HELLO):
                    m.d.sync += [in_step.eq(1), self.reset.eq(1), filled.eq(0), end.eq(place)]
                    m.d.sync += word.eq(framing_id(self._info))
                    m.next = "KEEP_WORD"
                with m.Elif(repeated):
                    m.next = "REPLY"
                with m.Else():
                    m.d.sync += filled.eq(0)
                    m.next = "FETCH"
                    with m.If(~follows):
                        finish(Outcome.OUT_OF_STEP)

            read_buffer("FETCH", then="WORK")
            with m.State("WORK"):
                m.d.comb += self.samples.payload.eq(byte)
                with m.If(streams & wants & self.results.valid):
                    m.d.comb += self.results.ready.eq(1)
                    reply_with(self.results.payload)
                    m.next = "FETCH"
                with m.Elif((place == end) & ~(streams & wants)):
                    finish(Outcome.DONE)
                with m.Elif(streams & ((place == end) | ~self.samples.ready)):
                    wait()
                with m.Else():
                    m.d.comb += self.samples.valid.eq(streams)
                    m.d.sync += [place.eq(place + 1), count.eq(count + 1)]
                    m.d.sync += word.eq(Cat(word[8:], byte))
                    m.next = "GATHER"
            with m.State("GATHER"):
                m.next = "FETCH"
                with m.If(count == 4):
                    m.d.sync += target.eq(word)
                with m.If((count == 4) & (command == Command.READ)):
                    m.d.sync += bus.arvalid.eq(1)
                    m.next = "TRANSFER"
                with m.If((count == 0) & (command == Command.WRITE)):
                    m.d.sync += [bus.awvalid.eq(1), bus.wvalid.eq(1)]
                    m.next = "TRANSFER"
            with m.State("TRANSFER"):
                m.d.sync += count.eq(0)
                with m.If(bus.bvalid & bus.bresp.any() | bus.rvalid & bus.rresp.any()):
                    finish(Outcome.REFUSED)
                with m.Elif(bus.bvalid):
                    m.next = "WORK"
                with m.Elif(bus.rvalid):
                    m.d.sync += word.eq(bus.rdata)
                    m.next = "KEEP_WORD"
                with m.Else():
                    wait()
            with m.State("KEEP_WORD"):
                reply_with(word[:8])
                m.d.sync += [word.eq(Cat(word[8:], byte)), count.eq(Mux(count == 3, 0, count + 1))]
                with m.If(count == 3):
                    m.next = "FETCH"

            with m.State("REPLY"):
                m.d.sync += [place.eq(0), count.eq(0), replying.eq(1)]
                m.next = "SEND_HEADER"
            with m.State("SEND_HEADER"):
                m.d.comb += self.replies.p.data.eq(Cat(sequence, outcome).word_select(count[:2], 8))
                m.d.comb += self.replies.valid.eq(1)
                m.d.sync += count.eq(count + self.replies.ready)
                with m.If(self.replies.ready & (count == REPLY.size - 1)):
                    m.next = "RECALL"
            read_buffer("RECALL", then="SEND")
            with m.State("SEND"):
                m.d.comb += [self.replies.p.data.eq(byte), self.replies.p.end.eq(at_end)]
                m.d.comb += self.replies.valid.eq(1)
                with m.If(self.replies.ready):
                    m.d.sync += place.eq(place + 1)
                    m.next = "RECALL"
                    with m.If(at_end):
                        m.next = "HUNT"
        return m
