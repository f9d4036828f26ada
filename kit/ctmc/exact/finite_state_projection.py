"""Exact answers from some of the states (Munsky and Khammash's finite state projection, 2006).

Let the chain stop when it meets the edge of the states listed so far. A path that never does is
just as likely as it was, so every probability is a lower bound, and is short by no more than what
has been lost to the edge. The list grows where the loss is, until that is too small to matter.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kit import arguments
from kit.arguments import read_only
from kit.ctmc.exact.state_space import MAX_COUNTS, StateSearch
from kit.ctmc.exact.transient_distribution import Distribution, Marginal
from kit.errors import ArgumentError, LimitError
from kit.markov import ContinuousSpace
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import States, Vector, can_reach
from kit.markov.solvers.reachability import DIGITS, visits
from kit.markov.solvers.uniformisation import NEGLIGIBLE, Uniformisation
from kit.markov.spaces import Space

ROUGHLY = 1e-3  # the loss is needed to no more digits than this


def distribution(search: StateSearch, when: ArrayLike, tolerance: float) -> Distribution:
    """Each species' distribution at one time or several, losing no more than `tolerance`."""
    times = arguments.numbers(when, "times")
    if times.ndim > 1 or times.size == 0 or (np.diff(times.ravel(), prepend=0) < 0).any():
        raise ArgumentError("times must be one time, or a list that rises from 0 or later.")
    if not 1e-100 <= arguments.number(tolerance, "tolerance") <= 0.1:
        raise ArgumentError(f"tolerance must lie between 1e-100 and 0.1, not {tolerance!r}.")
    waits = np.diff(times.ravel(), prepend=0)
    search.begin(times.max())
    while True:
        edge, x, unplaced = search.edge, np.eye(1, len(search))[0], 0.0
        clock = Uniformisation(search.space().matrix, ~edge)
        search.require_quick(clock, times.max(), spare=20 * times.size if clock.rate else 0)
        taken = [np.unique(column, return_inverse=True) for column in search.counts.T]
        if (size := times.size * sum(len(counts) for counts, _ in taken)) > MAX_COUNTS:
            raise LimitError(
                f"That would record {size:,} probabilities; the limit is {MAX_COUNTS:,}. "
                "Ask for fewer times."
            )
        slack = np.where(edge, ROUGHLY, min(NEGLIGIBLE, ROUGHLY * tolerance)) / times.size
        rows = []
        for wait in waits:
            x, short = clock.forwards(x, wait, slack)
            unplaced += short
            rows.append([np.bincount(which, x * ~edge) for _, which in taken])
        if (lost := float(x[edge].sum() + unplaced)) <= tolerance:
            break
        search.follow(x, tolerance)

    marginals, times = {}, read_only(times)
    for name, (counts, _), *table in zip(search.model.species, taken, *rows, strict=True):
        chances = np.reshape(table, (*times.shape, -1))
        marginals[name] = Marginal(name, times, read_only(counts), read_only(chances))
    return Distribution(times, marginals, lost, len(search))


@dataclass(frozen=True, eq=False)
class Bracket:
    """What the states listed so far show about the chance of a journey from the first of them."""

    search: StateSearch
    space: Space
    journey: UntilQuery
    edge: States

    def ending(self, *, well: bool) -> UntilQuery:
        """The journey if every path that meets the edge succeeds, or if every one fails."""
        through, goal = (
            self.journey.through & ~self.edge,
            np.where(self.edge, well, self.journey.goal),
        )
        return replace(self.journey, through=through, goal=goal)

    @property
    def low(self) -> float:
        return self._outcome[0]

    @property
    def lost(self) -> float:
        """The true chance is between `low` and `low + lost`."""
        return self._outcome[1]

    @property
    def tight(self) -> bool:
        return self.lost <= DIGITS * self.low + 1e-300

    def widen(self) -> None:
        self.search.follow(self._outcome[2], DIGITS * self.low)

    @cached_property
    def _outcome(self) -> tuple[float, float, Vector]:
        """The chance of success, the loss, and how the loss is shared along the edge."""
        space, edge, journey = self.space, self.edge, self.ending(well=False)
        if not edge.any():
            return float(space.chances(journey)[0]), 0.0, np.zeros(len(edge))
        x, escaped, unplaced = np.eye(1, len(edge))[0], 0.0, 0.0
        if journey.wait:
            x, unplaced = self._after(
                x, journey.wait, journey.before, ~journey.before & journey.escape
            )
            escaped, x = x[~journey.before].sum() * journey.escape, x * journey.before
        if journey.endless:
            P, nowhere = space.jumps.matrix, np.zeros(len(x), dtype=bool)
            leaking = UntilQuery(nowhere, 0, journey.through, edge, journey.length)
            won, lost = x @ journey.last_chances(P), x @ leaking.last_chances(P)
            x = x + visits(P, can_reach(P, journey.through, edge) & ~edge, x) @ P
        else:
            x, short = self._after(x, journey.length, journey.through, journey.at_the_end())
            won, lost = x[journey.at_the_end()].sum(), x[edge].sum() + short
        return min(float(escaped + won), 1.0), float(lost + unplaced), x

    def _after(self, x: Vector, time: float, moving: States, good: States) -> tuple[Vector, float]:
        self.search.require_quick(clock := Uniformisation(self.space.matrix, moving), time)
        return clock.forwards(x, time, ROUGHLY * self.edge + NEGLIGIBLE * good)


def brackets(
    search: StateSearch, journey_in: Callable[[ContinuousSpace], UntilQuery]
) -> Iterator[Bracket]:
    """Ever narrower brackets, for as long as they are wanted and the search has room."""
    journey = journey_in(search.space())
    search.begin(journey.wait + (0 if journey.endless else journey.length))
    while True:
        space = search.space()
        yield (bracket := Bracket(search, space, journey_in(space), search.edge))
        bracket.widen()
