"""What goes with a core's Verilog: a C driver, the model's image, a test bench and a data sheet."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from birdwing_golden.network.guard import REJECTED
from birdwing_golden.network.model import Model
from birdwing_hw.frames import OWNER_BITS, Field
from birdwing_hw.gateware.core import Core
from birdwing_hw.gateware.verilog import axi_ports
from birdwing_hw.info import CoreInfo
from birdwing_hw.interface.registers import DESCRIPTIONS, MAGIC, Control, Status

from ..data.cells import GAPS
from . import quoting
from .image_file import COLUMNS_MARK, IMAGE_MAGIC, column_table, image_file
from .vectors import Vectors

_TEMPLATES = ("driver.h", "driver.c", "tb.v", "datasheet.md", "fusesoc.core")


def driver_files(info: CoreInfo, model: Model, core: Core) -> dict[str, bytes]:
    """The files for a core's folder, by name. None holds any of the training data."""
    templates = Environment(
        loader=PackageLoader(__name__, "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(c_string=quoting.c_string, markdown=quoting.markdown, c_type=_c_type)
    values = {
        "core": info,
        "name": info.name,
        "NAME": info.name.upper(),
        "ports": axi_ports(core.plan),
        "registers": DESCRIPTIONS,
        "bits": {
            f"{kind.__name__.upper()}_{name}": int(bit)
            for kind in (Status, Control)
            for name, bit in kind.__members__.items()
        },
        "magic": MAGIC,
        "rejected": REJECTED,
        "image_magic": IMAGE_MAGIC,
        "vectors": Vectors.of(info, model, core.image),
        "column_table": column_table(model.schema),
        "columns_mark": COLUMNS_MARK,
        "gap_spellings": GAPS,
    }
    texts = {name: templates.get_template(f"{name}.j2").render(values) for name in _TEMPLATES}
    files = {f"{info.name}_{name}": text.encode() for name, text in texts.items()}
    if core.image:
        files[f"{info.name}_image.bin"] = image_file(model, core.image)
    return files


def _c_type(field: Field) -> str:
    """Only a vector's type depends on its width: a decision is the same struct on every core."""
    if field.name == "values":
        return "int64_t" if field.bits > 32 else "int32_t"
    owner = field.name in ("class_index", "member")
    return f"{'' if field.signed else 'u'}int{OWNER_BITS if owner else 64}_t"
