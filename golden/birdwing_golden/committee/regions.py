"""The committee: competence regions, a member for each, and the readout that joins them."""

import logging
from collections.abc import Sequence

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from ..arrays import Array, Floats, Ints
from ..network.model import Label, MemberRecord
from ..network.readout import Readout
from ..progress import task
from ..recipe import Committee
from .member import Member, first_base, first_two, reenter

_log = logging.getLogger(__name__)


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
    spares = first_two(classes)
    owned = [_with_companions(order[span.start : span.stop], spares, classes) for span in spans]
    members = train_members(
        [(samples[own], classes[own], first_base(classes[own], settings.base)) for own in owned],
        settings,
    )
    spans = [range(count) if settings.shuffle else range(own.min(), own.max() + 1) for own in owned]
    return members, tuple(
        MemberRecord(span.start, span.stop, own[member.base], member.errors)
        for span, own, member in zip(spans, owned, members, strict=True)
    )


def _with_companions(own: Ints, spares: Ints, classes: Ints) -> Ints:
    """A region with one sample of a class borrows a second from the ``spares``, if there is one."""
    sizes = np.bincount(classes[own], minlength=classes.max() + 1)
    wanted = np.setdiff1d(spares[sizes[classes[spares]] == 1], own)
    return np.append(own, wanted[np.unique(classes[wanted], return_index=True)[1]])


def warn_of_lone_samples(classes: Ints, labels: Sequence[Label]) -> None:
    """Name the classes that re-entry leaves with an empty subspace."""
    if lone := [
        repr(labels[number]) for number, size in enumerate(np.bincount(classes)) if size == 1
    ]:
        _log.warning(
            "Not learned, since the kernel of a class of one sample would be that sample: %s. "
            "Give a second sample, or use a tuned recipe",
            ", ".join(lone),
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
