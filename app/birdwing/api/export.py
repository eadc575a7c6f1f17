"""Writing a model as the image that a core's C driver loads."""

from pathlib import Path

from birdwing_golden.atomic import replacing
from birdwing_golden.network.model import Model
from birdwing_hw.folder import CoreFolder, CoreLike
from birdwing_hw.interface.image import Image

from ..drivers.image_file import image_file


def export_image(core: CoreLike, model: Model, path: str | Path) -> Image:
    """Write the file with which ``core``'s C driver loads ``model``, if the model fits the core."""
    image = CoreFolder.open(core).image(model)
    with replacing(Path(path)) as scratch:
        scratch.write_bytes(image_file(model, image))
    return image
