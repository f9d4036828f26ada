"""The order in which state elimination removes the states, found from the graph alone.

Removing a state replaces each path u → s → t through it by a link u → t. Markowitz's rule (1957)
keeps the links few: remove first the state with the fewest such paths. States that are not
neighbours go in the same round, as in Liu's multiple elimination (1985), so that numpy can do the
arithmetic of a whole round at once.
"""

import heapq
from typing import NamedTuple

import numpy as np

from kit.markov.solvers.graph_analysis import Indices

MAX_PATHS = 3_000_000  # over all the rounds; to find more would take many seconds
FEW_PATHS = 4  # a state in the middle of a line has so many, and need not wait for the ends


class Round(NamedTuple):
    """Some states that are removed together. All the other fields hold numbers of links."""

    states: Indices
    outgoing: Indices  # s → t, for each s in `states`
    incoming: Indices  # u → s
    first: Indices  # for each path u → s → t with u ≠ t: its link u → s,
    second: Indices  # its link s → t,
    bypass: Indices  # and the link u → t


class EliminationOrder(NamedTuple):
    source: Indices  # of each link that there ever is
    target: Indices
    given: Indices  # the link that each of the given transitions lies on
    rounds: list[Round]
    reverse: Indices  # of each link, which means something only if the order is symmetric


def elimination_order(
    sources: Indices, targets: Indices, n: int, *, symmetric: bool
) -> EliminationOrder | None:
    """How to remove the states 0 to n − 1 and keep state n, or None if that is too much work.

    If `symmetric`, each link is given a reverse, whether or not there is such a transition.
    """
    graph = _Graph(n)
    given = list(map(graph.link, sources.tolist(), targets.tolist()))
    if symmetric:
        for s, t in zip(sources.tolist(), targets.tolist(), strict=True):
            graph.link(t, s)
    rounds: list[Round] = []
    paths = 0
    while states := graph.next_states():
        paths += sum(map(graph.paths, states))
        if paths > MAX_PATHS:
            return None
        rounds.append(graph.remove(states))
    source, target = np.array(graph.source), np.array(graph.target)
    reverse = np.empty_like(source)
    reverse[np.lexsort((source, target))] = np.lexsort((target, source))
    return EliminationOrder(source, target, np.array(given), rounds, reverse)


def side_by_side(order: EliminationOrder, states: Indices) -> EliminationOrder:
    """The same order in several copies of a graph, where `states[k, s]` is state s of copy k."""
    shifts = len(order.source) * np.arange(len(states))[:, None]
    rounds = [
        Round(states[:, removed].ravel(), *((shifts + it).ravel() for it in links))
        for removed, *links in order.rounds
    ]
    source, target = states[:, order.source].ravel(), states[:, order.target].ravel()
    given, reverse = (shifts + order.given).ravel(), (shifts + order.reverse).ravel()
    return EliminationOrder(source, target, given, rounds, reverse)


class _Graph:
    """The states that are left. `successors[s][t]` and `predecessors[t][s]` number a link s → t."""

    def __init__(self, n: int) -> None:
        self.successors: list[dict[int, int]] = [{} for _ in range(n + 1)]
        self.predecessors: list[dict[int, int]] = [{} for _ in range(n + 1)]
        self.source: list[int] = []
        self.target: list[int] = []
        self._left = set(range(n))
        self._changed = set(range(n))  # the states whose entry in the queue is out of date
        self._queue: list[tuple[int, int]] = []

    def link(self, source: int, target: int) -> int:
        """The number of a link, which is added if it is new."""
        number = self.successors[source].setdefault(target, len(self.source))
        if number == len(self.source):
            self.predecessors[target][source] = number
            self.source.append(source)
            self.target.append(target)
        return number

    def paths(self, state: int) -> int:
        return len(self.predecessors[state]) * len(self.successors[state])

    def next_states(self) -> list[int]:
        """States with nearly the fewest paths through them, of which no two are neighbours."""
        for state in self._changed & self._left:
            heapq.heappush(self._queue, (self.paths(state), state))
        self._changed = set()
        chosen: list[int] = []
        while self._queue:
            if chosen and self._queue[0][0] > max(2 * self.paths(chosen[0]), FEW_PATHS):
                break
            paths, state = heapq.heappop(self._queue)
            if state in self._left and state not in self._changed and paths == self.paths(state):
                chosen.append(state)
                self._left.remove(state)
                self._changed.update(self.successors[state], self.predecessors[state])
        return chosen

    def remove(self, states: list[int]) -> Round:
        outgoing: list[int] = []
        incoming: list[int] = []
        paths: list[int] = []  # the first, second and bypass link of each in turn
        for state in states:
            onward = self.successors[state]
            outgoing += onward.values()
            incoming += self.predecessors[state].values()
            for target in onward:
                del self.predecessors[target][state]
            for source, first in self.predecessors[state].items():
                del self.successors[source][state]
                for target, second in onward.items():
                    if target != source:
                        paths += first, second, self.link(source, target)
        links = (states, outgoing, incoming, paths[0::3], paths[1::3], paths[2::3])
        return Round(*(np.array(it, np.intp) for it in links))
