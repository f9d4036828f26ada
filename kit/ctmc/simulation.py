"""Simulating to see the runs: at chosen times, or with every jump."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.arguments import Seed, read_only
from kit.ctmc._simulator.job import Job
from kit.ctmc._simulator.lanes import FIRST_SPECIES, NOW, WRITTEN, ThreadState
from kit.ctmc.network import ReactionNetwork
from kit.ctmc.trajectories import Trajectories
from kit.errors import LimitError

MAX_RECORDED = 250_000_000
MAX_IN_PATH = 50_000_000


def record(
    model: ReactionNetwork,
    values: Mapping[str, Any],
    times: NDArray[np.float64],
    runs: int,
    rng: Seed,
    threads: int | None,
) -> Trajectories:
    job = Job(model, values, rng, times=times)
    if (size := runs * times.size * (len(model.species) + len(job.varying))) > MAX_RECORDED:
        raise LimitError(
            f"That would record {size:,} counts; the limit is {MAX_RECORDED:,}. "
            "Ask for fewer runs or fewer times."
        )
    plan, desks = job.plan(runs, threads)
    job.finish(plan, desks)
    return _trajectories(job, values, times, plan.counts, plan.levels)


def follow(
    model: ReactionNetwork, values: Mapping[str, Any], horizon: float, run: int, rng: Seed
) -> Trajectories:
    job = Job(model, values, rng, times=np.array([horizon]))
    plan, (first,) = job.plan(1, threads=1, first=run)
    rows = [NOW, *(job.rows[name] for name in [*model.species, *job.varying])]
    steps = min(job.steps, 4096)
    journal = np.empty((steps, max(FIRST_SPECIES, *rows) + 1))
    desk: ThreadState | None = first._replace(journal=journal)
    pages = []
    while desk:
        first.tally[WRITTEN] = 0
        desk = job.work(plan, desk, steps)
        pages.append(journal[: first.tally[WRITTEN], rows])
        if len(pages) * steps * len(rows) > MAX_IN_PATH:
            raise LimitError(
                f"By time {journal[0, NOW]:.4g} the run has over {MAX_IN_PATH:,} counts to keep, "
                "which is the limit. Give an earlier horizon, or use `simulate`."
            )

    seen = np.concatenate([*pages, np.r_[horizon, plan.counts[0, 0], plan.levels[0, 0]][None]])
    seen = seen[np.r_[np.diff(seen[:, 0]) > 0, True]]  # a state that lasts no time was never there
    jumps = np.r_[True, np.diff(seen[:, 1:], axis=0).any(axis=1)]
    jumps[-1] = True
    times, counts, levels = np.split(seen[None, jumps], [1, 1 + len(model.species)], axis=2)
    return _trajectories(job, values, times.ravel(), counts.astype(np.int64), levels)


def _trajectories(
    job: Job,
    values: Mapping[str, Any],
    times: NDArray[np.float64],
    counts: NDArray[np.int64],
    levels: NDArray[np.float64],
) -> Trajectories:
    model = job.model
    parameters = {name: value for name, value in values.items() if name not in model.species}
    parameters |= {name: levels[:, :, i] for i, name in enumerate(job.varying)}
    return Trajectories(model.species, read_only(times), read_only(counts), parameters, model.rules)
