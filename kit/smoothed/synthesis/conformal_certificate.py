"""A bound on a surface's error that assumes nothing about the learner: split conformal prediction.

Simulate m fresh runs at each of n independent random points, and score each point by

    s = |prediction − k / m| + 1 / m.

The error against the true probability p cannot be seen, but s is at least that error half of the
time or more. For a median of the count k is within 1 of m·p (Kaas and Buhrman, 1980), so the noise
is at least as likely to lead away from the prediction as towards it. Hence, for any ε,

    share of the ranges where the error is ε or more ≤ 2 · P(s ≥ ε).

So a score that only (1 − level) / 2 of all scores pass bounds the error on `level` of the ranges.
The binomial distribution says which of the n scores is that high, with a given confidence
(Vovk, Conditional validity of inductive conformal predictors, 2013).
"""

import math
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.special import bdtr

from kit import arguments
from kit.ctmc import ReactionNetwork
from kit.errors import ArgumentError, DataError, LimitError
from kit.expr import Node
from kit.smoothed.box import Box
from kit.smoothed.dataset import Dataset
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Surface
from kit.smoothed.sweeps.designs import unit_design
from kit.smoothed.sweeps.sampling import MAX_POINTS, ranges_for, sample_at
from kit.smoothed.synthesis.requirement import fresh, require_surface

FEWEST_RUNS, MOST_RUNS = 200, 20_000  # at a point, unless the user says


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """With `confidence`, the surface is within `error` of the truth on `level` of its ranges.

    The points of `data` must have been drawn independently and evenly over those ranges, and have
    played no part in the fit. `certify` sees to that.

    By volume, the low decades of a wide range are next to nothing. So `by_decade` holds more
    points, drawn evenly in the logarithms of such ranges, and `error` is a bound by that
    measure too.
    """

    surface: Surface
    data: Dataset
    level: float = 0.95
    confidence: float = 0.95
    by_decade: Dataset | None = None

    def __post_init__(self) -> None:
        fitted = require_surface(self.surface).data
        for data in self._samples:
            if not isinstance(data, Dataset) or data.names != fitted.names:
                raise ArgumentError(
                    f"data must be a Dataset over {list(fitted.names)}, in that order."
                )
            if _rows(data) <= _rows(fitted, among=data):
                raise DataError(
                    "The surface was fitted to these very counts, so they would flatter it. "
                    "Simulate fresh ones at random points."
                )
        _ = self.error  # refuses too few points, and points outside the ranges

    @cached_property
    def scores(self) -> Array:
        """The score at each point of `data`."""
        return arguments.read_only(self._scores(self.data))

    @cached_property
    def error(self) -> float:
        bound = self._bound(self.scores)
        if self.by_decade is not None:
            bound = max(bound, self._bound(self._scores(self.by_decade)))
        return min(bound, 1.0)

    def _bound(self, scores: Array) -> float:
        above = spared(len(scores), self.level, self.confidence)
        return float(np.sort(scores)[-1 - above])

    @property
    def _samples(self) -> list[Dataset]:
        return [self.data] if self.by_decade is None else [self.data, self.by_decade]

    def _scores(self, data: Dataset) -> Array:
        return abs(self.surface.predict(data.points).mean - data.frequencies) + 1 / data.runs

    def __repr__(self) -> str:
        last_digit = 10.0 ** (math.floor(math.log10(self.error)) - 1)
        rounded_up = math.ceil(self.error / last_digit) * last_digit
        runs = sum(data.runs.sum() for data in self._samples)
        measures = "" if self.by_decade is None else ", by volume and by decade"
        return (
            f"The surface is within {rounded_up:.2g} of the true probability\n"
            f"on at least {100 * self.level:g}% of its ranges{measures}.\n"
            f"That holds with {100 * self.confidence:g}% confidence,\n"
            f"from {runs:,} fresh runs at {sum(map(len, self._samples)):,} random points."
        )


def certify(
    surface: Surface,
    model: ReactionNetwork,
    formula: str | Node,
    *,
    level: float = 0.95,
    confidence: float = 0.95,
    points: int | None = None,
    runs: int | None = None,
    parameters: Mapping[str, float] | None = None,
    horizon: float | None = None,
    rng: arguments.Seed = None,
    threads: int | None = None,
) -> Certificate:
    """Bound the distance from the surface's mean to the true probability, by fresh simulations.

    The bound holds for any `points` and `runs`, and more of either tightens it. By default there
    are enough runs to make their noise about as small as the error that the surface owns up to.
    """
    names, own = require_surface(surface).data.names, surface.data.ranges
    # Counts from elsewhere do not say which parameters stand for counts, but the model does.
    sides = ranges_for(own, model, formula, parameters)
    counts = {name: side for name, side in sides.items() if side.step and side.jumps == "none"}
    box = Box({**own, **counts})
    if points is None:
        points = max(4 * _fewest_points(level, confidence), 200)
    spared(points := arguments.count(points, "points"), level, confidence)
    if points > MAX_POINTS:
        raise LimitError(
            f"{points:,} points is past the limit of {MAX_POINTS:,}. "
            "Ask for fewer, or for a lower level."
        )
    generator = fresh(rng)
    if runs is None:
        survey = unit_design("sobol", 512, len(names), generator)
        runs = _matching_runs(surface, box.by_volume(survey))
    simulate = partial(
        sample_at,
        model,
        formula,
        names,
        runs=runs,
        parameters=parameters,
        horizon=horizon,
        rng=generator,
        threads=threads,
    )
    data, by_decade = simulate(box.by_volume(generator.random((points, len(names))))), None
    if any(side.wide for side in box.sides):
        by_decade = simulate(box.by_decade(generator.random((points, len(names)))))
    return Certificate(surface, data, level, confidence, by_decade)


def spared(points: int, level: float, confidence: float) -> int:
    """How many of the largest scores may be left above the bound.

    It is the largest j with P(Binomial(points, (1 − level) / 2) ≤ j) ≤ 1 − confidence.

    >>> spared(119, 0.95, 0.95), spared(476, 0.95, 0.95)
    (0, 6)
    """
    if points < (fewest := _fewest_points(level, confidence)):
        raise ArgumentError(
            f"{points:,} points cannot speak for {100 * level:g}% of the ranges with "
            f"{100 * confidence:g}% confidence. Use {fewest:,} or more, or ask for less."
        )
    tail = (1 - level) / 2
    return bisect_right(range(points), 1 - confidence, key=lambda j: bdtr(j, points, tail)) - 1


def _fewest_points(level: float, confidence: float) -> int:
    tail = (1 - arguments.level(level, "level")) / 2
    risk = 1 - arguments.level(confidence, "confidence")
    return math.floor(math.log(risk) / math.log1p(-tail)) + 1


def _matching_runs(surface: Surface, x: Array) -> int:
    """The runs whose variance p(1 − p) / runs is, on average, the surface's own."""
    guess = surface.predict(x, level=0.68)
    variance = np.mean((guess.upper - guess.lower) ** 2) / 4
    runs = np.mean(guess.mean * (1 - guess.mean)) / max(variance, 1e-300)
    return int(np.clip(round(runs, -2), FEWEST_RUNS, MOST_RUNS))


def _rows(data: Dataset, among: Dataset | None = None) -> set[bytes]:
    """Each point with its counts. `among` spares the work for points that cannot be in it."""
    kept = np.isin(data.points[:, 0], (among or data).points[:, 0])
    table = np.column_stack([data.points[kept], data.successes[kept], data.runs[kept]])
    return {row.tobytes() for row in table}
