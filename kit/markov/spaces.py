"""Labelled state spaces, and the probabilities and expected rewards of their paths."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit import arguments, progress
from kit.errors import ArgumentError, FormulaError, LimitError, ModelError
from kit.markov.pctl.formula import Window
from kit.markov.pctl.until import UntilQuery, step_back, within_length
from kit.markov.solvers.graph_analysis import Matrix, States, Vector, can_reach, zero_and_one
from kit.markov.solvers.reachability import settle
from kit.markov.solvers.steady_state import BottomComponents, finite
from kit.markov.states import number

MAX_STEPS = 1_000_000

Numbers = NDArray[Any]  # floats, or in `markov.exact` fractions or formulas
Entries = Callable[[NDArray[np.intp]], Mapping[tuple[int, int], Any]]  # those of the given rows


class Reward(NamedTuple):
    """What each state earns for a step spent in it, and on average for the step that leaves it."""

    staying: Vector
    moving: Vector


@dataclass(frozen=True, eq=False)
class RewardQuery:
    """A question about what the states have `earned`. Its `kind` is the letter that PRISM uses:

    F   the total until `goal`         I   the amount at step `length`
    C   the total over `length`        S   the long-run average
    """

    kind: Literal["F", "C", "I", "S"]
    earned: Vector
    goal: States
    length: float = math.inf


@dataclass(frozen=True, eq=False)
class Space(ABC):
    """States numbered from 0, with everything that a property may mention."""

    matrix: Matrix
    states: Sequence[Hashable]
    initials: NDArray[np.intp]
    labels: Mapping[str, States] = field(default_factory=dict)
    variables: Mapping[str, Any] = field(default_factory=dict)
    rewards: Mapping[str, Reward] = field(default_factory=dict)
    written: tuple[Matrix, Entries] | None = None  # a matrix, and its entries before rounding

    @property
    def initial(self) -> int:
        if len(self.initials) > 1:
            raise ModelError(
                f"The chain has {len(self.initials):,} initial states, and this needs just one. "
                "Choose it with chain.starting_in(state)."
            )
        return int(self.initials[0])

    def starting(self, start: Mapping[Any, float] | None) -> Vector:
        """A distribution over named states as a vector, or else certainty of the initial state."""
        x = np.zeros(len(self.states))
        if start is None:
            x[self.initial] = 1
            return x
        for state, p in arguments.mapping(start, "start", '{"a": 0.5, "b": 0.5}').items():
            x[number(self.states, state, "In start")] = arguments.number(p, f"start[{state!r}]")
        if x.min() < 0 or abs(x.sum() - 1) > 1e-9:
            raise ArgumentError(
                f"start sums to {x.sum():.12g}. Give probabilities, 0 or more, that sum to 1."
            )
        return x

    @property
    @abstractmethod
    def jumps(self) -> "DiscreteSpace":
        """The chain of the states visited, without the times."""

    @abstractmethod
    def span(self, window: Window) -> tuple[float, float]:
        """A window as a wait and a length."""

    @abstractmethod
    def chances(self, journey: UntilQuery) -> Numbers:
        """The probability of completing the journey from each state."""

    @abstractmethod
    def certainties(self, journey: UntilQuery) -> tuple[States, States]:
        """Where that probability is exactly 0 and exactly 1, from the graph alone."""

    @abstractmethod
    def _timed(self, payoff: RewardQuery) -> Numbers:
        """The expectations for a payoff of finite length."""

    def expectations(self, payoff: RewardQuery) -> Numbers:
        """The expected payoff from each state. It is infinite where a goal may be missed."""
        P, earning, anywhere = self.matrix, payoff.earned > 0, np.ones(len(self.states), bool)
        if math.isfinite(payoff.length):
            return self._timed(payoff)
        if payoff.kind == "S":
            return self._averages(payoff.earned)
        if payoff.kind == "F":
            endless = ~zero_and_one(P, anywhere, payoff.goal)[1]
        else:
            endless = can_reach(P, anywhere, earning & self.classes.inside)
        moving = ~endless & ~payoff.goal
        totals = self._totals(can_reach(P, moving, earning & moving), payoff.earned)
        return np.where(endless, math.inf, totals)

    @cached_property
    def classes(self) -> BottomComponents:
        return BottomComponents(self.matrix)

    def _averages(self, earned: Vector) -> Numbers:
        P, classes, nothing = self.matrix, self.classes, self._numbers(np.zeros(len(earned)))

        if nothing.dtype == float and (average := classes.quick_average(earned)) is not None:
            return nothing + average

        def round_trip(gains: Vector) -> Numbers:
            on_the_way = self._totals(can_reach(P, classes.away, classes.away & (gains > 0)), gains)
            return (self._numbers(gains) + self._step(on_the_way))[classes.homes]

        averages, x = round_trip(earned) / round_trip(np.ones(len(earned))), nothing.copy()
        if len(averages) == 1:
            return np.repeat(averages, len(x))
        x[classes.inside] = averages[classes.number]
        maybe = can_reach(P, ~classes.inside, classes.holding(earned > 0)) & ~classes.inside
        return self._settle(maybe, x, nothing)

    def _totals(self, maybe: States, earned: Vector) -> Numbers:
        """What is earned before the chain leaves `maybe`."""
        with np.errstate(over="ignore", invalid="ignore"):
            return finite(self._settle(maybe, self._numbers(0 * earned), self._numbers(earned)))

    # All arithmetic goes through these three, so that `markov.exact` can replace it.

    def _numbers(self, values: NDArray) -> Numbers:
        return values.astype(float)

    def _step(self, x: Numbers) -> Numbers:
        return self.matrix @ x

    def _settle(self, maybe: States, x: Numbers, earned: Numbers) -> Numbers:
        return settle(self.matrix, maybe, x, earned)


class DiscreteSpace(Space):
    """`matrix` holds probabilities, and each row sums to 1."""

    @property
    def jumps(self) -> "DiscreteSpace":
        return self

    def span(self, window: Window) -> tuple[float, float]:
        for steps in filter(math.isfinite, (window.start, window.end)):
            if not steps.is_integer():
                raise FormulaError(f"The window `{window}` counts steps. Use whole numbers.")
            if steps > MAX_STEPS:
                raise LimitError(
                    f"The window `{window}` is past the limit of {MAX_STEPS:,} steps. "
                    "Shorten it, or leave it out to allow any number."
                )
        if math.isinf(window.end):
            return window.start + window.strict, math.inf
        return window.start, window.end - window.start - window.strict

    def chances(self, journey: UntilQuery) -> Numbers:
        if journey.endless:
            zero, one = journey.zero_and_one(self.matrix)
            x = self._settle(~zero & ~one, self._numbers(one), self._numbers(one & zero))
        else:
            x = self._numbers(journey.at_the_end())
        if x.dtype == float and 20 < journey.length < math.inf:
            x, journey = within_length(self.matrix, journey), replace(journey, length=0)
        x = step_back(journey, self._step, x)
        return x.clip(0, 1) if x.dtype == float else x

    def certainties(self, journey: UntilQuery) -> tuple[States, States]:
        P, ended = self.matrix, journey.at_the_end()
        zero, one = journey.zero_and_one(P) if journey.endless else (~ended, ended)
        possible = step_back(journey, lambda x: P @ x > 0, ~zero)
        return ~possible, step_back(journey, lambda x: P @ ~x == 0, one)

    def _timed(self, payoff: RewardQuery) -> Numbers:
        earned = self._numbers(payoff.earned)
        x, gain = (earned, 0) if payoff.kind == "I" else (0 * earned, earned)
        for step in progress.steps(range(int(payoff.length)), self.matrix.nnz):
            x, later = self._step(x), x
            x += gain
            if step % 16 == 0 and (x == later).all():
                break
        return x
