"""Active sampling: spending runs where the probability may be on either side of a threshold.

A first round covers the ranges evenly. Each later one fits a surface to the counts so far, and
draws its points with weights that follow the chance that the surface has them on the wrong side:

    Φ(−|m − Φ⁻¹(threshold)| / √v),   where g has the mean m and the variance v.

Drawing, rather than taking the most doubtful points, spreads a round along the whole boundary.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import log_ndtr, ndtri

from kit import arguments
from kit.ctmc import ReactionNetwork
from kit.errors import ArgumentError, LimitError
from kit.expr import Node
from kit.smoothed.box import Box
from kit.smoothed.dataset import Dataset
from kit.smoothed.ranges import Array
from kit.smoothed.surface import METHODS, Surface, fit
from kit.smoothed.sweeps.sampling import ranges_for, sample_at

CANDIDATES = 32  # for each point that is chosen
CAUTION = 1.5  # the weights take the surface to be this many times less sure than it says
MAX_POINTS = 100_000


def sample_actively(
    model: ReactionNetwork,
    formula: str | Node,
    threshold: float,
    *,
    ranges: arguments.Ranges,
    points: int = 300,
    runs: int = 50,
    rounds: int = 6,
    method: str = "svgp",
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
) -> Dataset:
    """Like `sample`, but with most of the `points` near where the probability is `threshold`.

    The points are shared equally among the `rounds`, and come back in the order of simulation.
    `runs` is the average at a point, and `method` is the learner that guides the rounds. A surface
    fitted to the result is sharp near the threshold, at the price of being vaguer elsewhere.
    """
    threshold = arguments.level(threshold, "threshold")
    ranges = ranges_for(ranges, model, formula, parameters)
    points, rounds = arguments.count(points, "points"), arguments.count(rounds, "rounds")
    runs = arguments.count(runs, "runs")
    if points < rounds:
        raise ArgumentError(f"{points} points cannot fill {rounds} rounds. Ask for more points.")
    if points > MAX_POINTS:
        raise LimitError(
            f"{points:,} points is past the limit of {MAX_POINTS:,} for active sampling. "
            "Ask for fewer, with more runs at each."
        )
    arguments.choice(method, "method", METHODS)
    box, generator = Box(ranges), arguments.generator(rng)
    data = None
    for count, effort in _schedule(points, runs, rounds):
        if data is None:
            x = box.design("sobol", count, generator)
        else:
            candidates = box.design("sobol", max(CANDIDATES * count, 2048), generator)
            surface = fit(data, method=method, rng=generator)
            x = _doubtful(surface, threshold, candidates, count, generator)
        more = sample_at(
            model,
            formula,
            list(ranges),
            x,
            runs=effort,
            parameters=parameters,
            horizon=horizon,
            rng=generator,
            threads=threads,
        )
        data = data + more if data else Dataset(more.names, x, more.successes, effort, ranges)
    assert data is not None
    return data


def _schedule(points: int, runs: int, rounds: int) -> list[tuple[int, int]]:
    """Each round's points, and the runs at each. Later rounds aim better, so they get more runs.

    >>> _schedule(300, 50, 3)
    [(100, 26), (100, 50), (100, 74)]
    """
    tilts = (2 * np.arange(rounds) + 1 - rounds) / (rounds + 1)
    counts = map(len, np.array_split(range(points), rounds))
    return [(n, runs + round((runs - 1) * tilt)) for n, tilt in zip(counts, tilts, strict=True)]


def _doubtful(
    surface: Surface, threshold: float, candidates: Array, count: int, rng: np.random.Generator
) -> Array:
    """Draw `count` different candidates by their weights, which may be too small for a float."""
    m, v = surface.latent(candidates)
    log_weights = log_ndtr(-abs(m - ndtri(threshold)) / (CAUTION * np.sqrt(v) + 1e-12))
    # The largest of log weight + Gumbel noise is a draw in proportion to the weights.
    return candidates[np.argsort(log_weights + rng.gumbel(size=len(m)))[-count:]]
