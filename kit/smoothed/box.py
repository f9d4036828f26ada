"""The ranges of some parameters as a box, and the map from the unit cube into it."""

from collections.abc import Mapping

import numpy as np

from kit.smoothed.ranges import Array, Range
from kit.smoothed.sweeps.latin_and_sobol_designs import unit_design

POINTS_PER_END = 100  # with several parameters, one point in so many is moved onto each face


class Box:
    """A point is a row, with a column for each of the `sides`."""

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self.sides = list(ranges.values())
        self.low, self.high = np.array(self.sides).T
        self.spacings = np.array([side.spacing for side in self.sides])

    def nearest(self, x: Array) -> Array:
        """The allowed point that is nearest to each row."""
        return np.column_stack([side.nearest(x[:, i]) for i, side in enumerate(self.sides)])

    def by_volume(self, unit: Array) -> Array:
        """Points that are even in the unit cube become points that are even in the box."""
        return np.column_stack([side.at(unit[:, i], 0) for i, side in enumerate(self.sides)])

    def by_decade(self, unit: Array) -> Array:
        """The same, but even in the logarithm of each range that spans decades."""
        columns = [side.at(unit[:, i], 1 if side.wide else 0) for i, side in enumerate(self.sides)]
        return np.column_stack(columns)

    def design(self, kind: str, points: int, rng: np.random.Generator) -> Array:
        """A "grid" is even. A "latin" or "sobol" design is spread over the decades."""
        unit = unit_design(kind, points, len(self.sides), rng)
        if kind == "grid":
            return self.by_volume(unit)
        # At an end of its range a rate may stop its reaction, and only runs right there show it.
        wanted = 1 if len(self.sides) == 1 else max(points // POINTS_PER_END, 1)
        at_each_end = min(wanted, points // 2)
        for column, side in zip(unit.T, self.sides, strict=True):
            # A Latin hypercube on a linear scale keeps its one point in each slice.
            if side.log_share or (kind == "sobol" and not side.step):
                order = column.argsort()
                column[order[:at_each_end]] = 0
                column[order[points - at_each_end :]] = 1
        return np.column_stack([side.at(unit[:, i]) for i, side in enumerate(self.sides)])
