"""Committee re-entry: the committee's errors go to their owners, which run re-entry again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, Floats, Ints
from ..committee.assembly import member_planes
from ..committee.growth import committee_of
from ..committee.member import Member, score
from ..committee.regions import committee_readout, reference_functions, train_members
from ..committee.subspace import unit_energy
from ..errors import InputError
from ..network.model import MemberRecord, Model
from ..recipe import Committee
from .learn import Lesson

_NEAR_TIES = 2048
_PROBES = 64
_SAME_SCORE = 1e-3


class CommitteeReentry:
    """An untuned committee's members, restored from their records and the data that they learned.

    The members' own scores are far cheaper than the integer model, and agree with it except near
    a tie. So it only judges the nearest ties, and samples on which the two have ever differed.
    """

    def __init__(self, lesson: Lesson) -> None:
        self.lesson, self.records = lesson, list(lesson.model.records)
        self.readout = committee_of(lesson.model)
        if (learned := max(record.stop for record in self.records)) != len(lesson.words):
            raise InputError(
                f"evolving needs everything learned so far, in order: that is {learned:,} samples, "
                f"and the data has {len(lesson.words):,}"
            )
        self.inputs = lesson.member_inputs(lesson.words)
        self.members = self._restored()
        self.unit = unit_energy(self.inputs)
        self.scores = score([one for each in self.members for one in each.subspaces], self.unit)
        self.owners = self._owners()

    def rounds(self, wrong: Array) -> Iterator[tuple[Model, Array]]:
        """Each round's model and the samples that it gets wrong, from those wrong at first."""
        words, classes = self.lesson.words, self.lesson.classes
        judged = wrong != (self.readout.decide(self.scores).classes != classes)
        while True:
            self._reenter(wrong & ~self.lesson.contradicted)
            model, decisions = self._model(), self.readout.decide(self.scores)
            wrong = decisions.classes != classes
            asked = np.union1d(np.flatnonzero(judged), np.argsort(decisions.margins)[:_NEAR_TIES])
            exact = model.fixed.decide(words[asked]).classes != classes[asked]
            judged[asked] |= exact != wrong[asked]
            wrong[asked] = exact
            yield model, wrong

    def _reenter(self, wrong: Array) -> None:
        numbers = np.unique(self.owners[wrong]).tolist()
        owned = [self.owners == number for number in numbers]
        bases = [
            np.append(self.records[number].base, np.flatnonzero(own & wrong))
            for number, own in zip(numbers, owned, strict=True)
        ]
        regions = [
            np.union1d(np.flatnonzero(own & ~self.lesson.contradicted), base)
            for own, base in zip(owned, bases, strict=True)
        ]
        trained = self._train(regions, bases, self.lesson.recipe.committee)
        for number, region, member in zip(numbers, regions, trained, strict=True):
            record, base = self.records[number], region[member.base]
            grown = self._class_sizes(base) != self._class_sizes(record.base)
            changed = np.flatnonzero(grown[member.classes])
            rows = np.flatnonzero(self.readout.members == number)[changed]
            self.scores[rows] = score([member.subspaces[place] for place in changed], self.unit)
            self.members[number] = member
            self.records[number] = replace(record, base=base, errors=record.errors + member.errors)

    def _class_sizes(self, base: Ints) -> Ints:
        return np.bincount(self.lesson.classes[base], minlength=len(self.lesson.labels))

    def _train(
        self, regions: Sequence[Ints], bases: Sequence[Ints], settings: Committee
    ) -> list[Member]:
        jobs = [
            (self.inputs[region], self.lesson.classes[region], np.searchsorted(region, base))
            for region, base in zip(regions, bases, strict=True)
        ]
        return train_members(jobs, settings)

    def _restored(self) -> list[Member]:
        """Fit each member to its recorded base again, which must give the model's own scores."""
        lesson, bases = self.lesson, [record.base for record in self.records]
        if not all(_is_inside(record) for record in self.records):
            raise InputError("the model is damaged: a member's base lies outside its region")
        once = lesson.recipe.committee.model_copy(update={"max_steps": 1})
        members = self._train([np.unique(base) for base in bases], bases, once)
        if np.array_equal(committee_readout(members).classes, self.readout.classes):
            probes = np.linspace(0, len(self.inputs) - 1, _PROBES).astype(np.intp)
            restored = _float_scores(self._model(members), lesson.words[probes])
            recorded = _float_scores(lesson.model, lesson.words[probes])
            if np.median(np.abs(restored - recorded)) <= _SAME_SCORE * np.abs(recorded).mean():
                return members
        raise InputError(
            "evolving needs everything learned so far, in order, and this data is not that: "
            "the members do not come out of it"
        )

    def _owners(self) -> Ints:
        """Each sample's member. Where regions overlap, it is the one that knows the sample best."""
        classes, places = self.lesson.classes, np.arange(len(self.inputs))
        owners, best = np.zeros_like(places), np.full(len(places), -np.inf)
        for row, number in enumerate(self.readout.members.tolist()):
            record, scores = self.records[number], self.scores[row]
            inside = (record.start <= places) & (places < record.stop)
            better = inside & (classes == self.readout.classes[row]) & (scores > best)
            owners[better], best[better] = number, scores[better]
        if np.isinf(best).any():
            raise InputError(
                f"evolving needs everything learned so far, in order, but sample "
                f"{np.argmin(best) + 1} has a class that its member has never seen"
            )
        return owners

    def _model(self, members: Sequence[Member] = ()) -> Model:
        model, members = self.lesson.model, members or self.members
        functions, network = reference_functions(members), model.network
        planes = member_planes(functions, self.lesson.recipe, model.features.shape)
        layers = (*network.layers[: -len(planes)], *planes)
        network = replace(network, layers=layers, readout=committee_readout(members))
        return replace(model, network=network, records=tuple(self.records))


def _is_inside(record: MemberRecord) -> bool:
    base = record.base
    usable = base.dtype.kind == "i" and base.ndim == 1 and base.size
    return bool(usable and 0 <= record.start <= base.min() and base.max() < record.stop)


def _float_scores(model: Model, words: Ints) -> Floats:
    x, *_, y = model.network.trace(words)
    return committee_of(model).scores(y, x)
