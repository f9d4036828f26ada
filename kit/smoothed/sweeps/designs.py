"""Ways to spread points over the unit cube."""

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.errors import ArgumentError

DESIGNS = ("grid", "latin", "sobol")


def unit_design(design: str, points: int, d: int, rng: np.random.Generator) -> NDArray[np.float64]:
    if arguments.choice(design, "design", DESIGNS) == "grid":
        axes = [np.linspace(0, 1, side) for side in _sides(points, d)]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(points, d)
    from scipy.stats import qmc  # slow to import

    if design == "latin":
        return qmc.LatinHypercube(d, rng=rng).random(points)
    return qmc.Sobol(d, rng=rng).random_base2((points - 1).bit_length())[:points]


def _sides(points: int, d: int) -> list[int]:
    """The grid nearest to a cube that has exactly this many points."""
    sides, left = [], points
    for axes in range(d, 1, -1):
        even = int(left ** (1 / axes) + 1e-9)
        sides.append(next(side for side in range(even, 0, -1) if left % side == 0))
        left //= sides[-1]
    sides.append(left)
    if min(sides) < 2 or max(sides) > 3 * min(sides):
        side = max(round(points ** (1 / d)), 2)
        raise ArgumentError(
            f"{points:,} points do not make an even grid over {d} parameter(s). "
            f'Use points={side**d}, or design="sobol".'
        )
    return sides
