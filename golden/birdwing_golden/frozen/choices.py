"""What the ``auto`` recipe can choose for a frozen core, and the settings of each choice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt
from typing import Any, Literal

from .pruning import DEFAULT_MAX_LUT

_FIRST_SIZE = 4000
_LEAST_SIZE = 500
_LUT4_A_CLASS = 250
_LUT4_A_FUNCTION = 200
_MAX_FUNCTIONS = 5
_MAX_DENSE_WEIGHTS = 1 << 18
_DECAY_TIMES_SAMPLES = 200
_MAX_DECAY = 0.4
_NOISE = 0.1

_BATCH = 256
_TRIAL_WORK = 2e11
_FINAL_WORK = 3e12
_TRIAL_EPOCHS = 150
_FINAL_EPOCHS = 600
_TABLE_EPOCHS = 250
"""A table gains more from further tries than from a longer one."""
_MAX_TRIES = 24
_LEAST_STEPS = 400


@dataclass(frozen=True)
class Choice:
    """One point of the search. ``width`` and ``rank`` multiply the shared values and the
    functions that suit its ``size``, in LUT4."""

    size: int
    scaling: Literal["none", "standard"]
    input_bits: int
    decay: float
    shared_bits: int = 3
    width: float = 1
    rank: float = 1
    distorted: bool = False
    noise: float = 0


@dataclass(frozen=True)
class FrozenSpace:
    """The choices for samples of so many ``features`` and ``classes``, in ``max_lut`` if given."""

    features: int
    classes: int
    is_image: bool
    max_lut: int | None

    def stages(self, samples: int) -> list[Callable[[Choice], list[Choice]]]:
        """The stages whose differences stand out from chance on so many ``samples``, in order.

        Each gives the rivals of the best choice so far.
        """
        needs = [(self.distortions, 0), (self.inputs, 400), (self.scalings, 2000), (self.sizes, 0)]
        needs += [(self.sizes, 0), (self.shapes, 2000), (self.decays, 400)]
        return [stage for stage, least in needs if samples >= least]

    def first(self, samples: int) -> Choice:
        size = max(_FIRST_SIZE, _LUT4_A_CLASS * self.classes)
        if self.is_image:
            choice = Choice(max(size, DEFAULT_MAX_LUT // 2), "none", 2, 0.03)
        else:
            choice = Choice(
                size,
                "standard",
                4,
                round(min(_DECAY_TIMES_SAMPLES / samples, _MAX_DECAY), 3),
                width=0.7,
                noise=_NOISE,
            )
        return replace(choice, size=self.max_lut or choice.size)

    def distortions(self, best: Choice) -> list[Choice]:
        if self.is_image:
            return [replace(best, distorted=True)]
        return [replace(best, noise=noise) for noise in (0, 2 * _NOISE)]

    def inputs(self, best: Choice) -> list[Choice]:
        widths = (1, 4) if self.is_image else (3, 5, 6)
        return [replace(best, input_bits=bits) for bits in widths]

    def scalings(self, best: Choice) -> list[Choice]:
        """Columns with a common unit can do without the logic that centres each."""
        return [] if self.is_image else [replace(best, scaling="none")]

    def shapes(self, best: Choice) -> list[Choice]:
        if self.is_image:
            return []
        return [
            replace(best, width=best.width * 2),
            replace(best, shared_bits=4),
            replace(best, rank=0.5),
            replace(best, rank=1.5),
        ]

    def decays(self, best: Choice) -> list[Choice]:
        return [] if self.is_image else [replace(best, decay=round(best.decay * 2.5, 3))]

    def sizes(self, best: Choice) -> list[Choice]:
        sizes = [] if self.max_lut else [best.size // 2, min(best.size * 2, DEFAULT_MAX_LUT)]
        least = _LEAST_SIZE + _LUT4_A_CLASS * self.classes // 2
        return [replace(best, size=size) for size in sizes if size >= least]

    def settings(self, choice: Choice, samples: int, folds: int = 0) -> dict[str, Any]:
        """A recipe's keys for so many ``samples``: for a trial on one of ``folds``, or final."""
        final = _FINAL_WORK, _FINAL_EPOCHS if self.is_image else _TABLE_EPOCHS
        work, epochs = (_TRIAL_WORK / folds, _TRIAL_EPOCHS) if folds else final
        features, classes = self.features, self.classes
        width = min(choice.width * sqrt(choice.size), _MAX_DENSE_WEIGHTS / features)
        functions = min(choice.size / classes / _LUT4_A_FUNCTION, _MAX_FUNCTIONS) * choice.rank
        width, functions = max(round(width), 2), max(round(functions), 1)
        batch = min(_BATCH, samples)
        macs = width * (features + classes * functions)
        step_work = batch * (macs + 100 * (features + width + classes * functions)) + 15_000_000
        steps = max(min(int(work / step_work), epochs * (samples // batch)), _LEAST_STEPS)
        tries = 1 if folds else min(max(int(work / step_work / steps), 1), _MAX_TRIES)
        noise = {"noise": choice.noise} if choice.noise else None
        return {
            "max_lut": choice.size,
            "input": {"scaling": choice.scaling, "bits": choice.input_bits},
            "shared": [{"fanout": width, "weight_bits": 7, "output_bits": choice.shared_bits}],
            "planes": [{"weight_bits": 7, "output_bits": 5}],
            "committee": {"functions": functions, "constant": True, "least_share": 0.03},
            "pruning": {"rounding": "straight" if self.is_image else "gradual"},
            "tuning": {
                "start": "random",
                "epochs": 1,
                "min_steps": steps,
                "tries": tries,
                "batch": _BATCH,
                "rate": 0.02 if self.is_image else 0.04,
                "rounded": 0.35 if self.is_image else 0.5,
                "decay": choice.decay,
                "distortion": {} if choice.distorted else noise,
            },
        }
