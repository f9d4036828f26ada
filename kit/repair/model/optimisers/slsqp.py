"""A descent for a few dials, by scipy's sequential quadratic programming."""

from functools import lru_cache

import numpy as np
from scipy.optimize import Bounds, minimize

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.optimisers.ccsa import Surplus
from kit.repair.model.parameters import Parameters
from kit.repair.model.variables import Box, RepairVariables


def descend(
    surplus: Surplus, cost: Cost, box: Box, dials: RepairVariables, v: Vector, floor: float
) -> Vector:
    """Where the descent from v ends. Each transition keeps a share `floor` of its probability."""
    low, high = box
    home = cost.start.clip(low, high)
    # The unknowns z are scaled so that the cost is about Σ z², or Σ z, and about 1. An absolute
    # cost has a kink at 0, so there each change is split into a rise and a fall.
    units = cost.units
    s, G = surplus(v)
    distance = (np.maximum(-s, 0) / (np.linalg.norm(G * units, axis=1) + 1e-300)).max()
    widest = (np.subtract(*dials.closed(low, high)[::-1]) / units).max()
    units = units * (max(cost(v) ** (1 / cost.power), min(distance, widest)) or 1)
    signs = np.array([1.0] if cost.power == 2 else [1.0, -1.0])
    spread = np.hstack([sign * np.diag(units) for sign in signs])
    if cost.power == 2:
        first, bounds = (v - home) / units, Bounds((low - home) / units, (high - home) / units)
    else:
        first = (np.r_[v - home, home - v] / np.r_[units, units]).clip(min=0)
        bounds = Bounds(0, np.r_[high - home, home - low] / np.r_[units, units])

    def objective(z: Vector) -> tuple[float, Vector]:
        if cost.power == 1:
            return z.sum(), np.ones(len(z))
        change = z + (home - cost.start) / units
        return change @ change / 2, change

    def setting(z: Vector) -> Vector:
        return (home + spread @ z).clip(low, high)

    @lru_cache(maxsize=1)
    def limits(*z: float) -> tuple[Vector, Vector]:
        s, G = surplus(u := setting(np.array(z)))
        s, G = s / steepness, G / steepness[:, None]
        if isinstance(dials, Parameters) and dials.walled:
            s = np.r_[s, np.nan_to_num(dials.walls(u)) - floor * dials.present]
            G = np.r_[G, dials.wall_slopes(u).toarray()]
        return s, G @ spread

    steepness = np.linalg.norm(G * units, axis=1).clip(1e-6, 1)
    constraints = [{"type": "ineq", "fun": lambda z: limits(*z)[0], "jac": lambda z: limits(*z)[1]}]
    if dials.rows is not None:
        sums = np.unique(dials.rows[low < high])[:, None] == dials.rows
        sums = sums / units.max()
        off, A = sums @ (home - cost.start), sums @ spread
        constraints.append({"type": "eq", "fun": lambda z: off + A @ z, "jac": lambda z: A})
    options = {"ftol": 1e-11, "maxiter": 60}
    found = minimize(
        objective,
        first,
        jac=True,
        method="SLSQP",
        bounds=bounds,
        constraints=constraints,
        options=options,
    )
    z = np.nan_to_num(found.x)
    return dials.balanced(setting(z * (abs(z) > 1e-10)), low, high)
