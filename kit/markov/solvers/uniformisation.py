"""Uniformisation (Jensen, 1953): a chain in continuous time as steps at the ticks of one clock.

The clock ticks at the fastest exit rate q, and at each tick the chain steps by P = I + Q/q, where
Q is the matrix of rates with minus each row's sum on its diagonal. So after `time`,

    π = Σₖ Poisson(k; q·time) π₀ Pᵏ.

Nothing is subtracted, so even a tiny probability keeps its digits.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg.blas import daxpy

from kit import progress
from kit.errors import LimitError
from kit.markov.solvers.graph_analysis import Matrix, States, Vector
from kit.markov.spaces import MAX_STEPS
from kit.threads import one_thread

NEGLIGIBLE = 1e-13  # of an answer


class Spread(NamedTuple):
    """A lower bound on each state's probability, and the total by which they all fall short."""

    placed: Vector
    unplaced: float


class Uniformisation:
    """The step `P` and the `rate` of ticks, where only the states in `moving` are ever left."""

    def __init__(self, rates: Matrix, moving: States) -> None:
        rates = sparse.diags_array(moving * 1.0) @ rates
        exits = rates.sum(axis=1)
        self.rate, self.moving = float(exits.max()), exits > 0
        pace = self.rate or 1.0
        self.P = (rates + sparse.diags_array(pace - exits)).tocsr()
        self.P.data /= pace  # scipy would multiply by 1 / pace, which may overflow

    def weights(self, time: float) -> Vector:
        """The chance of each number of ticks. Those left out weigh less than 1e-300."""
        if (mean := self.rate * time) > MAX_STEPS:
            raise LimitError(
                f"The exact answer needs {mean:.3g} steps; the limit is {MAX_STEPS:,}. "
                "Shorten the time, or use statistical.estimate."
            )
        # From the likeliest number outwards, since exp(-mean) itself may be too small to hold.
        likeliest, most = int(mean), mean + 40 * math.sqrt(mean) + 200
        fewer = np.cumprod(np.arange(likeliest, 0, -1) / mean)[::-1]
        weights = np.concatenate([fewer, [1], np.cumprod(mean / np.arange(likeliest + 1, most))])
        return weights / weights.sum()

    def remaining(self, weights: Vector) -> Iterable[float]:
        """The weight of each term and all later ones, with a progress bar if the sum is long."""
        return progress.steps(np.cumsum(weights[::-1])[::-1], self.P.nnz)

    def forwards(self, x: Vector, time: float, slack: Vector | float = NEGLIGIBLE) -> Spread:
        """Where the distribution `x` is after `time`.

        The sum stops once what is unplaced is at most Σₛ slack(s) placed(s).
        """
        weights, step, total = self.weights(time), self.P.T.tocsr(), np.zeros(len(x))
        with one_thread():
            for k, left in enumerate(self.remaining(weights)):
                if k % 16 == 0 and (unplaced := left * (x @ self.moving)) <= np.max(slack):
                    # Whatever has come to rest is in the same place after every later tick.
                    placed = total + left * x * ~self.moving
                    if unplaced <= (slack * placed).sum():
                        return Spread(placed, float(unplaced))
                total, x = daxpy(x, total, a=weights[k]), step @ x  # total + weight · x
        return Spread(total, 0.0)
