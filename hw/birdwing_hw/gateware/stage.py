"""The hardware of one layer."""

from amaranth import Const, Module, Mux, Shape, Signal, Value, signed

from ..plan.estimate import Allotment
from ..plan.parts import RamShape
from ..plan.stage import StagePlan
from ..plan.store import STORE_LATENCY
from ..plan.switch import TAP_LEAD
from .narrowing import shift_and_saturate
from .pipeline import Beats, delay, delay_pulse, flip_sign, register
from .products import kernel
from .ram import look_up
from .sequencer import Steps, beat_number
from .store import Stores


def stage(
    m: Module,
    allotment: Allotment,
    stores: Stores,
    plan: StagePlan,
    *,
    taps: list[Value],
    steps: Steps,
    name: str,
) -> Beats:
    """Matches ``FixedLayer.__call__``, in ``plan.folding.steps`` clocks a sample.

    taps --> kernels --> accumulate --> shift, saturate --> (sigmoid table) --> beats
                ^ weights    ^ bias       ^ shift
    """
    lanes, summed = plan.folding.lanes, TAP_LEAD + plan.dot.latency
    step = delay(m, steps.step, TAP_LEAD - STORE_LATENCY, "step")
    weights = [weight.as_signed() for (weight,) in stores.read(m, f"{name}_weights", step)]
    beat = beat_number(m, plan.folding, steps, summed - STORE_LATENCY)
    scales = stores.read(m, f"{name}_scales", beat)
    if plan.input_offset:
        taps = [flip_sign(tap) for tap in taps]

    def block(values: list[Value], number: int) -> list[Value]:
        return values[number * lanes.radix : (number + 1) * lanes.radix]

    sums: dict[int, Value] = {}
    for number in range(lanes.channels * lanes.positions):
        channel, position = divmod(number, lanes.positions)
        outputs = [
            (channel * lanes.fanout + v) * lanes.positions + position for v in range(lanes.fanout)
        ]
        rows = [block(weights, output) for output in outputs]
        products = kernel(m, allotment, plan.dot, block(taps, number), rows, f"kernel{number}")
        sums.update(zip(outputs, products, strict=True))

    begins = delay(m, steps.beat_begin, summed - 1, "beat_begins")
    values = []
    for lane, (bias, shift) in enumerate(scales):
        total = accumulate(
            m, sums[lane], bias.as_signed(), begins, signed(plan.accumulator_bits), f"total{lane}"
        )
        shift = register(m, shift, f"shift{lane}")
        value = shift_and_saturate(m, total, shift, plan.shape.narrowed, f"output{lane}")
        if plan.shape.activation == "sigmoid":
            table = plan.shape.sigmoid_table.tolist()
            shape = RamShape(len(table), plan.shape.output.bits, writable=False)
            value = look_up(m, allotment, shape, value, table, f"sigmoid{lane}")
        values.append(value)
    return Beats(delay_pulse(m, steps.beat_end, plan.latency, "valid"), values)


def accumulate(
    m: Module, addend: Value, initial: Value, begins_next: Value, shape: Shape, name: str
) -> Value:
    """A running sum that restarts from ``initial`` in the clock after ``begins_next``."""
    total = Signal(shape, name=name, reset_less=True)
    if not isinstance(begins_next, Const):
        initial = Mux(register(m, begins_next, f"{name}_begins", copy=True), initial, total)
    m.d.sync += total.eq(initial + addend)
    return total
