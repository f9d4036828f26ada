"""A descent for thousands of dials, by conservative separable approximations.

Near the present setting, each surplus is modelled by its tangent less a bowl:

    surplus(v + d) ≈ surplus(v) + gradient · d − κ · ½ Σ stiffness · d²

Each step goes to the cheapest setting that the model allows. How far the true surplus then falls
below its tangent gives the next κ.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Indices, Vector
from kit.repair.model.optimisers.dual_subproblem import DEAREST, DualSubproblem
from kit.repair.model.variables import Box

Surplus: TypeAlias = Callable[[Vector], tuple[Vector, Vector]]  # the values and their gradients

ROUNDS = 150


def descend(
    surplus: Surplus, cost: Cost, box: Box, rows: Indices | None, v: Vector, slack: float
) -> Vector:
    """The cheapest setting met with on the way from v whose surpluses are above −`slack`."""
    cost = replace(cost, weights=cost.weights / cost.weights.max())
    s, G = surplus(v)
    kappa, stiffness = 0.01 * abs(G).max(axis=1) + 1e-6, np.ones(len(v))
    prices, before, best = np.zeros(len(s)), np.zeros(len(v)), (np.inf, np.inf, v)
    for _ in range(ROUNDS):
        lack = _shortfall(s + slack)
        best = min(best, (lack, cost(v), v), key=lambda it: it[:2])
        step = DualSubproblem(cost, box, rows, v, s, G, kappa, stiffness)
        prices = step.prices(prices)
        u, expected, _ = step.cheapest(prices)
        # A step is judged by what it saves, with a fine for each unit of shortfall.
        d, saving, fine = u - v, cost(v) - cost(u), 2 * prices.max() + 1e-12
        hoped = saving + fine * (_shortfall(s) - _shortfall(expected))
        arrived = not lack and hoped <= 1e-9 * cost(v) + 1e-3 * fine * slack
        stuck = lack and prices.max() >= DEAREST and hoped < 1e-5 * fine * lack
        if arrived or stuck or not d.any():
            break
        s_next, G_next = surplus(u)
        bowl = stiffness @ d**2 / 2 + 1e-300
        seen = (s + G @ d - s_next) / bowl
        if saving + fine * (_shortfall(s) - _shortfall(s_next)) < 0.01 * hoped:
            kappa = np.where(seen > kappa, np.clip(1.1 * seen, 2 * kappa, 100 * kappa), kappa)
            continue
        # A dial that turns back has overshot, and one that keeps going could go faster.
        change = np.select([d * before < 0, d * before > 0], [2.0, 0.7], 1.0)
        stiffness = (stiffness * change).clip(1e-6, 1e18)
        kappa = np.maximum(seen, kappa / 5) * bowl / (stiffness @ d**2 / 2 + 1e-300)
        v, s, G, before = u, s_next, G_next, d
    return best[2]


def _shortfall(surpluses: Vector) -> float:
    return float(np.maximum(-surpluses, 0).sum())
