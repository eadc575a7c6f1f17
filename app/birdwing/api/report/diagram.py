"""The geometry of the network's figure: each layer's planes, and the switches that feed them."""

from dataclasses import dataclass

from birdwing_golden.network.layer import Wiring
from birdwing_golden.network.model import Model

PLANE_WIDTH, PLANE_HEIGHT, PITCH, MIDDLE = 116, 34, 250, 128
_SHOWN, _GAP = 4, 14


@dataclass(frozen=True)
class Stage:
    """One layer. ``planes`` maps the height of each plane drawn to its number, or to a gap."""

    x: int
    wiring: Wiring
    planes: dict[float, int | None]
    kernels: int
    caption: str


def stages(model: Model) -> list[Stage]:
    """A layer has one plane of kernels for each channel that it reads."""
    result = []
    for number, (layer, scale) in enumerate(zip(model.network.layers, model.scales, strict=True)):
        count = layer.wiring.channels
        shown = [*range(count)] if count <= _SHOWN else [0, 1, None, count - 1]
        top = MIDDLE - (len(shown) - 1) * (PLANE_HEIGHT + _GAP) / 2
        activation = "" if layer.activation == "linear" else f", {layer.activation}"
        result.append(
            Stage(
                x=150 + number * PITCH,
                wiring=layer.wiring,
                planes={top + row * (PLANE_HEIGHT + _GAP): one for row, one in enumerate(shown)},
                kernels=min(layer.wiring.positions, _SHOWN),
                caption=f"{scale.weight_bits}-bit weights, {scale.output_bits} out{activation}",
            )
        )
    return result
