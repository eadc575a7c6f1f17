"""The committee: competence regions, a member for each, and the readout that joins them."""

from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..arrays import Array, Floats, Ints
from ..network.model import MemberRecord
from ..network.readout import Readout
from ..progress import task
from ..recipe import Committee
from .member import Member, first_base, reenter


def regions(samples: int, members: int, overlap: float = 0.0) -> list[range]:
    """Equal runs that cover the samples, each sharing ``overlap`` of itself with the next."""
    members = min(members, samples)
    size = samples / (members - (members - 1) * overlap)
    starts = np.linspace(0, samples - size, members)
    # The small term keeps rounding error from opening a gap where two regions meet.
    return [range(int(start + 0.5 + 1e-6), int(start + size + 0.5 + 1e-6)) for start in starts]


def even_order(classes: Ints, rng: np.random.Generator) -> Ints:
    """A random order in which every run holds its share of each class."""
    by_class = np.lexsort((rng.random(len(classes)), classes))
    sizes = np.bincount(classes)
    own = classes[by_class]
    ranks = np.arange(len(classes)) - (np.cumsum(sizes) - sizes)[own]
    return by_class[np.argsort((ranks + 0.5) / sizes[own], kind="stable")]


def train_members(jobs: Sequence[tuple[Array, Ints, Ints]], settings: Committee) -> list[Member]:
    """Run re-entry on each ``(region, classes, base)``, wherever joblib is set to run."""
    members = []
    with task("Re-entry", len(jobs)) as advance, threadpool_limits(1):
        calls = (delayed(_reenter_on_one_thread)(*job, settings) for job in jobs)
        for member in Parallel(prefer="threads", return_as="generator")(calls):
            members.append(member)
            advance(1)
    return members


def _reenter_on_one_thread(region: Array, classes: Ints, base: Ints, settings: Committee) -> Member:
    """BLAS rounds differently on each number of threads, and a worker has its own number."""
    with threadpool_limits(1):
        return reenter(region, classes, base, settings)


def train_committee(
    samples: Array, classes: Ints, settings: Committee, rng: np.random.Generator
) -> tuple[list[Member], tuple[MemberRecord, ...]]:
    """Train a member on each region. A shuffled region's record spans all the samples."""
    count = len(samples)
    order = even_order(classes, rng) if settings.shuffle else np.arange(count)
    spans = regions(count, settings.members, settings.overlap)
    owned = [order[span.start : span.stop] for span in spans]
    members = train_members(
        [(samples[own], classes[own], first_base(classes[own], settings.base)) for own in owned],
        settings,
    )
    if settings.shuffle:
        spans = [range(count)] * len(spans)
    return members, tuple(
        MemberRecord(span.start, span.stop, own[member.base], member.errors)
        for span, own, member in zip(spans, owned, members, strict=True)
    )


def reference_functions(members: Sequence[Member]) -> Floats:
    """The matrix ``[function, feature]`` of the whole committee, member by member."""
    return np.concatenate([space.functions for member in members for space in member.subspaces])


def committee_readout(members: Sequence[Member]) -> Readout:
    """The maximum rule over the subspaces of ``reference_functions``."""
    spaces = [space for member in members for space in member.subspaces]
    centred = spaces[0].centred
    return Readout(
        "centred" if centred else "energy",
        len(spaces[0].functions),
        np.concatenate([member.classes for member in members]),
        np.repeat(np.arange(len(members)), [len(member.classes) for member in members]),
        np.array([space.offset for space in spaces]) if centred else None,
    )
