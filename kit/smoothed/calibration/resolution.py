"""How finely the runs resolve the probability at a point, whatever a learner believes.

A smooth prior carries a trend on into places where no run supports it, and stays sure of itself
there. So a learner's interval is widened, where need be, for each of these.

    Tails   A small probability is known no better than the few successes behind it allow.
    Gaps    Far from every point, the probability may be anything.
    Edges   Where a rate vanishes, the probability reaches 0 or 1, which Φ(g) never does.
    Jumps   Beside a stair, the truth may be on either side of it.
    Misfit  The runs at a sampled point may plainly contradict the fit there.

None of them touches the middle of a smooth function that was sampled evenly.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import betainc

from kit.smoothed.calibration.gaps import Gaps
from kit.smoothed.calibration.tails import Band, Tail
from kit.smoothed.dataset import Dataset, merge_repeats
from kit.smoothed.ranges import Array

SURVEYED = 1_000  # points whose fitted values stand for those of a larger data set
NO_ACCIDENT = 1e-6  # a count that is less likely than this shows the fit to be wrong

# A fit smears a sudden change over some share of a range, which is its *blur*. These numbers were
# chosen by benchmarks/calibration.py.
BLUR_RUNS, MOST_BLUR = 10, 0.1
STAIR = 2.5  # blurs: a fit can run straight through stairs that are twice this wide
PLUNGE, MOST_PLUNGE = 1.5, 0.04  # blurs, and a share of the range: see `_plunge`
STEEPER = 8  # the truth may plunge this much nearer to an edge than the fit does


class Resolution:
    """`credible(x, level)` is the learner's own band at the points x."""

    def __init__(self, data: Dataset, credible: Callable[[Array, float], Band]) -> None:
        x, successes, runs = merge_repeats(data)
        self._counts = successes, runs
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
        reaches, nearest = self._gaps.nearest(x)
        own = self._with_own_runs(self._credible(x, level), np.flatnonzero(reaches == 0), nearest)
        band = self._successes.widen(own, level)
        failure = self._failures.widen(own.opposite(), level).opposite()
        band = band.hull(failure.lower, failure.upper)
        unknown = self._gaps.ignorance(x, reaches)
        band = band.hull(own.mean - unknown, own.mean + unknown)
        for i, side in enumerate(self._sides):
            if side.jumps == "unknown":
                band = self._across_jumps(band, x, i, level)
            if side.low < side.high:
                band = self._at_edges(band, x, i, level)
        return Band(own.mean, band.lower.clip(0, 1), band.upper.clip(0, 1))

    def _with_own_runs(self, band: Band, sampled: NDArray, nearest: NDArray) -> Band:
        """Where the runs at the very point rule the interval out, stretch it to their frequency."""
        k, n = (counts[nearest[sampled]] for counts in self._counts)
        lower, upper = band.lower.copy(), band.upper.copy()
        too_few = betainc(n - k, k + 1, 1 - lower[sampled]) < NO_ACCIDENT  # P(k or fewer)
        too_many = betainc(k, n - k + 1, upper[sampled]) < NO_ACCIDENT
        lower[sampled[too_few]], upper[sampled[too_many]] = (k / n)[too_few], (k / n)[too_many]
        return band.hull(lower, upper)

    def _across_jumps(self, band: Band, x: Array, i: int, level: float) -> Band:
        """Take in the intervals a little way to each side, along parameter i."""
        position = self._sides[i].position(x[:, i])
        reach = min(STAIR * self._blur, MOST_BLUR)
        for shift in -reach, reach:
            beside = self._credible(self._moved(x, i, position + shift), level)
            band = band.hull(beside.lower, beside.upper)
        return band

    def _at_edges(self, band: Band, x: Array, i: int, level: float) -> Band:
        """Where the fit plunges towards 0 or 1 at an end of range i, let the interval get there.

        Take P = 1 − exp(−10 (1 − c)), which is 0 at c = 1. A fit may fall from 0.2 at c = 0.98 to
        0.06 at the edge. It would soon reach 0, so we take it that the truth may do so already.
        """
        side = self._sides[i]
        position = side.position(x[:, i])
        end = position.round()
        # Between whole numbers nothing need be gradual, so there the plunge may be anywhere near.
        nearness = (1 + bool(side.step) - abs(position - end) / self._blur).clip(0, 1)
        rows = np.flatnonzero(nearness)
        if not len(rows):
            return band
        inwards = self._blur * (1 - 2 * end[rows])
        outer = self._credible(self._moved(x[rows], i, end[rows]), level).mean
        inner = self._credible(self._moved(x[rows], i, end[rows] + inwards), level).mean
        to_zero = nearness[rows] * self._plunge(inner, outer)
        to_one = nearness[rows] * self._plunge(1 - inner, 1 - outer)
        plunging = to_zero + to_one > 0
        if not plunging.any():
            return band

        # The truth is then between 0, or 1, and the fit a little further in.
        rows, to_zero, to_one = rows[plunging], to_zero[plunging], to_one[plunging]
        further = position[rows] + inwards[plunging] / STEEPER
        beside = self._credible(self._moved(x[rows], i, further), level)
        lower, upper = band.lower.copy(), band.upper.copy()
        lower[rows] += to_zero * (0 - lower[rows]) + to_one * (beside.lower - lower[rows])
        upper[rows] += to_one * (1 - upper[rows]) + to_zero * (beside.upper - upper[rows])
        return band.hull(lower, upper)

    def _plunge(self, inner: Array, outer: Array) -> Array:
        """1 if a line through `inner` and `outer` reaches 0 soon after the edge, fading to 0."""
        beyond = self._blur * outer / (inner - outer).clip(min=1e-300)
        soon = min(PLUNGE * self._blur, MOST_PLUNGE)
        return np.interp(beyond, [soon, 2 * soon], [1, 0])

    def _moved(self, x: Array, i: int, position: Array) -> Array:
        moved = x.copy()
        moved[:, i] = self._sides[i].at(position.clip(0, 1))
        return moved
