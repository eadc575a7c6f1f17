"""Running the YoWASP builds of Yosys, nextpnr and the bitstream packers."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from birdwing_golden.errors import CheckError

from ..devices import Device


def run_tool(package: str, tool: str, arguments: Sequence[str], folder: Path) -> None:
    """Run ``tool`` of ``yowasp_<package>`` in ``folder``, and keep its output in ``<tool>.log``.

    Name files relative to ``folder``: a YoWASP tool has a ``/tmp`` of its own.
    """
    program = f"import sys, yowasp_{package} as t; sys.exit(t.run_{tool}(sys.argv[1:]))"
    log = folder / f"{tool}.log"
    with log.open("w") as output:
        command = [sys.executable, "-P", "-c", program, *arguments]
        status = subprocess.run(command, cwd=folder, stdout=output, stderr=output, check=False)
    if status.returncode:
        lines = log.read_text(errors="replace").splitlines()
        errors = [line for line in lines if "ERROR" in line] or lines[-1:]
        raise CheckError(f"{tool} failed: {' '.join(errors[:2])} (see {log})")


def run_yosys(script: Sequence[str], folder: Path) -> None:
    (folder / "yosys.ys").write_text("\n".join(script) + "\n")
    run_tool("yosys", "yosys", ["-q", "yosys.ys"], folder)


def run_nextpnr(device: Device, arguments: Sequence[str], folder: Path) -> None:
    tool = f"nextpnr_{device.family.name}"
    run_tool(tool, tool, [device.flag, "--package", device.package, *arguments], folder)
