"""Programming a board with openFPGALoader."""

import shutil

from birdwing_golden.cache import digest
from birdwing_golden.errors import InputError
from birdwing_golden.progress import task
from birdwing_hw.folder import CoreFolder, CoreLike
from birdwing_sim.simulators.tools import run_tool

from .catalogue import find_board


def program_board(core: CoreLike, board: str, *, loader_board: str | None = None) -> None:
    """Send the bitstream that ``build_board`` wrote. The board then holds the folder's model.

    ``loader_board`` replaces openFPGALoader's name for the board, as another revision may need.
    """
    core, target = CoreFolder.open(core), find_board(board)
    bitstream, stamp = target.bitstream(core), target.stamp(core)
    if not bitstream.is_file():
        raise InputError(f"there is no {bitstream}: make it with build --board {target.name}")
    if not stamp.is_file() or stamp.read_bytes() != digest(*core.verilog).encode():
        raise InputError(f"{bitstream} is of an earlier core: run build --board {target.name}")
    if not (loader := shutil.which("openFPGALoader")):
        raise InputError(
            "programming a board needs openFPGALoader on PATH. Debian, Ubuntu and Homebrew "
            "call its package openfpgaloader"
        )
    where = "--write-flash" if target.flash_only else "--write-sram"
    with task("Programming the board"):
        run_tool(loader, "--board", loader_board or target.loader_name, where, bitstream.absolute())
