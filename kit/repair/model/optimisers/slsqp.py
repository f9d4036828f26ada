"""SLSQP, or sequential least-squares quadratic programming (Kraft, 1988), for a few variables.

The method is scipy's. This module scales the problem for it, and adds the validity constraints.
"""

from functools import lru_cache

import numpy as np
from scipy.optimize import Bounds, minimize

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.optimisers.ccsa import Slacks
from kit.repair.model.parameters import Parameters
from kit.repair.model.variables import NEVER_ZERO, Box, RepairVariables

OPTIONS = {"ftol": 1e-11, "maxiter": 60}
FLATTEST = 1e-6  # the least slope that is scaled up to 1
UNCHANGED = 1e-10  # a smaller scaled change is the optimiser's rounding


def minimise(
    slacks: Slacks, cost: Cost, box: Box, variables: RepairVariables, v: Vector, floor: float
) -> Vector:
    """Where the descent from v ends. Each transition keeps a share `floor` of its probability."""
    low, high = box
    origin = cost.start.clip(low, high)
    # The unknowns z are changes from the origin, scaled so that the cost is about Σ z², or Σ z, and
    # about 1. An absolute cost has a kink at 0, so there each is split into a rise and a fall.
    s, G = slacks(v)
    units = cost.units * _likely_size(s, G, cost, variables.closed(low, high), v)
    # A slack that is nearly flat is scaled up, or the descent would give up on it.
    steepness = np.linalg.norm(G * units, axis=1).clip(FLATTEST, 1)
    if cost.power == 2:
        unscale = np.diag(units)
        first = (v - origin) / units
        bounds = Bounds((low - origin) / units, (high - origin) / units)
    else:
        unscale = np.hstack([np.diag(units), -np.diag(units)])
        first = np.append((v - origin) / units, (origin - v) / units).clip(min=0)
        bounds = Bounds(0, np.append((high - origin) / units, (origin - low) / units))

    def point(z: Vector) -> Vector:
        return (origin + unscale @ z).clip(low, high)

    def objective(z: Vector) -> tuple[float, Vector]:
        if cost.power == 1:
            return z.sum(), np.ones(len(z))
        change = z + (origin - cost.start) / units
        return change @ change / 2, change

    @lru_cache(maxsize=1)  # scipy asks for the values and the gradients separately
    def inequalities(*z: float) -> tuple[Vector, Vector]:
        u = point(np.array(z))
        s, G = slacks(u)
        s, G = s / steepness, G / steepness[:, None]
        if isinstance(variables, Parameters) and variables.has_validity_constraints:
            validity = np.nan_to_num(variables.validity(u)) - floor * variables.validity_at_start
            s = np.append(s, validity)
            G = np.vstack([G, variables.validity_jacobian(u).toarray()])
        return s, G @ unscale

    constraints = [
        {"type": "ineq", "fun": lambda z: inequalities(*z)[0], "jac": lambda z: inequalities(*z)[1]}
    ]
    if variables.rows is not None:
        sums = (np.unique(variables.rows[low < high])[:, None] == variables.rows) / units.max()
        offset, A = sums @ (origin - cost.start), sums @ unscale
        constraints.append({"type": "eq", "fun": lambda z: offset + A @ z, "jac": lambda z: A})
    found = minimize(
        objective,
        first,
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints=constraints,
        options=OPTIONS,
    )
    return variables.projected(point(np.where(abs(found.x) > UNCHANGED, found.x, 0)), low, high)


def _likely_size(s: Vector, G: Vector, cost: Cost, box: Box, v: Vector) -> float:
    """The size of the repair in `cost.units`: that of v, or of the way to each tangent's zero."""
    distances = np.maximum(-s, 0) / (np.linalg.norm(G * cost.units, axis=1) + NEVER_ZERO)
    widest = ((box[1] - box[0]) / cost.units).max()
    return max(cost(v) ** (1 / cost.power), min(distances.max(), widest)) or 1
