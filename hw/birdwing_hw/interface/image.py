"""A model's image: the bus words that put it into one core."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from birdwing_golden.arrays import Array, Ints
from birdwing_golden.errors import InputError
from birdwing_golden.network.chain import FixedNetwork
from birdwing_golden.network.fixed_layer import LayerShape
from birdwing_golden.network.model import Model
from birdwing_golden.network.pyramids import with_outputs

from ..plan.folded import FoldedPlan
from ..plan.front_end import check_front, identity
from ..plan.readout import ReadoutPlan
from ..plan.serial import SerialPlan
from ..plan.store import StorePlan
from .serial_words import SHARED, serial_words


class _Fields(NamedTuple):
    """A store's fields as ``[row, lane]`` and, unless all are shared, each ``[row, group]``'s
    subspace."""

    values: Sequence[Ints]
    subspaces: Ints | None = None


@dataclass(frozen=True, eq=False)
class Image:
    """``banks`` holds each store's ``[bank, row]``, and ``bank_owners`` whose each word is.

    The first ``live`` subspaces answer. The words of the rest hold zero weights.
    """

    plan: FoldedPlan
    banks: dict[str, Ints]
    bank_owners: dict[str, Ints]
    live: int

    @classmethod
    def of(cls, plan: FoldedPlan, model: Model) -> "Image":
        """Lay ``model`` out, or raise ``InputError`` saying why it does not fit the core."""
        fixed = model.fixed
        check_front(plan.inlet.front, model.front)
        _check_fit(plan, fixed)
        fields = _serial(plan, fixed) if isinstance(plan, SerialPlan) else _pipelined(plan, fixed)
        if fixed.readout and isinstance(plan.tail, ReadoutPlan) and plan.tail.guard:
            fields["guard"] = _Fields(plan.tail.guard.thresholds(fixed.readout.readout.guard))
        banks, owners = {}, {}
        for name, (_, store) in plan.stores.items():
            banks[name] = store.pack(*fields[name].values)
            owners[name] = _owners(store, fields[name].subspaces)
        return cls(plan, banks, owners, fixed.readout.readout.subspaces if fixed.readout else 1)

    @cached_property
    def _table(self) -> Ints:
        """Owner, address and word, in the order of their owners."""
        columns = []
        for name, (first_bank, _) in self.plan.stores.items():
            bank, row = np.indices(self.banks[name].shape)
            address = self.plan.memory_start + 4 * ((first_bank + bank << self.plan.row_bits) + row)
            columns.append(
                np.stack([self.bank_owners[name], address, self.banks[name]]).reshape(3, -1)
            )
        table = np.concatenate(columns, axis=1)
        table = table[:, np.argsort(table[0], kind="stable")]
        return table[:, : np.searchsorted(table[0], self.live)]

    @property
    def addresses(self) -> Ints:
        """The byte address of each word that the model needs: shared ones first, then those of
        each subspace in turn."""
        return np.asarray(self._table[1])

    @property
    def words(self) -> Ints:
        return np.asarray(self._table[2])

    def words_before(self, subspace: int) -> int:
        """How many of the words the subspaces before ``subspace`` need."""
        return int(np.searchsorted(self._table[0], subspace))

    def model_id(self, live: int | None = None) -> int:
        """The checksum of the words that the first ``live`` subspaces need; by default, all."""
        count = self.words_before(self.live if live is None else live)
        return zlib.crc32(self.words[:count].astype("<u4").tobytes())


def shape_id(plan: FoldedPlan) -> int:
    """A checksum that differs between cores whose images cannot be exchanged."""
    numbers = [plan.inlet.features, plan.inlet.intake.bits, plan.inlet.intake.shift]
    numbers += [plan.inlet.intake.word.low, plan.inlet.intake.word.high, plan.row_bits]
    for first_bank, store in plan.stores.values():
        numbers += [first_bank, store.depth, store.lanes, store.groups, *store.fields]
    for piece in *plan.stages, plan.tail:
        digit_map = piece.folding.wiring.digit_map
        numbers += [*piece.folding.wiring.loops, *piece.folding.lanes]
        numbers += [*digit_map.shape, *digit_map.resized, *digit_map.digits, *digit_map.order]
    if isinstance(plan, SerialPlan):  # Its stores' fields do not show these.
        numbers += [stage.shape.weight.bits for stage in plan.stages]
        numbers += [one.words for one in plan.passes]
    words = [f"{stage.shape.activation}{stage.shape.output.bits}" for stage in plan.stages]
    words += [plan.tail.shape.kind] if isinstance(plan.tail, ReadoutPlan) else []
    words += [identity(plan.inlet.front)] if plan.inlet.front else []
    return zlib.crc32(" ".join([*map(str, numbers), *words]).encode())


def _pipelined(plan: FoldedPlan, fixed: FixedNetwork) -> dict[str, _Fields]:
    fields, tail = {}, plan.tail
    functions = fixed.readout.shape.functions if fixed.readout else 1
    for number, (stage, layer) in enumerate(zip(plan.stages, fixed.layers, strict=True)):
        folding, shape = stage.folding, stage.shape.wiring.weight_shape
        half = (1 << layer.shift) >> 1
        weights = _extend(layer.weights, shape[0])
        bias = _extend(layer.bias, shape[0]) + half - stage.input_offset * weights.sum(axis=-1)
        by_beat = by_step = None
        if stage.grows:
            subspace = np.repeat(np.arange(shape[0]) // functions, shape[1])
            by_beat = folding.by_beat(subspace, tail.capacity)[:, :: folding.lanes.positions]
            by_step = np.repeat(by_beat, folding.blocks.radix, axis=0)
        biases = folding.by_beat(bias)
        shifts = np.full_like(biases, layer.shift)
        fields[f"layer{number}_weights"] = _Fields([folding.by_step(weights)], by_step)
        fields[f"layer{number}_scales"] = _Fields([biases, shifts], by_beat)
    if isinstance(tail, ReadoutPlan):
        records = [tail.folding.by_beat(column) for column in _records(tail, fixed)]
        subspaces = tail.folding.by_beat(np.arange(tail.capacity), tail.capacity)
        fields["owners"] = _Fields(records, subspaces if tail.grows else None)
    return fields


def _serial(plan: SerialPlan, fixed: FixedNetwork) -> dict[str, _Fields]:
    records = np.zeros(plan.tail.capacity, np.int64)
    if isinstance(plan.tail, ReadoutPlan):
        for number, column in enumerate(_records(plan.tail, fixed)):
            records |= column << sum(plan.owner_fields[:number])
    words = serial_words(plan, fixed.layers, records)
    digits, owners, columns, negated = (field[:, None] for field in words)
    return {"weights": _Fields([digits], owners), "pattern": _Fields([columns, negated])}


def _records(tail: ReadoutPlan, fixed: FixedNetwork) -> list[Ints]:
    """The fields of ``tail.owners``, for every subspace that there is room for."""
    assert fixed.readout
    readout = fixed.readout.readout
    columns = readout.classes, readout.members, fixed.readout.offsets
    return [_extend(column, tail.capacity) for column in columns[: len(tail.owners.fields)]]


def _extend(array: Array, rows: int) -> Ints:
    extended = np.zeros((rows, *array.shape[1:]), np.int64)
    extended[: len(array)] = array
    return extended


def _owners(store: StorePlan, subspaces: Ints | None) -> Ints:
    """From the subspace of each ``[row, group]``, the owner of each ``[bank, row]``."""
    banks = len(store.bank_widths)
    if subspaces is None:
        return np.full((banks, store.depth), SHARED)
    return np.repeat(subspaces.T, banks // store.groups, axis=0)


def _check_fit(plan: FoldedPlan, fixed: FixedNetwork) -> None:
    def same(what: str, built: object, given: object) -> None:
        if built != given:
            raise InputError(f"the model does not fit this core: {what} is {given}, not {built}")

    same("its number of features", plan.inlet.features, fixed.inputs)
    same("its input format", plan.inlet.intake, fixed.intake)
    same("its number of layers", len(plan.stages), len(fixed.layers))
    tail, wirings = plan.tail, fixed.wirings
    built = tail.shape if isinstance(tail, ReadoutPlan) else None
    given = fixed.readout.shape if fixed.readout else None
    same("its readout", built and built.kind, given and given.kind)
    if fixed.readout and isinstance(tail, ReadoutPlan):
        readout = fixed.readout.readout
        if readout.guard and not tail.guard:
            raise InputError("the model does not fit this core: it has a guard, and the core none")
        same("its number of functions a subspace", tail.shape.functions, readout.functions)
        needed = max(
            readout.subspaces, int(readout.classes.max()) + 1, int(readout.members.max()) + 1
        )
        if needed > tail.capacity:
            raise InputError(
                f"the model does not fit this core: it has {needed} subspaces, and there is room "
                f"for {tail.capacity}. Generate a core with more spare members"
            )
        if readout.subspaces < tail.capacity:
            wirings = with_outputs(wirings, tail.capacity * readout.functions)
    for number, (stage, layer) in enumerate(zip(plan.stages, fixed.layers, strict=True)):
        shape = replace(layer.shape, wiring=wirings[number])
        same(f"layer {number}", _describe(stage.shape), _describe(shape))
        same(f"layer {number}'s digit map", stage.shape.wiring.digit_map, shape.wiring.digit_map)
    order = fixed.output_map.sources if fixed.output_map else np.arange(wirings[-1].outputs)
    if not np.array_equal(order, tail.folding.wiring.digit_map.sources):
        raise InputError("the model does not fit this core: its outputs come in another order")


def _describe(shape: LayerShape) -> str:
    channels, fanout, positions, radix = shape.wiring.loops
    return (
        f"{channels} x {positions} kernels of {radix} by {fanout} ({shape.activation}, "
        f"{shape.weight.bits}-bit weights, {shape.output.bits}-bit outputs)"
    )
