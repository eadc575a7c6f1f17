"""The analyser: the levels of a frame's bands, on one multiplier.

It computes the radix-2 FFT network in place, which needs no weights but one table of cosines.
Each channel takes these passes, all of two clocks a point:

    scan      the exponent, and the sum for the mean
    taper     value[n] = (sample[n] << shift) * hann[n]
    layers    a, b = (a + b) / 2, (a - b) * twiddle / 2
    power     the sum of the squares of each band's bins, and its logarithm

Nothing stalls within a pass, so all that follows is timed by ``count``, the clock of the pass.
"""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.front_end import FEATURE
from birdwing_golden.network.spectrum import COSINE_BITS, LEVEL, MANTISSA_BITS, SAMPLE, cosines

from ...plan.estimate import Allotment
from ...plan.front_end import PRODUCT, FrontPlan, HistoryPlan, SpectrumPlan
from ...plan.parts import RAM_LATENCY
from ..narrowing import saturate
from ..pipeline import delay, delay_pulse, flip_sign, hold, register, shape_of
from ..products import kernel
from ..ram import WritePort, ram
from ..sequencer import counter
from .framer import READ_LATENCY, frame_port

LEVELS = wiring.Signature(
    {
        "valid": Out(1),
        "level": Out(LEVEL.bits),
        "is_band": Out(1),
        "end": Out(1),
        "fresh": Out(1),
        "marked": Out(1),
        "free": In(1),
    }
)
"""A frame's columns, and then a pulse on ``end`` with its flags. None comes until ``free``."""

_VALUE_DELAY = 1 + RAM_LATENCY
"""From the count that names a value, or a cosine, until it has been read."""

_TAPERED_DELAY = READ_LATENCY + 3 + PRODUCT.latency
_TWIDDLED_DELAY = _VALUE_DELAY + 4 + PRODUCT.latency
_SUM_DELAY = _VALUE_DELAY + 2 + PRODUCT.latency % 2
"""A sum is held for two clocks, and written in the one that no twiddled difference takes."""

_SQUARE_DELAY = _VALUE_DELAY + 1 + PRODUCT.latency
_POWER_BITS = 2 * COSINE_BITS
_WORD = shape_of(SAMPLE)


class _Pass(NamedTuple):
    """``span`` has a one for each bit of a point's number below the bit that a layer pairs, and
    ``angle_step`` is how far its twiddle factor turns from one butterfly to the next."""

    clock: Value
    ends: Value
    scanning: Value
    tapering: Value
    layering: Value
    squaring: Value
    span: Value
    angle_step: Value


class Analyser(wiring.Component):
    """Matches ``Analysis.levels`` for one frame, in ``plan.channel_clocks`` for each channel.

    frame -> shift --+                        +-> round -> values
                     +-> multiplier -> sum ---+
    values -> a - b -+       ^ cosines        +-> logarithm -> levels
           -> a + b -> halve -> values
    """

    frame: Any
    levels: Any

    def __init__(
        self, front: FrontPlan, plan: SpectrumPlan, history: HistoryPlan, allotment: Allotment
    ) -> None:
        self._plan, self._allotment = plan, allotment
        self._channels, self._mean_shift = history.channels, history.analysis.mean_shift
        super().__init__({"frame": In(frame_port(front)), "levels": Out(LEVELS)})

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        now = self._passes(m)
        count, bits = now.clock, plan.spectrum.layers
        m.d.comb += self.frame.index.eq(count[1:])
        # Each sample is read for two clocks, and scanned in the second.
        asked = now.scanning & count[0] & ~count[-1]
        scanned = delay_pulse(m, asked, READ_LATENCY, "scanned")
        shift = self._shift(m, now, scanned)

        # Sums and twiddled differences take turns at the write port. Its address has two
        # registers and its data one, so `written` runs a clock ahead of the data.
        sums_turn = count[0] == (_SUM_DELAY - 1) % 2
        lag = Mux(now.layering, Mux(sums_turn, _SUM_DELAY, _TWIDDLED_DELAY), _TAPERED_DELAY) - 1
        lag = Mux(now.squaring, _SQUARE_DELAY - 2, lag)
        written = register(m, (count - lag)[: len(count)], "written")
        writes = delay_pulse(m, now.tapering | now.layering, 1, "writes") & ~written[-1]
        data = Signal(_WORD, reset_less=True)
        place = register(m, _place(written, now, bits), "write_place")
        write = WritePort(delay_pulse(m, writes, 1, "write"), place, data)
        bin_place = Cat(count[0], count[1 : bits + 1][::-1])
        place = register(m, Mux(now.squaring, bin_place, _place(count, now, bits)), "read_place")
        value = ram(m, self._allotment, plan.values, place, name="values", write=write).as_signed()

        # A butterfly reads the real parts of a and b, and then their imaginary parts.
        before, pairs = register(m, value, "before"), count[0] == (_VALUE_DELAY + 1) % 2
        half_sum = hold(m, (before + value + 1)[1 : SAMPLE.bits + 1], pairs, "half_sum")
        difference = hold(m, (before - value)[: SAMPLE.bits], pairs, "difference")
        product = self._product(m, now, value, difference, shift)

        total, starts = Signal(signed(COSINE_BITS + 1 + SAMPLE.bits), reset_less=True), Signal()
        m.d.sync += total.eq(product + Mux(starts, Mux(now.squaring, 0, 1 << COSINE_BITS), total))
        gives_sum = now.layering & (count[0] == _SUM_DELAY % 2)
        m.d.sync += data.eq(Mux(gives_sum, half_sum, total[-SAMPLE.bits :]))

        edges = plan.spectrum.edges
        at_edge = now.squaring & written.matches(*(2 * edge for edge in edges))
        first_of_two = count[0] == (_VALUE_DELAY + 2 + PRODUCT.latency) % 2
        m.d.sync += starts.eq(now.tapering | now.layering & first_of_two | at_edge)
        ends_band = delay_pulse(m, at_edge & (written != 2 * edges[0]), 1, "ends_band")
        self._give(m, now, scanned, ends_band, total[:_POWER_BITS], shift)
        return m

    def _passes(self, m: Module) -> _Pass:
        plan, frame, bits = self._plan, self.frame, self._plan.spectrum.layers
        scanning, tapering, layering = Signal(init=1), Signal(), Signal()
        squaring, moves = Signal(), Signal()
        count = counter(m, plan.pass_clocks, moves, "count")
        span, angle_step = (Signal(bits - 1, name=name) for name in ("span", "angle_step"))
        last_layer = layering & ~span[0]
        m.d.comb += moves.eq(frame.pending & ~(count.at_end & last_layer & ~self.levels.free))
        ends = moves & count.at_end
        with m.If(ends):
            m.d.sync += [scanning.eq(squaring), tapering.eq(scanning), squaring.eq(last_layer)]
            m.d.sync += layering.eq(tapering | layering & span[0])
            m.d.sync += span.eq(Mux(tapering, -1, span[1:]))
            m.d.sync += angle_step.eq(Mux(tapering, 1, angle_step.shift_left(1)))
        channel = counter(m, self._channels, ends & squaring, "channel")
        m.d.comb += [
            frame.channel.eq(channel.value),
            frame.done.eq(ends & squaring & channel.at_end),
        ]
        return _Pass(count.value, ends, scanning, tapering, layering, squaring, span, angle_step)

    def _shift(self, m: Module, now: _Pass, scanned: Value) -> Value:
        """How far the frame can be shifted up."""
        sample, used = self.frame.sample, Signal(SAMPLE.bits - 1, reset_less=True)
        with m.If(now.scanning & (now.clock == 0)):
            m.d.sync += used.eq(0)
        with m.Elif(scanned):
            m.d.sync += used.eq(used | Mux(sample[-1], ~sample[:-1], sample[:-1]))
        shift = Signal(range(SAMPLE.bits), reset_less=True)
        m.d.sync += shift.eq(len(used))
        for place, bit in enumerate(used):
            with m.If(bit):
                m.d.sync += shift.eq(len(used) - 1 - place)
        return shift

    def _product(
        self, m: Module, now: _Pass, value: Value, difference: Value, shift: Value
    ) -> Value:
        """A sample by the taper, a value by itself, or the four products of a rotation.

        Those are: real by cosine and imaginary by sine, for the real part; then imaginary by
        cosine and real by minus sine. The sine is the cosine a quarter of a turn earlier.
        """
        count, points = now.clock, self._plan.spectrum.points

        def in_phase(clock: int) -> Value:
            return count[:2] == clock % 4

        # The first product's operands are due three clocks after a's real part has been read.
        due = _VALUE_DELAY + 3
        asked = due - _VALUE_DELAY
        angle = Signal(len(now.span), reset_less=True)
        with m.If(in_phase(asked - 1)):
            m.d.sync += angle.eq(Mux(count[2:].any(), angle + now.angle_step, 0))
        quarters = Mux(in_phase(asked + 1), 3, in_phase(asked + 3))
        turned = Cat(angle[:-1], angle[-1] + quarters)
        place = Mux(now.tapering, delay(m, count[1:-1], 1, "point"), turned)
        table = [int(entry) % (1 << SAMPLE.bits) for entry in cosines(points)]
        place = register(m, place[: len(angle) + 1], "cosine_place")
        cosine = ram(m, self._allotment, self._plan.cosines, place, name="cosines", init=table)
        # An imaginary part starts as zero.
        is_real = count[0] == (_VALUE_DELAY + 1) % 2
        hann = ((1 << COSINE_BITS) - cosine.as_signed())[1 : SAMPLE.bits]
        taper = register(m, Mux(is_real, hann, 0), "taper")

        coarse = register(m, (self.frame.sample << Cat(0, 0, shift[2:]))[: SAMPLE.bits], "coarse")
        kept = Signal(_WORD, reset_less=True)
        with m.If(~now.layering | in_phase(due)):
            shifted = coarse << shift[:2]
            m.d.sync += kept.eq(Mux(now.layering, difference, Mux(now.squaring, value, shifted)))
        left = Mux(now.layering & ~in_phase(due + 3), difference, kept)[: SAMPLE.bits]
        right = Mux(now.layering, cosine, Mux(now.squaring, kept, taper))[: SAMPLE.bits]
        operands = [left.as_signed()], [[right.as_signed()]]
        return kernel(m, self._allotment, PRODUCT, *operands, "product")[0]

    def _give(
        self, m: Module, now: _Pass, scanned: Value, ends_band: Value, power: Value, shift: Value
    ) -> None:
        """Each band's level as it ends, and the mean at the end of the pass."""
        levels, frame = self.levels, self.frame
        logarithm, clocks = _logarithm(m, power)
        is_band = delay_pulse(m, ends_band, clocks, "is_band")
        level = logarithm + Cat(Const(0, MANTISSA_BITS + 1), ~shift)
        is_mean: Value = Const(0)
        if self._mean_shift is not None:
            bits = self._plan.spectrum.layers
            total = Signal(signed(SAMPLE.bits + bits), name="sample_sum")
            is_mean = now.ends & now.squaring
            with m.If(is_mean):
                m.d.sync += total.eq(0)
            with m.Elif(scanned):
                m.d.sync += total.eq(total + frame.sample)
            mean = saturate(total.shift_right(bits + self._mean_shift), FEATURE)
            level = Mux(is_band, level, flip_sign(mean))
        flags = hold(m, Cat(frame.fresh, frame.marked), frame.done, "flags")
        m.d.comb += [
            levels.valid.eq(delay_pulse(m, is_band | is_mean, 1, "valid")),
            levels.level.eq(register(m, level[: LEVEL.bits], "level")),
            levels.is_band.eq(register(m, is_band, "was_band")),
            levels.end.eq(delay_pulse(m, frame.done, 1, "end")),
            Cat(levels.fresh, levels.marked).eq(flags),
        ]


def _place(count: Value, now: _Pass, bits: int) -> Value:
    """Where the value with this ``count`` lies. In a layer the count's lowest bit chooses a or b,
    and goes into the point's number just above ``span``."""
    butterfly, span = count[2 : bits + 1], now.span
    paired = Cat(1, span) & ~Cat(span, 0)
    point = butterfly & span | Cat(0, butterfly & ~span) | Mux(count[0], paired, 0)
    return Mux(now.layering, Cat(count[1], point), count[: bits + 1])


def _logarithm(m: Module, power: Value) -> tuple[Value, int]:
    """Shift ``power`` down by halves of its width, until only its leading bits are left.

    Gives the level, and the clocks that it takes.
    """
    shifts: list[Value] = []
    for rank in reversed(range((len(power) - MANTISSA_BITS - 1).bit_length())):
        distance = 1 << rank
        width = distance + MANTISSA_BITS
        large = power[width:].any()
        power = register(m, Mux(large, power[distance:], power)[:width], f"mantissa{rank}")
        shifts = [register(m, bit, f"shifts{rank}_{n}") for n, bit in enumerate([large, *shifts])]
    return Cat(Const(0, MANTISSA_BITS), *shifts) + power, len(shifts)
