"""A bounded until over many steps, worked out only in the states whose value can change."""

import numpy as np
from scipy.sparse.csgraph import dijkstra

from kit.markov.solvers.bounded_recursion import Phase, backward_induction
from kit.markov.solvers.graph_analysis import Matrix, States, Vector, only_from

WORTHWHILE = 20  # steps; the search for those states costs about as much as so many


def bounded_until(P: Matrix, moving: States, x: Vector, steps: int) -> Vector:
    """`x` after some steps back in which only the `moving` states go on.

    They all start with the same value, and keep it unless another is within `steps` of them.
    """
    unusual = np.flatnonzero(x != x[moving.argmax()])
    distances = dijkstra(only_from(P, moving).T, indices=unusual, min_only=True, limit=steps)
    changing = np.flatnonzero(moving & np.isfinite(distances))
    rows, result = P[changing], x.copy()
    result[changing] = 0
    among, gain = rows[:, changing], rows @ result

    def step(later: Vector) -> Vector:
        earlier = among @ later
        earlier += gain
        return earlier

    result[changing] = backward_induction(step, x[changing], Phase(steps), transitions=among.nnz)
    return result
