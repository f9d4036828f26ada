"""State spaces in continuous time, whose timed questions are answered by uniformisation."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg.blas import daxpy

from kit.markov.pctl.formula import Window
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import States, Vector, can_reach, divided
from kit.markov.solvers.uniformisation import NEGLIGIBLE, Uniformisation
from kit.markov.spaces import DiscreteSpace, RewardQuery, Space
from kit.threads import one_thread


class ContinuousSpace(Space):
    """`matrix` holds rates. A row may be empty."""

    @cached_property
    def jumps(self) -> DiscreteSpace:
        exits = self.matrix.sum(axis=1)
        stuck = exits == 0
        P = divided(self.matrix, exits + stuck) + sparse.diags_array(stuck * 1.0)
        return DiscreteSpace(P.tocsr(), self.states, self.initials)

    def span(self, window: Window) -> tuple[float, float]:
        return window.start, window.end - window.start

    def chances(self, journey: UntilQuery) -> Vector:
        x = journey.last_chances(self.jumps.matrix)
        if not journey.endless:
            x = self._after(journey.length, journey.through, x)
        if journey.wait:
            x = self._after(
                journey.wait, journey.before, np.where(journey.before, x, journey.escape)
            )
        return x.clip(0, 1)

    def _timed(self, payoff: RewardQuery) -> Vector:
        anywhere = np.ones(len(self.states), dtype=bool)
        if payoff.kind == "I":
            return self._after(payoff.length, anywhere, payoff.earned)
        return payoff.length * self._after(payoff.length, anywhere, payoff.earned, average=True)

    def _after(self, time: float, moving: States, x: Vector, *, average: bool = False) -> Vector:
        """The expected value of `x` after `time`, where only the states in `moving` are ever left.

        It is Σₖ Poisson(k; q·time) Pᵏ x, with P and q as in `uniformisation`. For the `average`
        of x up to that time, each term is weighed by the chance of more than k ticks.
        """
        clock = Uniformisation(self.matrix, moving)
        if clock.rate * time == 0:
            return x
        P, weights = clock.P, clock.weights(time)
        if average:
            weights = np.cumsum(weights[:0:-1])[::-1]
            weights /= weights.sum()
        total, positive = np.zeros(len(x)), can_reach(self.jumps.matrix, moving, x > 0)
        largest = x.max()
        with one_thread():
            for k, (weight, left) in enumerate(zip(weights, clock.remaining(weights), strict=True)):
                if left < NEGLIGIBLE and k % 4 == 0:
                    smallest = total.min(where=positive, initial=largest)
                    if left * largest <= NEGLIGIBLE * smallest:
                        break  # even the smallest answer has all its digits
                total, x = daxpy(x, total, a=weight), P @ x  # total + weight · x, in one pass
        return total

    def certainties(self, journey: UntilQuery) -> tuple[States, States]:
        # In any stretch of time, every path of the graph can happen, and so can no jump at all.
        P, ended = self.jumps.matrix, journey.at_the_end()
        possible, may_fail = ended, ~ended
        if journey.endless:
            zero, one = journey.zero_and_one(P)
            possible, may_fail = ~zero, ~one
        elif journey.length:
            possible, may_fail = (can_reach(P, journey.through, end) for end in (ended, ~ended))
        if journey.wait:
            before = journey.before
            possible = can_reach(P, before, np.where(before, possible, journey.escape))
            may_fail = can_reach(P, before, np.where(before, may_fail, not journey.escape))
        return ~possible, ~may_fail
