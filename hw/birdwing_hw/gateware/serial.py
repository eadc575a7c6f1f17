"""The serial stage: every layer in turn, on one multiplier."""

from itertools import accumulate

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed, unsigned

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.parts import ACCUMULATOR_LATENCY, RAM_LATENCY, levels
from ..plan.program import Pass
from ..plan.serial import SerialPlan
from ..plan.stage import sigmoid_table
from ..plan.store import STORE_LATENCY
from .chain import Stage, beats, drive
from .narrowing import saturate, shift_and_saturate
from .pipeline import cast, choose, delay, delay_pulse, hold, register, shape_of, split
from .products import kernel
from .program import Moves, Program, program, strided
from .ram import WritePort, look_up, ram, single_port_ram
from .sequencer import counter
from .store import Store


def copy_bits(plan: SerialPlan) -> int:
    """The width of the two lanes from the serial stage to its tail."""
    return max(plan.stages[-1].shape.output.bits, sum(plan.owner_fields))


class SerialStage(Stage):
    """All layers of ``image``. Matches ``FixedNetwork.vectors``, a value at a time.

        i -> input buffer -+-> tap -+
                           |        x -> sum by Horner's rule -> shift, saturate -> (sigmoid) -+
             weights -> digit ------+                                                          |
                           +----------------------- value RAM <--------------------------------+

    ``plan/digits.py`` explains the arithmetic, and ``plan/program.py`` the addresses. A bias's
    digit meets a tap of 1. The value RAM needs only one port: every output has a step for its bias,
    which reads no tap, and an earlier output waits for that clock to be written.

    Lane 0 of ``o`` has the last layer's outputs in their final order, and lane 1 the record of the
    subspace that each belongs to. A subspace's values come in consecutive clocks.

    Latency: the first value is on ``o`` at ``plan.tail_start``. Cost: one multiplier, and the three
    RAMs; a fourth holds the pattern of a tied model.
    """

    def __init__(self, image: Image, plan: SerialPlan, allotment: Allotment) -> None:
        self._plan, self._allotment, self.start_clock = plan, allotment, plan.inlet.token_clock
        names = ["weights", "pattern"] if plan.serial.ties else ["weights"]
        self.stores = [Store(image, name, allotment) for name in names]
        super().__init__(
            beats(shape_of(plan.inlet.intake.output), plan.inlet.lanes),
            beats(unsigned(copy_bits(plan)), 2),
        )

    def elaborate(self, platform: object) -> Module:
        m, plan = Module(), self._plan
        steps = program(m, plan, self.start)
        copying = register(m, steps.holds(lambda one: one.kind == "copy"), "copying")
        takes_tap = steps.active & ~steps.is_bias
        digit, negated = self._digit(m, steps)

        result, ready = Signal(shape_of(plan.value)), Signal()
        tap = self._tap(m, steps, takes_tap, result, ready)
        is_bias = delay_pulse(m, steps.is_bias, plan.digit_clock, "is_bias")
        digit = Mux(copying & ~is_bias, 1, digit)
        # A padded tap reads any row. Its weight is zero, but a simulator's X times zero is X.
        tap = register(m, Mux(is_bias, 1, Mux(digit == 0, 0, tap)), "tap", shape_of(plan.value))
        digit = register(m, digit, "digit", shape_of(plan.dot.weight))
        (product,) = kernel(m, self._allotment, plan.dot, [tap], [[digit]], "kernel")

        total = self._total(m, steps, product, negated, steps.active & ~(copying & takes_tap))
        summed = plan.addend_clock + ACCUMULATOR_LATENCY
        ends = delay_pulse(m, steps.ends, summed, "ends")
        shifts = register(m, steps.holds(lambda one: one.kind == "shift"), "shifts")
        shift = hold(m, total[: plan.shift_bits], ends & shifts, "shift")
        narrowed = shift_and_saturate(m, total, shift, plan.narrowed, "narrowed")
        m.d.comb += [
            result.eq(self._activated(m, steps, narrowed)),
            ready.eq(
                delay_pulse(m, ends & ~shifts & ~copying, plan.output_clock - summed, "ready")
            ),
        ]
        valid = delay_pulse(m, takes_tap & copying, plan.product_clock, "valid")
        drive(m, self.o, valid, [product, total])
        return m

    def _digit(self, m: Module, steps: Program) -> tuple[Value, Value]:
        """Each step's digit, at ``plan.digit_clock``, and whether the pattern negates it."""
        plan, passes = self._plan, self._plan.passes
        m.submodules.weights = weights = self.stores[0]
        ((digit,),) = weights.records
        firsts = list(accumulate((one.words for one in passes), initial=0))
        clock = plan.digit_clock - STORE_LATENCY
        if not plan.serial.ties:
            moves = [self._in_order(*pair) for pair in zip(passes, firsts, strict=False)]
            row = steps.address(m, moves, len(weights.address), clock, "row")
            m.d.comb += weights.address.eq(row)
            return digit.as_signed(), Const(0)

        m.submodules.pattern = pattern = self.stores[1]
        ((column, negated),) = pattern.records
        places = accumulate((one.pattern_words for one in passes), initial=0)
        moves = [self._in_order(*pair) for pair in zip(passes, places, strict=False)]
        place = steps.address(m, moves, len(pattern.address), clock - 1 - STORE_LATENCY, "place")
        moves = [self._by_position(*pair) for pair in zip(passes, firsts, strict=False)]
        table = steps.address(m, moves, len(weights.address), clock - 1, "table")
        row = register(m, table + column, "row", table.shape())
        m.d.comb += [pattern.address.eq(place), weights.address.eq(row)]
        return digit.as_signed(), delay(m, negated, 1 + STORE_LATENCY, "negated")

    def _in_order(self, one: Pass, first: int) -> Moves:
        """Word after word. A tied layer goes back over the same words for each of its kernels."""
        inner, outer = self._plan.nest_depths
        tap = int(one.kind != "copy")
        ends = [tap] * outer
        if one.tie:
            kernels = strided(self._plan, one, first, lambda loop: loop.fanout * one.output_words)
            ends = [jump - (one.output_words - 1) for jump in kernels.outer]
        return Moves(first, 1, [tap] * inner, tap, ends)

    def _by_position(self, one: Pass, first: int) -> Moves:
        """To the kernel's row of a tied layer's table."""
        columns = one.tie.columns if one.tie and one.tie.positions > 1 else 0
        return strided(self._plan, one, first, lambda loop: loop.position * columns)

    def _tap(self, m: Module, steps: Program, reads: Value, result: Value, ready: Value) -> Value:
        """Each step's tap, at ``plan.digit_clock``. Keeps each ``result`` that is ``ready``."""
        plan, clock = self._plan, self._plan.digit_clock - RAM_LATENCY
        moves = [strided(plan, one, one.first_tap, lambda loop: loop.tap) for one in plan.passes]
        address = steps.address(m, moves, plan.tap_bits, clock, "tap_address")
        reads = delay_pulse(m, reads, clock, "reads")

        waiting, place = Signal(), Signal(range(plan.value_ram.depth), reset_less=True)
        writes = waiting & ~reads
        m.d.sync += waiting.eq(ready | waiting & reads)
        with m.If(steps.setup):
            regions = [first for first in plan.regions for _ in ("shift", "layer")]
            m.d.sync += place.eq(steps.constant([*regions, 0]))
        with m.Elif(writes):
            m.d.sync += place.eq(place + 1)
        output, values = hold(m, result, ready, "output"), plan.value_ram
        if plan.single_port_rams:
            either = Signal.like(place)  # Yosys must see one address, not two equal expressions.
            m.d.comb += either.eq(Mux(writes, place, address))
            value = single_port_ram(m, either, writes, output, depth=values.depth, name="values")
        else:
            write = WritePort(writes, place, output)
            value = ram(m, self._allotment, values, address, name="values", write=write)

        first_layer = register(m, steps.number == 1, "first_layer")
        return Mux(first_layer, self._feature(m, address), cast(value, plan.value))

    def _feature(self, m: Module, index: Value) -> Value:
        """The sample's feature of this ``index``, ``RAM_LATENCY`` clocks later. Even rows hold one
        frame and odd rows the next."""
        inlet = self._plan.inlet
        group, lane_bits = counter(m, inlet.groups, self.i.valid, "group"), levels(inlet.lanes)
        filling, reading = Signal(), Signal(init=1)
        m.d.sync += filling.eq(filling ^ (self.i.valid & group.at_end))
        m.d.sync += reading.eq(reading ^ self.start)
        write = WritePort(self.i.valid, Cat(filling, group.value), Cat(self.i.lanes))
        address = Cat(reading, index[lane_bits:])
        row = ram(m, self._allotment, self._plan.input_buffer, address, name="input", write=write)
        lane = delay(m, index[:lane_bits], RAM_LATENCY, "lane")
        return cast(choose(lane, split(row, inlet.intake.bits)), inlet.intake.output)

    def _total(
        self, m: Module, steps: Program, product: Value, negated: Value, adds: Value
    ) -> Value:
        plan, clock = self._plan, self._plan.addend_clock
        if plan.serial.ties:  # Minus a number is its inverse plus one.
            negated = delay(m, negated, plan.product_clock - plan.digit_clock, "negates")
            product = register(m, Mux(negated, ~product, product), "addend", product.shape())
            negated = register(m, negated, "carry")
        total = Signal(signed(plan.accumulator_bits), reset_less=True)
        begins = delay_pulse(m, steps.begins, clock, "output_begins")
        is_bias = delay_pulse(m, steps.is_bias, clock, "next_place")
        before = Mux(begins, 0, Mux(is_bias, total.shift_left(plan.serial.digit_bits), total))
        with m.If(delay_pulse(m, adds, clock, "adds")):
            m.d.sync += total.eq(before[: len(total)] + product + negated)
        return total

    def _activated(self, m: Module, steps: Program, narrowed: Value) -> Value:
        """Saturate to the present layer's own format, and apply its activation."""
        plan, outputs = self._plan, []
        for number, shape in enumerate(plan.activations.values()):
            value, name = narrowed, f"activation{number}"
            if shape.narrowed != plan.narrowed:
                value = cast(saturate(narrowed, shape.narrowed), shape.narrowed)
            value = register(m, value, f"{name}_sum", shape_of(shape.narrowed))
            if shape.activation == "sigmoid":
                table = shape.sigmoid_table.tolist()
                rows = sigmoid_table(shape)
                outputs.append(look_up(m, self._allotment, rows, value, table, name))
            else:
                outputs.append(delay(m, value, plan.table_latency, name))
        ways = list(plan.activations)
        shapes = [stage.shape for stage in plan.stages for _ in ("shift", "layer")]
        way = steps.constant([*(ways.index((s.activation, s.output)) for s in shapes), 0])
        return choose(register(m, way, "way"), outputs)
