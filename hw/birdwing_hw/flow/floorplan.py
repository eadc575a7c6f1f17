"""Choosing sites for the multipliers and block RAMs, before nextpnr places the logic.

When most of a chip's hard blocks are in use, nextpnr scatters them, and the logic between them
is torn across the chip. Here the logic is treated as a mesh of springs and solved away, which
leaves one pull between each two hard blocks. Annealing then assigns the blocks to sites.
"""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from birdwing_golden.arrays import Array, Floats, Ints

from ..devices import Device
from .cells import Cell
from .synthesis import NETLIST
from .yowasp import run_nextpnr

_MAX_FAN_OUT = 200
"""A net with more pins, such as the clock, says nothing about what belongs together."""

_FEW_BLOCKS = 32
"""With fewer, nextpnr does well alone."""

_SWEEPS = 300
_BATCH = 32
"""Blocks solved for at once, which is twice as fast as one by one."""


def place_hard_blocks(device: Device, folder: Path, seed: int) -> None:
    """In the ECP5 netlist in ``folder``, pin each hard block of the largest module to a site."""
    design = json.loads((folder / NETLIST).read_bytes())
    cells = max((module["cells"].values() for module in design["modules"].values()), key=len)
    counts = {"MULT18X18D": device.multipliers, "DP16KD": device.block_rams}
    blocks = [cell for cell in cells if cell["type"] in counts]
    logic = [cell for cell in cells if cell["type"] not in counts]
    if len(blocks) < _FEW_BLOCKS:
        return
    sites = _sites(device, counts, folder)
    names = [name for kind in counts for name in sites[kind]]
    places = np.array([re.findall(r"\d+", name)[:2] for name in names], int)
    kinds = np.repeat(list(counts), list(counts.values()))
    # Every site gets an occupant; those that are not real blocks feel no pull.
    real = np.empty(len(blocks), int)
    for kind in counts:
        numbers = [n for n, block in enumerate(blocks) if block["type"] == kind]
        real[numbers] = np.flatnonzero(kinds == kind)[: len(numbers)]
    pull = np.zeros((len(names), len(names)))
    pull[np.ix_(real, real)] = _pulls(blocks, logic)
    distance = np.abs(places[:, None] - places).sum(axis=-1).astype(float)
    chosen = anneal(pull, distance, kinds, np.random.default_rng(seed))
    for block, site in zip(blocks, chosen[real], strict=True):
        block["attributes"]["BEL"] = names[site]
    (folder / NETLIST).write_text(json.dumps(design))


def _sites(device: Device, counts: dict[str, int], folder: Path) -> dict[str, list[str]]:
    """Ask nextpnr where the sites are, by having it place a design that fills them all."""
    cells = {
        f"{kind}_{n}": {"type": kind, "port_directions": {}, "connections": {}}
        for kind, count in counts.items()
        for n in range(count)
    }
    (folder / "sites.json").write_text(json.dumps({"modules": {"sites": {"cells": cells}}}))
    run_nextpnr(device, ["--json", "sites.json", "--no-route", "--write", "sites.json"], folder)
    (placed,) = json.loads((folder / "sites.json").read_bytes())["modules"].values()
    sites = defaultdict(list)
    for cell in placed["cells"].values():
        sites[cell["type"]].append(cell["attributes"]["NEXTPNR_BEL"])
    return {kind: sorted(sites[kind]) for kind in counts}


def _pulls(blocks: list[Cell], logic: list[Cell]) -> Floats:
    """The conductance between each two blocks, if every pin is a unit spring to its net."""
    cells, nets = np.array(
        [
            (number, net)
            for number, cell in enumerate(blocks + logic)
            for net in {
                n for bits in cell["connections"].values() for n in bits if isinstance(n, int)
            }
        ]
    ).T
    local = np.bincount(nets)[nets] <= _MAX_FAN_OUT
    first_net = len(blocks) + len(logic)
    size = first_net + nets.max() + 1
    springs = sparse.coo_array(
        (np.ones(local.sum()), (cells[local], first_net + nets[local])), (size, size)
    )
    springs = (springs + springs.T).tocsc()
    count = len(blocks)
    # The small term anchors logic that no block reaches.
    mesh = sparse.diags_array(springs.sum(axis=0)[count:] + 1e-9) - springs[count:, count:]
    solver = splu(mesh.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    ties = springs[count:, :count]
    batches = (ties[:, first : first + _BATCH].toarray("F") for first in range(0, count, _BATCH))
    pulls: Floats = np.hstack([ties.T @ solver.solve(batch) for batch in batches])
    np.fill_diagonal(pulls, 0)
    return pulls


def anneal(pull: Floats, distance: Floats, kinds: Array, rng: np.random.Generator) -> Ints:
    """A site for each occupant, with a low sum of pull times distance. Occupant ``n`` starts at
    site ``n``, and only swaps with others of its kind."""
    site = np.arange(len(pull))
    cost = pull @ distance
    movers = np.flatnonzero(pull.any(axis=1))
    scale = pull.sum() / max(len(movers), 1)
    for temperature in scale * np.geomspace(20, 0.05, _SWEEPS):
        for one in movers:
            own, here = cost[np.arange(len(site)), site], site[one]
            change = cost[one, site] - own[one] + cost[:, here] - own
            change += 2 * pull[one] * distance[here, site]
            change[kinds != kinds[one]] = np.inf
            other = np.argmin(change - temperature * rng.gumbel(size=len(site)))
            if other != one:
                cost += np.outer(pull[one] - pull[other], distance[site[other]] - distance[here])
                site[one], site[other] = site[other], here
    return site
