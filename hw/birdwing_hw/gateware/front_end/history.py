"""The history: it keeps the latest frames' levels, and sends features when a result is due."""

from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from birdwing_golden.network.events import Events
from birdwing_golden.network.front_end import FEATURE, MID_LEVEL, RELATIVE_REACH
from birdwing_golden.network.spectrum import LEVEL

from ...plan.estimate import Allotment
from ...plan.front_end import FrontPlan, HistoryPlan
from ...plan.parts import levels
from ...plan.ports import InletPlan
from ..inlet import sample_stream
from ..narrowing import saturate
from ..pipeline import delay_pulse, hold, register
from ..ram import WritePort, ram
from ..sequencer import counter
from .analyser import LEVELS
from .detector import Detector
from .sending import offer, steps


class _Found(NamedTuple):
    """What the scans find: the ``peak``, and the ``length`` frames from ``first`` to send."""

    peak: Value
    first: Value
    length: Value


class History(wiring.Component):
    """Matches ``Analysis.features``, in ``plan.clocks`` from the frame's end.

        levels -> ring -> scans of the loudness -> picks -> pool -> less the reference -> o
               -> detector -^

    It reads one value in each step, so every sum has several clocks to settle. Frames count from
    the oldest. The analyser gives no levels while a frame is being decided on or sent.
    """

    levels: Any
    o: Any

    def __init__(
        self, front: FrontPlan, plan: HistoryPlan, inlet: InletPlan, allotment: Allotment
    ) -> None:
        self._plan, self._word, self._allotment = plan, inlet.feature, allotment
        self._hop_frames = front.front.hop // front.stride
        super().__init__({"levels": In(LEVELS), "o": Out(sample_stream(inlet))})

    def elaborate(self, platform: object) -> Module:
        m, plan, given = Module(), self._plan, self.levels
        m.submodules.detector = detector = Detector(plan.analysis, self._hop_frames)
        loudness, ended = Signal(LEVEL.bits), delay_pulse(m, given.end, 1, "ended")
        with m.If(detector.decided):
            m.d.sync += loudness.eq(0)
        with m.Elif(given.valid & given.is_band & (given.level > loudness)):
            m.d.sync += loudness.eq(given.level)
        m.d.comb += [detector.start.eq(ended), detector.loudness.eq(loudness)]
        m.d.comb += [detector.fresh.eq(given.fresh), detector.marked.eq(given.marked)]

        head, place = (
            Signal(levels(plan.ring.depth)),
            Signal(levels(plan.ring.depth), reset_less=True),
        )
        write = WritePort(given.valid, head, given.level)
        if plan.scans:
            write = WritePort(given.valid | ended, head, Mux(ended, loudness, given.level))
        m.d.sync += head.eq(head + write.enable)
        level = ram(m, self._allotment, plan.ring, place, name="ring", write=write)

        # One bit of `stage` for each scan, and a last one for sending.
        stage, stage_ends = Signal(plan.scans + 1), Signal()
        step, sending = steps(m, stage.any(), self.o), stage[-1]
        with m.If(detector.decided):
            m.d.sync += stage.eq(detector.due)
        with m.Elif(stage_ends):
            m.d.sync += stage.eq(stage.shift_left(1))
        # A scan ends with a step that reads nothing, in which its findings settle.
        scan = counter(m, plan.analysis.history + 1, step & ~sending, "scan")
        reads = step & ~scan.at_end
        found = self._scans(m, stage, reads, scan.value, level, detector.reach)
        frame, column, last = self._send(m, sending, step & sending, level, found)
        m.d.comb += stage_ends.eq(step & Mux(sending, last, scan.at_end))

        if plan.scans:
            frame, column = Mux(sending, frame, scan.value), Mux(sending, column, plan.columns)
        size = plan.frame_size
        start = sum(frame.shift_left(bit) for bit in range(size.bit_length()) if size >> bit & 1)
        start = register(m, Value.cast(start)[: len(place)], "frame_start")
        oldest = register(m, (head - plan.analysis.history * size)[: len(place)], "oldest")
        m.d.sync += place.eq(oldest + start + column)
        m.d.sync += given.free.eq(~stage.any())
        return m

    def _scans(
        self, m: Module, stage: Value, reads: Value, frame: Value, level: Value, reach: Value
    ) -> _Found:
        analysis = self._plan.analysis
        whole = _Found(Const(0), Const(0), Const(analysis.history))
        if not self._plan.scans:
            return whole
        within: Value = Const(1)
        if analysis.events:
            within = register(m, frame + reach >= analysis.history, "within")
        peak = Signal(LEVEL.bits, reset_less=True)
        with m.If(~stage.any()):
            m.d.sync += peak.eq(0)
        with m.Elif(stage[0] & reads & within & (level > peak)):
            m.d.sync += peak.eq(level)
        if not analysis.events:
            return whole._replace(peak=peak)
        return _span(m, analysis.events, stage, reads & within, frame, level, peak)

    def _send(
        self, m: Module, sending: Value, step: Value, level: Value, found: _Found
    ) -> tuple[Value, Value, Value]:
        """Gives the frame and the column to read, and whether that is the last."""
        plan, analysis = self._plan, self._plan.analysis
        pick = counter(m, analysis.pool, step, "pick")
        pooled = step & pick.at_end
        column = counter(m, plan.columns, pooled, "column")
        row = counter(m, analysis.rows, pooled & column.at_end, "row")
        last = pick.at_end & column.at_end & row.at_end

        # A pick's position is in half steps between picks, so the first is one from the start.
        fraction = levels(2 * analysis.picks)
        position, row_start = (
            Signal(fraction + levels(analysis.history + 1), name=name, reset_less=True)
            for name in ("position", "row_start")
        )
        following = position + 2 * found.length
        with m.If(~sending):
            start = found.first.shift_left(fraction) + found.length
            m.d.sync += [position.eq(start), row_start.eq(start)]
        with m.Elif(step):
            m.d.sync += position.eq(Mux(pick.at_end & ~column.at_end, row_start, following))
            with m.If(pick.at_end & column.at_end):
                m.d.sync += row_start.eq(following)

        is_mean: Value = Const(0)
        if analysis.mean_shift is not None:
            is_mean = hold(m, counter(m, analysis.columns, pooled, "band").at_end, step, "is_mean")
        total = Signal(LEVEL.bits + levels(analysis.pool), reset_less=True)
        with m.If(step):
            m.d.sync += total.eq(level + Mux(pick.value.any(), total, 0))
        centre = found.peak - RELATIVE_REACH if analysis.centre is None else Const(analysis.centre)
        centred = total[-LEVEL.bits :] - Mux(is_mean, MID_LEVEL, centre)
        feature: Value = register(m, centred, "centred", signed(LEVEL.bits + 2))
        if analysis.centre is None:
            feature = Mux(~is_mean & (feature < -RELATIVE_REACH), -RELATIVE_REACH, feature)
        feature = saturate(feature, FEATURE).as_signed()
        ready = delay_pulse(m, pooled, 2, "feature_ready")
        offer(m, self.o, self._word, ready, feature, hold(m, last, step, "was_last"))
        return position[fraction:], column.value, last


def _span(
    m: Module, events: Events, stage: Value, reads: Value, frame: Value, level: Value, peak: Value
) -> _Found:
    """Matches ``Events.spans``: the first scan also finds the quietest frame, and the second the
    first and the last that are loud enough."""
    quietest = Signal(LEVEL.bits, reset_less=True)
    first, length = (Signal(len(frame), name=name, reset_less=True) for name in ("first", "length"))
    begun = Signal(reset_less=True)
    with m.If(~stage.any()):
        m.d.sync += [quietest.eq(LEVEL.high), begun.eq(0)]
    with m.Elif(stage[0] & reads & (level < quietest)):
        m.d.sync += quietest.eq(level)
    near_peak = level + events.depth >= peak
    above_quietest = (level >= quietest + events.margin) | (level == peak)
    loud = register(m, Cat(near_peak, above_quietest).all(), "loud")
    # `loud` is a clock behind the level, and by then `frame` has moved on to the next.
    with m.If(delay_pulse(m, stage[1] & reads, 1, "judged") & loud):
        m.d.sync += [begun.eq(1), length.eq(Mux(begun, frame - first, 1))]
        with m.If(~begun):
            m.d.sync += first.eq(frame - 1)
    return _Found(peak, first, length)
