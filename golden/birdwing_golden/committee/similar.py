"""Competence regions of similar samples, so that each member specialises in one style."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Ints
from ..network.model import MemberRecord
from ..recipe import Committee
from .member import Member
from .regions import train_committee
from .subspace import leading_directions, unit_energy


def train_on_similar(
    samples: Array, classes: Ints, settings: Committee, rng: np.random.Generator
) -> tuple[list[Member], tuple[MemberRecord, ...]]:
    """As ``train_committee``, with each region taking one cell of each class."""
    cells = np.empty(len(samples))
    for number in np.unique(classes):
        own = np.flatnonzero(classes == number)
        cells[own] = split(unit_energy(samples[own]), settings.members)
    order = np.lexsort((rng.random(len(cells)), cells))
    in_order = settings.model_copy(update={"shuffle": False})
    members, records = train_committee(samples[order], classes[order], in_order, rng)
    return members, tuple(
        replace(record, start=0, stop=len(order), base=order[record.base]) for record in records
    )


def split(samples: Array, count: int) -> Ints:
    """Number ``count`` cells of equal size, by cutting across the leading principal component."""
    if count == 1 or len(samples) < 2:
        return np.zeros(len(samples), np.int64)
    centred = samples - samples.mean(axis=0)
    along = (centred @ leading_directions(centred, 1).T).sum(axis=1)
    half = count // 2
    low, high = np.split(np.argsort(along, kind="stable"), [round(len(samples) * half / count)])
    cells = np.empty(len(samples), np.int64)
    cells[low], cells[high] = split(samples[low], half), half + split(samples[high], count - half)
    return cells
