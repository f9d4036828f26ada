"""The equations x = r + P x by state elimination, for chains that trap a walker for ages.

A walker may visit a state 10³⁰ times while its value differs from a neighbour's by 10⁻³⁰. The
slope is the product of the two, and a factorisation loses both. Elimination never subtracts, and
it can carry the differences along instead of taking them at the end.

States that are not neighbours go in the same round, so a long thin chain needs few rounds.
"""

from typing import Any, NamedTuple

import numpy as np

from kit.markov.solvers.graph_analysis import Indices, Vector

MAX_DETOURS, MAX_ROUNDS = 3_000_000, 400


class Round(NamedTuple):
    """Some states go, and each way u → s → t through one of them becomes a link u → t."""

    states: Indices
    owner: Indices  # for each of their links s → t: the place of s in `states`
    target: Indices  # t
    out: Indices  # the link's number
    back: Indices  # that of t → s
    first: Indices  # for each detour: the places of s → u and s → t among those links
    second: Indices
    detour: Indices  # the number of u → t


class EliminationOrder(NamedTuple):
    """The states are 0 to n − 1. Any after them are ends, whose values are known."""

    size: int
    links: Indices  # u · size + t for each link u → t, in order
    given: Indices  # the link that each transition is on
    rounds: list[Round]


def plan(sources: Indices, targets: Indices, n: int, size: int) -> EliminationOrder | None:
    """The order of elimination, or None if the graph is too tangled for it."""
    given = sources * size + targets
    links = np.unique(np.r_[given, targets * size + sources])
    rounds: list[tuple[Any, ...]] = []
    everything, detours = [links], 0
    luck, left = np.random.default_rng(0).random(size), np.arange(size) < n
    while left.any():
        u, t = np.divmod(links, size)
        rank = np.where(left, np.bincount(u, minlength=size) + luck, np.inf)
        going = rank < 2 * rank.min() + 2
        going[u[rank[t] < rank[u]]] = False
        states, s, target = np.flatnonzero(going), u[going[u]], t[going[u]]
        owner = np.searchsorted(states, s)
        counts = np.bincount(owner)[owner]
        if (detours := detours + counts.sum()) > MAX_DETOURS or len(rounds) > MAX_ROUNDS:
            return None
        first = np.repeat(np.arange(len(s)), counts)
        second = np.arange(len(first)) + (np.searchsorted(s, s) - counts.cumsum() + counts)[first]
        first, second = first[first != second], second[first != second]
        detour = target[first] * size + target[second]
        rounds.append(
            (states, owner, target, s * size + target, target * size + s, first, second, detour)
        )
        everything.append(detour)
        links, left = np.union1d(links[~going[u] & ~going[t]], detour), left & ~going
    links = np.unique(np.concatenate(everything))
    find = links.searchsorted
    numbered = [
        Round(it[0], it[1], it[2], find(it[3]), find(it[4]), it[5], it[6], find(it[7]))
        for it in rounds
    ]
    return EliminationOrder(size, links, find(given), numbered)


class Reduction:
    """The elimination carried out for the probabilities p of the plan's transitions."""

    def __init__(self, plan: EliminationOrder, p: Vector) -> None:
        self.plan, self._steps = plan, []
        p = np.bincount(plan.given, p, len(plan.links)).astype(float)
        for it in plan.rounds:
            leaving = np.bincount(it.owner, p[it.out], len(it.states))
            onward, inward = p[it.out] / leaving[it.owner], p[it.back]
            np.add.at(p, it.detour, inward[it.first] * onward[it.second])
            self._steps.append((it, leaving, onward, inward))

    def values(self, ends: Vector, reward: Vector) -> tuple[Vector, Vector, Vector]:
        """x; x(t) − x(s) for each transition; and the size of the terms that it was summed from."""
        x = np.r_[reward, np.zeros(len(ends))]
        for it, leaving, _, inward in self._steps:
            x[it.states] /= leaving
            np.add.at(x, it.target, inward * x[it.states][it.owner])
        x[len(reward) :] = ends
        u, t = np.divmod(self.plan.links, self.plan.size)
        rise = x[t] - x[u]  # so far, right only between ends
        size = abs(rise)
        for it, _, onward, _ in reversed(self._steps):
            earned, shares = x[it.states][it.owner], onward[it.first]
            rise[it.out] = np.bincount(it.second, shares * rise[it.detour], len(earned)) - earned
            size[it.out] = np.bincount(it.second, shares * size[it.detour], len(earned)) + earned
            rise[it.back], size[it.back] = -rise[it.out], size[it.out]
            x[it.states] += np.bincount(it.owner, onward * x[it.target], len(it.states))
        return x[: len(reward)], rise[self.plan.given], size[self.plan.given]

    def visits(self, start: Vector) -> Vector:
        visits = np.r_[start, np.zeros(self.plan.size - len(start))]
        for it, _, onward, _ in self._steps:
            np.add.at(visits, it.target, onward * visits[it.states][it.owner])
        visits[len(start) :] = 0
        for it, leaving, _, inward in reversed(self._steps):
            entering = np.bincount(it.owner, inward * visits[it.target], len(it.states))
            visits[it.states] = (visits[it.states] + entering) / leaving
        return visits[: len(start)]
