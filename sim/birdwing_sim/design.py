"""Verilog built for a simulator. An unchanged design comes from the cache."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from cocotb_tools import config

from birdwing_golden.cache import cached, digest, forget_oldest
from birdwing_golden.errors import InputError
from birdwing_golden.progress import task
from birdwing_golden.termination import ending_cleanly

from .simulators import verilator
from .simulators.tools import find_icarus, find_verilator, run_tool

Simulator: TypeAlias = Literal["verilator", "icarus"]

KEPT_BUILDS = 200


@dataclass(frozen=True)
class Design:
    """Verilog ``sources`` and their ``top`` module. The time unit defaults to a nanosecond.

    ``public`` holds name patterns for the top's signals that cocotb uses. Verilator optimises all
    others away. With ``trace``, the Verilog's ``$dumpvars`` works in Verilator too.
    """

    sources: Sequence[Path]
    top: str
    defines: Mapping[str, object] = field(default_factory=dict)
    public: Sequence[str] = ("*",)
    trace: bool = False

    def command(self, simulator: Simulator) -> list[str | Path]:
        """Build for cocotb, and give the command that starts the simulator."""
        if simulator == "icarus":
            return self._icarus()
        if simulator != "verilator":
            raise InputError(
                f"the simulator is {' or '.join(get_args(Simulator))}, not {simulator}"
            )
        main = config.share_dir / "lib" / "verilator" / "verilator.cpp"
        link = ["-Xlinker", "-rpath", "-Xlinker", str(config.libs_dir)]
        link += [f"-L{config.libs_dir}", "-lcocotbvpi_verilator"]
        return [self._verilator([main], link, vpi=True)]

    def program(self, cpp: Sequence[Path]) -> Path:
        """Build with Verilator and no cocotb: ``cpp`` holds ``main`` and includes ``Vtop.h``.

        Every file is compiled as C++. Headers may be listed too, so that an edit to one is seen.
        """
        return self._verilator([file.absolute() for file in cpp], [], vpi=False)

    @property
    def _options(self) -> list[str]:
        """What both simulators' command lines take alike."""
        return [
            *(f"-D{name}={value}" for name, value in self.defines.items()),
            *dict.fromkeys(f"-I{source.absolute().parent}" for source in self.sources),
        ]

    def _built(self, fill: Callable[[Path], None], *how: object) -> Path:
        for source in self.sources:
            if not source.is_file():
                raise InputError(f"the Verilog file {source} is missing")
        folders = dict.fromkeys(source.parent for source in self.sources)
        headers = [header for folder in folders for header in sorted(folder.glob("*.vh"))]
        key = digest(Path(__file__), *self.sources, *headers, self.top, dict(self.defines), *how)
        with ending_cleanly():
            folder = cached(f"builds/{key}", fill)
        forget_oldest("builds", KEPT_BUILDS)
        return folder / "simulator"

    def _icarus(self) -> list[str | Path]:
        tool = find_icarus()

        def fill(folder: Path) -> None:
            (folder / "options").write_text("+timescale+1ns/1ns\n")
            # Under later standards, a combinational case reads X until an input changes.
            flags = ["-g2005", "-f", "options", "-s", self.top, "-o", "simulator"]
            if (stages := tool.iverilog.parents[1] / "lib" / "ivl").is_dir():
                # iverilog hands the paths of its stages to a shell, unquoted.
                (folder / "stages").symlink_to(stages)
                flags += ["-Bstages", f"-BM{stages}"]
            sources = [source.absolute() for source in self.sources]
            with task("Compiling the simulator"):
                run_tool(tool.iverilog, *flags, *self._options, *sources, cwd=folder)

        built = self._built(fill, repr(tool))
        return [tool.vvp, "-n", "-m", config.lib_entry("vpi", "icarus"), built]

    def _verilator(self, cpp: list[Path], link: list[str], *, vpi: bool) -> Path:
        tool = find_verilator()
        flags = ["--top-module", self.top, *["--vpi"] * vpi, *["--trace-vcd"] * self.trace]
        control = "`verilator_config\n" + "".join(
            f'public_flat_rw -module "{self.top}" -var "{pattern}"\n'
            for pattern in self.public
            if vpi
        )

        def fill(folder: Path) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as name:
                scratch = Path(name)
                (scratch / "public.vlt").write_text(control)
                arguments: list[str | Path] = [*flags, *self._options, scratch / "public.vlt"]
                arguments += [source.absolute() for source in self.sources]
                compiled = [file for file in cpp if file.suffix not in (".h", ".hpp")]
                verilator.verilate(tool, arguments, compiled, link, scratch, folder / "simulator")

        code = Path(verilator.__file__), version("cocotb")
        return self._built(fill, repr(tool), *code, flags, control, link, *cpp)
