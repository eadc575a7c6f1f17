"""The readout: scores from the last layer's outputs, then the decision."""

from amaranth import Cat, Const, Module, Mux, Signal, Value

from ..plan.estimate import Allotment
from ..plan.readout import ReadoutPlan
from ..plan.store import STORE_LATENCY
from ..plan.switch import TAP_LEAD
from .decision import Entry, decide
from .pipeline import delay, delay_pulse, flip_sign, register, shape_of
from .products import kernel, sum_of_squares
from .sequencer import Steps, beat_number
from .stage import accumulate
from .store import Stores


def readout(
    m: Module,
    allotment: Allotment,
    stores: Stores,
    plan: ReadoutPlan,
    *,
    taps: list[Value],
    steps: Steps,
    live: Value,
    length: Value | None,
) -> Value:
    """Matches ``FixedNetwork.decide``: class, member, score and margin, side by side.

    ``live`` is read during the first step. ``length`` must hold while the sample's taps come.
    """
    lanes, scored = plan.folding.lanes, TAP_LEAD + plan.score_latency
    waiting = plan.score_latency if length is not None else 0
    beat = beat_number(m, plan.folding, steps, scored - waiting - STORE_LATENCY)
    owners = stores.read(m, "owners", beat)

    left = Signal(range(-lanes.channels, plan.capacity + 1), reset_less=True)
    passed = delay_pulse(m, steps.beat_end, 1, "passed")
    m.d.sync += left.eq(Mux(steps.begin, live, left - Mux(passed, lanes.channels, 0)))

    begins = delay(m, steps.beat_begin, TAP_LEAD + plan.squares.latency - 1, "beat_begins")
    ends = delay_pulse(m, steps.beat_end, TAP_LEAD, "beat_ends")
    score_shape = shape_of(plan.shape.score)
    entries = []
    for lane, (class_, member, *offset) in enumerate(owners):
        name = f"subspace{lane}"
        values = taps[lane * lanes.radix : (lane + 1) * lanes.radix]
        score = values[0]
        if length is not None:
            last = (plan.shape.functions - 1) % lanes.radix
            centring = _centring(m, allotment, plan, length, offset[0], values[last], name)
            values[last] = Mux(ends, 0, values[last])
            values = [
                register(m, value, f"{name}_function{n}", taps[0].shape())
                for n, value in enumerate(values)
            ]
        if plan.shape.kind != "maximum":
            squares = sum_of_squares(m, allotment, plan.squares, values, f"{name}_square")
            restarts = delay(m, begins, length is not None, f"{name}_restarts")
            score = accumulate(m, squares, Const(0), restarts, score_shape, f"{name}_energy")
        if length is not None:
            score = delay(m, score, waiting - plan.squares.latency - 3, f"{name}_energy")
            score = register(m, score + centring, f"{name}_score", score_shape)
        entries.append(
            Entry(
                ~delay(m, member, waiting, f"{name}_member"),
                ~delay(m, class_, waiting, f"{name}_class"),
                flip_sign(score) if score_shape.signed else score,
                delay(m, left > lane, scored - 1, f"{name}_live"),
            )
        )
    valid = delay_pulse(m, ends, plan.score_latency, "valid")
    won, margin = decide(m, entries, valid, delay_pulse(m, steps.end, scored, "ends"))
    score = flip_sign(won.score) if score_shape.signed else won.score
    return Cat(~won.not_class, ~won.not_member, score, margin)


def _centring(
    m: Module,
    allotment: Allotment,
    plan: ReadoutPlan,
    length: Value,
    offset: Value,
    along_mean: Value,
    name: str,
) -> Value:
    """``length * (2 * along_mean - pull)``, one clock before the score is due."""
    (pull,) = kernel(m, allotment, plan.pull, [length], [[offset]], f"{name}_pull")
    along_mean = delay(m, along_mean, plan.pull.latency, f"{name}_along_mean")
    difference = along_mean.shift_left(1) - pull.shift_right(plan.shape.offset.bits)
    factor = register(m, difference, f"{name}_factor", shape_of(plan.centring.weight))
    length = delay(m, length, plan.pull.latency + 1, f"{name}_length")
    (term,) = kernel(m, allotment, plan.centring, [length], [[factor]], f"{name}_centring")
    clocks = plan.score_latency - 2 - plan.pull.latency - plan.centring.latency
    return delay(m, term, clocks, f"{name}_centring")
