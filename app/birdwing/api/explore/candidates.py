"""The shapes and widths that a search tries, from small to large."""

from dataclasses import replace
from math import isqrt, prod
from typing import Any

from birdwing_golden.frozen.choices import FrozenSpace
from birdwing_golden.frozen.pruning import DEFAULT_MAX_LUT
from birdwing_golden.recipe import Recipe

_COMMITTEES = ((1, 2), (1, 6), (2, 7), (4, 8))
"""Members and functions."""

_FANOUTS = ((2, 6), (4, 8), (4, 14), (8, 14))
"""Those of the two shared layers that stand before each committee, where samples are long."""

_WIDTHS = ((3, 5), (4, 6), (6, 8))
"""The bits of weights and of outputs."""

_LONG = 128
"""Samples of this many features get shared layers."""

_LEAST_DISTORTED_SIDE = 12
_DISTORTED = {"distortion": {}, "min_steps": 3000}

_FROZEN_SHARES = (0.9, 0.45, 0.22, 0.11)
"""The budgets of the frozen candidates, as shares of the room. The first allows for error."""

_LEAST_LUT4_A_CLASS = 150


def candidates(shape: tuple[int, ...]) -> list[Recipe]:
    """Recipes for reloadable cores, for samples of ``shape``."""
    sizes = range(len(_COMMITTEES))
    tried = [_settings(shape, size, *widths) for size in sizes for widths in _WIDTHS]
    if _is_image(shape) and min(shape[:2]) >= _LEAST_DISTORTED_SIDE:
        # Warps help most images and harm some, such as spectrograms, so both kinds compete.
        narrow = (_settings(shape, size, *widths) for size in sizes for widths in _WIDTHS[:2])
        tried += [one | {"tuning": one["tuning"] | _DISTORTED} for one in narrow]
    return [Recipe.of(settings) for settings in tried]


def frozen_candidates(
    shape: tuple[int, ...], classes: int, samples: int, room: int
) -> list[Recipe]:
    """Recipes that prune to ``room`` LUT4 and less: the first trials of ``train --frozen``."""
    space = FrozenSpace(prod(shape), classes, _is_image(shape), None)
    sizes = [int(share * min(room, DEFAULT_MAX_LUT)) for share in _FROZEN_SHARES]
    choices = [replace(space.first(samples), size=size) for size in sizes]
    return [
        Recipe.of({"frozen": True, **space.settings(choice, samples, folds=1)})
        for choice in choices
        if choice.size >= _LEAST_LUT4_A_CLASS * classes
    ]


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) > 1 and min(shape[:2]) >= 8


def _settings(shape: tuple[int, ...], size: int, weight_bits: int, bits: int) -> dict[str, Any]:
    (members, functions), (first, second) = _COMMITTEES[size], _FANOUTS[size]
    widths = {"weight_bits": weight_bits, "output_bits": bits}
    image = _is_image(shape)
    settings: dict[str, Any] = {
        "input": {"bits": weight_bits - 1} if image else {"scaling": "standard", "bits": bits + 1},
        "committee": {"members": members, "functions": functions, "constant": True, "max_steps": 5},
        "planes": [{"weight_bits": weight_bits, "output_bits": bits + 1}],
        "tuning": {},
    }
    if prod(shape) >= _LONG:
        cut = {"tile": (4, 4)} if image else {"radix": isqrt(prod(shape))}
        settings["shared"] = [
            {**cut, "fanout": first, **widths},
            {"fanout": second, "activation": "linear", **widths},
        ]
        settings["tuning"] = {"start": "random"}
    return settings
