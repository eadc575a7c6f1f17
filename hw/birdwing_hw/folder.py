"""A core's folder: its Verilog, a copy of its model, and ``core.json``."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import TypeAdapter, ValidationError

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Label, Model
from birdwing_golden.network.model_file import load_model

from .devices import find_device
from .interface.image import Image, shape_id
from .interface.registers import Register
from .names import check_name
from .plan.readout import ReadoutPlan
from .plan.schedule import Plan
from .plan.search import CoreOptions, assemble

INFO_FILE = "core.json"
MODEL_FILE = "model.bw"

CoreLike: TypeAlias = "CoreFolder | Path | str"


@dataclass(frozen=True)
class CoreInfo:
    """The content of ``core.json``. The manual's page on integration explains each key."""

    name: str
    verilog: list[str]
    classes: list[Label]
    features: int
    feature_names: list[str] | None
    feature_bytes: int
    feature_signed: bool
    feature_offset: list[float] | None
    feature_gain: list[float] | None
    input_bytes_per_beat: int
    beats_per_sample: int
    clocks_per_sample: int
    latency_clocks: int
    output_bytes_per_beat: int
    output_beats: int
    score_bytes: int | None
    outputs: int | None
    output_value_bytes: int | None
    output_step: float | None
    address_bits: int
    registers: dict[str, int]
    stores: dict[str, dict[str, Any]]
    shape_id: int
    model_id: int
    live: int
    capacity: int
    lanes: list[tuple[int, int, int, int]]
    device: str | None
    options: CoreOptions

    @classmethod
    def of(cls, name: str, model: Model, image: Image, options: CoreOptions) -> "CoreInfo":
        plan, features = image.plan, model.features
        classifies = isinstance(plan.tail, ReadoutPlan)
        stores = {
            store_name: {
                "address": plan.memory_start + (4 * first_bank << plan.row_bits),
                "banks": len(store.bank_widths),
                "bank_stride": 4 << plan.row_bits,
                **asdict(store),
            }
            for store_name, (first_bank, store) in plan.stores.items()
        }
        return cls(
            name=name,
            verilog=[f"{name}.v"],
            classes=list(model.classes),
            features=features.count,
            feature_names=None if features.names is None else list(features.names),
            feature_bytes=model.intake.word.bytes,
            feature_signed=model.intake.word.signed,
            feature_offset=None if features.offset is None else features.offset.tolist(),
            feature_gain=None if features.gain is None else features.gain.tolist(),
            input_bytes_per_beat=plan.inlet.beat_bytes,
            beats_per_sample=plan.inlet.beats,
            clocks_per_sample=plan.interval,
            latency_clocks=plan.latency,
            output_bytes_per_beat=plan.tail.beat_bytes,
            output_beats=plan.tail.beats,
            score_bytes=plan.tail.value_bytes if classifies else None,
            outputs=None if classifies else model.network.outputs,
            output_value_bytes=None if classifies else plan.tail.value_bytes,
            output_step=None if classifies else model.fixed.layers[-1].step,
            address_bits=plan.address_bits,
            registers={register.name: register.value for register in Register},
            stores=stores,
            shape_id=shape_id(plan),
            model_id=image.model_id(),
            live=image.live,
            capacity=plan.tail.capacity,
            lanes=[piece.folding.lanes for piece in (*plan.stages, plan.tail)],
            device=plan.device.name if plan.device else None,
            options=options,
        )


@dataclass(frozen=True)
class CoreFolder:
    path: Path
    info: CoreInfo

    @classmethod
    def open(cls, path: CoreLike) -> "CoreFolder":
        """Read a folder that ``generate`` wrote, or raise ``InputError`` saying what is wrong."""
        if isinstance(path, CoreFolder):
            return path
        file = Path(path) / INFO_FILE
        try:
            info = TypeAdapter(CoreInfo).validate_json(file.read_bytes())
        except OSError as error:
            raise InputError(f"{path} is not a core's folder: {file}: {error.strerror}") from error
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{part}: " for part in first["loc"])
            raise InputError(f"{file} is damaged: {where}{first['msg']}") from error
        check_name(info.name)
        for name in info.verilog or [f"{info.name}.v"]:
            if not info.verilog or Path(name).name != name or not (Path(path) / name).is_file():
                raise InputError(f"{path} lacks its Verilog file {name}: generate the core again")
        return cls(Path(path), info)

    @property
    def verilog(self) -> list[Path]:
        return [self.path / name for name in self.info.verilog]

    @cached_property
    def model(self) -> Model:
        return load_model(self.path / MODEL_FILE)

    @cached_property
    def plan(self) -> Plan:
        info = self.info
        try:
            plan = assemble(
                self.model,
                info.clocks_per_sample,
                max(info.input_bytes_per_beat // self.model.intake.word.bytes, 1),
                info.lanes,
                info.capacity,
                find_device(info.device) if info.device else None,
            )
            if shape_id(plan) != info.shape_id:
                raise InputError("it has another shape")
        except InputError as error:
            raise InputError(
                f"{self.path / MODEL_FILE} does not match its core: {error}"
            ) from error
        return plan
