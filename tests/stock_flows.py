"""Yosys's own synthesis scripts, as a user would run them, and a bench on the netlist they give."""

import os
import re
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from jinja2 import Template

import birdwing
from birdwing_golden.errors import CheckError, InputError
from birdwing_hw.devices import DEVICES, ECP5, GOWIN, ICE40
from birdwing_hw.flow.models import own_models, with_models
from birdwing_hw.flow.yowasp import run_yosys
from birdwing_sim.simulators.tools import find_icarus, installed
from random_models import random_model
from signal_cores import FRONTS, signal_model

KINDS = "folded", "serial", "frozen", "signal"
YOSYSES = "bundled", "other"
"""The other is ``BIRDWING_OTHER_YOSYS``, or the one on PATH, or else conda-forge's."""

_XILINX_RAMS = Template(Path(__file__).with_name("xilinx_block_rams.v.j2").read_text()).render()
FLOWS = {
    "synth_ice40": (ICE40.tools.library, ""),
    "synth_ice40 -dsp": (ICE40.tools.library, ""),
    "synth_ecp5": (ECP5.tools.library, own_models(ECP5)),
    "synth_xilinx": ("+/xilinx/cells_sim.v", _XILINX_RAMS),
    "synth_gowin": (GOWIN.tools.library, own_models(GOWIN)),
}
"""Yosys's models of the cells, and our own for those that it leaves empty."""


def other_yosys():
    found = shutil.which(os.environ.get("BIRDWING_OTHER_YOSYS", "yosys"))
    assert found or "BIRDWING_OTHER_YOSYS" not in os.environ, "BIRDWING_OTHER_YOSYS is no program"
    return Path(found or installed("yosys", "0.69", "BIRDWING_OTHER_YOSYS") / "yosys").resolve()


def is_sound(flow, yosys):
    """Before 0.38, ``synth_gowin`` miswires every 18-bit RAM's address, whatever the design."""
    if flow != "synth_gowin" or yosys == "bundled":
        return True
    banner = subprocess.check_output([other_yosys(), "-V"], text=True)
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", banner).groups())) >= (0, 38)


def synthesise(source, top, flow, yosys, folder):
    """Write ``cells.v``, and ``netlist.v`` with their models. The source is Verilog or RTLIL."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, folder)
    library, own = FLOWS[flow]
    script = [
        f"{'read_rtlil' if source.suffix == '.il' else 'read_verilog'} {source.name}",
        f"{flow} -top {top}",
        "write_verilog -noattr cells.v",
        "design -reset",
        "read_verilog cells.v",
        *with_models(library, own, top, folder),
        "write_verilog -noattr netlist.v",
    ]
    if yosys == "bundled":
        run_yosys(script, folder)
    else:
        _run([other_yosys(), "-qp", "; ".join(script)], folder)
    with (folder / "netlist.v").open("a") as netlist:
        netlist.write(own)


def verdict(bench, folder):
    """The line of PASS or FAIL that ``bench`` prints on the netlist in ``folder``."""
    icarus = find_icarus()
    sources = [bench.absolute(), "netlist.v"]
    _run([icarus.iverilog, "-g2005", "-s", bench.stem, "-o", "bench", *sources], folder)
    done = subprocess.run([icarus.vvp, "-n", "bench"], cwd=folder, capture_output=True, text=True)
    found = re.search(r"(PASS|FAIL).*", done.stdout)
    return found[0] if found else f"FAIL: {done.stdout}{done.stderr}"


def check_core(core, flow, yosys, folder):
    """What the core's own test bench says of its netlist."""
    synthesise(core.verilog[0], core.info.name, flow, yosys, folder)
    return verdict(core.path / f"{core.info.name}_tb.v", folder)


def _run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert not done.returncode, (done.stdout + done.stderr)[-2000:]


def drawn_core(rng, folder, kind="folded", scale=1):
    """One of the ``KINDS`` of core, in a random shape, for a random device or none. ``scale``
    deepens a folded core's RAMs."""
    size = {"folded": 12 * scale, "signal": 12}.get(kind, 6)
    while True:
        shared = int(rng.integers(2, 6)), int(rng.integers(1, 4))
        shape = {
            "features": int(rng.integers(3, size)),
            "shared": [shared] * int(rng.integers(2)),
            "planes": [int(rng.integers(2, 9))] * int(rng.integers(1, 3)),
            "classes": int(rng.integers(2, 3 + scale)),
            "members": int(rng.integers(1, 3)),
            "functions": int(rng.integers(1, 3 + scale)),
            "kind": rng.choice(["energy", "energy", "centred", "maximum", None]),
            "activation": rng.choice(["relu", "linear", "sigmoid"]),
            "word": (8, bool(rng.integers(2))),
            "input_bits": int(rng.integers(1, 9)),
            "weight_bits": int(rng.integers(2, 9)),
            "output_bits": int(rng.choice([4, 5, 6, 7, 8, 10, 12, 19])),
            "seed": int(rng.integers(1000)),
        }
        if kind != "folded":
            shape |= {"members": 1, "output_bits": min(shape["output_bits"], 6)}
        with suppress(CheckError, InputError):
            if kind == "signal":
                del shape["features"], shape["word"]
                model = signal_model(rng.choice(list(FRONTS)), **shape)
            else:
                model = random_model(**shape)
            options = {
                "frozen": {"frozen": True},
                "serial": {"interval": 4 * model.network.macs + 100},
            }.get(kind, {"interval": max(model.network.macs // int(rng.integers(2, 9)), 4)})
            return birdwing.generate(model, folder, device=rng.choice([None, *DEVICES]), **options)
