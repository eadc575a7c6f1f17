"""From Verilog to a program, through Verilator and the C++ compiler.

Birdwing runs the compiler itself, where Verilator's makefile, which cocotb's runner uses, would
compile the runtime library and its headers again for each design, and refuse a path with a space.
"""

import json
import re
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from pathlib import Path

from joblib import cpu_count

from birdwing_golden.cache import cached, digest
from birdwing_golden.progress import task

from .tools import Verilator, run_tool

VERILATOR_FLAGS = (
    *("--cc", "--prefix", "Vtop", "--timing", "--timescale", "1ns/1ns"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style", "--x-assign", "fast", "--x-initial", "fast"),
    *("--output-split", "100000", "--output-split-cfuncs", "1000", "--output-groups", "0"),
)
COMPILER_FLAGS = ("-std=gnu++20", "-w", "-pipe", "-fcf-protection=none", "-DVM_TIMING=1")
FAST, SLOW = "-O1", "-O0"

_HEADERS = ("verilated.h", "verilated_dpi.h", "verilated_timing.h", "verilated_vpi.h")
_UNIT_BYTES = 2_000_000
_LIBRARIES = (
    ("-Wl,-U,__Z15vl_time_stamp64v,-U,__Z13sc_time_stampv,-U,_vlog_startup_routines",)
    if sys.platform == "darwin"
    else ("-pthread", "-latomic", "-ldl")
)


def verilate(
    tool: Verilator,
    arguments: Sequence[str | Path],
    cpp: Sequence[Path],
    link: Sequence[str | Path],
    scratch: Path,
    program: Path,
) -> None:
    """Build ``program`` from Verilator's ``arguments``, the files ``cpp`` and flags to ``link``."""
    with task("Translating the Verilog"):
        flags = *VERILATOR_FLAGS, "--make", "json", "-Mdir", "."
        run_tool(tool.program, *flags, *arguments, cwd=scratch)
    # Verilator escapes folders' names in a way that JSON forbids. Only files' names are used.
    made = json.loads(re.sub(rb"\\.", b"", (scratch / "Vtop.json").read_bytes()))
    include = Path(run_tool(tool.program, "--getenv", "VERILATOR_ROOT").strip(), "include")
    compiler = (
        *(tool.compiler, *COMPILER_FLAGS, f"-DVM_VPI={int('--vpi' in arguments)}"),
        *("-I", include, "-I", include / "vltstd"),
    )

    def listed(*kinds: str) -> list[Path]:
        files = (file for kind in kinds for file in made["sources"].get(kind, ()))
        return [scratch / Path(file).name for file in files]

    def shared(output: str, text: str, *flags: str) -> Path:
        """Compile what all designs have in common, once."""

        def fill(folder: Path) -> None:
            (folder / "shared").write_text(text)
            run_tool(*compiler, *flags, "shared", "-o", output, cwd=folder)

        key = digest(tool.version, list(map(str, compiler)), flags, text)
        return cached(f"runtime/{key}", fill) / output

    def library(file: Path) -> Path:
        return shared("shared.o", _including([file.name]), FAST, "-c", "-x", "c++")

    def unit(level: str, files: list[Path]) -> Path:
        header = shared("shared.gch", _including(_HEADERS), level, "-x", "c++-header")
        with tempfile.NamedTemporaryFile("w", dir=scratch, suffix=".cpp", delete=False) as out:
            out.write(_including([file.name for file in files]))
        run_tool(
            *(*compiler, level, "-include", header.with_suffix(""), "-I", scratch),
            *(f"-DVM_TRACE={int(made['options']['trace'])}", "-iquote", files[0].parent),
            *("-c", out.name, "-o", f"{out.name}.o"),
        )
        return Path(f"{out.name}.o")

    # Tracing runs for a few clocks only, so its code is not worth optimising.
    fast = [file for file in listed("classes_fast", "support_fast") if "Trace" not in file.name]
    slow = listed("classes_slow", "support_slow", "support_fast")
    slow = [file for file in slow if file not in fast]
    jobs = [
        *(partial(unit, FAST, files) for files in _units(fast)),
        *(partial(unit, SLOW, files) for files in _units(slow)),
        *(partial(unit, FAST, [file]) for file in cpp),
        *(partial(library, file) for file in listed("global")),
    ]
    pool = ThreadPoolExecutor(cpu_count())
    try:
        with task("Compiling the simulator", len(jobs)) as advance:
            futures = [pool.submit(job) for job in jobs]
            for future in as_completed(futures):
                future.result()
                advance(1)
    finally:
        pool.shutdown(cancel_futures=True)
    objects = [future.result() for future in futures]
    run_tool(tool.compiler, *objects, *link, *_LIBRARIES, "-s", "-o", program)


def _including(names: Sequence[str]) -> str:
    return "".join(f'#include "{name}"\n' for name in names)


def _units(files: list[Path]) -> list[list[Path]]:
    """Join small files, since each run of the compiler must first read the design's header."""
    units: list[list[Path]] = []
    room = 0
    for file in files:
        size = file.stat().st_size
        if size > room:
            units.append([])
            room = _UNIT_BYTES
        units[-1].append(file)
        room -= size
    return units
