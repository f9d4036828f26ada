"""Where a data set has no points, and so says nothing of the probability."""

import math
from collections.abc import Sequence

import numpy as np

from kit.smoothed.ranges import Array, Range

NEIGHBOURS = 4  # a neighbourhood is large enough to hold so many points, if they are spread evenly
LEAST_VOLUME = 0.04  # and this share of the box for each parameter, since designs may be uneven
NEAR_RATIO = 3.2  # with a point in every decade, each value is within this factor of one
STRAYS = 3  # for each other parameter


class Gaps:
    """`points` has a row for each different point, and a column for each of the `sides`."""

    def __init__(self, sides: Sequence[Range], points: Array) -> None:
        from scipy.spatial import KDTree  # slow to import

        self._sides, self._values = sides, np.sort(points, axis=0).T
        self._log_shares = list(map(_scale_followed, self._sides, self._values))
        self._tree = KDTree(self._positions(points), balanced_tree=False)
        self.dimensions = max(sum(side.low < side.high for side in self._sides), 1)
        volume = max(NEIGHBOURS / len(points), self.dimensions * LEAST_VOLUME)
        self._reach = volume ** (1 / self.dimensions) / 2

    def ignorance(self, x: Array) -> Array:
        """How far the truth may be from any fit: 0 with a point in reach, and 1 at twice that."""
        distance = self._tree.query(self._positions(x), p=math.inf)[0] / self._reach
        for side, values, column in zip(self._sides, self._values, x.T, strict=True):
            if 0 <= side.low < side.high:
                by_ratio = self._log_distance(side, values, column) / math.log(NEAR_RATIO)
                distance = np.maximum(distance, by_ratio)
            if side.log_share and side.low < values[0]:
                # A stray point does not sample a wide range's decade, if other parameters vary.
                strays = STRAYS * (self.dimensions - 1) if side.wide else 0
                lowest = values[min(strays, len(values) - 1)]
                distance[column < lowest] = math.inf
        return (distance - 1).clip(0, 1) ** 2

    def _positions(self, x: Array) -> Array:
        scales = zip(self._sides, x.T, self._log_shares, strict=True)
        return np.column_stack([side.position(column, share) for side, column, share in scales])

    def _log_distance(self, side: Range, values: Array, x: Array) -> Array:
        """From each x to the nearest of the sorted `values`. It finds decades that have none."""
        logs, here = side.logarithm(values), side.logarithm(x)
        after = np.searchsorted(logs, here).clip(max=len(logs) - 1)
        before = (after - 1).clip(min=0)
        distance = np.minimum(abs(logs[after] - here), abs(here - logs[before]))
        distance[values[before] == 0] = 0  # no ratio leads to 0, and a point there closes the gap
        return distance


def _scale_followed(side: Range, values: Array) -> float:
    """The share of logarithm in the scale on which the values are most nearly centred."""
    shares = 0.0, side.log_share, float(side.wide)
    return min(shares, key=lambda share: abs(side.position(values, share).mean() - 0.5))
