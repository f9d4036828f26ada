"""Where a chain ends up. Sooner or later it enters a *closed class*: states that all lead to one
another, and to no other. From then on its life is a series of round trips from any one of them,
the class's *home*. So a long-run average is what a round trip earns, divided by its length.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from kit.markov.solvers.graph_analysis import Matrix, States, Vector, closed_classes
from kit.markov.solvers.linear_equations import SMALL
from kit.markov.solvers.reachability import DIGITS, busiest, busyness, visits
from kit.markov.solvers.state_elimination import StateElimination, beyond_floats

SLOWEST = 1e-290  # products with a lower rate lose their digits


class BottomComponents:
    def __init__(self, P: Matrix) -> None:
        self.P = P
        self.inside, self.number = closed_classes(P)

    def holding(self, states: States) -> States:
        """All the states of the classes that hold one of `states`."""
        found = self.inside.copy()
        found[self.inside] = np.bincount(self.number, states[self.inside])[self.number] > 0
        return found

    @cached_property
    def homes(self) -> NDArray[np.intp]:
        """A busy state of each class. A round trip from a rare one could outlast any float."""
        crowded = self.inside & (np.diff(self.P.indptr) > (self.P.diagonal() > 0))
        if not crowded.any():
            return np.flatnonzero(self.inside)[np.argsort(self.number)]
        return busiest(self.inside, self.number, busyness(self.P, crowded, 1e9))

    @cached_property
    def away(self) -> States:
        """The states in a class, other than its home."""
        states = self.inside.copy()
        states[self.homes] = False
        return states

    def quick_average(self, earned: Vector) -> float | None:
        """The long-run average of a large chain with one closed class, if it mixes quickly.

        Averaging each state with its successors keeps the answer between the least and the most.
        """
        if self.number.any() or len(self.number) <= SMALL:
            return None
        members = np.flatnonzero(self.inside)
        P, x = self.P if self.inside.all() else self.P[members][:, members], earned[members]
        exits, spread = P.sum(axis=1), np.ptp(x)
        if exits.max() < SLOWEST:
            return None
        pace = 0.9 / exits.max()  # it sometimes stays put, so it cannot swing to and fro for ever
        staying = 1 - pace * exits
        while spread > DIGITS * x.min():
            for _ in range(20):
                x = staying * x + pace * (P @ x)
            if np.ptp(x) > spread / 4:
                return None
            spread = np.ptp(x)
        return x.mean()

    def shares(self, start: Vector) -> Vector:
        """The share of its time that the chain spends in each state, from a distribution."""
        arrivals = start + self._visits(~self.inside, start) @ self.P
        at_home = (self.inside & ~self.away) * 1.0
        trip = (at_home + self._visits(self.away, at_home @ self.P))[self.inside]
        weights = np.bincount(self.number, arrivals[self.inside]) / np.bincount(self.number, trip)
        shares = np.zeros(len(start))
        shares[self.inside] = trip * weights[self.number]
        return shares

    def _visits(self, maybe: States, start: Vector) -> Vector:
        if maybe.sum() > SMALL:
            y = visits(self.P, maybe, start)
            # What flows out must be what was put in. If the solver lost digits, it is not.
            if np.isclose((y @ self.P)[~maybe].sum(), start[maybe].sum(), rtol=1e-8, atol=0):
                return y.clip(min=0)
        return finite(StateElimination(self.P, self.P.data, maybe).visits(start))


def finite(x: NDArray) -> NDArray:
    if x.dtype == float and not np.isfinite(x).all():
        raise beyond_floats()
    return x
