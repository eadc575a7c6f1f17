"""What the ``auto`` recipe can choose, and the ordinary recipe that each choice stands for."""

from dataclasses import dataclass, replace
from math import ceil, isqrt, prod
from typing import Any, Literal

from ..network.layer import Wiring
from ..recipe import Recipe
from ..training.shaping import plane_wirings, shared_wirings

_LONG = 64
_LEAST_IMAGE_SIDE = 12
_TILES_A_SIDE = 7
_BLOCK = 16
_MAX_DENSE_WEIGHTS = 1 << 17
_PIXEL_SCALING = 8
_MAX_MACS = 1 << 19

_DECAY_TIMES_SAMPLES = 6000
_EPOCHS = 20
_STEPS = 600
_LEAST_STEPS = 150
_BRIEF_EPOCHS, _BRIEF_RATE, _BRIEF_DECAY = 5, 0.01, 5.0


@dataclass(frozen=True)
class Choice:
    """One point of the search.

    ``fanouts`` are those of the shared layers: none, one dense layer, or a butterfly of two.
    ``length`` multiplies the steps of tuning, and ``brief`` tuning stops early.
    """

    fanouts: tuple[int, ...]
    members: int
    functions: int
    scaling: Literal["none", "standard"]
    decay: float
    distorted: bool = False
    start: Literal["reentry", "random"] = "reentry"
    bits: int = 12
    length: int = 1
    brief: bool = False


@dataclass(frozen=True)
class Space:
    """The choices for samples of ``shape`` in so many ``classes``.

    ``pinned`` holds the keys that the user's recipe sets. They override every choice.
    """

    shape: tuple[int, ...]
    classes: int
    pinned: dict[str, Any]

    @property
    def features(self) -> int:
        return prod(self.shape)

    @property
    def is_image(self) -> bool:
        return len(self.shape) > 1 and min(self.shape[:2]) >= _LEAST_IMAGE_SIDE

    def first(self, samples: int) -> Choice:
        """The choice to beat, and the one to take where there is too little data to compare."""
        if self.is_image:
            return self.shapes(Choice((), 1, 1, "none", 0.05))[0]
        decay = round(min(max(_DECAY_TIMES_SAMPLES / samples, 0.1), 2), 2)
        return self.shapes(Choice((), 1, 1, "standard", decay))[0]

    def scalings(self, best: Choice) -> list[Choice]:
        """Pixels and signals share a unit. A few columns seldom do, and cost little to scale."""
        if self.features < _LONG:
            return []
        return [replace(best, scaling="standard" if best.scaling == "none" else "none")]

    def shapes(self, best: Choice) -> list[Choice]:
        """Each kind of network that suits the samples, the likeliest first."""
        widest = _MAX_DENSE_WEIGHTS // self.features
        dense = [((min(width, widest),), 1, 3) for width in (64, 192) if widest >= _BLOCK]
        butterflies = [((8, 8), 1, 6), ((8, 16), 2, 8)] if self.features >= 2 * _LONG else []
        alone = [((), 1, 2), ((), 2, 6)]
        shapes: list[tuple[tuple[int, ...], int, int]] = (
            [*butterflies, *dense[:1], *alone[1:]]
            if self.is_image
            else [*dense, *alone, *butterflies[:1]]
        )
        choices = [replace(best, fanouts=f, members=m, functions=k) for f, m, k in shapes]
        return self._affordable(choices) or [min(choices, key=self._macs)]

    def sizes(self, best: Choice) -> list[Choice]:
        """Other widths, subspaces and members for the kind of network that won."""
        choices = [replace(best, functions=best.functions // 2 or 1)]
        choices.append(replace(best, members=best.members * 2))
        if best.fanouts:
            first, *rest = best.fanouts
            choices += [replace(best, fanouts=(n, *rest)) for n in (first // 2 or 1, first * 2)]
        else:
            choices.append(replace(best, functions=best.functions * 2))
        return self._affordable(choices)

    def decays(self, best: Choice) -> list[Choice]:
        return [replace(best, decay=round(best.decay * factor, 3)) for factor in (0.25, 2.5)]

    def distortions(self, best: Choice) -> list[Choice]:
        return [replace(best, distorted=self.is_image)]

    def starts(self, best: Choice) -> list[Choice]:
        return [replace(best, start="random")]

    def briefs(self, best: Choice) -> list[Choice]:
        """Where labels are noisy, a few gentle steps learn the trend and not yet the noise."""
        if self.is_image:
            return []
        return [replace(best, brief=True, start="random", decay=_BRIEF_DECAY)]

    def widths(self, best: Choice) -> list[Choice]:
        return [replace(best, bits=bits) for bits in (8, 6, 4)]

    def lengths(self, best: Choice) -> list[Choice]:
        return [replace(best, length=4)]

    def recipe(self, choice: Choice, samples: int, work: float) -> Recipe:
        """The recipe for so many ``samples``, tuned for no more than about ``work`` MACs."""
        batch = 256 if self.is_image else 128
        size = min(batch, samples)
        steps = max(int(work * choice.length / self._step_work(choice, size)), _LEAST_STEPS)
        least = min(max(2 * samples, _LEAST_STEPS), _STEPS) * choice.length
        tuning: dict[str, Any] = {
            "start": choice.start,
            "epochs": max(min(_EPOCHS * choice.length, steps * size // samples), 1),
            "min_steps": min(least, steps),
            "batch": batch,
            "rate": 0.015 if self.is_image else 0.03,
            "decay": choice.decay,
            "rounded": 0.4 if choice.bits < 8 else 0.1,
            "distortion": {} if choice.distorted else None,
        }
        if choice.brief:
            epochs = min(_BRIEF_EPOCHS * choice.length, tuning["epochs"])
            tuning |= {
                "epochs": epochs,
                "min_steps": _LEAST_STEPS * choice.length,
                "rate": _BRIEF_RATE,
            }
        return self.pinned_recipe(self._network(choice) | {"tuning": tuning})

    def weight_memory(self, choice: Choice) -> int:
        """The weights' bits. An image's scaling, a wide product for each pixel, weighs heavily."""
        recipe = self.pinned_recipe(self._network(choice))
        layers = zip(self._wirings(choice), (*recipe.shared, *recipe.planes), strict=True)
        bits = sum(wiring.macs * layer.weight_bits for wiring, layer in layers)
        return bits * (_PIXEL_SCALING if self.is_image and choice.scaling != "none" else 1)

    def _macs(self, choice: Choice) -> int:
        return sum(wiring.macs for wiring in self._wirings(choice))

    def _affordable(self, choices: list[Choice]) -> list[Choice]:
        return [choice for choice in choices if self._macs(choice) <= _MAX_MACS]

    def _network(self, choice: Choice) -> dict[str, Any]:
        bits = choice.bits
        hidden = {"weight_bits": bits, "output_bits": bits + 1}
        shared: list[dict[str, Any]] = [{"fanout": fanout, **hidden} for fanout in choice.fanouts]
        if len(shared) > 1:
            tile = [max(ceil(side / _TILES_A_SIDE), 4) for side in self.shape[:2]]
            cut = {"tile": tile} if self.is_image else {"radix": isqrt(self.features)}
            linear = {"activation": "linear", "output_bits": bits + 2}
            shared = [shared[0] | cut, shared[1] | linear]
        planes = [{"weight_bits": bits, "output_bits": bits + 2}]
        if not shared and self.features >= _LONG and bits < 8:
            # A second layer of planes scales each block, which is what narrow weights need.
            planes = [planes[0] | {"radix": _BLOCK}, planes[0] | {"weight_bits": 8}]
        committee = {"members": choice.members, "functions": choice.functions}
        return {
            "input": {"scaling": choice.scaling, "bits": bits + 2 * (choice.scaling != "none")},
            "shared": shared,
            "planes": planes,
            "committee": committee | {"constant": True, "max_steps": 3, "least_share": 0.03},
        }

    def pinned_recipe(self, settings: dict[str, Any]) -> Recipe:
        for key, value in self.pinned.items():
            settings[key] = settings.get(key, {}) | value if isinstance(value, dict) else value
        return Recipe.of(settings)

    def _wirings(self, choice: Choice) -> list[Wiring]:
        recipe = self.pinned_recipe(self._network(choice))
        outputs = recipe.committee.members * self.classes * recipe.committee.functions
        return shared_wirings(recipe, self.shape) + plane_wirings(recipe, self.shape, outputs)

    def _step_work(self, choice: Choice, batch: int) -> int:
        """One step's time, counted in MACs: the products, each value's passes and the update."""
        wirings = self._wirings(choice)
        macs, values = sum(w.macs for w in wirings), sum(w.outputs for w in wirings)
        return batch * (3 * macs + 150 * (values + self.features)) + 150 * macs + 5_000_000
