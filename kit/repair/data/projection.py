"""Projection onto a box cut by a few half-spaces, by Newton's method on the dual problem.

    minimise Σₖ wₖ (dₖ − centreₖ)²   subject to   G (w · d) ≥ required   and   0 ≤ d ≤ upper

There may be a million variables, but there are only a few constraints. Given a Lagrange multiplier
λ ≥ 0 for each of those, the best d is clip(centre + λ G), so the search is for λ alone. The dual
function is concave, and its gradient is each constraint's shortfall at that d.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from kit.markov.solvers.graph_analysis import Vector

STEPS_PER_CONSTRAINT = 10
RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-12, 1e-15  # on a constraint's shortfall
RIDGE = 1e-9  # keeps the Hessian invertible when two constraints are parallel
STEP_TOLERANCE = 1e-6  # relative, in the line search
GROWTH = 4  # of the step, while the line search looks for one that is too long
UNBOUNDED = 1e9  # a dual function that still rises after so long a step has no maximum
ROUNDING = 1e-14  # relative; a multiplier that has fallen to this is 0
TINY = 1e-300


def project(
    centre: Vector, G: NDArray[np.float64], required: Vector, w: Vector, upper: float
) -> Vector:
    """The nearest d that meets the constraints. If none does, merely some d that comes close.

    >>> project(np.zeros(2), np.array([[1.0, 3.0]]), np.array([3.5]), np.ones(2), 1).round(6)
    array([0.5, 1. ])
    """
    norms = np.sqrt(G**2 @ w)
    scales = np.where(norms > 0, norms, np.inf)
    G, required = G / scales[:, None], required / scales
    weighted = G * w
    multipliers = np.zeros(len(required))

    def slope(t: float, unclipped: Vector, change: Vector, direction: Vector) -> float:
        """The dual function's derivative, after a step of length t in some direction."""
        return float(direction @ (required - weighted @ (unclipped + t * change).clip(0, upper)))

    for _ in range(STEPS_PER_CONSTRAINT * len(required)):
        unclipped = centre + multipliers @ G
        shortfall = required - weighted @ unclipped.clip(0, upper)
        active = (multipliers > 0) | (shortfall > 0)
        if (abs(shortfall) <= RELATIVE_TOLERANCE * abs(required) + ABSOLUTE_TOLERANCE)[
            active
        ].all():
            break
        inside = (unclipped >= 0) & (unclipped < upper)
        direction = _newton_direction((weighted * inside) @ G.T, shortfall, multipliers, active)
        change = direction @ G
        line = unclipped, change, direction
        if slope(0, *line) <= 0:
            break

        # An exact line search, which may go no further than to where a multiplier reaches 0.
        falling = direction < 0
        longest = (multipliers[falling] / -direction[falling]).min(initial=np.inf)
        across_the_box = (1 + abs(unclipped).max()) / (abs(change).max() + TINY)
        low, t = 0.0, min(1, across_the_box, longest)
        while (rising := slope(t, *line) > 0) and t < min(longest, UNBOUNDED):
            low, t = t, min(GROWTH * t, longest)
        if not rising:
            t = brentq(slope, low, t, line, xtol=TINY, rtol=STEP_TOLERANCE, disp=False)
        moved = multipliers + t * direction
        multipliers = np.where(falling & (moved <= ROUNDING * multipliers), 0, moved)
        if rising and t < longest:  # the dual is unbounded, so no d meets the constraints
            break
    return (centre + multipliers @ G).clip(0, upper)


def _newton_direction(
    hessian: NDArray[np.float64], gradient: Vector, multipliers: Vector, active: NDArray[np.bool_]
) -> Vector:
    """Newton's step in the `active` multipliers, but for any at 0 that it would make negative."""
    hessian = hessian + RIDGE * np.eye(len(gradient))
    while True:
        direction = np.zeros(len(gradient))
        direction[active] = np.linalg.solve(hessian[np.ix_(active, active)], gradient[active])
        blocked = (multipliers == 0) & (direction < 0)
        if not blocked.any():
            return direction
        active = active & ~blocked
