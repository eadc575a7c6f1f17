"""A timing harness: a core has more ports than a package has pins."""

from collections.abc import Mapping

from amaranth import Cat, ClockSignal, Instance, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..gateware.pipeline import register, split


class Harness(wiring.Component):
    """Drives every input of the module ``name`` from a shift register, and folds every output,
    through a register of its own, into one pin. So every port is timed and nothing is unused."""

    i: Signal
    o: Signal

    def __init__(self, name: str, clock: str, ports: Mapping[str, wiring.Member]) -> None:
        self._name, self._clock = name, clock
        self._inputs = {n: p.shape for n, p in ports.items() if p.flow is In and n != clock}
        self._outputs = {n: p.shape for n, p in ports.items() if p.flow is Out}
        super().__init__({"i": In(1), "o": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        ports: list[tuple[str, str, Value]] = [("i", self._clock, ClockSignal())]
        previous: Value = register(m, register(m, self.i, "pin"), "serial")
        for name, width in self._inputs.items():
            chain = Signal(width, name=name, reset_less=True)
            m.d.sync += chain.eq(Cat(previous, chain))
            ports.append(("i", name, chain))
            previous = register(m, chain[-1], f"{name}_passed")
        outputs = [Signal(width, name=name) for name, width in self._outputs.items()]
        ports += [("o", output.name, output) for output in outputs]
        m.submodules.core = Instance(self._name, *ports)
        folded: Value = register(m, Cat(outputs), "outputs")
        while len(folded) > 1:
            folded = register(m, Cat(bits.xor() for bits in split(folded, 4)), "folded")
        m.d.comb += self.o.eq(register(m, folded, "result"))
        return m
