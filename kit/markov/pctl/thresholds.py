"""Verdicts on `P`, `S` and `R` bounds, which rounding never decides.

A bound of 0 or 1 is settled on the graph. An answer that comes close to any other bound is worked
out again in fractions, or else is too close to call.
"""

import math
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError
from kit.expr import intended
from kit.expr.operators import OPERATORS
from kit.markov.pctl.formula import Bound, ExpectedReward
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.exact_arithmetic import exactly
from kit.markov.solvers.graph_analysis import States, Vector, can_reach
from kit.markov.spaces import DiscreteSpace, RewardQuery, Space

CLOSE = 1e-9  # relative; more than the solvers' rounding


class ThresholdQuery:
    """What a query asks of a space, with the formulas inside it already worked out."""

    def __init__(self, space: Space, about: UntilQuery | RewardQuery) -> None:
        self.space, self.about = space, about

    @cached_property
    def answers(self) -> Vector:
        if isinstance(self.about, UntilQuery):
            return self.space.chances(self.about)
        return self.space.expectations(self.about)

    def verdicts(self, bound: Bound, wanted: States) -> NDArray[Any]:
        """The bound's truth in the `wanted` states, with None where it is too close to call."""
        compare, threshold = OPERATORS[bound.relation].compute, bound.threshold
        if bound.on_the_graph:
            zero, one = self.certainties()
            return compare(np.where(zero, 0, np.where(one, 1, 0.5)), threshold)[wanted]
        verdicts = compare(self.answers, threshold)
        close = wanted & (abs(self.answers - threshold) <= CLOSE * threshold)
        if close.any() and not self._sharpen(verdicts, bound, close):
            verdicts = np.where(close, np.array(None), verdicts)
        return verdicts[wanted]

    def _sharpen(self, verdicts: States, bound: Bound, close: States) -> bool:
        compare, threshold = OPERATORS[bound.relation].compute, intended(bound.threshold)
        if not isinstance(bound.query, ExpectedReward):  # a bound may be close to 0 or 1 themselves
            zero, one = self.certainties()
            verdicts[close & one] = compare(1, threshold)
            close &= ~zero & ~one
        with suppress(LimitError):
            if close.any():
                verdicts[close] = compare(exactly(self.space, self.about, close), threshold)
            return True
        return False

    def certainties(self) -> tuple[States, States]:
        """Where the answer is exactly 0 and, if it is a probability, where it is exactly 1."""
        space, about = self.space, self.about
        if isinstance(about, UntilQuery):
            return space.certainties(about)
        earning, anywhere = about.earned > 0, np.ones(len(space.states), dtype=bool)
        if about.kind == "S":
            ends = (space.classes.inside & states for states in (earning, ~earning))
            zero, one = (~can_reach(space.matrix, anywhere, end) for end in ends)
            return zero, one
        # A reward is 0 where no path meets a state that earns, at a time when that counts.
        earning &= ~about.goal
        wait, length = (about.length, 0.0) if about.kind == "I" else (0.0, about.length)
        if about.kind == "C" and length == 0:
            return anywhere, ~anywhere
        if about.kind == "C" and isinstance(space, DiscreteSpace):
            length -= 1
        zero, _ = space.certainties(
            UntilQuery(anywhere, wait, ~about.goal & ~earning, earning, length)
        )
        if about.kind == "F":
            zero &= space.certainties(UntilQuery(anywhere, 0, ~about.goal, about.goal, math.inf))[1]
        return zero, ~anywhere
