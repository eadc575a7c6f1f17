"""Choosing the kind of core for a model and its options, and planning it."""

from dataclasses import replace

from birdwing_golden.errors import CheckError
from birdwing_golden.network.model import Model

from .frozen.plan import plan_frozen
from .plan.front_end import classifier_options
from .plan.options import CoreOptions
from .plan.schedule import Plan
from .plan.search import plan_core


def plan_for(model: Model, options: CoreOptions) -> Plan:
    """A frozen core if the options or the model ask for one, and otherwise a folded one.

    A folded core meets a latency by a shorter interval, unless the interval was given too.
    """
    if model.front:
        return plan_core(model, classifier_options(model, options))
    if model.frozen if options.frozen is None else options.frozen:
        return plan_frozen(model, options)
    plan = plan_core(model, options)
    while options.latency and plan.latency > options.latency:
        streams = options.inlet(model, 1), options.result_frame(model, 1)
        shortest = max(stream.beats for stream in streams)
        if options.interval or plan.interval <= shortest:
            raise CheckError(
                f"a reloadable core at an interval of {plan.interval} takes {plan.latency} clocks, "
                f"not {options.latency}: a frozen one (--frozen) is quicker"
            )
        plan = plan_core(model, replace(options, interval=max(plan.interval * 2 // 3, shortest)))
    return plan
