"""One recursion's value, as the dials move it, against a threshold.

The *surplus* is how far inside the threshold the value is: in log-odds for a chance, and in
logarithms for a reward. That suits the very rare and the nearly certain alike.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from kit.markov.solvers.graph_analysis import Indices, Vector, sources
from kit.repair.model.adjoint_gradient import Recursion, Solution
from kit.repair.model.linear import TINY
from kit.repair.model.variables import RepairVariables

NOWHERE = np.empty(0, dtype=np.intp), np.empty(0, dtype=np.intp)


class Measure:
    def __init__(
        self,
        dials: RepairVariables,
        recursion: Recursion,
        starts: Indices,
        *,
        direction: int,
        threshold: float,
        is_chance: bool,
    ) -> None:
        self.dials, self.recursion, self.starts = dials, recursion, starts
        self.direction, self.threshold, self.is_chance = direction, threshold, is_chance
        self.copies = lru_cache(maxsize=4)(recursion.copies)
        self._flipped = is_chance and threshold > 0.999

    def surplus(self, x: Any, rest: Any = None) -> Any:
        """The surplus of a value x. For a chance, `rest` is 1 − x if that is better known."""
        gap = _log(x) - _log(self.threshold)
        if self.is_chance:
            gap = gap - _log(1 - x if rest is None else rest) + _log(1 - self.threshold)
        return self.direction * gap

    def __call__(self, setting: Vector, watched: Indices) -> tuple[Vector, Vector]:
        """The surplus from each start, and its gradient from the `watched` ones among them."""
        dials, data = self.dials, self._data(setting[None])
        for _ in range(2):  # a chance near 1 is worked out from the other side
            flipped = self._flipped
            recursion = self.recursion.opposite if flipped else self.recursion
            solution = Solution(recursion, data, dials.pairs, dials.entries)
            x = solution.x[self.starts]
            if not (self.is_chance and len(watched) and x[watched].min() > 0.9999):
                break
            self._flipped = not flipped
        slopes = np.array([solution.slopes(start) for start in self.starts[watched]])
        slopes = slopes.reshape(len(watched), len(dials.entries))
        scale = np.fmax(x * (1 - x) if self.is_chance else x, TINY)[watched, None]
        with np.errstate(over="ignore"):
            gradient = (slopes / scale).clip(-1e100, 1e100) @ dials.jacobian(setting)
        surplus = self.surplus(1 - x, x) if flipped else self.surplus(x)
        return np.nan_to_num(surplus, nan=-1e4), self.direction * (1 - 2 * flipped) * gradient

    def survey(self, settings: Vector) -> Vector:
        """The least surplus from any start, at each of some settings."""
        near_one, recursion = self.is_chance and self.threshold > 0.999, self.copies(len(settings))
        x = Solution(recursion.opposite if near_one else recursion, self._data(settings), NOWHERE).x
        x = x.reshape(len(settings), -1)[:, self.starts]
        return np.fmax(
            (self.surplus(1 - x, x) if near_one else self.surplus(x)).min(axis=1), -np.inf
        )

    def _data(self, settings: Vector) -> Vector:
        """The matrices' entries, pulled back among the valid ones if a search has strayed."""
        P, entries = self.dials.P, self.dials.entries
        data, p = np.tile(P.data, (len(settings), 1)), self.dials.probabilities(settings)
        data[:, entries] = np.where(p > 0, p.clip(max=1), 1e-30 * P.data[entries])
        if not (p > 0).all():
            data /= np.add.reduceat(data, P.indptr[:-1], axis=1)[:, sources(P)]
        return data.ravel()


def _log(x: Any) -> Any:
    return np.log(np.clip(x, TINY, 1 / TINY))
