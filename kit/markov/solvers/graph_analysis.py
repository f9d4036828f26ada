"""What the graph of a chain shows, with no arithmetic: where it can go, and where it must."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

Matrix: TypeAlias = sparse.csr_array  # with an entry for each transition, and no stored zeros
States: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]  # positions, such as those of some states
Vector: TypeAlias = NDArray[np.float64]


def divided(P: Matrix, totals: Vector) -> Matrix:
    """Each row divided by its total. To multiply by 1 / total would overflow for a tiny one."""
    return Matrix((P.data / totals[sources(P)], P.indices, P.indptr), shape=P.shape)


def sources(P: Matrix) -> NDArray[np.intp]:
    """The state that each entry of `P.data` leaves. The one it enters is in `P.indices`."""
    return np.repeat(np.arange(P.shape[0]), np.diff(P.indptr))


def only_from(P: Matrix, states: States) -> Matrix:
    """The graph of the transitions that leave the given states."""
    lengths = np.diff(P.indptr)
    targets = P.indices[np.repeat(states, lengths)]
    starts = np.zeros_like(P.indptr)
    np.cumsum(lengths * states, out=starts[1:])
    return sparse.csr_array((np.ones(len(targets), dtype=bool), targets, starts), P.shape)


def reached(graph: Matrix, start: States) -> States:
    """The states that some path leads to. The search is from an extra one, ahead of each start."""
    n = len(start)
    targets = np.concatenate([graph.indices, np.flatnonzero(start)], dtype=graph.indices.dtype)
    starts = np.concatenate([graph.indptr, [len(targets)]], dtype=targets.dtype)
    wider = sparse.csr_array((np.ones(len(targets)), targets, starts), shape=(n + 1, n + 1))
    found = np.zeros(n + 1, dtype=bool)
    found[breadth_first_order(wider, n, return_predecessors=False)] = True
    return found[:n]


def can_reach(P: Matrix, through: States, goal: States) -> States:
    """The states with some path to `goal` that stays in `through` until then."""
    return reached(only_from(P, through & ~goal).T.tocsr(), goal) if goal.any() else goal.copy()


def zero_and_one(P: Matrix, through: States, goal: States) -> tuple[States, States]:
    """Where the probability of reaching `goal` is exactly 0, and where exactly 1."""
    zero = ~can_reach(P, through, goal)
    return zero, ~can_reach(P, ~goal & ~zero, zero)


def closed_classes(P: Matrix) -> tuple[States, NDArray[np.intp]]:
    """The states in sets that all lead to one another and to no other, and each one's set."""
    count, part = connected_components(P, connection="strong")
    left = part[sources(P)]
    closed = np.ones(count, dtype=bool)
    closed[left[left != part[P.indices]]] = False
    inside = closed[part]
    return inside, (np.cumsum(closed) - 1)[part[inside]]
