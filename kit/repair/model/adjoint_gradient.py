"""Every quantity that a repair can bound, as one recursion, with its slope in every transition.

    ∂ value / ∂ P(s, t) = Σ over steps (chance of being in s) · (value from t onwards)

So one pass backwards and one forwards give every slope, however many there are.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from kit.errors import LimitError
from kit.markov import DiscreteSpace
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Indices, Matrix, States, Vector, can_reach
from kit.markov.spaces import RewardQuery
from kit.repair.model.linear import TINY, Equations, Pattern

MAX_WORK = 2_000_000_000  # steps × transitions
HISTORY = 20_000_000  # values that are kept at once


class Stage(NamedTuple):
    """Some steps in which a `moving` state goes on, and any other is worth `otherwise`."""

    steps: int
    moving: States
    otherwise: Vector


@dataclass(frozen=True, eq=False)
class Recursion:
    """x(s) = reward(s) + Σₜ P(s, t) x(t), for any numbers on the graph of `P`.

    It is worked backwards. First it is solved as equations in the `maybe` states, with x = `last`
    in the others. Then it is applied once for each step of each stage.
    """

    P: Matrix
    last: Vector
    maybe: States
    reward: Vector
    stages: tuple[Stage, ...]

    def __post_init__(self) -> None:
        require_short(self.steps, self.P)

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(self.P, self.maybe, self.last)

    @property
    def steps(self) -> int:
        return sum(stage.steps for stage in self.stages)

    @cached_property
    def live(self) -> States:
        """The states whose transitions count."""
        return np.any([self.maybe, *(stage.moving for stage in self.stages)], axis=0)

    @cached_property
    def opposite(self) -> Self:
        """The chance of failure, which keeps its digits where that of success is near 1."""
        stages = tuple(it._replace(otherwise=1 - it.otherwise) for it in self.stages)
        other = replace(self, last=(1 - self.last) * ~self.maybe, stages=stages)
        vars(other)["pattern"] = self.pattern
        return other

    def copies(self, k: int) -> Self:
        """k chains side by side as one, so that many small problems are solved in one go."""
        if k == 1:
            return self
        P, shifts = self.P, np.arange(k)[:, None]
        columns = (P.indices + shifts * P.shape[0]).ravel()
        ends = np.r_[0, (P.indptr[1:] + shifts * P.nnz).ravel()]
        return type(self)(
            sparse.csr_array((np.tile(P.data, k), columns, ends), shape=(k * P.shape[0],) * 2),
            np.tile(self.last, k),
            np.tile(self.maybe, k),
            np.tile(self.reward, k),
            tuple(Stage(n, np.tile(a, k), np.tile(b, k)) for n, a, b in self.stages),
        )

    def matrix(self, data: Vector) -> Matrix:
        return sparse.csr_array((data, self.P.indices, self.P.indptr), shape=self.P.shape)


def require_short(steps: int, P: Matrix) -> None:
    if steps * P.nnz > MAX_WORK:
        raise LimitError(
            f"In a repair, a window's {steps:,} steps times the chain's transitions must be at "
            f"most {MAX_WORK:,}. Shorten the window, or leave it out."
        )


def of_journey(journey: UntilQuery, P: Matrix, among: States | bool = True) -> Recursion:
    """The chance of a journey, for the states that cannot get out from `among` some."""
    nothing = np.zeros(P.shape[0])
    stages = [Stage(int(journey.wait), journey.before & among, nothing + journey.escape)]
    if journey.endless:
        zero, last = journey.zero_and_one(P)
        maybe = ~zero & ~last & among
    else:
        last, maybe = journey.at_the_end(), nothing > 0
        stages.insert(
            0, Stage(int(journey.length), journey.through & among, journey.goal.astype(float))
        )
    return Recursion(P, last.astype(float), maybe, nothing, tuple(it for it in stages if it.steps))


def of_payoff(payoff: RewardQuery, space: DiscreteSpace, among: States) -> Recursion:
    """An expected reward, or a long-run average that stays as it is within each closed class."""
    P, nothing = space.matrix, np.zeros(len(among))
    if math.isfinite(payoff.length):
        last, reward = (payoff.earned, nothing) if payoff.kind == "I" else (nothing, payoff.earned)
        return Recursion(P, last, nothing > 0, reward, (Stage(int(payoff.length), among, nothing),))
    x = space.expectations(payoff)
    maybe = among & (x < math.inf) & ~payoff.goal
    if payoff.kind == "S":
        inside = space.classes.inside
        return Recursion(P, x * inside, maybe & ~inside, nothing, ())
    return Recursion(
        P, nothing, can_reach(P, maybe, maybe & (payoff.earned > 0)), payoff.earned, ()
    )


class Solution:
    """The value `x` from every state when P holds `data`, and the slopes in some transitions."""

    def __init__(
        self,
        recursion: Recursion,
        data: Vector,
        pairs: tuple[Indices, Indices],
        entries: Indices | None = None,
    ) -> None:
        """The transitions are `pairs`. Their `entries` in the data give more accurate slopes."""
        self.recursion, (self.sources, self.targets) = recursion, pairs
        x = recursion.last
        if recursion.maybe.any():
            self._equations = Equations(recursion.pattern, data)
            x, rises, _ = self._equations.values(x, recursion.reward, tolerance=1e-5)
            self._rises = x[self.targets] - x[self.sources] if entries is None else rises[entries]
        # The slopes need x at every step. Where that is too much to keep, the steps are cut into
        # stretches, and each is worked out again from its start when it is wanted.
        self._stretches: list[tuple[Stage, Vector, list[Vector] | None]] = []
        if recursion.stages:
            self._P = recursion.matrix(data)
            self._entered, self._which = np.unique(self.targets, return_inverse=True)
            longest = HISTORY // (len(self._entered) + 20) + 1
        for stage in recursion.stages:
            for done in range(0, stage.steps, longest):
                stretch, first = stage._replace(steps=min(longest, stage.steps - done)), x
                x, history = self._step_back(stretch, first)
                self._stretches.append(
                    (stretch, first, history if recursion.steps <= longest else None)
                )
        self.x = x

    def slopes(self, start: int) -> Vector:
        """They hold for changes that keep each row's sum: a row's slopes may all be shifted."""
        here, slopes = np.eye(1, len(self.x), start)[0], np.zeros(len(self.sources))
        for stretch, first, history in reversed(self._stretches):
            forwards = self._P.T
            for step, later in enumerate(reversed(history or self._step_back(stretch, first)[1])):
                here *= stretch.moving
                there = here[self.sources]
                slopes += there * later[self._which]
                here, before = forwards @ here, here
                if step % 16 == 0 and np.r_[there, abs(here - before)].max() < TINY:
                    break  # all has come to rest, away from the transitions
        if self.recursion.maybe.any():
            with np.errstate(all="ignore"):
                slopes += self._equations.visits(here)[self.sources] * self._rises
        return np.nan_to_num(slopes, posinf=0, neginf=0)

    def _step_back(self, stage: Stage, x: Vector) -> tuple[Vector, list[Vector]]:
        history = []
        for step in range(stage.steps):
            history.append(x[self._entered])
            ahead = self.recursion.reward + self._P @ x
            x, later = np.where(stage.moving, ahead, stage.otherwise), x
            if step % 16 == 0 and (x == later).all():
                break  # no further step can change it
        return x, history + history[-1:] * (stage.steps - len(history))
