"""Three kinds of core in a simulated LiteX SoC, whose RISC-V CPU runs their C drivers."""

import re
import sys
from itertools import starmap
from pathlib import Path

import numpy as np
import pytest
import ziglang
from litex.build.generic_platform import Pins
from litex.build.io import CRG
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.integration.common import get_mem_data
from litex.soc.integration.export import get_mem_header
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCCore
from litex.soc.interconnect import wishbone
from migen import Display, Finish, If

import birdwing
from birdwing.litex import INCLUDE, add_core
from birdwing_sim.design import Design
from birdwing_sim.simulators.tools import run_tool
from random_models import random_model, random_words
from signal_cores import noise, signal_model

HERE = Path(__file__).parent
LIBC_HEADERS = Path(ziglang.__file__).parent / "lib" / "libc" / "include"
LINK = """SECTIONS {
    .text 0 : { KEEP(*(.start)) *(.text*) *(.rodata*) *(.srodata*) }
    /DISCARD/ : { *(.eh_frame*) }
}"""


class Report(LiteXModule):
    """Prints each word that is written to it. A write to the next address ends the simulation."""

    def __init__(self):
        self.bus = bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")
        self.sync += [
            bus.ack.eq(bus.cyc & bus.stb & ~bus.ack),
            If(bus.ack, If(bus.adr[0], Finish()).Else(Display("word %d", bus.dat_w))),
        ]


def make_soc(cores, bus_standard):
    platform = SimPlatform("SIM", [("sys_clk", 0, Pins(1))])
    soc = SoCCore(
        platform,
        1_000_000,
        cpu_type="picorv32",
        bus_standard=bus_standard,
        integrated_rom_size=0x8000,
        with_uart=False,
        with_timer=False,
    )
    soc.crg = CRG(platform.request("sys_clk"))
    soc.report = Report()
    soc.bus.add_slave("report", soc.report.bus, SoCRegion(size=8, cached=False))
    for core in cores:
        add_core(soc, core)
    return soc


def c_array(declaration, values):
    sizes, items = "".join(f"[{size}]" for size in values.shape), str(values.tolist())
    return f"static const {declaration}{sizes} = {items.replace('[', '{').replace(']', '}')};\n"


def compile_firmware(soc, cores, arrays):
    """The ROM's words. Zig is here for its C compiler, which needs no root to install."""
    Path("inputs.h").write_text("".join(starmap(c_array, arrays.items())))
    Path("mem.h").write_text(get_mem_header(soc.bus.regions))
    Path("link.ld").write_text(LINK)
    zig = sys.executable, "-m", "ziglang"
    run_tool(
        *(*zig, "cc", "-target", "riscv32-freestanding", "-mcpu=generic_rv32+m", "-Os"),
        *("-std=c99", "-Wall", "-Wextra", "-Werror", "-ffunction-sections", "-Wl,--gc-sections"),
        *(f"-isystem{LIBC_HEADERS / part}" for part in ("riscv32-linux-musl", "generic-musl")),
        *("-T", "link.ld", "-I.", f"-I{INCLUDE}", *(f"-I{core.path}" for core in cores)),
        *(core.path / f"{core.info.name}_driver.c" for core in cores),
        *(HERE / "firmware.c", "-o", "firmware.elf"),
    )
    run_tool(*zig, "objcopy", "-O", "binary", "firmware.elf", "firmware.bin")
    return get_mem_data("firmware.bin", endianness="little")


def run_soc(soc, firmware):
    soc.init_rom("rom", firmware)
    soc.finalize()
    verilog = soc.platform.get_verilog(soc.get_fragment(), name="soc", regular_comb=False)
    verilog.write("soc.v")
    sources = [Path("soc.v"), *(Path(source[0]) for source in soc.platform.sources)]
    printed = run_tool(Design(sources, "soc").program([HERE / "clock.cpp"]))
    return [int(word) for word in re.findall(r"^word +(\d+)$", printed, re.MULTILINE)]


def reports(model, samples):
    """For each sample: no flag, then its class, member, score and margin as 32-bit words."""
    decisions = model.fixed.decide(samples)
    return (np.stack([np.zeros(len(samples), int), *decisions], axis=1) % 2**32).ravel().tolist()


@pytest.mark.parametrize("bus_standard", ["wishbone", "axi-lite"])
def test_the_cpu_classifies_loads_a_model_and_classifies_again(tmp_path, monkeypatch, bus_standard):
    monkeypatch.chdir(tmp_path)
    old, new, other = (random_model(seed=seed) for seed in range(3))
    sensor = signal_model("samples")
    cores = [
        birdwing.generate(old, "first", name="first", interval=24, bus_bytes=5),
        birdwing.generate(other, "frozen", name="frozen", frozen=True, bus_bytes=1, result_bytes=1),
        birdwing.generate(sensor, "sensor", name="sensor"),
    ]
    birdwing.export_image(cores[0], new, "new.bin")
    samples, soc = random_words(old, 8), make_soc(cores, bus_standard)
    recording = noise(sensor, 1, 14)
    arrays = {
        "uint8_t samples": samples,
        "uint8_t image_bytes": np.fromfile("new.bin", np.uint8),
        "int16_t recording": recording[0],
    }
    words = run_soc(soc, compile_firmware(soc, cores, arrays))
    assert "frozen" not in soc.bus.regions
    before, after = reports(old, samples), reports(new, samples)
    assert before != after
    loaded, too_short = [0, 0, 0], [1, 0, 0, 0, 0]
    others = reports(other, samples) + reports(sensor, sensor.words(recording))
    assert words == [0, *before, *loaded, *too_short, *after, *others]
