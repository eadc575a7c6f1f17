"""Frames on the line: the gateware that matches ``protocol.framed`` and ``protocol.unframed``."""

from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.data import StructLayout
from amaranth.lib.wiring import In, Out

from .protocol import CRC_BYTES, END, ESC, ESC_END, ESC_ESC

FRAMES_IN = stream.Signature(
    StructLayout({"data": 8, "end": 1, "crc_matches": 1}), always_ready=True
)
FRAMES_OUT = stream.Signature(StructLayout({"data": 8, "end": 1}))


class Deframer(wiring.Component):
    """Gives each byte of a frame, its CRC included, then a beat that is the frame's ``end``.

    During that beat, ``crc_matches`` says whether the CRC was right.
    """

    i: Any
    o: Any

    def __init__(self) -> None:
        super().__init__({"i": In(stream.Signature(8, always_ready=True)), "o": Out(FRAMES_IN)})

    def elaborate(self, platform: object) -> Module:
        m, byte, escaped = Module(), self.i.payload, Signal()
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        m.d.sync += self.o.valid.eq(self.i.valid & (byte != ESC))
        with m.If(self.i.valid):
            m.d.sync += [
                escaped.eq(byte == ESC),
                self.o.p.data.eq(Mux(escaped, Mux(byte == ESC_END, END, ESC), byte)),
                self.o.p.end.eq(byte == END),
                self.o.p.crc_matches.eq(crc.match_detected),
            ]
        m.d.comb += [
            crc.data.eq(self.o.p.data),
            crc.valid.eq(self.o.valid & ~self.o.p.end),
            crc.start.eq(self.o.valid & self.o.p.end),
        ]
        return m


class Framer(wiring.Component):
    """Sends the bytes before each ``end`` beat as one frame, and then takes that beat."""

    i: Any
    o: Any

    def __init__(self) -> None:
        super().__init__({"i": In(FRAMES_OUT), "o": Out(stream.Signature(8))})

    def elaborate(self, platform: object) -> Module:
        m, byte, crc_sent = Module(), Signal(8), Signal(range(CRC_BYTES + 1))
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        m.d.comb += crc.data.eq(byte)
        taken = Signal()
        m.d.sync += taken.eq(self.i.valid & self.i.ready & ~self.i.p.end)
        m.d.comb += crc.valid.eq(taken)

        def send(value: Value | int, then: str) -> None:
            m.d.comb += [self.o.payload.eq(value), self.o.valid.eq(1)]
            with m.If(self.o.ready):
                m.next = then

        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += crc.start.eq(1)
                m.d.sync += crc_sent.eq(0)
                with m.If(self.i.valid):
                    send(END, then="NEXT")
            with m.State("NEXT"):
                with m.If(crc_sent == CRC_BYTES):
                    m.d.comb += self.i.ready.eq(self.o.ready)
                    send(END, then="IDLE")
                with m.Elif(self.i.valid & self.i.p.end):
                    m.d.sync += byte.eq(crc.crc.word_select(crc_sent[:-1], 8))
                    m.d.sync += crc_sent.eq(crc_sent + 1)
                    m.next = "SEND"
                with m.Elif(self.i.valid):
                    m.d.comb += self.i.ready.eq(1)
                    m.d.sync += byte.eq(self.i.p.data)
                    m.next = "SEND"
            with m.State("SEND"):
                with m.If(byte.matches(END, ESC)):
                    send(ESC, then="ESCAPED")
                with m.Else():
                    send(byte, then="NEXT")
            with m.State("ESCAPED"):
                send(Mux(byte == END, ESC_END, ESC_ESC), then="NEXT")
        return m
