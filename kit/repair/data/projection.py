"""Projection onto a box cut by a few half-spaces, by way of the dual problem.

    minimise Σₖ wₖ (dₖ − centreₖ)²   subject to   G (w · d) ≥ required   and   0 ≤ d ≤ upper

Given a Lagrange multiplier λ ≥ 0 for each constraint, the best d is clip(centre + λ G). So the
search is for λ alone.
"""

import numpy as np
from numpy.typing import NDArray

from kit.markov.solvers.graph_analysis import Vector
from kit.repair.dual_newton import maximise_dual

RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE = 1e-12, 1e-15  # on a slack; a little above rounding


def project(
    centre: Vector, G: NDArray[np.float64], required: Vector, w: Vector, upper: float
) -> Vector:
    """The nearest d that meets the constraints. If none does, merely some d that comes close.

    >>> project(np.zeros(2), np.array([[1.0, 3.0]]), np.array([3.5]), np.ones(2), 1).round(6)
    array([0.5, 1. ])
    """
    norms = np.sqrt(G**2 @ w)
    scales = np.where(norms > 0, norms, np.inf)  # a constraint that no d affects is ignored
    dual = _ProjectionDual(centre, G / scales[:, None], required / scales, w, upper)
    return dual.unclipped(maximise_dual(dual, np.zeros(len(required)))).clip(0, upper)


class _ProjectionDual:
    def __init__(
        self, centre: Vector, G: NDArray[np.float64], required: Vector, w: Vector, upper: float
    ) -> None:
        self.centre = centre
        self.G = G
        self.weighted = G * w
        self.required = required
        self.upper = upper

    def unclipped(self, multipliers: Vector) -> Vector:
        return self.centre + multipliers.dot(self.G)

    def slacks(self, multipliers: Vector) -> Vector:
        return self.weighted @ self.unclipped(multipliers).clip(0, self.upper) - self.required

    def hessian(self, multipliers: Vector) -> NDArray[np.float64]:
        d = self.unclipped(multipliers)
        return (self.weighted * ((d >= 0) & (d < self.upper))) @ self.G.T

    def tolerance(self, multipliers: Vector) -> Vector:
        return RELATIVE_TOLERANCE * abs(self.required) + ABSOLUTE_TOLERANCE
