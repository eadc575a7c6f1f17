"""Building a core for a device: its resources from synthesis, and its clock from routing."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from birdwing_golden.atomic import replacing
from birdwing_golden.cache import digest

from ..devices import find_device
from ..folder import CoreFolder
from ..gateware.verilog import axi_ports, to_verilog
from ..plan.estimate import Resources
from ..plan.fit import check_fits
from .harness import Harness
from .netlist import export, is_current, netlist_file
from .routing import claimed_mhz, placer, route, speed_grade
from .sources import Sources, own_files
from .synthesis import NETLIST, Xc7Counts, count, count_on_xc7, synthesise

_RESULT = "build.json"


@dataclass(frozen=True)
class Build:
    """A routed core. ``fmax_mhz`` is ``routed_mhz``, held to what the hard blocks allow.

    The resources are the core's own, without the harness that it was timed in. ``netlist`` is
    the core as it was routed. ``regenerated`` says that it did not come from the folder's Verilog.
    """

    device: str
    speed: int | None
    fmax_mhz: float
    routed_mhz: float
    samples_per_second: float
    latency_ns: float
    lut4: int
    flip_flops: int
    multipliers: int
    block_rams: int
    harness_lut4: int
    harness_flip_flops: int
    netlist: Path
    regenerated: bool
    single_port_rams: int = 0


def build(folder: CoreFolder, device: str, speed: int | None = None, seed: int = 1) -> Build:
    """Synthesise, place and route in ``folder/build/<device>``, unless nothing has changed."""
    chip, info = find_device(device), folder.info
    speed, sources = speed_grade(chip, speed), Sources.of(folder, chip)
    work, top = sources.work, f"{info.name}_harness"
    harness_text = to_verilog(Harness(info.name, "aclk", axi_ports(folder.plan)), top)
    key = digest(
        sources.key, harness_text, info.clocks_per_sample, info.latency_clocks, speed, seed
    )
    if (work / _RESULT).exists() and is_current(sources):
        saved = json.loads((work / _RESULT).read_bytes())
        if saved["key"] == key:
            return Build(**saved["build"], netlist=netlist_file(sources))

    files = sources.files | {"harness.v": harness_text}
    modules = synthesise(files, top, chip.family, work, apart=info.name)
    core, harness = count(modules[info.name]), count(modules[top])
    check_fits(folder.plan, folder.model, info.options, chip, core + harness)
    options = ["--freq", f"{chip.family.likely_mhz:g}", *placer(chip, core, frozen=info.frozen)]
    routed = route(chip, speed, work, seed=seed, options=options)
    (work / _RESULT).unlink(missing_ok=True)
    export(sources, json.loads((work / NETLIST).read_bytes())["modules"][info.name])
    fmax = claimed_mhz(routed, chip, speed, core)
    result = Build(
        chip.name,
        speed,
        fmax,
        routed,
        fmax * 1e6 / info.clocks_per_sample,
        1e3 * info.latency_clocks / fmax,
        **asdict(core),
        harness_lut4=harness.lut4,
        harness_flip_flops=harness.flip_flops,
        netlist=netlist_file(sources),
        regenerated=sources.regenerated,
    )
    figures = {name: value for name, value in asdict(result).items() if name != "netlist"}
    with replacing(work / _RESULT) as scratch:
        scratch.write_text(json.dumps({"key": key, "build": figures}, indent=2))
    return result


def synthesise_core(folder: CoreFolder, device: str) -> Resources:
    """The core's resources from synthesis alone, which works in ``folder/build/<device>``."""
    sources = Sources.of(folder, find_device(device))
    modules = synthesise(sources.files, sources.name, sources.device.family, sources.work)
    return count(modules[sources.name])


def count_xc7(folder: CoreFolder) -> Xc7Counts:
    """Yosys's counts for the folder's Verilog on a Xilinx 7-series part. No clock is claimed."""
    return count_on_xc7(own_files(folder), folder.info.name, folder.path / "build" / "xc7")
