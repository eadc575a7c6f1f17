"""Where the simulators are: the user's own, or pinned ones that install themselves."""

import logging
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from birdwing_golden.cache import cache_folder, cached, digest
from birdwing_golden.errors import CheckError, InputError
from birdwing_golden.progress import task
from birdwing_golden.termination import ending_cleanly

VERILATOR_VERSION = "5.052"
ICARUS_VERSION = "13_0"


@dataclass(frozen=True)
class Verilator:
    """Verilator, and the C++ compiler for what it writes. ``version`` names both."""

    program: Path
    compiler: Path
    version: str


@dataclass(frozen=True)
class Icarus:
    """Icarus Verilog's compiler and its runtime."""

    iverilog: Path
    vvp: Path
    version: str


def find_verilator() -> Verilator:
    """``BIRDWING_VERILATOR`` with the compiler ``CXX`` if that is set, or else the pinned one."""
    variable = "BIRDWING_VERILATOR"
    program, compiler = _own(variable), None
    if not program:
        # The `verilator` beside it is a wrapper, which would need Perl on PATH.
        program = installed("verilator", VERILATOR_VERSION, variable) / "verilator_bin"
        compiler = next(program.parent.glob("*-c++"), None)
    compiler = compiler or _own("CXX") or _program("c++", "Verilator needs a C++ compiler")
    version = run_tool(program, "--version") + run_tool(compiler, "--version")
    return Verilator(program, compiler, version)


def find_icarus() -> Icarus:
    """``BIRDWING_IVERILOG`` and the ``vvp`` beside it if that is set, or else the pinned one."""
    variable = "BIRDWING_IVERILOG"
    iverilog = _own(variable) or installed("iverilog", ICARUS_VERSION, variable) / "iverilog"
    vvp = _program(str(iverilog.with_name("vvp")), "Icarus needs vvp beside iverilog")
    return Icarus(iverilog, vvp, run_tool(vvp, "-V"))


def run_tool(*command: str | Path, cwd: Path | None = None) -> str:
    """Run a tool and return what it printed. A failure raises ``CheckError`` with its words."""
    done = subprocess.run(
        command,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        words = "\n".join(done.stdout.splitlines()[:20])
        raise CheckError(f"{Path(command[0]).name} failed with status {done.returncode}:\n{words}")
    return done.stdout


def _program(name: str, why: str) -> Path:
    if not (found := shutil.which(name)):
        raise InputError(f"{why}, but there is no program {name}")
    return Path(found).absolute()


def _own(variable: str) -> Path | None:
    name = os.environ.get(variable)
    return _program(name, f"{variable} is set") if name else None


def installed(package: str, version: str, variable: str) -> Path:
    """The folder of a conda-forge package's programs, in whose place ``variable`` names one's own.

    It never goes on PATH: it holds a Python of its own.
    """

    # Installed programs hold their own path, so a cache that has moved must install again.
    place = digest(str(cache_folder()), platform.system(), platform.machine())[:8]
    install = partial(_install, package, version, variable)
    return cached(f"tools/{package}-{version}-{place}", install) / "bin"


def _install(package: str, version: str, variable: str, folder: Path) -> None:
    from .conda_settings import conda_forge  # Here, since only a first use needs its parsers.

    source = conda_forge()
    origin = _without_secrets(", ".join(source.channels))
    logging.getLogger(__name__).warning(
        "First use: installing %s %s from %s into %s", package, version, origin, folder
    )
    module = "birdwing_sim.simulators.installer"
    with (
        ending_cleanly(),
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [sys.executable, "-Pm", module, str(folder), f"{package}=={version}"],
            env=os.environ | source.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as child,
    ):
        assert child.stdin and child.stdout
        try:
            with child.stdin:
                child.stdin.write("\n".join(source.channels))
            amounts = map(int, child.stdout)
            with task(f"Installing {package}", next(amounts, None)) as advance:
                for amount in amounts:
                    advance(amount)
            child.wait()
        finally:
            child.kill()
        if child.returncode:
            log.seek(0)
            raise InputError(
                f"cannot install {package} {version} from {origin}: "
                f"{_without_secrets(log.read().strip())}\n"
                f"To use your own, set {variable} to its program."
            )
    _escape_in_specs(folder)


def _without_secrets(text: str) -> str:
    """Drop the passwords and the tokens, ``/t/TOKEN/``, from the channel addresses in ``text``."""
    return re.sub(r"(?<=://)[^/\s]*@|/t/[^/\s]+(?=/)", "", text)


def _escape_in_specs(folder: Path) -> None:
    """GCC's package puts its folder into GCC's link command, where a space would split it."""
    path = os.fsencode(folder)
    escaped = re.sub(rb"[\s%|\\]", rb"\\\g<0>", path)
    for specs in folder.glob("lib/gcc/*/*/specs"):
        specs.write_bytes(specs.read_bytes().replace(path, escaped))
