"""The slack of a constraint: how far a value is inside its threshold, as the variables change it.

The slack is a difference of log-odds for a probability, and of logarithms for a reward. That suits
the very rare and the nearly certain alike. It is negative where the constraint is violated.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from kit.markov.solvers.graph_analysis import Indices, Vector, sources
from kit.repair.model.adjoint_gradient import TINY, AdjointSolution, Recursion
from kit.repair.model.variables import RepairVariables

# A probability near 1 is worked out as its complement: from the start if its threshold is above the
# first of these, and from whenever the value that is worked out passes the second.
HIGH_THRESHOLD, HIGH_VALUE = 0.999, 0.9999
UNSOLVED = -1e4  # stands for a slack that the solver could not find; any real one is greater
STEEPEST = 1e100  # derivatives are cut to this, so that their squares are finite
TRACE = 1e-30  # the share of its probability that stands in for a transition's 0 or less

NO_TRANSITIONS = np.empty(0, dtype=np.intp), np.empty(0, dtype=np.intp)


class Slack:
    """The slack of one recursion's value in each of the states `starts`.

    `direction` is +1 if the value must be above `threshold`, and −1 if it must be below.
    """

    def __init__(
        self,
        variables: RepairVariables,
        recursion: Recursion,
        starts: Indices,
        *,
        direction: int,
        threshold: float,
        is_probability: bool,
    ) -> None:
        self.variables, self.recursion, self.starts = variables, recursion, starts
        self.direction, self.threshold = direction, threshold
        self.is_probability = is_probability
        self.copies = lru_cache(maxsize=4)(recursion.copies)
        self._high_threshold = is_probability and threshold > HIGH_THRESHOLD
        self._complemented = self._high_threshold

    def of(self, x: Any, *, complemented: bool = False) -> Any:
        """The slack of a value x or, if `complemented`, of the probability 1 − x."""
        if not self.is_probability:
            return self.direction * (_log(x) - _log(self.threshold))
        log_odds = _log_odds(x)
        value = -log_odds if complemented else log_odds
        return self.direction * (value - _log_odds(self.threshold))

    def with_gradient(self, point: Vector, active: Indices) -> tuple[Vector, Vector]:
        """The slack from each start, and its gradient from the `active` ones among them."""
        data = self._data(point[None])
        solution = self._solve(data)
        followed = solution.x[self.starts[active]]
        if self.is_probability and len(active) and followed.min() > HIGH_VALUE:
            self._complemented = not self._complemented
            solution = self._solve(data)
        x = solution.x[self.starts]
        slopes = np.array([solution.gradient(start) for start in self.starts[active]])
        slopes = slopes.reshape(len(active), len(self.variables.entries))
        # The derivative of log-odds is 1 / (x (1 − x)), and that of a logarithm is 1 / x.
        scale = np.fmax(x * (1 - x) if self.is_probability else x, TINY)[active, None]
        with np.errstate(over="ignore"):
            gradient = (slopes / scale).clip(-STEEPEST, STEEPEST) @ self.variables.jacobian(point)
        slack = self.of(x, complemented=self._complemented)
        sign = -self.direction if self._complemented else self.direction
        return np.nan_to_num(slack, nan=UNSOLVED), sign * gradient

    def least(self, points: Vector) -> Vector:
        """The least slack from any start, at each of some points. It is −∞ if none was found."""
        recursion = self.copies(len(points))
        if self._high_threshold:
            recursion = recursion.complement
        x = AdjointSolution(recursion, self._data(points), NO_TRANSITIONS).x
        x = x.reshape(len(points), -1)[:, self.starts]
        return np.fmax(self.of(x, complemented=self._high_threshold).min(axis=1), -np.inf)

    def _solve(self, data: Vector) -> AdjointSolution:
        recursion = self.recursion.complement if self._complemented else self.recursion
        return AdjointSolution(recursion, data, self.variables.pairs, self.variables.entries)

    def _data(self, points: Vector) -> Vector:
        """The matrices' entries, made valid again if an optimiser has strayed."""
        P, entries = self.variables.P, self.variables.entries
        data = np.tile(P.data, (len(points), 1))
        p = self.variables.probabilities(points)
        data[:, entries] = np.where(p > 0, p.clip(max=1), TRACE * P.data[entries])
        if not (p > 0).all():
            data /= np.add.reduceat(data, P.indptr[:-1], axis=1)[:, sources(P)]
        return data.ravel()


def _log(x: Any) -> Any:
    return np.log(np.clip(x, TINY, 1 / TINY))


def _log_odds(x: Any) -> Any:
    return _log(x) - _log(1 - x)
