"""Random changes to training samples: warps of images, and noise on a table's features."""

from collections.abc import Callable
from math import gcd, prod

import numpy as np

from ..arrays import Array, Ints
from ..network.model import Model
from ..recipe import Distortion

_MAPS = 4096
_BANK_PIXELS = 1 << 22
_GROUP = 16
_WAVES = 4


def distorter(
    model: Model, words: Array, settings: Distortion | None, rng: np.random.Generator
) -> Callable[[Array], Array]:
    """What distorts a batch of ``words[sample, feature]``. A table's may be unrounded."""
    if settings and len(model.features.shape) > 1:
        return Warps(model.features.shape, settings, rng)
    if not settings or not settings.noise:
        return lambda batch: batch
    word, spreads = model.intake.word, settings.noise * words.std(axis=0)
    return lambda batch: word.round(batch + spreads * rng.standard_normal(batch.shape, np.float32))


class Warps:
    """Distorts batches of images of ``shape``: rows, columns and maybe colours.

    Each pixel is copied from its nearest source. Interpolating would blur the training images, and
    measures worse on the sharp ones that follow. Making a map costs far more than using it, so
    each is drawn once and serves many groups.
    """

    def __init__(
        self, shape: tuple[int, ...], settings: Distortion, rng: np.random.Generator
    ) -> None:
        self._rng, self._shape = rng, (prod(shape[:2]), prod(shape[2:]))
        count = min(_MAPS, max(_BANK_PIXELS // self._shape[0], 16))
        self._maps = np.array([_sources(shape[:2], settings, rng) for _ in range(count)])

    def __call__(self, images: Array) -> Array:
        """Warp ``images[sample, feature]``."""
        size = gcd(len(images), _GROUP)
        groups = len(images) // size
        maps = self._maps[self._rng.integers(len(self._maps), size=groups)]
        pixels, colours = self._shape
        rows = (maps.T[:, None] * colours + np.arange(colours)[:, None]) * groups + np.arange(
            groups
        )
        warped = np.ascontiguousarray(images.T).reshape(-1, size).take(rows.ravel(), axis=0)
        return warped.reshape(pixels * colours, -1).T


def _sources(size: tuple[int, ...], settings: Distortion, rng: np.random.Generator) -> Ints:
    """The pixel that each pixel copies. Beyond its edge, an image repeats its outermost pixels."""
    half = np.reshape(size, (2, 1, 1)) / 2
    points = (np.indices(size) + 0.5) / half - 1
    moves = np.tensordot(rng.uniform(-1, 1, (2, 2)) * settings.affine, points, 1)
    moves += rng.uniform(-1, 1, (2, 1, 1)) * settings.shift
    down, across = (
        np.cos(np.pi * (np.outer((np.arange(n) + 0.5) / n, np.arange(1, _WAVES + 1)) + phases))
        for n, phases in zip(size, rng.uniform(0, 2, (2, _WAVES)), strict=True)
    )
    moves += down @ rng.normal(0, 2 * settings.elastic / _WAVES, (2, _WAVES, _WAVES)) @ across.T
    rows, columns = np.floor((points + moves + 1) * half).astype(np.intp)
    return np.asarray(np.ravel_multi_index((rows, columns), size, mode="clip")).ravel()
