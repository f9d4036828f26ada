"""State spaces in continuous time, for CSL (Baier, Haverkort, Hermanns and Katoen, 2003).

A question about a length of time is answered by uniformisation, and others on the embedded chain.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from kit.markov.pctl.formula import Window
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import States, Vector, can_reach, divided
from kit.markov.solvers.uniformisation import Uniformisation
from kit.markov.spaces import DiscreteSpace, RewardQuery, Space


class ContinuousSpace(Space):
    """`matrix` holds rates. A row may be empty."""

    @cached_property
    def jumps(self) -> DiscreteSpace:
        exits = self.matrix.sum(axis=1)
        self_loops = sparse.diags_array(np.where(exits == 0, 1.0, 0.0))
        P = divided(self.matrix, exits) + self_loops
        return DiscreteSpace(P.tocsr(), self.states, self.initials)

    def span(self, window: Window) -> tuple[float, float]:
        return window.start, window.end - window.start

    def probabilities(self, query: UntilQuery) -> Vector:
        x = query.final_probabilities(self.jumps.matrix)
        if not query.is_unbounded:
            x = self._after(query.length, query.through, x)
        if query.wait:
            x = self._after(query.wait, query.before, np.where(query.before, x, query.escape))
        return x.clip(0, 1)

    def certainties(self, query: UntilQuery) -> tuple[States, States]:
        # In any length of time, every path of the graph can happen, and so can no jump at all.
        P = self.jumps.matrix
        may_hold = query.at_the_end()
        may_fail = ~may_hold
        if query.is_unbounded:
            zero, one = query.zero_and_one(P)
            may_hold, may_fail = ~zero, ~one
        elif query.length:
            may_hold = can_reach(P, query.through, may_hold)
            may_fail = can_reach(P, query.through, may_fail)
        if query.wait:
            before = query.before
            may_hold = can_reach(P, before, np.where(before, may_hold, query.escape))
            may_fail = can_reach(P, before, np.where(before, may_fail, not query.escape))
        return ~may_hold, ~may_fail

    def _bounded_rewards(self, query: RewardQuery) -> Vector:
        if query.kind == "I":
            return self._after(query.length, self.everywhere, query.earned)
        return query.length * self._after(query.length, self.everywhere, query.earned, average=True)

    def _after(self, time: float, moving: States, x: Vector, *, average: bool = False) -> Vector:
        """The expected value of `x` after `time`, or its `average` until then, where only the
        states in `moving` are ever left.
        """
        positive = can_reach(self.jumps.matrix, moving, x > 0)
        return Uniformisation(self.matrix, moving).backwards(x, time, positive, average=average)
