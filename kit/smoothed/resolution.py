"""How finely the runs resolve the probability at a point, whatever a learner believes.

A smooth prior carries a trend on into places where no run supports it, and stays sure of itself
there. So a learner's interval is widened, where need be, for each of these.

    Tails   A small probability is known no better than the few successes behind it allow.
    Gaps    Far from every point, the probability may be anything.
    Edges   Where a rate vanishes, the probability reaches 0 or 1, which Φ(g) never does.
    Jumps   Beside a stair, the truth may be on either side of it.

None of them touches the middle of a smooth function that was sampled evenly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from kit.smoothed.dataset import Dataset, merge_repeats
from kit.smoothed.gaps import Gaps
from kit.smoothed.ranges import Array

SURVEYED = 1_000  # points whose fitted values stand for those of a larger data set
ALIKE = 2  # a run bears on a point unless its fitted probability is over this many times higher
FEW_SUCCESSES = 5  # for each parameter: with fewer in the pool, the probability may be 0
TAIL = 0.05  # the most that a lower end gives up for want of them
WORTH = 0.4  # of a pooled run without a success, beside one at the point itself
BLUR_RUNS = 10  # sets how far a fit smears a sudden change. It was chosen by calibration.
MOST_BLUR = 0.1
PLUNGE = 0.04  # a fit plunges if it would reach 0 within this share of the range beyond an edge
STAIR = 2.5  # times the blur: a fit can run straight through stairs that are twice this wide
STEEPER = 8  # the truth may plunge this much nearer to an edge than the fit does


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


class Resolution:
    """`credible(x, level)` is the learner's own band at the points x."""

    def __init__(self, data: Dataset, credible: Callable[[Array, float], Band]) -> None:
        x, successes, runs = merge_repeats(data)
        self._credible, self._sides = credible, list(data.ranges.values())
        self._gaps, seen, total = Gaps(self._sides, x), successes / runs, runs.sum()
        if len(x) > SURVEYED:
            rows = np.random.default_rng(0).choice(len(x), SURVEYED, p=runs / total)
            x, seen, runs = x[rows], seen[rows], np.full(SURVEYED, total / SURVEYED)
        fitted = credible(x, 0.5).mean
        d = self._gaps.dimensions
        self._successes = Tail(fitted, seen, runs, d)
        self._failures = Tail(1 - fitted, 1 - seen, runs, d)
        # As a share of a range. More runs sharpen a fit, but more slowly in more dimensions.
        self._blur = min((BLUR_RUNS / total) ** (1 / (d + 1)), MOST_BLUR)

    def band(self, x: Array, level: float) -> Band:
        """The learner's band, made no narrower than the runs can vouch for."""
        own = self._credible(x, level)
        band = self._successes.widen(own, level)
        failure = self._failures.widen(own.opposite(), level).opposite()
        band = band.hull(failure.lower, failure.upper)
        unknown = self._gaps.ignorance(x)
        band = band.hull(own.mean - unknown, own.mean + unknown)
        for i, side in enumerate(self._sides):
            if side.jumps == "anywhere":
                band = self._across_jumps(band, x, i, level)
            if side.low < side.high:
                band = self._at_edges(band, x, i, level)
        return Band(own.mean, band.lower.clip(0, 1), band.upper.clip(0, 1))

    def _across_jumps(self, band: Band, x: Array, i: int, level: float) -> Band:
        """Take in the intervals a little way to each side, along parameter i."""
        position = self._sides[i].position(x[:, i])
        reach = min(STAIR * self._blur, MOST_BLUR)
        for shift in -reach, reach:
            beside = self._credible(self._moved(x, i, position + shift), level)
            band = band.hull(beside.lower, beside.upper)
        return band

    def _at_edges(self, band: Band, x: Array, i: int, level: float) -> Band:
        """Where the fit plunges towards 0 or 1 at an end of range i, let the interval get there."""
        side = self._sides[i]
        position = side.position(x[:, i])
        end = position.round()
        # Between whole numbers nothing need be gradual, so there the plunge may be anywhere near.
        nearness = (1 + bool(side.step) - abs(position - end) / self._blur).clip(0, 1)
        near = nearness > 0
        if not near.any():
            return band
        inwards = self._blur * (1 - 2 * end[near])
        places = end[near], end[near] + inwards, position[near] + inwards / STEEPER
        outer, inner, beside = (self._credible(self._moved(x[near], i, at), level) for at in places)
        falls = nearness[near] * self._plunge(inner.mean, outer.mean)
        rises = nearness[near] * self._plunge(1 - inner.mean, 1 - outer.mean)
        lower, upper = band.lower.copy(), band.upper.copy()
        lower[near] += falls * (0 - lower[near]) + rises * (beside.lower - lower[near]).clip(max=0)
        upper[near] += rises * (1 - upper[near]) + falls * (beside.upper - upper[near]).clip(min=0)
        return band.hull(lower, upper)

    def _plunge(self, inner: Array, outer: Array) -> Array:
        """1 if a probability that falls from `inner` to `outer` is about to vanish, down to 0."""
        beyond = self._blur * outer / (inner - outer).clip(min=1e-300)  # in a straight line
        soon = min(1.5 * self._blur, PLUNGE)
        return np.interp(beyond, [soon, 2 * soon], [1, 0])

    def _moved(self, x: Array, i: int, position: Array) -> Array:
        moved = x.copy()
        moved[:, i] = self._sides[i].at(position.clip(0, 1))
        return moved


class Tail:
    """What pooled runs can say of a small probability p.

    The pool holds every run whose fitted probability is at most about p. Its successes are a
    Poisson count, and p is known no more closely, in proportion, than that count's mean is.
    """

    def __init__(self, fitted: Array, seen: Array, runs: Array, dimensions: int) -> None:
        order = np.argsort(fitted)
        self._fitted, self._runs = fitted[order], np.cumsum(runs[order])
        expected, observed = (np.cumsum((p * runs)[order]) for p in (fitted, seen))
        self._successes = np.append(0, np.minimum(expected, observed))
        self._few = FEW_SUCCESSES * dimensions

    def widen(self, band: Band, level: float) -> Band:
        p, z = band.mean, ndtri((1 + level) / 2)
        small = p < 0.5
        count = (self._pooled(p) / (1 - p * small)).clip(min=1)  # as binomial counts vary less
        lower = np.where(small, p * _poisson_limit(count, -z) / count, p)
        upper = np.where(small, p * _poisson_limit(count + 1, z) / count, p)

        # A small lower end is 0, unless successes in places as low as itself back it up.
        backing = (self._pooled(band.lower) / self._few - 1).clip(0, 1)
        backed = band.lower - (1 - backing) * np.minimum(band.lower, TAIL)
        # n runs with no success leave room for −ln(α / 2) / n. The best pool leaves the least.
        room = -np.log((1 - level) / 2) / (WORTH * self._runs)
        undetected = np.maximum(self._fitted, room).min()
        return band.hull(lower, upper).hull(backed, undetected)

    def _pooled(self, p: Array) -> Array:
        """The successes that the pool holds, or that the fit expects of it if those are fewer."""
        return self._successes[np.searchsorted(self._fitted, ALIKE * p, "right")]


def _poisson_limit(count: Array, z: float) -> Array:
    """Byar's approximation to an end of the exact interval for a Poisson mean."""
    return count * (1 - 1 / (9 * count) + z / (3 * np.sqrt(count))).clip(min=0) ** 3
