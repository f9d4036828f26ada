"""An interval Markov chain: each transition's probability is known only to lie within limits.

A path formula is most likely when every state favours its most helpful targets as far as the
limits let it, and least likely when it does the reverse. Each is a Markov decision process, solved
by policy iteration and then by stepping back.
"""

from dataclasses import replace

import numpy as np

from kit.markov import DiscreteSpace
from kit.markov.pctl.until import UntilQuery, step_back
from kit.markov.solvers.graph_analysis import Indices, Matrix, Vector

SETTLED = 1e-9  # relative; a smaller gain in policy iteration may be the solver's rounding


class IntervalRows:
    """The rows that may choose and have the same number of transitions, as rectangular arrays."""

    def __init__(self, P: Matrix, states: Indices, least: Vector, most: Vector) -> None:
        self.states = states
        self.entries = P.indptr[states, None] + np.arange(np.diff(P.indptr)[states[0]])
        self.targets = P.indices[self.entries]
        self.least, self.most = least[self.entries], most[self.entries]
        self._lines = np.arange(len(states))[:, None]

    def middle(self) -> Vector:
        room, spare = self.most - self.least, 1 - self.least.sum(axis=1, keepdims=True)
        total = room.sum(axis=1, keepdims=True)
        return self.least + room * (spare / np.where(total > 0, total, 1)).clip(0, 1)

    def best(self, worth: Vector) -> Vector:
        """Give every transition its least, then hand what is spare to the best targets first."""
        order = self._lines, np.argsort(-worth, axis=1)
        least, most = self.least[order], self.most[order]
        others = np.zeros_like(least)
        others[:, 1:] = most[:, :-1].cumsum(axis=1)
        others[:, :-1] += least[:, :0:-1].cumsum(axis=1)[:, ::-1]
        chosen = np.empty_like(least)
        chosen[order] = (1 - others).clip(least, most)
        return chosen


class IntervalChain:
    """Entry i of the matrix `graph` has some probability from `least[i]` to `most[i]`.

    The last state stands for anywhere else: once there, a path may go on in any way at all.
    """

    def __init__(self, graph: Matrix, least: Vector, most: Vector) -> None:
        sizes = np.diff(graph.indptr)
        self.graph = graph
        self.groups = [
            IntervalRows(graph, np.flatnonzero(sizes == size), least, most)
            for size in np.unique(sizes)
        ]
        self._order: Indices = np.arange(0)  # the states by worth, when `_matrix` was chosen
        self._matrix = graph

    def extreme(self, journey: UntilQuery, *, highest: bool) -> Vector:
        """The highest or the lowest chance of a journey over the other states, from each."""
        sign = 1 if highest else -1
        journey = replace(
            journey,
            before=np.append(journey.before, True),
            through=np.append(journey.through, False),
            goal=np.append(journey.goal, highest),
        )
        x = journey.at_the_end().astype(float)
        while journey.endless:
            P = self._favouring(sign * x)
            space = DiscreteSpace(P, range(len(x)), np.zeros(1, dtype=np.intp))
            x, earlier = space.chances(replace(journey, wait=0)), x
            if np.allclose(x, earlier, rtol=SETTLED, atol=0):
                break
        return step_back(journey, lambda later: self._favouring(sign * later) @ later, x)[:-1]

    def _favouring(self, worth: Vector) -> Matrix:
        """The matrix within the limits that leans most towards the states of high worth."""
        worth[-1] = np.inf  # no state can do better than anywhere else
        order = worth.argsort(kind="stable")
        if not np.array_equal(order, self._order):  # along a window, it seldom changes
            P = self.graph.copy()
            for rows in self.groups:
                P.data[rows.entries] = rows.best(worth[rows.targets])
            P.eliminate_zeros()
            self._order, self._matrix = order, P
        return self._matrix
