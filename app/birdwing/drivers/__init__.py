"""What goes with a core's Verilog: a C driver, the model's image, a test bench and a data sheet."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from birdwing_golden.network.model import Model
from birdwing_hw.folder import CoreInfo
from birdwing_hw.gateware.verilog import axi_ports
from birdwing_hw.interface.image import Image
from birdwing_hw.interface.registers import DESCRIPTIONS, MAGIC, Control, Status

from . import quoting
from .image_file import IMAGE_MAGIC, image_file
from .vectors import Vectors

_TEMPLATES = ("driver.h", "driver.c", "tb.v", "datasheet.md")


def driver_files(info: CoreInfo, model: Model, image: Image) -> dict[str, bytes]:
    """The files for a core's folder, by name. None holds any of the training data."""
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(c_string=quoting.c_string, markdown=quoting.markdown)
    values = {
        "core": info,
        "name": info.name,
        "NAME": info.name.upper(),
        "ports": axi_ports(image.plan),
        "registers": DESCRIPTIONS,
        "bits": {
            f"{kind.__name__.upper()}_{name}": int(bit)
            for kind in (Status, Control)
            for name, bit in kind.__members__.items()
        },
        "magic": MAGIC,
        "image_magic": IMAGE_MAGIC,
        "vectors": Vectors.of(info, model, image),
    }
    texts = {name: templates.get_template(f"{name}.j2").render(values) for name in _TEMPLATES}
    return {
        **{f"{info.name}_{name}": text.encode() for name, text in texts.items()},
        f"{info.name}_image.bin": image_file(model, image),
    }
