"""Keeping the copies of a register apart in users' own flows."""

import re

_KEPT = re.compile(r"\(\* keep = 1 \*\)\s+reg (?:signed )?(?:\[\d+:0\] )?(\S+)")
_REGISTER = re.compile(r"always @\(posedge [^)]+\)\s+(\S+)\s+<=")


def keep_copies(verilog: str) -> str:
    """Put ``keep`` on the ``always`` block of each register that has it on its declaration.

    Yosys merges equal registers unless the block is marked, and then one register drives
    multipliers all over the chip. Amaranth can mark only the declaration.
    """

    def marked(module: str) -> str:
        kept = set(_KEPT.findall(module))
        return _REGISTER.sub(lambda block: "(* keep *) " * (block[1] in kept) + block[0], module)

    return "endmodule".join(map(marked, verilog.split("endmodule")))
