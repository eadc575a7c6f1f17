"""A class's subspace: the leading principal components or singular vectors of its examples."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from ..arrays import Array, Floats, Ints

_NOISE = 1e-6
"""Directions with less energy than this, out of a sample's one, are rounding error."""


@dataclass(frozen=True, eq=False)
class Subspace:
    """Reference functions ``[function, feature]``: orthonormal, or zero past the examples' rank.

    A centred (PCA) subspace has one more: the part of the class mean that lies outside it.
    """

    functions: Floats
    centred: bool

    @classmethod
    def fit(cls, samples: Floats, counts: Ints, size: int, centred: bool) -> "Subspace":
        """Fit ``size`` functions to unit-energy ``samples``, each taken ``counts`` times.

        A lone sample gets an empty subspace, since its only function would be the sample itself.
        """
        if len(samples) == 1:
            return cls(np.zeros((size + centred, samples.shape[1]), samples.dtype), centred)
        shares = (counts / counts.sum()).astype(samples.dtype)
        mean = shares @ samples if centred else np.zeros_like(samples[0])
        # A subspace that spans every feature would hold every sample, and tell nothing.
        rank = min(size, len(samples), max(samples.shape[1] - 1, 1))
        leading = leading_directions((samples - mean) * np.sqrt(shares)[:, None], rank)
        functions = np.zeros((size + centred, samples.shape[1]), samples.dtype)
        functions[: len(leading)] = leading
        if centred:
            functions[-1] = mean - (leading @ mean) @ leading
        return cls(functions, centred)

    @property
    def offset(self) -> float:
        """The energy of the mean's outer part."""
        return float(self.functions[-1] @ self.functions[-1]) if self.centred else 0.0

    def scores(self, projections: Floats) -> Floats:
        """One less the squared distance of unit samples, from their ``[function, sample]``."""
        inside = projections[: len(projections) - self.centred]
        energy = np.asarray(np.einsum("kn,kn->n", inside, inside))
        return energy + 2 * projections[-1] - self.offset if self.centred else energy


def unit_energy(samples: Array) -> Floats:
    """Scale each row to length one. An all-zero row stays zero."""
    scaled = samples.astype(np.float32)
    lengths = np.sqrt(np.einsum("nf,nf->n", scaled, scaled))
    scaled /= np.where(lengths > 0, lengths, 1)[:, None]
    return scaled


def leading_directions(rows: Floats, count: int) -> Floats:
    """The top right singular vectors, through the smaller of the two Gram matrices."""
    few = len(rows) < rows.shape[1]
    gram = rows @ rows.T if few else rows.T @ rows
    energies, vectors = eigh(
        gram, subset_by_index=(len(gram) - count, len(gram) - 1), check_finite=False
    )
    kept = np.flatnonzero(energies > _NOISE)[::-1]
    directions = vectors.T[kept]
    return np.asarray(directions @ rows / np.sqrt(energies[kept, None]) if few else directions)
