"""RAMs of awkward shapes keep their content through Yosys's own scripts."""

import re
from collections import Counter

import numpy as np
import pytest
from amaranth import Cat, Const, Module
from amaranth.back import rtlil
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

import stock_flows
from birdwing_hw.devices import ECP5, ICE40
from birdwing_hw.flow.synthesis import synthesise
from birdwing_hw.gateware.ram import WritePort, ram, single_port_ram, whole_blocks
from birdwing_hw.gateware.verilog import to_verilog
from birdwing_hw.plan.estimate import Allotment
from birdwing_hw.plan.parts import RAM_LATENCY, RamShape

BENCH = """
module bench;
  reg clk = 0, write = 0, failed = 0;
  reg [11:0] address = 0;
  reg [63:0] data = 0;
  wire [{width}-1:0] rows;
  reg [{width}-1:0] wanted [0:{count}-1], known [0:{count}-1];
  integer n, pass;
  rams rams(.clk(clk), .rst(1'b0), .address(address), .write(write), .data(data), .rows(rows));
  task tick; begin #1 clk = 1; #1 clk = 0; end endtask
  initial begin
    $readmemh("known.hex", known);
    for (pass = 0; pass < 2; pass = pass + 1) begin
      if (pass) $readmemh("after.hex", wanted); else $readmemh("before.hex", wanted);
      for (n = 0; n < {count} + {latency}; n = n + 1) begin
        if (n >= {latency} && ((rows ^ wanted[n - {latency}]) & known[n - {latency}]) !== 0)
          failed = 1;
        address = n; tick;
      end
      // Downwards, so that a shallow RAM's own addresses come last.
      for (n = {count} - 1; n >= 0 && !pass; n = n - 1) begin
        address = n; data = 64'h{written:x} * (n + 1); write = 1; tick; write = 0;
      end
    end
    if (failed) $display("FAIL"); else $display("PASS");
  end
endmodule
"""
WRITTEN = 0xF0E1D2C3B4A59687


class Rams(wiring.Component):
    """Block RAMs side by side. Each is a ``table``, ``loadable``, or has its writes ``tied`` off.
    A third of every one's columns start constant."""

    def __init__(self, shapes, family):
        rng, self.family, self.parts = np.random.default_rng(0), family, []
        for depth, width, kind in shapes:
            varying = sum(1 << bit for bit in range(width) if bit % 3 != 1)
            rows = [int(row) & varying for row in rng.integers(0, 1 << width, depth)]
            self.parts.append((RamShape(depth, width, kind != "table"), kind, rows))
        self.width = sum(width for _, width, _ in shapes)
        ports = {"address": In(12), "write": In(1), "data": In(64), "rows": Out(self.width)}
        super().__init__(ports)

    def elaborate(self, platform):
        m, outputs = Module(), []
        allotment = Allotment(self.family, Counter(), Counter(part[0] for part in self.parts))
        for n, (shape, kind, rows) in enumerate(self.parts):
            write = {
                "loadable": WritePort(self.write, self.address, self.data),
                "tied": WritePort(Const(0), Const(0), Const(0, 64)),
            }.get(kind)
            outputs.append(
                ram(m, allotment, shape, self.address, name=f"ram{n}", write=write, init=rows)
            )
        m.d.comb += self.rows.eq(Cat(outputs))
        return m

    def verdict(self, flow, yosys, folder):
        """Read every row, write them all, and read them again. The source is the component's."""
        count = max(shape.depth for shape, _, _ in self.parts)
        files, low = {name: [0] * count for name in ("before", "after", "known")}, 0
        for shape, kind, rows in self.parts:
            ones = (1 << shape.width) - 1
            for n, row in enumerate(rows):
                files["known"][n] |= ones << low
                files["before"][n] |= row << low
                files["after"][n] |= (
                    WRITTEN * (n + 1) & ones if kind == "loadable" else row
                ) << low
            low += shape.width
        (source := folder / "rams.il").write_text(rtlil.convert(self, name="rams"))
        stock_flows.synthesise(source, "rams", flow, yosys, work := folder / "work")
        for name, rows in files.items():
            (work / f"{name}.hex").write_text("\n".join(f"{row:x}" for row in rows))
        text = BENCH.format(width=low, count=count, latency=RAM_LATENCY, written=WRITTEN)
        (bench := folder / "bench.v").write_text(text)
        return stock_flows.verdict(bench, work)


@pytest.mark.parametrize("family", [ICE40, ECP5], ids=lambda family: family.name)
def test_an_ice40s_rams_keep_their_initial_content(tmp_path, family):
    sizes = (20, 10), (120, 27), (300, 3), (601, 20), (1100, 5)
    shapes = [(*size, kind) for size in sizes for kind in ("table", "loadable", "tied")]
    assert Rams(shapes, family).verdict("synth_ice40", "bundled", tmp_path) == "PASS"


def test_wide_rams_take_writes_on_a_xilinx(tmp_path):
    shapes = (64, 60, "loadable"), (2500, 24, "loadable")
    assert Rams(shapes, ICE40).verdict("synth_xilinx", "other", tmp_path) == "PASS"


def test_padding_takes_no_more_of_an_ice40s_blocks():
    for depth in range(2, 2049, 7):
        for width in range(1, 33):
            padded = whole_blocks(depth, width, ICE40)
            assert padded.blocks(ICE40) == RamShape(depth, width).blocks(ICE40), (depth, width)


def test_a_single_port_ram_becomes_the_ultrapluss_own(tmp_path):
    class Top(wiring.Component):
        def elaborate(self, platform):
            m = Module()
            row = single_port_ram(m, self.address, self.write, self.data, depth=3000, name="values")
            m.d.comb += self.row.eq(row)
            return m

    top = Top({"address": In(12), "write": In(1), "data": In(20), "row": Out(20)})
    module = synthesise({"top.v": to_verilog(top, "top")}, "top", ICE40, tmp_path)["top"]
    kinds = [cell["type"] for cell in module["cells"].values()]
    assert [kind for kind in kinds if re.search("RAM", kind)] == ["SB_SPRAM256KA"] * 2
