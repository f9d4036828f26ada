"""Gaps in a design, found by the distance to the nearest sampled point.

A data set says nothing of the probability far from its points. Each point has a neighbourhood,
which is a cube, and distances are measured in its *radius*: half its side. Within one radius of a
point the learner is trusted, and beyond two it is not trusted at all.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from kit.smoothed.ranges import Array, Range

NEIGHBOURS = 4  # a neighbourhood is large enough to hold so many points, if they are spread evenly
MIN_VOLUME = 0.04  # and this share of the box for each parameter, since designs may be uneven
MAX_VOLUME = 0.5  # however few the points are
NEAR_RATIO = 3.2  # with a point in every decade, each value is within this factor of one
TOO_FEW = 3  # for each other parameter: so few points in a decade cannot show how those act there


class Gaps:
    """`points` has a row for each different point, and a column for each of the `sides`."""

    def __init__(self, sides: Sequence[Range], points: Array) -> None:
        from scipy.spatial import KDTree  # slow to import

        self._sides = sides
        self._sorted_values = np.sort(points, axis=0).T
        self._log_shares = list(map(_log_share_of_design, sides, self._sorted_values))
        self._tree = KDTree(self._positions(points), balanced_tree=False)
        self.dimensions = max(len([side for side in sides if side.low < side.high]), 1)
        volume = max(NEIGHBOURS / len(points), self.dimensions * MIN_VOLUME)
        self._radius = min(volume, MAX_VOLUME) ** (1 / self.dimensions) / 2

    def nearest(self, x: Array) -> tuple[Array, NDArray[np.intp]]:
        """For each x, how many radii away the nearest of the points is, and which row that is."""
        distance, row = self._tree.query(self._positions(x), p=math.inf)
        return distance / self._radius, row

    def possible_error(self, x: Array, radii: Array) -> Array:
        """How far the truth may be from any fit, from 0 to 1, so many `radii` from a point."""
        for side, values, column in zip(self._sides, self._sorted_values, x.T, strict=True):
            if 0 <= side.low < side.high:
                radii = np.maximum(radii, _radii_by_ratio(side, values, column))
                radii[column < self._lowest_sampled(side, values)] = math.inf
        return (radii - 1).clip(0, 1) ** 2

    def _lowest_sampled(self, side: Range, values: Array) -> float:
        """Where decades matter, nothing is known below the points, however near they may seem."""
        if not side.log_share or values[0] == side.low:
            return -math.inf
        ignored = TOO_FEW * (self.dimensions - 1) if side.wide else 0
        return values[min(ignored, len(values) - 1)]

    def _positions(self, x: Array) -> Array:
        """In the unit cube, or outside it for points that are outside the ranges."""
        columns = []
        for side, column, share in zip(self._sides, x.T, self._log_shares, strict=True):
            beyond = (column - column.clip(side.low, side.high)) / side.unit
            columns.append(side.position(column, share) + beyond)
        return np.column_stack(columns)


def _radii_by_ratio(side: Range, values: Array, x: Array) -> Array:
    """From each x to the nearest of the sorted `values`. It finds the decades that have none."""
    after = np.searchsorted(values, x).clip(max=len(values) - 1)
    below, above = values[(after - 1).clip(min=0)], values[after]
    here = side.logarithm(x)
    distance = np.minimum(abs(side.logarithm(above) - here), abs(here - side.logarithm(below)))
    # An even grid's first step from 0 spans endless decades, but is no more of a gap than its next.
    following = values[np.searchsorted(values, above, "right").clip(max=len(values) - 1)]
    distance[(below == 0) & (above <= 2 * (following - above))] = 0
    return distance / math.log(NEAR_RATIO)


def _log_share_of_design(side: Range, values: Array) -> float:
    """The `log_share` of the scale on which the values were spread, as their mean suggests."""
    shares = [0.0, side.log_share, 1.0] if side.wide else [0.0, side.log_share]
    return min(shares, key=lambda share: abs(side.position(values, share).mean() - 0.5))
