"""The chain of stages of a folded core."""

from ..interface.image import Image
from ..plan.estimate import Allotment
from ..plan.pipelined import PipelinedPlan
from ..plan.readout import ReadoutPlan
from ..plan.serial import SerialPlan
from .chain import Stage
from .readout import Readout, Vector
from .serial import SerialStage
from .serial_tail import SerialReadout, SerialVector
from .stage import FoldedStage


def folded_stages(image: Image, allotment: Allotment) -> dict[str, Stage]:
    """A stage for each layer, or one for all of them, and then the tail."""
    plan = image.plan
    if isinstance(plan, SerialPlan):
        stages: dict[str, Stage] = {"layers": SerialStage(image, plan, allotment)}
        if isinstance(plan.tail, ReadoutPlan):
            return stages | {"readout": SerialReadout(image, plan.tail, allotment)}
        return stages | {"vector": SerialVector(plan)}
    assert isinstance(plan, PipelinedPlan)
    stages = {f"layer{n}": FoldedStage(image, n, allotment) for n in range(len(plan.stages))}
    if isinstance(plan.tail, ReadoutPlan):
        return stages | {"readout": Readout(image, plan.tail, allotment)}
    return stages | {"vector": Vector(plan, allotment)}
