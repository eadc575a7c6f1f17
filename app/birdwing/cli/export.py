"""``birdwing export``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import birdwing

from . import options as o
from .output import show


def export(
    core: o.CoreArgument,
    model: o.ModelArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="IMAGE", help="The file to write.")],
    json: o.JsonOption = False,
) -> None:
    """Lay a model out for a core's C driver to load."""
    from birdwing_hw.interface.loading import extends

    folder = birdwing.CoreFolder.open(core)
    image = birdwing.export_image(folder, birdwing.load_model(model), output)
    only_adds = extends(image, folder.info.model_id, folder.info.live)
    show({"image": output, "words": len(image.words), "loads_while_streaming": only_adds}, json)
