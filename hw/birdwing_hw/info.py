"""``core.json``: all that a sender, a script or a later Birdwing must know of a core."""

import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from birdwing_golden.arrays import Ints
from birdwing_golden.network.fixed_point import Format, narrow
from birdwing_golden.network.model import Label, Model
from birdwing_golden.network.schema import Schema

from .frames import Frame, port_of
from .interface.image import Image, shape_id
from .interface.registers import Register
from .plan.layout import Layout, record
from .plan.options import CoreOptions
from .plan.schedule import Plan

_GUARD_KEYS = "accept", "floor", "ceiling", "share", "share_bits"


@dataclass(frozen=True)
class SignalInfo:
    """Of a core for signals, whose sample is one beat, with a feature for each channel.

    A result is due after ``window`` samples and then at each ``hop`` or, with no hop, for each
    event. ``rate`` is the samples a second in training, and ``interval`` the classifier's own.
    """

    window: int
    hop: int | None
    rate: int | None
    interval: int


@dataclass(frozen=True, kw_only=True)
class CoreInfo:
    """The manual's page on integration explains each key. A key that a released version did not
    write has a default."""

    name: str
    verilog: list[str]
    frozen: bool = False
    classes: list[Label]
    schema: Schema | None = None
    guard: dict[str, int | float] | None = None
    signal: SignalInfo | None = None
    features: int
    feature_names: list[str] | None
    feature_bytes: int
    feature_signed: bool
    feature_offset: list[float] | None
    feature_gain: list[float] | None
    packed_bits: int | None = None
    packed_shift: int | None = None
    input_bytes_per_beat: int
    beats_per_sample: int
    clocks_per_sample: int
    latency_clocks: int
    wake_clocks: int = 0
    output_bytes_per_beat: int
    output_beats: int
    score_bytes: int | None
    outputs: int | None
    output_value_bytes: int | None
    output_step: float | None
    output_steps: list[float] | None = None
    address_bits: int
    registers: dict[str, int] = field(default_factory=dict)
    stores: dict[str, dict[str, Any]] = field(default_factory=dict)
    shape_id: int
    model_id: int
    live: int
    capacity: int
    lanes: list[tuple[int, int, int, int]] = field(default_factory=list)
    layout: Layout | None = None
    device: str | None
    options: CoreOptions

    @classmethod
    def of(
        cls, name: str, model: Model, plan: Plan, image: Image | None, options: CoreOptions
    ) -> "CoreInfo":
        """A frozen core has no ``image``."""
        widths, signal = (plan.port.beat_bytes, plan.outlet.frame.beat_bytes), None
        if front := model.front:
            hop = None if front.events else front.hop
            signal = SignalInfo(front.window, hop, front.rate, plan.interval)
        return cls(
            name=name,
            verilog=[f"{name}.v"],
            signal=signal,
            clocks_per_sample=plan.clocks_per_sample,
            latency_clocks=plan.latency,
            wake_clocks=plan.wake_clocks,
            address_bits=plan.address_bits,
            device=plan.device.name if plan.device else None,
            options=options,
            **stream_keys(model, options.packed, *widths),
            **(_memory_keys(image) if image else frozen_keys(model)),
        )

    @property
    def feature(self) -> Format:
        """What each feature is on the stream."""
        return Format(self.packed_bits or 8 * self.feature_bytes, self.feature_signed)

    @property
    def sample_frame(self) -> Frame:
        return Frame.of_features(self.features, self.feature, self.input_bytes_per_beat)

    @property
    def result_frame(self) -> Frame:
        width = self.output_bytes_per_beat
        if self.score_bytes:
            return Frame.of_decision(self.score_bytes, width)
        return Frame.of_values(self.outputs or 0, self.output_value_bytes or 0, width)

    @property
    def frame_beats(self) -> int:
        """The beats up to ``tlast`` that give one result: a sample's, or a whole clip's."""
        return self.signal.window if self.signal else self.beats_per_sample

    @property
    def banks(self) -> int:
        return sum(int(store["banks"]) for store in self.stores.values())

    def pack_samples(self, words: Ints) -> Ints:
        """Input words ``[sample, feature]`` as the bytes ``[sample, beat, byte]`` of frames.

        For signals each row is a recording, with the channels of each time side by side.
        """
        if self.signal:
            beats = self.sample_frame.pack(words.reshape(-1, self.features))
            return beats.reshape(len(words), -1, self.input_bytes_per_beat)
        if self.packed_bits:
            words = narrow(words.astype(np.int64), self.packed_shift or 0, self.feature)
        return self.sample_frame.pack(words)


def stream_keys(model: Model, packed: bool, input_bytes: int, output_bytes: int) -> dict[str, Any]:
    """The keys that follow from a model and the widths of the two streams."""
    (features, intake), fixed = port_of(model), model.fixed
    feature = intake.output if packed else intake.word
    guard = model.network.readout and model.network.readout.guard
    several_units = model.output_units is not None
    result = Frame.of_model(model, output_bytes)
    value_bytes = result.fields[-1].bits // 8
    return {
        "classes": list(model.classes),
        "schema": model.schema,
        "guard": guard and {key: getattr(guard, key) for key in _GUARD_KEYS},
        "features": features.count,
        "feature_names": None if features.names is None else list(features.names),
        "feature_bytes": intake.word.bytes,
        "feature_signed": intake.word.signed,
        "feature_offset": None if features.offset is None else features.offset.tolist(),
        "feature_gain": None if features.gain is None else features.gain.tolist(),
        "packed_bits": intake.bits if packed else None,
        "packed_shift": intake.shift if packed else None,
        "input_bytes_per_beat": input_bytes,
        "beats_per_sample": Frame.of_features(features.count, feature, input_bytes).beats,
        "output_bytes_per_beat": output_bytes,
        "output_beats": result.beats,
        "score_bytes": value_bytes if model.classes else None,
        "outputs": None if model.classes else fixed.outputs,
        "output_value_bytes": None if model.classes else value_bytes,
        "output_step": None if model.classes or several_units else fixed.layers[-1].step,
        "output_steps": model.output_steps.tolist() if several_units else None,
    }


def frozen_keys(model: Model) -> dict[str, Any]:
    """A frozen core's weights are part of its shape, so one checksum stands for both."""
    fixed, readout, checksum = model.fixed, model.network.readout, 0
    parts: list[Any] = [part for one in fixed.layers for part in (one.weights, one.bias, one.shift)]
    if readout and fixed.readout:
        parts += [readout.classes, readout.members, fixed.readout.offsets]
        parts += [getattr(readout.guard, key) for key in _GUARD_KEYS[1:] if readout.guard]
    for part in parts:
        checksum = zlib.crc32(np.asarray(part, "<i8").tobytes(), checksum)
    subspaces = readout.subspaces if readout else 1
    sizes = {"live": subspaces, "capacity": subspaces}
    return {"frozen": True, "shape_id": checksum, "model_id": checksum, **sizes}


def _memory_keys(image: Image) -> dict[str, Any]:
    plan = image.plan
    stores = {
        name: {
            "address": plan.memory_start + (4 * first_bank << plan.row_bits),
            "banks": len(store.bank_widths),
            "bank_stride": 4 << plan.row_bits,
            **asdict(store),
        }
        for name, (first_bank, store) in plan.stores.items()
    }
    return {
        "registers": {register.name: register.value for register in Register},
        "stores": stores,
        "shape_id": shape_id(plan),
        "model_id": image.model_id(),
        "live": image.live,
        **record(plan),
    }
