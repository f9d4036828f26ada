"""The power method, for the long-run average of a large chain that mixes quickly.

Averaging each state's number with its successors' keeps the answer between the least and the
greatest of them, so their spread bounds the error. The regeneration cycles of such a chain are as
long as it has states, and their equations take many times longer.
"""

import numpy as np

from kit.markov.solvers.graph_analysis import Matrix, Vector

SLOWEST = 1e-290  # products with a lower rate lose their digits
LAZINESS = 0.1  # a chain that sometimes stays put cannot swing to and fro for ever
STEPS, SHRINKAGE = 20, 4  # it mixes quickly if so many steps divide the spread by so much


def average_by_power_method(P: Matrix, reward: Vector, tolerance: float) -> float | None:
    """For a chain whose states all lead to one another. None if it does not mix quickly."""
    exits = P.sum(axis=1)
    if exits.max() < SLOWEST:
        return None
    pace = (1 - LAZINESS) / exits.max()
    staying = 1 - pace * exits
    x = reward
    while (spread := np.ptp(x)) > tolerance * x.min():
        for _ in range(STEPS):
            x = staying * x + pace * (P @ x)
        if np.ptp(x) > spread / SHRINKAGE:
            return None
    return x.mean()
