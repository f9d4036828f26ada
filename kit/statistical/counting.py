"""Simulating under the eye of a monitor, which keeps each run's verdict and nothing else."""

from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from kit import arguments, stl
from kit.ctmc import ReactionNetwork
from kit.ctmc.network import require_network
from kit.expr import Node
from kit.stl.monitor import monitor

if TYPE_CHECKING:
    from kit.ctmc._simulator.job import Job
    from kit.ctmc._simulator.step import Monitor

FIRST_BATCH, LARGEST_BATCH = 64, 2**18


def count_successes(
    model: ReactionNetwork,
    formula: str | Node,
    *,
    runs: int,
    parameters: Mapping[str, float] | None = None,
    sweep: Mapping[str, NDArray[np.float64]] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
    first: int = 0,
    device: str = "cpu",
) -> NDArray[np.int64]:
    """The successes among `runs` runs at each point. `sweep` lists the points, name by name.

    The runs are numbered from `first`, point after point, and each number has its own randomness.
    """
    from kit.ctmc._simulator import gpu

    job = _watched(model, formula, parameters, sweep, horizon, rng)
    return gpu.successes(job, runs, threads, first, device)


def verdicts(
    model: ReactionNetwork,
    formula: str | Node,
    *,
    runs: int,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
) -> Iterator[NDArray[np.bool_]]:
    """Each run's verdict in turn, in growing batches that are simulated only when asked for."""
    job, done = _watched(model, formula, parameters, None, horizon, rng), 0
    while batch := min(max(FIRST_BATCH, done // 2), LARGEST_BATCH, runs - done):
        yield job.finish(*job.plan(batch, threads, first=done, pooled=False)) > 0
        done += batch


def _watched(
    model: ReactionNetwork,
    formula: str | Node,
    parameters: Mapping[str, float] | None,
    sweep: Mapping[str, NDArray[np.float64]] | None,
    horizon: float | None,
    rng: arguments.Seed,
) -> "Job":
    from kit.ctmc._simulator.job import Job  # loads numba

    require_network(model)
    if horizon is not None:
        horizon = arguments.number(horizon, "horizon")
    watch = _monitor(model.expand(stl.parse(formula)), horizon, model.species)
    return Job(model, model.values(parameters, sweep), rng, monitor=watch)


@lru_cache(32)
def _monitor(formula: Node, horizon: float | None, species: tuple[str, ...]) -> "Monitor":
    """The same object for the same formula, so that the simulator finds its code at once."""
    return partial(monitor, formula, horizon, species)
