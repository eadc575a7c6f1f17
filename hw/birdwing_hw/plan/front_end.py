"""The plan of a core's front end: its memories, its exact timing and its highest sample rate."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from birdwing_golden.errors import InputError
from birdwing_golden.network.chain import InputQuantiser
from birdwing_golden.network.front_end import Analysis, FrontEnd
from birdwing_golden.network.model import Model
from birdwing_golden.network.spectrum import LEVEL, SAMPLE, Spectrum

from .options import CoreOptions
from .parts import DotShape, Logic, Parts, RamShape, ceil_div, levels
from .ports import InletPlan

PRODUCT = DotShape(SAMPLE, SAMPLE, 1)
"""One multiplier serves the taper, the butterflies and the squares."""

PASS_GAP = 16
"""Clocks between two passes over a frame, in which the pipeline empties."""

STEP_CLOCKS = 5
"""For each value that is read on its way to the classifier."""

DECISION_CLOCKS = 5
"""From a frame's last level until it is known whether a result is due."""

_BEAT_OVERHEAD = 3
_FRAME_OVERHEAD = 4
_HANDOVER = 3


@dataclass(frozen=True)
class SpectrumPlan:
    """Each channel takes a pass to find its exponent, one to taper it, one for each layer of the
    FFT, and one for the powers. A pass moves one real number a clock."""

    spectrum: Spectrum

    @property
    def passes(self) -> int:
        return self.spectrum.layers + 3

    @property
    def pass_clocks(self) -> int:
        return 2 * self.spectrum.points + PASS_GAP

    @property
    def channel_clocks(self) -> int:
        return self.passes * self.pass_clocks

    @property
    def values(self) -> RamShape:
        return RamShape(2 * self.spectrum.points, SAMPLE.bits)

    @property
    def cosines(self) -> RamShape:
        return RamShape(self.spectrum.points, SAMPLE.bits, writable=False)

    @property
    def parts(self) -> Parts:
        logic = Logic(cells=330 + 16 * self.spectrum.layers, luts=150 + 2 * self.spectrum.bands)
        return Parts(logic, Counter([PRODUCT]), Counter([self.values, self.cosines]))


@dataclass(frozen=True)
class HistoryPlan:
    """A ring of frames: each channel's columns, and then the loudness if anything needs it."""

    analysis: Analysis
    channels: int

    @property
    def scans(self) -> int:
        """Over the history's loudness: one for its extremes, and another for an event's span."""
        return 2 if self.analysis.events else int(self.analysis.centre is None)

    @property
    def columns(self) -> int:
        return self.channels * self.analysis.columns

    @property
    def frame_size(self) -> int:
        return self.columns + bool(self.scans)

    @property
    def ring(self) -> RamShape:
        return RamShape(1 << max(levels(self.analysis.history * self.frame_size), 1), LEVEL.bits)

    @property
    def clocks(self) -> int:
        """From a frame's last level until the classifier has taken the last feature."""
        scanning = self.scans * (self.analysis.history + 1)
        steps = scanning + self.analysis.picks * self.columns
        return DECISION_CLOCKS + STEP_CLOCKS * steps + _HANDOVER

    @property
    def parts(self) -> Parts:
        cells = 90 + 6 * levels(self.ring.depth) + 50 * self.scans + 140 * (self.scans == 2)
        return Parts(Logic(cells=0.6 * cells, luts=0.6 * cells), rams=Counter([self.ring]))


@dataclass(frozen=True)
class FrontPlan:
    """A front end before a classifier that takes a row of features every ``interval`` clocks.

    It takes a beat every ``beat_clocks``, which leaves time for the busiest frame. So unless
    results are held up, no beat waits longer, and the latency is the same for every result.
    """

    front: FrontEnd
    interval: int = 1

    @property
    def port(self) -> InletPlan:
        """The input port: one sample of every channel in each beat."""
        channels, whole = self.front.channels, InputQuantiser(SAMPLE, SAMPLE.bits)
        return InletPlan(whole, channels, channels * SAMPLE.bytes)

    @property
    def spectrum(self) -> SpectrumPlan | None:
        return SpectrumPlan(self.front.analysis.spectrum) if self.front.analysis else None

    @property
    def history(self) -> HistoryPlan | None:
        analysis = self.front.analysis
        return HistoryPlan(analysis, self.front.channels) if analysis else None

    @property
    def length(self) -> int:
        """The samples of a frame. With no spectrum, a frame is the whole window."""
        return self.front.analysis.spectrum.points if self.front.analysis else self.front.window

    @property
    def stride(self) -> int:
        return self.front.analysis.stride if self.front.analysis else self.front.hop

    @property
    def first(self) -> int:
        """The samples from a fresh start to the end of the first frame."""
        analysis = self.front.analysis
        return self.front.window - (analysis.span - self.length if analysis else 0)

    @property
    def spacing(self) -> int:
        """The fewest samples between two results."""
        events = self.front.events
        return (events.hold + 1) * self.stride if events else min(self.front.hop, self.front.window)

    @property
    def reading_clocks(self) -> int:
        """For which a frame's samples must stay in the ring."""
        if self.spectrum:
            return self.front.channels * self.spectrum.channel_clocks
        return STEP_CLOCKS * self.front.channels * self.length

    @cached_property
    def beat_clocks(self) -> int:
        work = self.reading_clocks + _FRAME_OVERHEAD
        if self.spectrum and self.history:
            # The history is read out while the next frame is analysed, up to its first levels.
            quiet = self.spectrum.channel_clocks - self.spectrum.pass_clocks
            work += max(self.history.clocks - quiet + _FRAME_OVERHEAD, 0)
        return max(
            self.front.channels + _BEAT_OVERHEAD,
            ceil_div(work, min(self.stride, self.first)),
            ceil_div(self.interval, self.spacing),
        )

    @property
    def delay(self) -> int:
        """From the beat that makes a result due until the classifier takes the last feature."""
        return 1 + self.reading_clocks + (self.history.clocks if self.history else 0)

    @property
    def ring_samples(self) -> int:
        """A frame, and what comes while it is read."""
        return 1 << levels(self.length + self.reading_clocks // self.beat_clocks + 2)

    @property
    def ring(self) -> RamShape:
        return RamShape(self.front.channels * self.ring_samples, SAMPLE.bits)

    @property
    def parts(self) -> Parts:
        counters = 3 * levels(self.ring_samples) + levels(self.first) + levels(self.beat_clocks)
        logic = Logic(cells=counters + 30, luts=30 + 12 * (self.front.channels - 1))
        parts = Parts(logic, rams=Counter([self.ring]))
        if self.spectrum and self.history:
            return parts + self.spectrum.parts + self.history.parts
        return parts + Parts(Logic(cells=40))


def classifier_options(model: Model, options: CoreOptions) -> CoreOptions:
    """The options for what follows the model's front end, if it has one.

    It takes one feature a beat, and is as slow as the interval between samples allows. By default
    that is the front end's own.
    """
    if not model.front:
        return options
    plan = FrontPlan(model.front)
    if options.packed or options.frozen or options.latency:
        raise InputError("a core for signals is never packed or frozen, and has no latency to set")
    if options.bus_bytes not in (None, width := plan.port.beat_bytes):
        raise InputError(
            f"a beat holds one sample of each channel, so it has {width} bytes, "
            f"not {options.bus_bytes}"
        )
    if options.interval and options.interval < plan.beat_clocks:
        raise InputError(
            f"the front end takes {plan.beat_clocks} clocks a sample, "
            f"so the interval cannot be {options.interval}"
        )
    interval = plan.spacing * max(options.interval or model.interval or 0, plan.beat_clocks)
    return replace(options, interval=interval, bus_bytes=model.intake.word.bytes)


def check_front(built: FrontEnd | None, given: FrontEnd | None) -> None:
    """Refuse a model whose front end is not the one that is built into a core."""
    if built != (given and given.in_core):
        raise InputError(
            "the model does not fit this core: it has another front end. `learn` keeps a model's "
            "front end, but one that is trained anew may need a new core"
        )


def identity(front: FrontEnd) -> str:
    """The front end's part of a core's shape. A field that is ``None`` leaves no trace, so that a
    new optional one changes no earlier core's."""
    named = asdict(front, dict_factory=lambda pairs: {k: v for k, v in pairs if v is not None})
    return json.dumps(named, sort_keys=True)
