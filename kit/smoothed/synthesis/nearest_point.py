"""The cheapest point at which a surface reaches a given height.

Each round scatters points round the best so far, a little more closely than the last. That needs
no slopes, so it suits every learner, whole numbers and a cost with corners.
"""

import numpy as np

from kit.cost import Cost
from kit.smoothed.box import Box
from kit.smoothed.ranges import Array
from kit.smoothed.surface import Surface

FIRST_LOOK = 4096
ROUNDS, SCATTER, SHRINK = 30, 256, 0.8


class NearestPointSearch:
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
