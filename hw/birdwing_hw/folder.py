"""A core's folder: its Verilog, a copy of its model, and ``core.json``."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from pydantic import TypeAdapter, ValidationError

from birdwing_golden.atomic import check_folder
from birdwing_golden.errors import InputError
from birdwing_golden.network import model_file
from birdwing_golden.network.model import Model
from birdwing_golden.network.model_file import archive_bytes, load_model

from .frozen.plan import plan_frozen
from .info import CoreInfo, stream_keys
from .interface.image import Image, shape_id
from .names import check_name
from .plan.folded import FoldedPlan
from .plan.layout import restore
from .plan.options import CoreOptions
from .plan.ports import InletPlan
from .plan.schedule import Plan

INFO_FILE = "core.json"
MODEL_FILE = "model.bw"

CoreLike: TypeAlias = "CoreFolder | Path | str"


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
        """The model that the core starts with, once it is known to agree with ``core.json``."""
        info, model = self.info, load_model(self.path / MODEL_FILE)
        widths = max(info.input_bytes_per_beat, 1), max(info.output_bytes_per_beat, 1)
        for key, value in stream_keys(model, info.options.packed, *widths).items():
            if getattr(info, key) != value:
                raise self._mismatch(f"the key {key} of {INFO_FILE} has another value")
        return model

    @cached_property
    def plan(self) -> Plan:
        """As ``core.json`` records it. Only a frozen core, with no image, is planned again."""
        info, model = self.info, self.model
        if info.frozen:
            options = replace(
                info.options,
                bus_bytes=info.input_bytes_per_beat,
                result_bytes=info.output_bytes_per_beat,
            )
            return plan_frozen(model, options)
        inlet = InletPlan(
            model.intake, info.features, info.input_bytes_per_beat, info.options.packed
        )
        if info.signal:
            inlet = CoreOptions(bus_bytes=model.intake.word.bytes).inlet(model, 1)
            info = replace(info, clocks_per_sample=info.signal.interval)
        try:
            plan = restore(model, inlet, info)
        except InputError as error:
            raise self._mismatch(str(error)) from error
        if shape_id(plan) != info.shape_id:
            raise self._mismatch("it has another shape")
        return plan

    def image(self, model: Model) -> Image:
        """Lay ``model`` out for this core, or raise ``InputError`` saying why it does not fit."""
        if self.info.frozen or not isinstance(self.plan, FoldedPlan):
            raise InputError(
                f"{self.path} is a frozen core, whose weights are constants: "
                "generate a new core for another model"
            )
        return Image.of(self.plan, model)

    def _mismatch(self, how: str) -> InputError:
        return InputError(
            f"{self.path / MODEL_FILE} does not match its core: {how}. Generate the core again"
        )


def check_target(folder: Path, name: str, model: Model) -> bool:
    """Refuse a folder in which the user's own files are in a new core's way.

    Says whether the model must be written. An equal one stays, as it may be the user's own file.
    """
    try:
        there = archive_bytes(load_model(folder / MODEL_FILE), model_file.MODEL_FILE)
    except InputError:
        there = None
    needs_model = there != archive_bytes(model, model_file.MODEL_FILE)
    check_folder(folder, [f"{name}.v", INFO_FILE, *[MODEL_FILE] * needs_model])
    return needs_model
