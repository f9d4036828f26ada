"""Choosing points in parameter space, and simulating at each."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kit import arguments, stl
from kit.ctmc import ReactionNetwork
from kit.ctmc.network import require_network
from kit.errors import ArgumentError, LimitError
from kit.expr import Node
from kit.smoothed.box import Box
from kit.smoothed.dataset import Dataset, as_names, as_points
from kit.smoothed.ranges import Array, Range, read_ranges
from kit.smoothed.sweeps import cluster, execution
from kit.smoothed.sweeps.checkpoint import Checkpoint
from kit.smoothed.sweeps.chunks import Sweep
from kit.smoothed.sweeps.designs import unit_design
from kit.smoothed.sweeps.thresholds import classify
from kit.writing import FileName

MAX_POINTS = 10_000_000


def sample(
    model: ReactionNetwork,
    formula: str | Node,
    *,
    ranges: arguments.Ranges,
    points: int = 500,
    runs: int = 50,
    design: str = "sobol",
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
    device: str = "auto",
    client: Any = None,
    checkpoint: FileName | None = None,
) -> Dataset:
    """Spread `points` points in all over `ranges`, and count the successes in `runs` runs at each.

    A range is a pair (low, high), or a `range(...)` of whole numbers. An initial count, and a
    threshold that is compared with a count, take whole numbers in any case. `design` is a scrambled
    "sobol" sequence or a "latin" hypercube, which both reach every decade of a range, or an evenly
    spaced "grid".

    `parameters` sets values that do not vary, and `horizon` ends an unbounded formula. `device` is
    "cpu", "cuda" or "auto". A Dask `client` spreads the work over its cluster. `checkpoint` names a
    file that keeps the work done so far, so that the same call resumes it. The same `rng` gives the
    same data whatever the `threads` or workers.
    """
    sides = ranges_for(ranges, model, formula, parameters)
    points = arguments.count(points, "points")
    if points > MAX_POINTS:
        raise LimitError(f"{points:,} points is past the limit of {MAX_POINTS:,}. Ask for fewer.")
    generator, journal = _begin(rng, client, checkpoint)
    if journal and journal.version == 1:
        x = _even_design(ranges, design, points, generator)
    else:
        x = Box(sides).design(design, points, generator)
    names = list(sides)
    sweep = _sweep(model, formula, names, runs, parameters, horizon, generator, threads, device)
    return Dataset(sweep.names, x, execution.count(sweep, x, client, journal), runs, sides)


def sample_at(
    model: ReactionNetwork,
    formula: str | Node,
    names: Sequence[str],
    points: ArrayLike,
    *,
    runs: int = 50,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
    device: str = "auto",
    client: Any = None,
    checkpoint: FileName | None = None,
) -> Dataset:
    """Like `sample`, at points of your own choosing: a row for each, and a column for each name."""
    generator, journal = _begin(rng, client, checkpoint)
    sweep = _sweep(model, formula, names, runs, parameters, horizon, generator, threads, device)
    if not len(x := as_points(points, sweep.names)):
        raise ArgumentError("There are no points. Give at least one.")
    successes = execution.count(sweep, x, client, journal)
    spans = Dataset(sweep.names, x, successes, runs).ranges
    sides = classify(spans, model, sweep.formula, sweep.parameters)
    for name, column in zip(sweep.names, x.T, strict=True):
        sides[name] = sides[name].admitting(column)
    return Dataset(sweep.names, x, successes, runs, sides)


def ranges_for(
    ranges: arguments.Ranges,
    model: ReactionNetwork,
    formula: str | Node,
    parameters: Mapping[str, float] | None,
) -> dict[str, Range]:
    """The `ranges` that a user gave, in whole numbers where the model or formula calls for it."""
    sides, fixed = read_ranges(ranges), arguments.parameters(parameters, '{"gamma": 0.05}')
    require_network(model)
    for name, side in classify(sides, model, stl.parse(formula), fixed).items():
        if (allowed := side.within(*side)) is None:
            wanted = "a whole number" if side.whole else f"a multiple of 1/{side.scale}"
            raise ArgumentError(f"{name} stands for a count, so its range needs {wanted}.")
        sides[name] = allowed
    return sides


def _even_design(
    ranges: arguments.Ranges, design: str, points: int, rng: np.random.Generator
) -> Array:
    """The points of a sweep whose checkpoint is of version 1, which knew no decades."""
    low, high = np.array(list(arguments.ranges(ranges).values())).T
    return (low + (high - low) * unit_design(design, points, len(low), rng)).clip(low, high)


def _begin(
    rng: arguments.Seed, client: Any, checkpoint: FileName | None
) -> tuple[np.random.Generator, Checkpoint | None]:
    if client is not None:
        cluster.require_client(client)
    journal = None if checkpoint is None else Checkpoint(checkpoint)
    return arguments.generator(journal.seed if journal and rng is None else rng), journal


def _sweep(
    model: ReactionNetwork,
    formula: str | Node,
    names: Sequence[str],
    runs: int,
    parameters: Mapping[str, float] | None,
    horizon: float | None,
    rng: np.random.Generator,
    threads: int | None,
    device: str,
) -> Sweep:
    require_network(model)
    names, fixed = as_names(names), arguments.parameters(parameters, '{"gamma": 0.05}')
    for name in fixed.keys() & names:
        raise ArgumentError(f"{name} is in both the sweep and parameters. Remove it from one.")
    runs = arguments.count(runs, "runs")
    horizon = None if horizon is None else arguments.number(horizon, "horizon")
    threads = None if threads is None else arguments.count(threads, "threads")
    own = deepcopy(rng)
    rng.integers(2**64, dtype=np.uint64)  # the sweep's seed, which the caller must not draw again
    return Sweep(model, stl.parse(formula), names, runs, fixed, horizon, own, threads, device)
