"""Every path formula as one kind of journey, and the probability of completing it in steps."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra

from kit import progress
from kit.markov.solvers.graph_analysis import Matrix, States, can_reach, only_from, zero_and_one
from kit.markov.solvers.reachability import reach

Step = Callable[[NDArray[Any]], NDArray[Any]]


@dataclass(frozen=True, eq=False)
class UntilQuery:
    """Stay in `before` for `wait` steps. Then, within `length` more, reach `goal` by `through`.

    If `survive` is set, it is also a success to stay in `through` for the whole length, and if
    `escape` is set, to leave `before` too early. So

        a U[s,t] b   is   before = a, through = a and not b, goal = b
        G[s,t] a     is   before = anywhere, through = a, no goal, survive
    """

    before: States
    wait: float
    through: States
    goal: States
    length: float
    survive: bool = False
    escape: bool = False

    @property
    def endless(self) -> bool:
        return math.isinf(self.length)

    def zero_and_one(self, P: Matrix) -> tuple[States, States]:
        """For an endless journey whose wait is over: where it surely fails, and surely succeeds."""
        return zero_and_one(P, self.through, self.decided(P))

    def decided(self, P: Matrix) -> States:
        """Where an endless journey has succeeded: at its goal, or where it can no longer fail."""
        if self.survive:
            return ~can_reach(P, self.through, ~self.through & ~self.goal)
        return self.goal

    def opposite(self) -> "UntilQuery":
        """The journey that succeeds on just the paths where this one fails."""
        failed = ~self.through & ~self.goal
        return replace(self, goal=failed, survive=not self.survive, escape=not self.escape)

    def at_the_end(self) -> States:
        """Where the journey has succeeded if its length runs out."""
        return self.goal | (self.through & self.survive)

    def last_chances(self, P: Matrix) -> NDArray[np.float64]:
        """The chances from which `step_back` starts."""
        return reach(P, *self.zero_and_one(P)) if self.endless else self.at_the_end().astype(float)


def step_back(
    journey: UntilQuery, step: Step, x: NDArray[Any], *, stop_early: bool = True
) -> NDArray[Any]:
    """The chance of success from each state, worked backwards. `step(x)` is Σₜ P(s, t) x(t).

    `x` is the chance when the length has run out or, for an endless journey, when the wait has.
    Other choices of `step` give the same recursion on fractions, on graphs or on worst cases.
    """
    length = 0 if journey.endless else journey.length
    stages = (length, journey.through, journey.goal), (journey.wait, journey.before, journey.escape)
    for steps, moving, otherwise in stages:
        for _ in progress.steps(range(int(steps)), x.size):
            x, later = np.where(moving, step(x), otherwise), x
            if stop_early and (x == later).all():
                break  # no further step can change it
    return x


def within_length(P: Matrix, journey: UntilQuery) -> NDArray[np.float64]:
    """What `step_back` gives once the wait is over, but quicker for a long journey.

    It steps only the states that are near enough to one with another outcome to be changed by it.
    """
    x = journey.at_the_end().astype(float)
    differing = np.flatnonzero(~journey.through & (x != journey.survive))
    backwards = only_from(P, journey.through).T
    distances = dijkstra(backwards, indices=differing, min_only=True, limit=journey.length)
    changing = np.flatnonzero(journey.through & np.isfinite(distances))
    rows, y = P[changing], x[changing]
    x[changing] = 0
    among, gain = rows[:, changing], rows @ x
    for step in progress.steps(range(int(journey.length)), among.nnz):
        y, later = among @ y, y
        y += gain
        if step % 16 == 0 and (y == later).all():
            break
    x[changing] = y
    return x
