"""Continuous learning: new data becomes new members, and the earlier ones do not change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from ..arrays import Array, Ints
from ..committee.assembly import member_inputs, member_planes
from ..committee.growth import committee_of, with_members
from ..committee.loss import CommitteeLoss
from ..committee.regions import reference_functions, train_committee, warn_of_lone_samples
from ..errors import InputError
from ..network.guard import Guard
from ..network.guarded import guard_of, with_guard
from ..network.layer import Layer, Wiring
from ..network.model import Label, Model
from ..progress import task
from ..recipe import Recipe, Tuning
from ..train import labelled, random_source
from ..training.shaping import plane_wirings
from ..training.tuning import tune
from .base import Base, Pool, compact_words
from .guarding import held_checksum, hold_out, renew_guard

_SAMPLES_AT_ONCE = 2048
_RETUNING_RATE_SHARE = 0.3
"""A trained committee is tuned again at this share of its recipe's learning rate."""

_LEAST_STEPS = 1000
"""New members start at random, so they need this many even if the model's tuning stopped early."""

_MAX_DECAY = 0.03
_JITTER = 0.05
_FRESH = 0.5


@dataclass(frozen=True, eq=False)
class Learned:
    """A model that has learned or evolved, its new base, and how the integer model fared.

    ``errors`` counts the given samples that are still wrong. ``contradictions`` of those no model
    could get right, because the same input also has another label. ``rounds`` holds the errors
    after each round of evolution. ``remembered_*`` are accuracies on the earlier base.
    """

    model: Model
    base: Base | None
    accuracy_before: float
    accuracy_after: float
    errors: int
    contradictions: int
    rounds: tuple[int, ...] = ()
    remembered_before: float | None = None
    remembered_after: float | None = None


@dataclass(frozen=True, eq=False)
class Lesson:
    """Checked data for a committee. ``labels`` are the model's and then any new ones.

    ``model`` is without its ``guard``, so that an error is always a wrong class.
    """

    model: Model
    base: Base | None
    recipe: Recipe
    words: Ints
    labels: tuple[Label, ...]
    classes: Ints
    guard: Guard | None

    @classmethod
    def of(cls, model: Model, base: Base | None, x: Array, y: Array) -> "Lesson":
        readout, recipe = committee_of(model), Recipe.of(model.recipe, "the model's recipe")
        if recipe.prunes:
            raise InputError(
                "a frozen model is pruned to a size, so it cannot learn: "
                "train it again on all the data"
            )
        planes = plane_wirings(recipe, model.features.shape, model.network.outputs)
        if (
            model.network.wirings[-len(planes) :] != planes
            or readout.functions != recipe.committee.functions + (readout.kind == "centred")
            or not (recipe.tuning or len(model.records) == model.members)
        ):
            raise InputError("the model is damaged: it does not match its recipe")
        if base:
            base.check(model)
        x, labels, classes = labelled(x, y, model.classes)
        words, guard = compact_words(model, x), guard_of(model)
        return cls(with_guard(model, None), base, recipe, words, labels, classes, guard)

    def without(self, held: Ints) -> "Lesson":
        """The lesson less the samples at these positions."""
        words, classes = np.delete(self.words, held, axis=0), np.delete(self.classes, held)
        return replace(self, words=words, classes=classes)

    def member_inputs(self, words: Ints) -> Array:
        network = self.model.network
        front = network.layers[: -len(self.recipe.planes)]
        return member_inputs(words, front, network.word_step, self.recipe.committee.constant)

    @cached_property
    def contradicted(self) -> Array:
        """Marks each sample whose very words have another label more often, or as often."""
        firsts: dict[bytes, int] = {}
        rows = [firsts.setdefault(row.tobytes(), len(firsts)) for row in self.words]
        keys = np.array(rows) * len(self.labels) + self.classes
        pairs, counts = np.unique(keys, return_counts=True)
        commonest_first = pairs[np.argsort(-counts, kind="stable")]
        leaders = np.unique(commonest_first // len(self.labels), return_index=True)[1]
        return ~np.isin(keys, commonest_first[leaders])

    def wrong(self, model: Model) -> Array:
        return mistakes(model, self.words, self.classes)

    def outcome(self, model: Model, base: Base | None, before: Array, after: Array) -> Learned:
        """The report on ``model``, from which samples were wrong before and after."""
        old = self.base
        was, now = (
            _accuracy(mistakes(each, old.words, old.classes)) if old else None
            for each in (self.model, model)
        )
        return Learned(
            model,
            base,
            _accuracy(before),
            _accuracy(after),
            int(after.sum()),
            int(self.contradicted.sum()),
            remembered_before=was,
            remembered_after=now,
        )


def _accuracy(wrong: Array) -> float:
    return float(np.mean(~wrong))


def mistakes(model: Model, words: Ints, classes: Ints) -> Array:
    """Marks each sample to which the integer model gives the wrong class, before any guard."""
    model, answers = with_guard(model, None), []
    with task("Scoring", len(words)) as advance:
        for start in range(0, len(words), _SAMPLES_AT_ONCE):
            answers.append(model.fixed.decide(words[start : start + _SAMPLES_AT_ONCE]).classes)
            advance(len(answers[-1]))
    return np.asarray(np.concatenate(answers) != classes)


def learn(
    model: Model,
    base: Base | None,
    x: Array,
    y: Array,
    *,
    members: int | None = None,
    groups: Ints | None = None,
    seed: int = 0,
) -> Learned:
    """Append ``members`` that learn ``x`` and its labels ``y``, which may name new classes.

    By default a tuned model gains one member, and an untuned one a member for each region's worth
    of samples. Every earlier weight and scale stays as it is. A guard is set again, on the
    samples held out earlier and on some of these, which keep their ``groups`` whole.
    """
    lesson, rng = Lesson.of(model, base, x, y), random_source(seed)
    if members is not None and members < 1:
        raise InputError(f"learning adds at least one member, not {members}")
    guard, held = lesson.guard, list[Ints]()
    if guard:
        if not base or base.held is None:
            raise InputError(
                "a model with a guard needs its base to learn, since that holds the samples on "
                "which the guard is set. Put MODEL.base back, or train again"
            )
        positions = hold_out(lesson.classes, guard.accept, groups, rng)
        held = [base.held, lesson.words[positions]]
        guard = replace(
            guard,
            held=np.concatenate([guard.held, guard.samples + positions]),
            samples=guard.samples + len(lesson.words),
            checksum=held_checksum(held[1], guard.checksum),
        )
        lesson = lesson.without(positions)
    pool = Pool.of(base, lesson.words, lesson.classes)
    with threadpool_limits(1):
        if not (tuning := lesson.recipe.tuning):
            grown = _by_reentry(lesson, members, rng)
        elif base:
            grown = _by_tuning(lesson, pool, members or 1, tuning, rng)
        else:
            raise InputError(
                "a tuned model needs its base of remembered samples to learn, or it would forget "
                "what it knows. Training writes that beside the model, as MODEL.base. Put the file "
                "back, or make a new one with --evolve on all the data learned so far"
            )
    if guard:
        # With too few new samples to hold any out, those that were learned must pass.
        judges = [held[0], held[1] if len(held[1]) else lesson.words]
        earlier = [len(layer.weights) for layer in model.network.layers]
        grown = renew_guard(grown, guard, pool.words, pool.classes, judges, rng, earlier)
    kept = base and pool.base(grown, np.concatenate(held) if held else None, rng)
    return lesson.outcome(grown, kept, lesson.wrong(model), lesson.wrong(grown))


def _by_reentry(lesson: Lesson, members: int | None, rng: np.random.Generator) -> Model:
    """The paper's way: each new member sees its own region, and nothing else."""
    model, settings = lesson.model, lesson.recipe.committee
    learned = max(record.stop for record in model.records)
    regions = round(len(lesson.words) * model.members / max(learned, 1))
    count = members or min(max(regions, 1), settings.members)
    warn_of_lone_samples(lesson.classes, lesson.labels)
    trained, records = train_committee(
        lesson.member_inputs(lesson.words),
        lesson.classes,
        settings.model_copy(update={"members": count}),
        rng,
    )
    planes = member_planes(reference_functions(trained), lesson.recipe, model.features.shape)
    offsets = np.array([space.offset for member in trained for space in member.subspaces])
    grown = with_members(model, planes, [one.classes for one in trained], lesson.labels, offsets)
    later = (
        replace(one, start=one.start + learned, stop=one.stop + learned, base=one.base + learned)
        for one in records
    )
    return replace(grown, records=(*model.records, *later))


def _by_tuning(
    lesson: Lesson, pool: Pool, members: int, settings: Tuning, rng: np.random.Generator
) -> Model:
    """Each new member has a subspace for every class.

    The old members are frozen, so a new class could outscore them on their own samples. A new
    subspace for each old class lets tuning raise that class's score there again.
    """
    model, count = lesson.model, len(lesson.labels)
    functions = committee_of(model).functions
    wirings = plane_wirings(lesson.recipe, model.features.shape, members * count * functions)
    classes = [np.arange(count)] * members
    planes = _first_planes(model, wirings, np.concatenate(classes), rng)
    grown = with_members(model, planes, classes, lesson.labels)
    frozen = [len(layer.weights) for layer in model.network.layers]
    # The frozen members do not decay, so strong decay would keep the new ones from winning.
    decay, steps = min(settings.decay, _MAX_DECAY), max(settings.min_steps, _LEAST_STEPS)
    settings = settings.model_copy(update={"decay": decay, "min_steps": steps})
    return retune(grown, pool, pool.repeats(rng), settings, frozen, rng)


def retune(
    model: Model,
    pool: Pool,
    repeats: Ints,
    settings: Tuning,
    frozen: Sequence[int],
    rng: np.random.Generator,
) -> Model:
    """Tune a trained committee gently, on the pool's samples taken ``repeats`` times."""
    drawn = np.repeat(np.arange(len(repeats)), repeats)
    loss = CommitteeLoss(committee_of(model), pool.classes[drawn])
    gentle = settings.model_copy(update={"rate": settings.rate * _RETUNING_RATE_SHARE})
    return tune(model, pool.words[drawn], loss, gentle, rng, frozen=frozen)


def _first_planes(
    model: Model, wirings: Sequence[Wiring], classes: Ints, rng: np.random.Generator
) -> list[Layer]:
    """An old class's subspace starts beside its newest one, and a new class's at random."""
    readout = committee_of(model)
    newest = np.full(classes.max() + 1, -1)
    np.maximum.at(newest, readout.classes, np.arange(readout.subspaces))
    rows = (newest[classes, None] * readout.functions + np.arange(readout.functions)).ravel()
    known = (rows >= 0)[:, None, None]
    planes = []
    for wiring, old in zip(wirings, model.network.layers[-len(wirings) :], strict=True):
        noise = rng.normal(0, old.weights.std(), wiring.weight_shape) * wiring.connected
        weights = np.where(known, old.weights[rows] + _JITTER * noise, _FRESH * noise)
        bias = None if old.bias is None else old.bias[rows] * known[:, 0]
        planes.append(Layer(wiring, weights.astype(old.weights.dtype), bias))
    return planes
