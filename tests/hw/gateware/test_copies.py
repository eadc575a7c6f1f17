from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

import stock_flows
from birdwing_hw.gateware.copies import keep_copies
from birdwing_hw.gateware.pipeline import register
from birdwing_hw.gateware.verilog import to_verilog


class Registers(wiring.Component):
    def elaborate(self, platform):
        m = Module()
        copies = [register(m, self.a, f"copy{n}", copy=True) for n in range(3)]
        twins = [register(m, self.b, f"twin{n}") for n in range(3)]
        m.d.comb += self.o.eq(Cat(*copies, *twins))
        return m


def test_stock_synthesis_keeps_copies_and_merges_other_twins(tmp_path):
    text = to_verilog(Registers({"a": In(4), "b": In(1), "o": Out(15)}), "top")
    (source := tmp_path / "top.v").write_text(keep_copies(text))
    stock_flows.synthesise(source, "top", "synth_ecp5", "bundled", tmp_path / "work")
    assert (tmp_path / "work/cells.v").read_text().count("TRELLIS_FF #") == 3 * 4 + 1
