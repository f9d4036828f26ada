"""What pooled runs can say of a small probability p.

The pool holds every run whose fitted probability is at most about p. Three things follow from it.

    1. p is known no more closely, in proportion, than the mean of the pool's count of successes.
    2. With only a few successes in places as low as the interval's lower end, p may be 0.
    3. n runs without a success leave room for a p of −ln(α / 2) / n, which is 3.7 / n at 95%.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kit.smoothed.ranges import Array

ALIKE = 2  # a run bears on a point unless its fitted probability is over this many times higher
FEW_SUCCESSES = 5  # for each parameter, since with more of them a pool is more scattered
SMALL = 0.05  # the most that a lower end gives up for want of successes
WORTH = 0.4  # of a pooled run without a success, beside one at the point itself


class Band(NamedTuple):
    """At each point, a probability and the ends of its interval."""

    mean: Array
    lower: Array
    upper: Array

    def opposite(self) -> "Band":
        """The same for the chance of failure."""
        return Band(1 - self.mean, 1 - self.upper, 1 - self.lower)

    def hull(self, lower: Array, upper: Array) -> "Band":
        """The intervals, stretched to hold these ones too."""
        return Band(self.mean, np.minimum(self.lower, lower), np.maximum(self.upper, upper))


class Tail:
    """The arrays give each point's `fitted` probability, the frequency `seen`, and its `runs`."""

    def __init__(self, fitted: Array, seen: Array, runs: Array, dimensions: int) -> None:
        order = np.argsort(fitted)
        self._fitted, self._runs = fitted[order], np.cumsum(runs[order])
        expected, observed = (np.cumsum((p * runs)[order]) for p in (fitted, seen))
        self._successes = np.append(0, np.minimum(expected, observed))
        self._few = FEW_SUCCESSES * dimensions

    def widen(self, band: Band, level: float) -> Band:
        in_proportion = band.hull(*self._in_proportion(band.mean, level))
        return in_proportion.hull(self._backed(band.lower), self._undetectable(level))

    def _in_proportion(self, p: Array, level: float) -> tuple[Array, Array]:
        """Rule 1. A probability above a half is left to the other tail."""
        small, z = p < 0.5, ndtri((1 + level) / 2)
        # A binomial count varies less than a Poisson one, as if it were 1 / (1 − p) times larger.
        count = (self._pooled(p) / (1 - p.clip(max=0.5))).clip(min=1)
        lower = p * _poisson_limit(count, -z) / count
        upper = p * _poisson_limit(count + 1, z) / count
        return np.where(small, lower, p), np.where(small, upper, p)

    def _backed(self, lower: Array) -> Array:
        """Rule 2. It fades out as the successes go from few to twice that."""
        backing = (self._pooled(lower) / self._few - 1).clip(0, 1)
        return lower - (1 - backing) * np.minimum(lower, SMALL)

    def _undetectable(self, level: float) -> Array:
        """Rule 3, for the pool that leaves the least room."""
        room = -np.log((1 - level) / 2) / (WORTH * self._runs)
        return np.maximum(self._fitted, room).min()

    def _pooled(self, p: Array) -> Array:
        """The successes that the pool holds, or that the fit expects of it if those are fewer."""
        return self._successes[np.searchsorted(self._fitted, ALIKE * p, "right")]


def _poisson_limit(count: Array, z: float) -> Array:
    """Byar's approximation to an end of the exact interval for a Poisson mean."""
    return count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))).clip(min=0) ** 3
