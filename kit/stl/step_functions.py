"""Step functions of the cells 0, 1, 2, …, and the two searches that temporal operators make.

The work grows as n log n in the number of steps, however wide the windows are.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from kit.stl.time_grid import FAR_CELL


@dataclass(frozen=True, eq=False)
class StepFunction:
    """Column i of `values` holds from cell `starts[i]` until the next start, or for ever."""

    starts: NDArray[np.int64]  # rising, from 0
    values: NDArray[np.float64]  # (rows, steps)

    def index(self, cells: NDArray[np.int64]) -> NDArray[np.intp]:
        """The step in which each of the cells lies."""
        return self.starts.searchsorted(cells, side="right") - 1

    def at(self, cells: NDArray[np.int64]) -> NDArray[np.float64]:
        """A column of values for each of the cells."""
        if len(self.starts) == 1:
            return np.broadcast_to(self.values, (len(self.values), len(cells)))
        return self.values if cells is self.starts else self.values.take(self.index(cells), axis=1)

    def merged(self) -> "StepFunction":
        """The same function, without the steps at which nothing changes."""
        changes = np.append(True, (self.values[:, 1:] != self.values[:, :-1]).any(axis=0))
        return StepFunction(self.starts[changes], self.values.compress(changes, axis=1))

    def up_to(self, last: int) -> "StepFunction":
        """The same up to the cell `last`, and constant after it."""
        if (kept := self.starts.searchsorted(last, side="right")) == len(self.starts):
            return self
        return StepFunction(self.starts[:kept], self.values[:, :kept])

    def ahead(self, cells: int) -> "StepFunction":
        """c ↦ f(c + cells)."""
        first = self.index(np.array([cells]))[0]
        return StepFunction(np.maximum(self.starts[first:] - cells, 0), self.values[:, first:])

    def behind(self, cells: int) -> "StepFunction":
        """c ↦ f(c − cells), where f(0) stands for everything before 0."""
        starts = np.append(0, self.starts[1:] + cells)
        return StepFunction(starts[starts < FAR_CELL], self.values[:, starts < FAR_CELL])


def constant(*rows: float) -> StepFunction:
    return StepFunction(np.zeros(1, np.int64), np.array(rows, float)[:, None])


def union(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
    """The starts of both. If one has them all it is that very array, which spares `at` a search."""
    if first is second:
        return first
    both = np.sort(np.concatenate([first, second]), kind="stable")  # which merges sorted runs
    both = both[np.append(True, both[1:] != both[:-1])]
    longer = max(first, second, key=len)
    return longer if len(longer) == len(both) else both


def pointwise(compute: Callable[..., NDArray], *parts: StepFunction) -> StepFunction:
    """c ↦ compute(f(c), g(c), …)."""
    varying = [part.starts for part in parts if len(part.starts) > 1]
    starts = reduce(union, varying or [parts[0].starts])
    return StepFunction(starts, compute(*[part.at(starts) for part in parts]))


def sliding_maximum(f: StepFunction, near: int, far: int, upto: int = FAR_CELL) -> StepFunction:
    """c ↦ the maximum of f over the cells c + near to c + far, for each c as far as `upto`.

    The method is a sparse table. Any run of steps is covered by two that overlap and whose
    length is a power of two. The maxima of all the runs of one such length follow from those of
    half the length.

    >>> peak = sliding_maximum(StepFunction(np.array([0, 6, 8]), np.array([[1.0, 5.0, 2.0]])), 1, 3)
    >>> peak.starts.tolist(), peak.values.tolist()
    ([0, 3, 7], [[1.0, 5.0, 2.0]])
    """
    starts = union(*(f.ahead(cells).up_to(upto).starts for cells in (near, far)))
    first, last = f.index(starts + near), f.index(starts + far)
    powers = (np.frexp(last - first + 1)[1] - 1).astype(np.int8)  # ⌊log₂⌋ of each window's steps
    values = np.empty((len(f.values), len(starts)))
    runs = f.values  # the maximum of the `length` steps that begin at each step
    for power in range(powers.max() + 1):
        length = 2**power
        these = np.flatnonzero(powers == power)
        ends = first[these], last[these] - length + 1
        values[:, these] = np.maximum(*(runs.take(end, axis=1) for end in ends))
        runs = np.maximum(runs[:, :-length], runs[:, length:])
    return StepFunction(starts, values).merged()


def until_recurrence(left: NDArray, right: NDArray) -> NDArray:
    """Solve uᵢ = max(rightᵢ, min(leftᵢ, uᵢ₊₁)) along the last axis, where u ends as `right` does.

    Two neighbouring equations make one of the same form, which halves the problem (cyclic
    reduction).

    >>> until_recurrence(np.array([3, 2, 9, 0]), np.array([0, 1, 0, 5])).tolist()
    [2, 2, 5, 5]
    """
    if (size := right.shape[-1]) == 1:
        return right
    pairs = size // 2
    even, odd = np.s_[..., : 2 * pairs : 2], np.s_[..., 1::2]
    lefts, rights = left[..., ::2].copy(), right[..., ::2].copy()
    rights[..., :pairs] = np.maximum(right[even], np.minimum(left[even], right[odd]))
    lefts[..., :pairs] = np.minimum(left[even], left[odd])
    u = right.copy()
    u[..., ::2] = until_recurrence(lefts, rights)
    inner = np.s_[..., 1 : size - 1 : 2]
    u[inner] = np.maximum(right[inner], np.minimum(left[inner], u[..., 2::2]))
    return u
