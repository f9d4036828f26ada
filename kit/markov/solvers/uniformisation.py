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
from kit.markov.solvers.bounded_recursion import LOOK_EVERY, MAX_STEPS
from kit.markov.solvers.graph_analysis import Matrix, States, Vector
from kit.threads import one_thread

NEGLIGIBLE = 1e-13  # of an answer
# Past so many standard deviations and so many ticks more, a Poisson tail weighs less than 1e-300.
TAIL_DEVIATIONS, TAIL_TICKS = 40, 200


class Transient(NamedTuple):
    """A lower bound on each state's probability, and the total by which they all fall short."""

    placed: Vector
    unplaced: float


class Uniformisation:
    """The step `P` and the `rate` of ticks, where only the states in `moving` are ever left."""

    def __init__(self, rates: Matrix, moving: States) -> None:
        rates = sparse.diags_array(moving.astype(float)) @ rates
        exits = rates.sum(axis=1)
        self.rate = float(exits.max())
        self.moving = exits > 0
        pace = self.rate or 1.0
        self.P = (rates + sparse.diags_array(pace - exits)).tocsr()
        self.P.data /= pace  # scipy would multiply by 1 / pace, which may overflow

    def forwards(self, x: Vector, time: float, slack: Vector | float = NEGLIGIBLE) -> Transient:
        """Where the distribution `x` is after `time`.

        The sum stops once what is unplaced is at most Σₛ slack(s) placed(s).
        """
        weights = self._poisson_weights(time)
        step, total = self.P.T.tocsr(), np.zeros(len(x))
        with one_thread():
            for k, left in enumerate(self._tails(weights)):
                if k % LOOK_EVERY == 0 and (unplaced := left * (x @ self.moving)) <= np.max(slack):
                    # Whatever has come to rest is in the same place after every later tick.
                    placed = total + left * x * ~self.moving
                    if unplaced <= (slack * placed).sum():
                        return Transient(placed, float(unplaced))
                total = daxpy(x, total, a=weights[k])  # total + weight · x, in one pass
                x = step @ x
        return Transient(total, 0.0)

    def backwards(self, x: Vector, time: float, positive: States, *, average: bool) -> Vector:
        """The expected value of `x` after `time`, from each state: Σₖ Poisson(k; q·time) Pᵏ x.

        For its `average` up to that time, each term is weighted by the probability of more than k
        ticks. The sum stops once the answer has all its digits wherever it is to be `positive`.
        """
        if self.rate * time == 0:
            return x
        weights = self._poisson_weights(time)
        if average:
            weights = np.cumsum(weights[:0:-1])[::-1]
            weights /= weights.sum()
        total, largest = np.zeros(len(x)), x.max()
        with one_thread():
            for k, left in enumerate(self._tails(weights)):
                if left < NEGLIGIBLE and k % 4 == 0:  # the end is near, so it looks more often
                    smallest = total.min(where=positive, initial=largest)
                    if left * largest <= NEGLIGIBLE * smallest:
                        break
                total = daxpy(x, total, a=weights[k])
                x = self.P @ x
        return total

    def _poisson_weights(self, time: float) -> Vector:
        """The probability of each number of ticks."""
        mean = self.rate * time
        if mean > MAX_STEPS:
            raise LimitError(
                f"The exact answer needs {mean:.3g} steps; the limit is {MAX_STEPS:,}. "
                "Shorten the time, or use statistical.estimate."
            )
        # From the mode outwards, since exp(-mean) itself may be too small to hold.
        mode = int(mean)
        most = mean + TAIL_DEVIATIONS * math.sqrt(mean) + TAIL_TICKS
        fewer = np.cumprod(np.arange(mode, 0, -1) / mean)[::-1]
        more = np.cumprod(mean / np.arange(mode + 1, most))
        weights = np.concatenate([fewer, [1], more])
        return weights / weights.sum()

    def _tails(self, weights: Vector) -> Iterable[float]:
        """The weight of each term and all later ones, with a progress bar if the sum is long."""
        return progress.steps(np.cumsum(weights[::-1])[::-1], self.P.nnz)
