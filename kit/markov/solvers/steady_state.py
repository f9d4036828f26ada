"""The steady state, by the renewal-reward theorem.

Sooner or later a chain enters a *bottom component*: states that all lead to one another, and to no
other. From then on its path is a series of independent cycles from any one of them, which is called
the *regeneration state*. So a long-run average is a cycle's expected reward divided by its expected
length.
"""

from functools import cached_property

import numpy as np

from kit.markov.solvers._fast.power_method import average_by_power_method
from kit.markov.solvers.censoring import busiest, occupancy
from kit.markov.solvers.graph_analysis import (
    Indices,
    Matrix,
    States,
    Vector,
    bottom_components,
    marked,
)
from kit.markov.solvers.linear_equations import FINEST, SMALL, Equations, LinearSystem
from kit.markov.solvers.reachability import DIGITS
from kit.markov.solvers.state_elimination import require_finite

LONG = 1e9  # moves; over this horizon, occupancy is near enough to the steady state
CONSERVED = 1e-8  # the share of the probability that a solver may lose, and still be believed


class BottomComponents:
    """`inside` marks the states in bottom components, and `component` numbers each of those."""

    def __init__(self, P: Matrix) -> None:
        self.P = P
        self.inside, self.component = bottom_components(P)

    def containing(self, states: States) -> States:
        """All the states of the components that contain one of `states`."""
        found = self.inside.copy()
        found[self.inside] = np.bincount(self.component, states[self.inside])[self.component] > 0
        return found

    @cached_property
    def regeneration_states(self) -> Indices:
        """A busy state of each component. A cycle from a rare one could outlast any float."""
        shared = self.inside.copy()
        shared[self.inside] = np.bincount(self.component)[self.component] > 1
        if not shared.any():
            return np.flatnonzero(self.inside)[np.argsort(self.component)]
        return busiest(self.inside, self.component, occupancy(self.P, shared, LONG))

    @cached_property
    def mid_cycle(self) -> States:
        """The states in a component, other than its regeneration state."""
        return self.inside & ~marked(self.regeneration_states, len(self.inside))

    def quick_average(self, reward: Vector) -> float | None:
        """The long-run average if there is one component, which is large and mixes quickly."""
        if self.component.any() or len(self.component) <= SMALL:
            return None
        members = np.flatnonzero(self.inside)
        P = self.P if self.inside.all() else self.P[members][:, members]
        return average_by_power_method(P, reward[members], DIGITS)

    def shares(self, start: Vector) -> Vector:
        """The share of its time that the chain spends in each state, from a distribution."""
        arrivals = start + self._visits(~self.inside, start) @ self.P
        regenerating = marked(self.regeneration_states, len(start)).astype(float)
        cycle = (regenerating + self._visits(self.mid_cycle, regenerating @ self.P))[self.inside]
        entered = np.bincount(self.component, arrivals[self.inside])
        lengths = np.bincount(self.component, cycle)
        shares = np.zeros(len(start))
        shares[self.inside] = cycle * (entered / lengths)[self.component]
        return shares

    def _visits(self, states: States, start: Vector) -> Vector:
        if not states.any():
            return np.zeros(len(start))
        equations = Equations(LinearSystem(self.P, states), self.P.data)
        if states.sum() > SMALL:
            y = equations.visits(start, FINEST)
            # What flows out must be what was put in. If the solver lost digits, it is not.
            outflow = (y @ self.P)[~states].sum()
            if np.isclose(outflow, start[states].sum(), rtol=CONSERVED, atol=0):
                return y.clip(min=0)
        return require_finite(equations.visits_by_elimination(start))
