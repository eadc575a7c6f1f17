"""One module of a Yosys JSON netlist, with the edits that packing needs."""

from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple, TypeAlias

Cell: TypeAlias = dict[str, Any]
Net: TypeAlias = int | str
"""A net's number, or a constant: "0", "1" or "x"."""

Pin: TypeAlias = tuple[str, int]
"""A port's name, and a bit of it."""


class Register(NamedTuple):
    cell: Cell
    clock: Net
    input: Net


class Gate(NamedTuple):
    """A table over four ``inputs``, some of them constant. The first selects the lowest bit."""

    inputs: tuple[Net, ...]
    table: int

    @classmethod
    def of(cls, lut: Cell) -> "Gate":
        """From an ECP5's LUT4."""
        return cls(tuple(net(lut, pin) for pin in "ABCD"), int(lut["parameters"]["INIT"], 2))

    def __call__(self, values: dict[Net, int]) -> int:
        row = sum(values.get(joined, joined == "1") << n for n, joined in enumerate(self.inputs))
        return self.table >> row & 1

    @property
    def nets(self) -> list[Net]:
        return [joined for joined in dict.fromkeys(self.inputs) if isinstance(joined, int)]


def net(cell: Cell, port: str) -> Net:
    """What a one-bit port is joined to."""
    joined: Net = cell["connections"].get(port, ["x"])[0]
    return joined


def pins(cell: Cell, *prefixes: str) -> list[Pin]:
    """The bits of buses, whether each is one port or numbered ports of one bit."""
    return [
        (port, bit)
        for port, nets in cell["connections"].items()
        for bit in range(len(nets))
        if port.rstrip("0123456789") in prefixes
    ]


def _plain_register(cell: Cell | None) -> Register | None:
    """The cell, if it is a flip-flop that starts at zero and has no enable or reset."""
    if cell and cell["type"] == "SB_DFF":
        return Register(cell, net(cell, "C"), net(cell, "D"))
    if cell and cell["type"] == "TRELLIS_FF" and net(cell, "LSR") == "0":
        settings = [cell["parameters"][key].strip() for key in ("CEMUX", "CLKMUX", "REGSET")]
        if settings == ["1", "CLK", "RESET"]:
            return Register(cell, net(cell, "CLK"), net(cell, "DI"))
    return None


class Cells:
    def __init__(self, module: dict[str, Any]) -> None:
        self._module = module
        self._bypassed: set[int] = set()
        self._index()
        named = [n for wire in module["netnames"].values() for n in wire["bits"]]
        used = [n for n in (*named, *self.driver, *self._readers) if isinstance(n, int)]
        self._unused_nets = count(max(used, default=1) + 1)

    def of_type(self, kind: str) -> list[Cell]:
        return [cell for cell in self._module["cells"].values() if cell["type"] == kind]

    def _index(self) -> None:
        self.driver: dict[Net, Cell] = {}
        self._readers: dict[Net, list[Cell | None]] = defaultdict(list)
        for port in self._module["ports"].values():
            for joined in port["bits"] if port["direction"] != "input" else ():
                self._readers[joined].append(None)
        for cell in self._module["cells"].values():
            for port, nets in cell["connections"].items():
                for joined in nets:
                    if cell["port_directions"][port] != "output":
                        self._readers[joined].append(cell)
                    elif joined != "x":
                        self.driver[joined] = cell

    def connect(self, cell: Cell, **inputs: Net) -> None:
        for port, joined in inputs.items():
            cell["connections"][port], cell["port_directions"][port] = [joined], "input"
            self._readers[joined].append(cell)

    def readers(self, joined: Net) -> list[Cell | None]:
        """The cells that read a net, with ``None`` for a port. Edits only ever add to these."""
        return self._readers[joined]

    def new_net(self) -> int:
        return next(self._unused_nets)

    def add(
        self, kind: str, parameters: dict[str, str], inputs: dict[str, Net], outputs: dict[str, Net]
    ) -> None:
        ports = {**inputs, **outputs}
        self._module["cells"][f"$packed${self.new_net()}"] = {
            "type": kind,
            "parameters": parameters,
            "attributes": {},
            "port_directions": {port: "input" if port in inputs else "output" for port in ports},
            "connections": {port: [joined] for port, joined in ports.items()},
        }

    def remove(self, cell: Cell) -> None:
        """Take the cell off its nets at once, and out of the module at the next ``sweep``."""
        cell["connections"] = {}
        self.bypass(cell)

    def bypass(self, cell: Cell) -> None:
        """Have ``sweep`` remove the cell if nothing reads it by then."""
        self._bypassed.add(id(cell))

    def absorb_before(self, cell: Cell, inputs: list[Pin]) -> Net | None:
        """If registers drive all these pins but the zeros, skip them and return their clock."""
        nets = cell["connections"]
        registers = {
            (port, bit): _plain_register(self.driver.get(nets[port][bit]))
            for port, bit in inputs
            if nets[port][bit] not in ("0", "x")
        }
        clock = _one_clock(list(registers.values()))
        for (port, bit), register in registers.items():
            if clock and register:
                nets[port][bit] = register.input
                self._readers[register.input].append(cell)
                self.bypass(register.cell)
        return clock

    def absorb_after(self, cell: Cell, outputs: list[Pin]) -> Net | None:
        """If one register alone reads each used pin, drive their nets and return their clock."""
        nets = cell["connections"]
        registers = {
            (port, bit): _plain_register(readers[0]) if len(readers) == 1 else None
            for port, bit in outputs
            if (readers := self._readers[nets[port][bit]])
        }
        clock = _one_clock(list(registers.values()))
        for (port, bit), register in registers.items():
            if clock and register:
                nets[port][bit] = register.cell["connections"]["Q"].pop()
                self.driver[nets[port][bit]] = cell
                self.bypass(register.cell)
        return clock

    def sweep(self) -> None:
        self._index()
        read = {id(cell) for joined, cell in self.driver.items() if self._readers[joined]}
        self._module["cells"] = {
            name: cell
            for name, cell in self._module["cells"].items()
            if id(cell) in read or id(cell) not in self._bypassed
        }
        self._bypassed.clear()
        self._index()


def _one_clock(registers: list[Register | None]) -> Net | None:
    clocks = {register and register.clock for register in registers}
    return clocks.pop() if len(clocks) == 1 else None
