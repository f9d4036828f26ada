"""Step functions of the cells 0, 1, 2, …, and the two searches that temporal operators make.

The work grows as n log n in the number of steps, however wide the windows are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from kit.stl.clock import FAR


@dataclass(frozen=True, eq=False)
class Steps:
    """Column i of `values` holds from cell `starts[i]` until the next start, or for ever."""

    starts: NDArray[np.int64]  # rising, from 0
    values: NDArray[np.float64]  # (rows, steps)

    def index(self, cells: NDArray[np.int64]) -> NDArray[np.intp]:
        return self.starts.searchsorted(cells, side="right") - 1

    def at(self, cells: NDArray[np.int64]) -> NDArray[np.float64]:
        if len(self.starts) == 1:
            return np.broadcast_to(self.values, (len(self.values), len(cells)))
        return self.values if cells is self.starts else self.values.take(self.index(cells), axis=1)

    def merged(self) -> "Steps":
        """The same function, without the steps at which nothing changes."""
        changes = np.append(True, (self.values[:, 1:] != self.values[:, :-1]).any(axis=0))
        return Steps(self.starts[changes], self.values.compress(changes, axis=1))

    def up_to(self, last: int) -> "Steps":
        """The same up to the cell `last`, and constant after it."""
        if (kept := self.starts.searchsorted(last, side="right")) == len(self.starts):
            return self
        return Steps(self.starts[:kept], self.values[:, :kept])

    def ahead(self, cells: int) -> "Steps":
        """c ↦ f(c + cells)."""
        first = self.index(np.array([cells]))[0]
        return Steps(np.maximum(self.starts[first:] - cells, 0), self.values[:, first:])

    def behind(self, cells: int) -> "Steps":
        """c ↦ f(c − cells), where f(0) stands for everything before 0."""
        starts = np.append(0, self.starts[1:] + cells)
        return Steps(starts[starts < FAR], self.values[:, starts < FAR])


def constant(*rows: float) -> Steps:
    return Steps(np.zeros(1, np.int64), np.array(rows, float)[:, None])


def union(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
    if first is second:
        return first
    both = np.sort(np.concatenate([first, second]), kind="stable")  # which merges sorted runs
    both = both[np.append(True, both[1:] != both[:-1])]
    return next((old for old in (first, second) if len(old) == len(both)), both)  # `at` knows these


def pointwise(compute: Callable[..., NDArray], *parts: Steps) -> Steps:
    """c ↦ compute(f(c), g(c), …)."""
    varying = [part.starts for part in parts if len(part.starts) > 1]
    starts = reduce(union, varying or [parts[0].starts])
    return Steps(starts, compute(*[part.at(starts) for part in parts]))


def highest(f: Steps, near: int, far: int, upto: int = FAR) -> Steps:
    """c ↦ the maximum of f over the cells c + near to c + far, for each c as far as `upto`.

    Any run of steps is covered by two that overlap and whose length is a power of two, and the
    maxima of all the runs of one such length follow from those of half the length.

    >>> peak = highest(Steps(np.array([0, 6, 8]), np.array([[1.0, 5.0, 2.0]])), 1, 3)
    >>> peak.starts.tolist(), peak.values.tolist()
    ([0, 3, 7], [[1.0, 5.0, 2.0]])
    """
    starts = union(*(f.ahead(cells).up_to(upto).starts for cells in (near, far)))
    first, last = f.index(starts + near), f.index(starts + far)
    powers = (np.frexp(last - first + 1)[1] - 1).astype(np.int8)
    values, runs = np.empty((len(f.values), len(starts))), f.values
    for power in range(powers.max() + 1):
        length, these = 2**power, np.flatnonzero(powers == power)
        ends = first[these], last[these] - length + 1
        values[:, these] = np.maximum(*(runs.take(end, axis=1) for end in ends))
        runs = np.maximum(runs[:, :-length], runs[:, length:])
    return Steps(starts, values).merged()


def chained(left: NDArray, right: NDArray) -> NDArray:
    """Solve uᵢ = max(rightᵢ, min(leftᵢ, uᵢ₊₁)) along the last axis, where u ends as `right` does.

    Two neighbouring equations make one of the same form, which halves the problem.

    >>> chained(np.array([3, 2, 9, 0]), np.array([0, 1, 0, 5])).tolist()
    [2, 2, 5, 5]
    """
    if (size := right.shape[-1]) == 1:
        return right
    pairs, odd = size // 2, np.s_[..., 1::2]
    even = np.s_[..., : 2 * pairs : 2]
    lefts, rights = left[..., ::2].copy(), right[..., ::2].copy()
    rights[..., :pairs] = np.maximum(right[even], np.minimum(left[even], right[odd]))
    lefts[..., :pairs] = np.minimum(left[even], left[odd])
    u = right.copy()
    u[..., ::2] = chained(lefts, rights)
    inner = np.s_[..., 1 : size - 1 : 2]
    u[inner] = np.maximum(right[inner], np.minimum(left[inner], u[..., 2::2]))
    return u
