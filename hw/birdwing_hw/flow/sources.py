"""The Verilog that goes to synthesis, and the key by which its results are kept."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from birdwing_golden.cache import digest

from ..devices import ICE40, Device
from ..folder import CoreFolder
from ..gateware.core import Core
from ..gateware.verilog import AxiCore, to_verilog
from ..plan.estimate import on_device
from ..plan.fit import check_fits
from .yowasp import versions

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Sources:
    """A core's Verilog for a ``device``, by file name. It is the folder's own, which ``simulate``
    checks, unless it is ``regenerated``."""

    name: str
    device: Device
    work: Path
    files: dict[str, str]
    regenerated: bool

    @classmethod
    def of(cls, folder: CoreFolder, device: Device) -> "Sources":
        """A core that was planned for another device is written again, with the same schedule and
        this device's share of hard blocks. One that cannot fit is refused."""
        name, plan, files = folder.info.name, on_device(folder.plan, device), own_files(folder)
        check_fits(plan, folder.model, folder.info.options)
        work, why = folder.path / "build" / device.name, None
        if plan is not folder.plan:
            why = f"it was generated for {folder.info.device or 'no device'}"
        elif device.family is ICE40 and _has_unpadded_rams(files["core0.v"]):
            why = "it is from an earlier Birdwing, whose RAMs Yosys would damage"
        if why:
            text = to_verilog(AxiCore(Core(plan, folder.model)), name)
            if not files["core0.v"].endswith(text):
                _log.warning(
                    "This is not the Verilog that is in %s: %s, so it was written again for %s. "
                    "To build what you simulate, generate it with --device %s; or check the "
                    "result with simulate --netlist %s",
                    *(folder.path, why, device.name, device.name, device.name),
                )
                return cls(name, device, work, {"core0.v": text}, regenerated=True)
        return cls(name, device, work, files, regenerated=False)

    @cached_property
    def key(self) -> str:
        """Covers all that shapes the netlist: the Verilog, the device, the tools and this flow."""
        flow = sorted(Path(__file__).parent.glob("*.py"))
        return digest(self.name, self.files, self.device, *versions(self.device.family), *flow)


def own_files(folder: CoreFolder) -> dict[str, str]:
    return {f"core{n}.v": path.read_text(encoding="utf-8") for n, path in enumerate(folder.verilog)}


def _has_unpadded_rams(verilog: str) -> bool:
    """Version 0.1 wrote loadable RAMs with no barrier, and did not pad them."""
    return 'ram_style = "block"' in verilog and "_barrier" not in verilog
