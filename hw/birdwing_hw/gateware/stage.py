"""The folded stage: one layer, with loadable weights, over several clocks."""

from amaranth import Const, Module, Mux, Shape, Signal, Value, signed

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.parts import ACCUMULATOR_LATENCY
from ..plan.pipelined import PipelinedPlan
from ..plan.stage import sigmoid_table
from ..plan.store import STORE_LATENCY
from ..plan.switch import TAP_LEAD
from .chain import Stage, beats, drive
from .narrowing import shift_and_saturate
from .pipeline import delay, delay_pulse, flip_sign, register, shape_of
from .products import kernel
from .ram import look_up
from .sequencer import SEQUENCER_LATENCY, beat_number
from .store import Store
from .switch import switched


class FoldedStage(Stage):
    """Layer ``number`` of ``image``. Matches ``FixedLayer.__call__``.

        i -> switch -> kernels -> accumulate -> shift, saturate -> (sigmoid table) -> o
                         ^ weights   ^ bias        ^ shift

    Latency: ``StagePlan.latency`` from a beat's last step; a sample takes ``Folding.steps`` clocks.
    Cost: a multiplier for each lane, in a DSP block or in logic, and a store for the weights.
    """

    def __init__(self, image: Image, number: int, allotment: Allotment) -> None:
        assert isinstance(image.plan, PipelinedPlan)
        self._plan = plan = image.plan.stages[number]
        self._switch = switch = image.plan.switches[number]
        self._allotment, self.start_clock = allotment, switch.start - SEQUENCER_LATENCY
        self.stores = [
            Store(image, f"layer{number}_{kind}", allotment) for kind in ("weights", "scales")
        ]
        super().__init__(
            beats(shape_of(plan.shape.input), switch.source.values.shape[1]),
            beats(shape_of(plan.shape.output), plan.folding.output_lanes),
        )

    def elaborate(self, platform: object) -> Module:
        m, plan, allotment = Module(), self._plan, self._allotment
        taps, steps = switched(m, self._switch, allotment, self.i, self.start)
        lanes, summed = plan.folding.lanes, TAP_LEAD + plan.dot.latency
        step = delay(m, steps.step, TAP_LEAD - STORE_LATENCY, "step")
        beat = beat_number(m, plan.folding, steps, summed - STORE_LATENCY)
        m.submodules.weights, m.submodules.scales = weight_store, scale_store = self.stores
        m.d.comb += [weight_store.address.eq(step), scale_store.address.eq(beat)]
        weights = [weight.as_signed() for (weight,) in weight_store.records]
        if plan.input_offset:
            taps = [flip_sign(tap) for tap in taps]

        def block(values: list[Value], number: int) -> list[Value]:
            return values[number * lanes.radix : (number + 1) * lanes.radix]

        sums: dict[int, Value] = {}
        for number in range(lanes.channels * lanes.positions):
            channel, position = divmod(number, lanes.positions)
            outputs = [
                (channel * lanes.fanout + v) * lanes.positions + position
                for v in range(lanes.fanout)
            ]
            rows = [block(weights, output) for output in outputs]
            products = kernel(m, allotment, plan.dot, block(taps, number), rows, f"kernel{number}")
            sums.update(zip(outputs, products, strict=True))

        begins = delay(m, steps.beat_begin, summed - 1, "beat_begins")
        values = []
        for lane, (bias, shift) in enumerate(scale_store.records):
            total = accumulate(
                m,
                sums[lane],
                bias.as_signed(),
                begins,
                signed(plan.accumulator_bits),
                f"total{lane}",
            )
            shift = delay(m, shift, ACCUMULATOR_LATENCY, f"shift{lane}")
            value = shift_and_saturate(m, total, shift, plan.shape.narrowed, f"output{lane}")
            if plan.shape.activation == "sigmoid":
                table = plan.shape.sigmoid_table.tolist()
                shape = sigmoid_table(plan.shape)
                value = look_up(m, allotment, shape, value, table, f"sigmoid{lane}")
            values.append(value)
        drive(m, self.o, delay_pulse(m, steps.beat_end, plan.latency, "valid"), values)
        return m


def accumulate(
    m: Module, addend: Value, initial: Value, begins_next: Value, shape: Shape, name: str
) -> Value:
    """A running sum that restarts from ``initial`` in the clock after ``begins_next``."""
    total = Signal(shape, name=name, reset_less=True)
    if not isinstance(begins_next, Const):
        initial = Mux(register(m, begins_next, f"{name}_begins", copy=True), initial, total)
    m.d.sync += total.eq(initial + addend)
    return total
