"""Running a user's data through a core's Verilog."""

from dataclasses import asdict, dataclass
from typing import Any

from birdwing_golden.errors import InputError
from birdwing_golden.network.model import Model
from birdwing_hw.flow.netlist import write_netlist
from birdwing_hw.folder import CoreFolder, CoreLike
from birdwing_hw.frames import port_words
from birdwing_sim import simulate as simulation
from birdwing_sim.design import Simulator

from ..data import Data, Source, load_data
from ..data.labels import accuracy, rms_error


@dataclass(frozen=True, eq=False)
class Simulation(simulation.Simulation):
    """A simulation, with the core's own answers scored against the data's labels, if it has any."""

    accuracy: float | None = None
    rms_error: float | None = None

    @classmethod
    def of(cls, run: simulation.Simulation, model: Model, data: Data) -> "Simulation":
        if run.vectors is not None:
            values = run.vectors * model.output_steps
            return cls(**vars(run), rms_error=rms_error(values, data.y))
        if run.decisions is None or data.y is None:
            return cls(**vars(run))
        return cls(**vars(run), accuracy=accuracy(run.decisions.classes, data.y, model.classes))

    def summary(self) -> dict[str, Any]:
        """The figures, as ``birdwing simulate --json`` prints them. Samples count from 1."""
        keys = "samples", "mismatches", "accuracy", "clocks_per_sample", "latency_clocks"
        summary = {key: getattr(self, key) for key in keys}
        if self.vectors is not None:
            summary["rms_error"] = self.rms_error
        if self.load:
            summary["load"] = asdict(self.load)
        if self.first_mismatch is not None:
            summary |= {"first_mismatch": self.first_mismatch + 1, "waveform": self.waveform}
        return summary


def simulate(
    core: CoreLike,
    data: Source,
    *,
    samples: int | None = None,
    simulator: Simulator = "verilator",
    load: Model | None = None,
    netlist: str | None = None,
) -> Simulation:
    """Check the Verilog against the integer model on ``data``, or on its first ``samples``.

    With ``load``, that model goes in over the bus first. ``netlist`` names a device, whose packed
    netlist then takes the Verilog's place. A difference raises ``MismatchError``, whose
    ``simulation`` holds the figures.
    """
    if samples is not None and samples < 1:
        raise InputError(f"a simulation needs at least one sample, not {samples}")
    core = CoreFolder.open(core)
    model = load or core.model
    data = load_data(data, "test", model=model).take(slice(samples))
    verilog = [write_netlist(core, netlist)] if netlist else None
    try:
        run = simulation.simulate(
            core, port_words(model, data.x), simulator=simulator, load=load, verilog=verilog
        )
    except simulation.MismatchError as error:
        error.simulation = Simulation.of(error.simulation, model, data)
        raise
    return Simulation.of(run, model, data)
