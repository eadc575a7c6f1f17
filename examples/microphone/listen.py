"""A core for sounds behind an I2S microphone, as a bitstream for the iCEBreaker.

    python examples/microphone/listen.py CORE [--gain-bits 4]

An INMP441 goes on PMOD 1A: SCK on pin 1, WS on pin 2, SD on pin 3, and L/R to ground. The five
LEDs of the snap-off section show the latest class index plus one, in binary, and the USB serial
port sends each class index as a byte at 1 Mbaud. A sound that a guard rejects shows as 0 and
sends 255. `birdwing board CORE --program icebreaker` programs the board.
"""

import argparse
from pathlib import Path
from typing import Any

from amaranth import Cat, Elaboratable, Module, Mux, Signal
from amaranth.build import Attrs, Pins, Resource, Subsignal
from amaranth.lib import io, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

import birdwing
from birdwing_golden.network.spectrum import SAMPLE
from birdwing_hw.bridge.top import instantiate
from birdwing_hw.bridge.uart import Transmitter
from birdwing_hw.gateware.narrowing import saturate

CLOCK_HZ = 12_000_000
BAUD = 1_000_000

FRAME_BITS, WORD_BITS = 64, 24
RATES = range(7_800, 50_001)
"""What the microphone's data sheet allows."""

WAKING_SAMPLES = 6000
"""The microphone needs 2**18 cycles of SCK, or 4,096 samples, after it gets power."""

RATE_TOLERANCE = 0.03
"""Half of the changes of speed that a model meets in training."""


class Microphone(wiring.Component):
    """An I2S controller that receives the left channel, with ``divisor`` clocks to a bit.

    WS falls one bit before a word's most significant. Both it and SD change as SCK falls.
    """

    sck: Out(1)
    ws: Out(1)
    sd: In(1)
    word: Out(WORD_BITS)
    strobe: Out(1)

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m, sd = Module(), Signal()
        m.submodules.synchroniser = FFSynchronizer(self.sd, sd)
        phase, bit = Signal(range(self._divisor)), Signal(range(FRAME_BITS))
        m.d.comb += self.ws.eq(bit[-1])
        m.d.sync += [phase.eq(phase + 1), self.strobe.eq(0)]
        with m.If(phase == self._divisor // 2 - 1):
            m.d.sync += self.sck.eq(1)
        with m.If(phase == self._divisor - 1):
            m.d.sync += [phase.eq(0), self.sck.eq(0), bit.eq(bit + 1)]
            m.d.sync += [self.word.eq(Cat(sd, self.word)), self.strobe.eq(bit == WORD_BITS)]
        return m


class Listener(wiring.Component):
    """microphone -> gain -> core -> LEDs and UART"""

    sck: Out(1)
    ws: Out(1)
    sd: In(1)
    leds: Out(5)
    tx: Out(1, init=1)

    def __init__(
        self, core: birdwing.CoreFolder, divisor: int, gain_bits: int, waking_samples: int
    ) -> None:
        self._divisor = divisor
        self._core, self._gain_bits, self._waking_samples = core, gain_bits, waking_samples
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.microphone = microphone = Microphone(self._divisor)
        m.submodules.uart = uart = Transmitter(CLOCK_HZ // BAUD)
        m.d.comb += [self.sck.eq(microphone.sck), self.ws.eq(microphone.ws)]
        m.d.comb += [microphone.sd.eq(self.sd), self.tx.eq(uart.tx)]

        # The core is held in reset until the microphone is awake. `tlast` stays low.
        waking = Signal(range(self._waking_samples + 1), init=self._waking_samples)
        core = instantiate(m, self._core, reset=waking.any())
        with m.If(core["s_axis_tready"]):
            m.d.sync += core["s_axis_tvalid"].eq(0)
        with m.If(microphone.strobe):
            louder = microphone.word.as_signed() >> WORD_BITS - SAMPLE.bits - self._gain_bits
            m.d.sync += core["s_axis_tdata"].eq(saturate(louder, SAMPLE))
            m.d.sync += core["s_axis_tvalid"].eq(~waking.any())
            m.d.sync += waking.eq(Mux(waking.any(), waking - 1, 0))

        class_index = core["m_axis_tdata"][:8]
        m.d.comb += [uart.i.valid.eq(core["m_axis_tvalid"]), uart.i.payload.eq(class_index)]
        m.d.comb += core["m_axis_tready"].eq(uart.i.ready)
        with m.If(uart.i.valid & uart.i.ready):
            m.d.sync += self.leds.eq(class_index + 1)
        return m


class OnIcebreaker(Elaboratable):
    """Joins a listener to the board's pins."""

    def __init__(self, listener: Listener) -> None:
        self._listener = listener

    def elaborate(self, platform: Any) -> Module:
        m, listener = Module(), self._listener
        m.submodules.listener = listener
        pins = {"sck": ("1", "o"), "ws": ("2", "o"), "sd": ("3", "i")}
        wires = (Subsignal(n, Pins(pin, dir=d, conn=("pmod", 0))) for n, (pin, d) in pins.items())
        microphone = Resource("i2s", 0, *wires, Attrs(IO_STANDARD="SB_LVCMOS"))
        platform.add_resources([microphone, *platform.break_off_pmod])
        i2s = platform.request("i2s", dir="-")
        outputs = [(i2s.sck, listener.sck), (i2s.ws, listener.ws)]
        outputs.append((platform.request("uart", dir="-").tx, listener.tx))
        for number, lit in enumerate(listener.leds, start=2):
            outputs.append((platform.request("led", number, dir="-"), lit))
        for port, value in outputs:
            m.submodules += (pin := io.Buffer(io.Direction.Output, port))
            m.d.comb += pin.o.eq(value)
        m.submodules.sd = sd = io.Buffer(io.Direction.Input, i2s.sd)
        m.d.comb += listener.sd.eq(sd.i)
        return m


def divisor_for(core: birdwing.CoreFolder) -> int:
    """The clocks to a bit that come nearest to the sample rate that the model was trained on."""
    info = core.info
    if not info.signal or info.features != 1 or (rate := info.signal.rate or 0) not in RATES:
        raise birdwing.InputError("the core must be for one channel of WAV files, at 8 to 48 kHz")
    divisor = round(CLOCK_HZ / (FRAME_BITS * rate))
    if abs((given := CLOCK_HZ / (FRAME_BITS * divisor)) / rate - 1) > RATE_TOLERANCE:
        raise birdwing.InputError(f"the board's clock gives {given:,.0f} Hz, not {rate:,}")
    if info.clocks_per_sample > FRAME_BITS * divisor or info.output_beats > 1:
        raise birdwing.InputError("generate the core with no --interval or --result-bytes")
    return divisor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("core", type=Path, help="a core's folder")
    parser.add_argument("--gain-bits", type=int, choices=range(9), default=4, help="6 dB each")
    options = parser.parse_args()
    try:
        core = birdwing.CoreFolder.open(options.core)
        divisor = divisor_for(core)
        listener = Listener(core, divisor, options.gain_bits, WAKING_SAMPLES)
        built = birdwing.build_board(core, "icebreaker", design=OnIcebreaker(listener))
    except (birdwing.InputError, birdwing.CheckError) as error:
        parser.exit(1, f"{error}\n")
    print(f"{built.bitstream}: {CLOCK_HZ / (FRAME_BITS * divisor):,.0f} samples a second")
    print(f"{built.lut4:,} LUT4, {built.block_rams} block RAMs, routed at {built.fmax_mhz:.1f} MHz")


if __name__ == "__main__":
    main()
