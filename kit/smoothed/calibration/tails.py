"""Poisson confidence limits for a small probability p, from pooled runs.

The *pool* holds every run whose fitted probability is at most about p. Three rules follow from it.

    1. p has no smaller a relative error than the pool's count of successes has.
    2. With only a few successes in places as low as the interval's lower end, p may be 0.
    3. n runs without a success leave room for a p of −ln(α / 2) / n, which is 3.7 / n at 95%.
       This is the two-sided form of the "rule of three".

The rules are heuristics, and benchmarks/calibration.py chose their constants.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kit.smoothed.ranges import Array

POOL_RATIO = 2  # a run is pooled unless its fitted probability is over this many times higher
FEW_SUCCESSES = 5  # for each parameter, since with more of them a pool is more scattered
MAX_LOWERING = 0.05  # the most that a lower end gives up for want of successes
POOLED_WEIGHT = 0.4  # of a pooled run without a success, beside one at the point itself


class Band(NamedTuple):
    """At each point, a probability and the ends of its interval."""

    mean: Array
    lower: Array
    upper: Array

    def complement(self) -> "Band":
        """The same for the probability of failure."""
        return Band(1 - self.mean, 1 - self.upper, 1 - self.lower)

    def hull(self, lower: Array, upper: Array) -> "Band":
        """The intervals, stretched to hold these ones too."""
        return Band(self.mean, np.minimum(self.lower, lower), np.maximum(self.upper, upper))


class PooledTail:
    """It is given each point's `fitted` probability, its `observed` frequency and its `runs`."""

    def __init__(self, fitted: Array, observed: Array, runs: Array, dimensions: int) -> None:
        order = np.argsort(fitted)
        self._fitted = fitted[order]
        self._runs = np.cumsum(runs[order])
        expected = np.cumsum((fitted * runs)[order])
        counted = np.cumsum((observed * runs)[order])
        self._successes = np.append(0, np.minimum(expected, counted))  # an empty pool has none
        self._few = FEW_SUCCESSES * dimensions

    def widen(self, band: Band, level: float) -> Band:
        """The band, made as wide as all three rules ask."""
        relative = band.hull(*self._relative_limits(band.mean, level))
        return relative.hull(self._supported_lower(band.lower), self._detection_limit(level))

    def _relative_limits(self, p: Array, level: float) -> tuple[Array, Array]:
        """Rule 1. A probability above a half is left to the other tail."""
        z = ndtri((1 + level) / 2)
        # A binomial count varies less than a Poisson one, as if it were 1 / (1 − p) times larger.
        count = (self._pooled_successes(p) / (1 - p.clip(max=0.5))).clip(min=1)
        lower = p * _poisson_limit(count, -z) / count
        upper = p * _poisson_limit(count + 1, z) / count
        return np.where(p < 0.5, lower, p), np.where(p < 0.5, upper, p)

    def _supported_lower(self, lower: Array) -> Array:
        """Rule 2. It fades out as the successes go from few to twice that."""
        support = (self._pooled_successes(lower) / self._few - 1).clip(0, 1)
        return lower - (1 - support) * np.minimum(lower, MAX_LOWERING)

    def _detection_limit(self, level: float) -> Array:
        """Rule 3, for the pool that leaves the least room."""
        limits = -np.log((1 - level) / 2) / (POOLED_WEIGHT * self._runs)
        return np.maximum(self._fitted, limits).min()

    def _pooled_successes(self, p: Array) -> Array:
        """The successes that the pool holds, or that the fit expects of it if those are fewer."""
        return self._successes[np.searchsorted(self._fitted, POOL_RATIO * p, "right")]


def _poisson_limit(count: Array, z: float) -> Array:
    """Byar's approximation to an end of the exact interval for a Poisson mean."""
    return count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))).clip(min=0) ** 3
