"""What can be chosen for signals, and the front end and the recipe that a choice stands for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, log2, prod
from typing import Any, Literal

import numpy as np

from ..arrays import Array
from ..errors import InputError
from ..network.events import Events
from ..network.front_end import FEATURE, Analysis, FrontEnd
from ..network.spectrum import MIN_POINTS, Spectrum
from ..recipe import Recipe

_HISTORY = 64
_EVENT_HISTORY = 8
"""The fewest frames in which an event can be told from its background."""

_USUAL_POINTS, _MOST_POINTS = 256, 1024
_MOST_FEATURES = 512
_MOST_RAW_FEATURES = 1024
_DENSE_WEIGHTS = 1 << 13
_FEW_WEIGHTS = 1 << 11
_KNEE = 1 / 16
"""A sound's geometric bands are about equal below this share of its rate, as mel bands are."""

_CLICK_FRAMES = 2
"""A click is in this many overlapping frames. It is no event, unless events are about as short."""

_SHORTEST = 0.02
_PROBES = 200
_BURST_LEVELS = 16
_BURST_SHARE = 0.75
_TELLING_MEAN = 0.25


@dataclass(frozen=True)
class Choice:
    """One point of the search. ``recipe.Signal`` explains the first fields.

    With ``butterfly`` the classifier's first kernels each take a few rows, and without, all.
    """

    points: int
    bands: int
    spacing: Literal["equal", "geometric"]
    means: bool
    rows: int
    relative: bool
    events: bool
    varied: bool = True
    butterfly: bool = False
    scaling: Literal["none", "standard"] = "none"
    decay: float = 0.1


@dataclass(frozen=True, eq=False)
class Space:
    """The choices for ``samples[window, time, channel]``, which came through ``plain``.

    ``plain`` is the front end that does nothing. Unless ``hop_is_free``, its hop stays.
    What the user's ``recipe`` sets overrides every choice.
    """

    samples: Array
    plain: FrontEnd
    hop_is_free: bool
    recipe: Recipe
    _fronts: dict[Choice, FrontEnd] = field(default_factory=dict, init=False)

    def first(self) -> Choice:
        """The choice to beat, and the one to take where there is too little data to compare."""
        window, channels = self.plain.window, self.plain.channels
        points = min(_floor_power(window), max(_USUAL_POINTS, min(window // 24, 512)))
        bands = max(min(24, 72 // channels), 4)
        choice = Choice(_floor_power(points), bands, "geometric", False, 1, False, False)
        if window < MIN_POINTS:
            return self.pinned(replace(choice, points=0))
        if self.plain.rate and (bursts := self.bursts(choice)):
            return self.pinned(bursts[0])
        if self._has_means():  # They spread far wider or narrower than levels do.
            choice = replace(choice, means=True, scaling="standard")
        return self.pinned(choice)

    def pinned(self, choice: Choice) -> Choice:
        settings = self.recipe.signal.model_dump(exclude_none=True) if self.recipe.signal else {}
        if copies := settings.pop("copies", None):
            settings["varied"] = copies > 1
        return replace(choice, **settings)

    def smaller(self, best: Choice) -> Choice:
        """The next choice to try for one that is too large, or ``best`` if there is none."""
        steps = [replace(best, bands=max(best.bands * 2 // 3, min(best.bands, 4)))]
        steps.append(replace(best, points=max(best.points // 2, min(best.points, MIN_POINTS))))
        steps += [replace(best, rows=max(best.rows // 2, 1)), replace(best, scaling="none")]
        if best.points > _USUAL_POINTS or best.points * self.plain.channels > 4 * _USUAL_POINTS:
            steps.insert(0, steps[1])
        return next((step for step in map(self.pinned, steps) if step != best), best)

    def bursts(self, best: Choice) -> list[Choice]:
        """Events, if the clips hold them. Sounds start there; any other signal has to earn it."""
        if best.events or not best.points or not self.plain.clips:
            return []
        points = max(min(best.points, _floor_power(self.plain.window // 8)), MIN_POINTS)
        short = replace(best, points=points, rows=8, relative=True, butterfly=True)
        return [replace(short, events=True)] if self._has_bursts(short) else []

    def sizes(self, best: Choice) -> list[Choice]:
        """Finer or coarser in frequency, and so coarser or finer in time."""
        if not best.points:
            return []
        shapes = [(best.points // 2, best.rows), (best.points * 2, best.rows)]
        if not best.events:
            shapes += [(best.points, 4), (best.points // 4, 4), (best.points // 8, 8)]
        most = min(self.plain.window, _MOST_POINTS)
        return [replace(best, points=n, rows=rows) for n, rows in shapes if MIN_POINTS <= n <= most]

    def bandings(self, best: Choice) -> list[Choice]:
        wider = best.bands * 4 // 3
        return [
            replace(best, spacing="equal", bands=wider),
            replace(best, spacing="equal", bands=2 * wider),
            replace(best, bands=best.bands * 2 // 3),
        ]

    def levels(self, best: Choice) -> list[Choice]:
        """A sound's mean only tells which microphone recorded it, so it is not tried there."""
        means = not best.means and self.plain.rate is None
        return [replace(best, relative=not best.relative), replace(best, means=means)]

    def kinds(self, best: Choice) -> list[Choice]:
        """No spectrum at all. It has no events either, so it has to win clearly."""
        if prod(self.plain.shape) > _MOST_RAW_FEATURES:
            return []
        raw = replace(best, points=0, events=False, butterfly=False, scaling="none")
        return [raw, replace(raw, varied=False), replace(raw, scaling="standard")]

    def networks(self, best: Choice) -> list[Choice]:
        scaled = replace(best, scaling="standard" if best.scaling == "none" else "none")
        return [replace(best, butterfly=not best.butterfly), scaled]

    def trainings(self, best: Choice) -> list[Choice]:
        return [replace(best, varied=not best.varied), replace(best, decay=0.5)]

    def affordable(self, choice: Choice) -> bool:
        return not choice.points or prod(self.front(choice).shape) <= _MOST_FEATURES

    def front(self, choice: Choice) -> FrontEnd:
        if choice not in self._fronts:
            self._fronts[choice] = self._front(choice)
        return self._fronts[choice]

    def _front(self, choice: Choice) -> FrontEnd:
        plain, points = self.plain, choice.points
        if not points:
            if choice.events:
                raise InputError("events are found in a spectrum, so they need points above 0")
            return plain
        if points > plain.window:
            raise InputError(f"a window of {plain.window:,} samples has no FFT of {points:,}")
        stride = self._stride(points, choice.events)
        history = min((plain.window - points) // stride + 1, _HISTORY * 16)
        picks = min(
            _floor_power(history * (1 if choice.events else 2) - (not choice.events)), _HISTORY
        )
        rows = min(choice.rows, picks)
        lowest = 2 if choice.events else 1
        knee = _KNEE * points if plain.rate else 0
        spectrum = Spectrum(points, _edges(lowest, points // 2, knee, choice))
        events = Events(max(history // 4, 1), history // 16) if choice.events else None
        analysis = Analysis(spectrum, stride, history, rows, picks // rows, events=events)
        if events:
            loudness = analysis.loudness(analysis.levels(self._probes, fixed=False))
            lengths = events.spans(loudness, np.full(len(loudness), loudness.shape[1]))[1]
            least = int(np.clip(np.quantile(lengths, _SHORTEST) // 2, 1, _CLICK_FRAMES + 1))
            analysis = replace(analysis, events=replace(events, least=least))
        if choice.means:
            excess = int(np.abs(self._probes.mean(axis=1)).max()).bit_length() - FEATURE.bits + 1
            analysis = replace(analysis, mean_shift=min(max(excess, 0), 8))
        if not choice.relative:
            levels = analysis.levels(self._probes, fixed=False)[..., : spectrum.bands]
            centre = np.median(levels.max(axis=1) if choice.events else levels)
            # A round number, so that a model trained again on like data fits the same core.
            analysis = replace(analysis, centre=8 * round(float(centre) / 8))
        hop = stride * max(round(plain.hop / stride), 1) if self.hop_is_free else plain.hop
        return replace(plain, hop=stride if choice.events else hop, analysis=analysis)

    def classifier(self, choice: Choice, samples: int, steps: int) -> Recipe:
        """A committee small enough for any device, tuned on ``samples`` for about ``steps``."""
        rows, columns = self.front(choice).shape
        batch = min(128, samples)
        shared: list[dict[str, Any]] = []
        if choice.butterfly and choice.points and rows >= 4:
            shared = [{"tile": [rows // 4, columns], "fanout": 24}, {"fanout": 3}]
            shared[1]["activation"] = "linear"
        else:
            shared = [{"fanout": min(max(_DENSE_WEIGHTS // (rows * columns), 8), 64)}]
        many = rows * columns * shared[0]["fanout"] > 3 * _FEW_WEIGHTS
        shared = [layer | {"weight_bits": 8, "output_bits": 8} for layer in shared]
        shared[0]["weight_bits"] = 4 if many else 8
        settings: dict[str, Any] = {
            "input": {"scaling": choice.scaling, "bits": 8},
            "shared": shared,
            "planes": [{"weight_bits": 4, "output_bits": 8}],
            "committee": {"functions": 3, "constant": True, "least_share": 0.1},
            "tuning": {
                "start": "random",
                "epochs": max(min(steps * batch // samples, 30), 1),
                "min_steps": min(steps, 1000),
                "batch": batch,
                "rate": 0.02,
                "decay": choice.decay,
                "rounded": 0.3,
            },
        }
        if self.recipe.method == "auto":
            given = self.recipe.model_dump(exclude_unset=True, exclude={"method", "signal"})
            for key, value in given.items():
                settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
        return Recipe.of(settings)

    @cached_property
    def _probes(self) -> Array:
        return self.samples[:: ceil(len(self.samples) / _PROBES)]

    def _stride(self, points: int, events: bool) -> int:
        """Half a frame, or more where the history would grow too long. It divides a given hop."""
        wanted = max(points // 2, ceil((self.plain.window - points + 1) / _HISTORY))
        if events or self.hop_is_free:
            return wanted
        hop = self.plain.hop
        divisors = np.flatnonzero(hop % np.arange(1, hop + 1) == 0) + 1
        return int(min(divisors, key=lambda divisor: abs(log2(divisor / wanted))))

    def _has_bursts(self, choice: Choice) -> bool:
        """Whether most clips swell and fade, or fill only a part of the window."""
        free = replace(self, hop_is_free=True)
        analysis = free.front(choice).analysis
        if not analysis or analysis.history < _EVENT_HISTORY:
            return False
        centred = self._probes - self._probes.mean(axis=1, keepdims=True)
        loudness = analysis.loudness(analysis.levels(centred, fixed=False))
        loud = loudness > loudness.max(axis=1, keepdims=True) - _BURST_LEVELS
        return bool(np.median(loud.mean(axis=1)) < _BURST_SHARE)

    def _has_means(self) -> bool:
        """Whether some channel's mean varies between windows, as gravity's pull does."""
        means, spreads = self._probes.mean(axis=1), self._probes.std(axis=1)
        return bool((means.std(axis=0) > _TELLING_MEAN * spreads.mean(axis=0)).any())


def _floor_power(number: int) -> int:
    return 1 << max(number, 1).bit_length() - 1


def _edges(lowest: int, end: int, knee: float, choice: Choice) -> tuple[int, ...]:
    edges = np.linspace(lowest, end, choice.bands + 1)
    if choice.spacing == "geometric":
        edges = np.geomspace(lowest + knee, end + knee, choice.bands + 1) - knee
    return tuple(np.unique(np.rint(edges).astype(int)).tolist())
