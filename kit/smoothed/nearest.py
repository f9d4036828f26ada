"""The cheapest point at which a surface reaches a given height.

Each round scatters points round the best so far, a little more closely than the last. That needs
no slopes, so it suits every learner, whole numbers and a cost with corners.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kit import arguments
from kit.errors import ArgumentError, no_such
from kit.smoothed.box import Box
from kit.smoothed.ranges import Array, Range
from kit.smoothed.surface import Surface

POWERS = {"squared": 2, "absolute": 1}
FIRST_LOOK = 4096
ROUNDS, SCATTER, SHRINK = 30, 256, 0.8


@dataclass(frozen=True, eq=False)
class Cost:
    """Σ weight · |change / width of the range| ^ power. A change of one of `units` costs 1."""

    start: Array
    units: Array
    power: int

    @classmethod
    def read(cls, ranges: arguments.Ranges, start: Array, kind: str, weights: Any) -> Self:
        arguments.choice(kind, "cost", POWERS)
        units = {name: Range(*ends).unit for name, ends in ranges.items()}
        for name, weight in arguments.mapping(weights, "weights", '{"beta": 4}').items():
            if name not in ranges:
                raise ArgumentError(f"In weights: {no_such('sampled parameter', name, ranges)}")
            if arguments.number(weight, f"weights[{name!r}]") <= 0:
                raise ArgumentError(f"weights[{name!r}] is {weight}. Give a number above 0.")
            units[name] /= weight ** (1 / POWERS[kind])
        return cls(start, np.array(list(units.values())), POWERS[kind])

    def __call__(self, x: Array) -> Any:
        return (abs((x - self.start) / self.units) ** self.power).sum(axis=-1)


class Search:
    """A point's height is Φ⁻¹ of its predicted probability, times `sign`, so higher is safer."""

    def __init__(
        self, surface: Surface, sign: int, box: Box, cost: Cost, rng: np.random.Generator
    ) -> None:
        self.surface, self.sign, self.box, self.cost, self.rng = surface, sign, box, cost, rng
        # Even points alone would miss a small safe patch beside the start.
        spread = box.design("sobol", FIRST_LOOK, rng)
        drawn_in = cost.start + (spread - cost.start) * rng.random((FIRST_LOOK, 1)) ** 2
        # An absolute cost is often least where only one parameter changes.
        changed = rng.integers(len(box.sides), size=(FIRST_LOOK, 1)) == np.arange(len(box.sides))
        singly = np.where(changed, spread, cost.start)
        self.points = box.nearest(np.vstack([cost.start, spread, drawn_in, singly]))
        self.heights = self.height(self.points)

    def height(self, x: Array) -> Array:
        m, v = self.surface.latent(x)
        return self.sign * m / np.sqrt(1 + v)

    def cheapest(self, aim: float) -> tuple[Array, float]:
        """The point and its height. If none is as high as `aim`, then the highest."""
        best, height = self._best(self.points, self.heights, aim)
        for closeness in SHRINK ** np.arange(ROUNDS):
            x = self._scatter(best, closeness, cheaper=height >= aim)
            if len(x):
                heights = np.append(height, self.height(x))
                best, height = self._best(np.vstack([best, x]), heights, aim)
        return best, height

    def _best(self, x: Array, heights: Array, aim: float) -> tuple[Array, float]:
        i = np.lexsort([self.cost(x), np.maximum(aim - heights, 0)])[0]
        return x[i], float(heights[i])

    def _scatter(self, centre: Array, closeness: float, *, cheaper: bool) -> Array:
        cost, shape = self.cost, (4 * SCATTER, len(centre))
        distance = cost.units * cost(centre) ** (1 / cost.power)
        widths = self.box.high - self.box.low
        reach = closeness * (np.minimum(distance, widths) if cheaper else widths / 2)
        x = centre + np.maximum(reach, self.box.spacings / 2) * self.rng.normal(size=shape)
        x = self.box.nearest(np.where(self.rng.random(shape) < 0.1, cost.start, x))  # or no change
        return (x[cost(x) < cost(centre)] if cheaper else x)[:SCATTER]
