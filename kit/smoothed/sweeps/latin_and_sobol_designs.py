"""Space-filling designs on the unit cube: the grid, the Latin hypercube and the Sobol sequence.

A Latin hypercube (McKay, Beckman and Conover, 1979) has one point in each of n slices of every
axis. A scrambled Sobol sequence (Sobol, 1967) is even in several axes at once. scipy makes both.
"""

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.errors import ArgumentError

DESIGNS = ("grid", "latin", "sobol")
MAX_ASPECT = 3  # a grid with one side more than this many times another is not even
ROUNDING = 1e-9  # so that the cube root of 1,000 counts as 10, though it comes out just under


def unit_design(design: str, points: int, d: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """The design, as an array of shape (points, d)."""
    if arguments.choice(design, "design", DESIGNS) == "grid":
        axes = [np.linspace(0, 1, side) for side in _grid_shape(points, d)]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(points, d)
    from scipy.stats import qmc  # slow to import

    if design == "latin":
        return qmc.LatinHypercube(d, rng=rng).random(points)
    exponent = (points - 1).bit_length()  # scipy draws a power of 2, and the first points serve
    return qmc.Sobol(d, rng=rng).random_base2(exponent)[:points]


def _grid_shape(points: int, d: int) -> list[int]:
    """The grid nearest to a cube that has exactly this many points."""
    sides = []
    left = points
    for axes in range(d, 1, -1):
        even = int(left ** (1 / axes) + ROUNDING)
        sides.append(max(side for side in range(1, even + 1) if left % side == 0))
        left //= sides[-1]
    sides.append(left)
    if min(sides) < 2 or max(sides) > MAX_ASPECT * min(sides):
        side = max(round(points ** (1 / d)), 2)
        raise ArgumentError(
            f"{points:,} points do not make an even grid over {d} parameter(s). "
            f'Use points={side**d}, or design="sobol".'
        )
    return sides
