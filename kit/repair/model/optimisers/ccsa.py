"""CCSA, or conservative convex separable approximations (Svanberg, 2002), for many variables.

Near the present point v, each slack is approximated by its tangent less a separable quadratic:

    slack(v + d) ≈ slack(v) + gradient · d − ρ · ½ Σ curvature · d²

Each step goes to the cheapest point that the approximation allows. How far the true slack then
falls below its tangent gives the next ρ. Unlike the paper's, a step need not be strictly
conservative: it is taken if it improves an exact penalty function.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Indices, Vector
from kit.repair.dual_newton import MAX_MULTIPLIER, maximise_dual
from kit.repair.model.optimisers.dual_subproblem import DualSubproblem
from kit.repair.model.variables import NEVER_ZERO, Box

Slacks: TypeAlias = Callable[[Vector], tuple[Vector, Vector]]  # the values and their gradients

MAX_STEPS = 150
FIRST_RHO, LEAST_FIRST_RHO = 0.01, 1e-6  # a share of the steepest slope, so the first step is bold
LEAST_PENALTY = 1e-12  # for each unit of violation, when no multiplier is above 0
# It has converged when a step promises less than these shares of the cost and of the tolerance, and
# has stalled when a step promises less than this share of the violation.
COST_TOLERANCE, SLACK_TOLERANCE, STALLED = 1e-9, 1e-3, 1e-5
ACCEPTED = 0.01  # the share of its promise that a step must keep
# After a rejected step, ρ is set a little above what was seen, within limits on its growth. After
# an accepted one it may shrink only so far.
RHO_SAFETY, RHO_GROWTH, RHO_SHRINKAGE = 1.1, (2, 100), 5
# As in Svanberg's rule, a variable that turns back has overshot, and one that keeps going could go
# faster. Its curvature is multiplied by one of these, and kept within limits.
TURNED_BACK, KEPT_GOING, CURVATURES = 2.0, 0.7, (1e-6, 1e18)


def minimise(
    slacks: Slacks, cost: Cost, box: Box, rows: Indices | None, v: Vector, tolerance: float
) -> Vector:
    """The cheapest point on the way from v whose slacks are above −`tolerance`, or else the one
    that is nearest to that. Variables with the same number in `rows` keep their sum.
    """
    cost = replace(cost, weights=cost.weights / cost.weights.max())
    s, G = slacks(v)
    rho = FIRST_RHO * abs(G).max(axis=1) + LEAST_FIRST_RHO
    curvature = np.ones(len(v))
    multipliers = np.zeros(len(s))
    last_step = np.zeros(len(v))
    best, best_rank = v, (np.inf, np.inf)
    for _ in range(MAX_STEPS):
        violation = _violation(s + tolerance)
        if (violation, cost(v)) < best_rank:
            best, best_rank = v, (violation, cost(v))
        subproblem = DualSubproblem(cost, box, rows, v, s, G, rho, curvature)
        multipliers = maximise_dual(subproblem, multipliers)
        u, expected, _ = subproblem.minimiser(multipliers)
        step = u - v

        # A step is judged by what it saves, with a penalty for each unit of violation.
        saving = cost(v) - cost(u)
        penalty = 2 * multipliers.max() + LEAST_PENALTY
        promised = saving + penalty * (_violation(s) - _violation(expected))
        if violation:
            out_of_reach = multipliers.max() >= MAX_MULTIPLIER
            finished = out_of_reach and promised < STALLED * penalty * violation
        else:
            finished = promised <= COST_TOLERANCE * cost(v) + SLACK_TOLERANCE * penalty * tolerance
        if finished or not step.any():
            break

        s_next, G_next = slacks(u)
        quadratic = curvature @ step**2 / 2 + NEVER_ZERO
        seen = (s + G @ step - s_next) / quadratic
        achieved = saving + penalty * (_violation(s) - _violation(s_next))
        if achieved < ACCEPTED * promised:
            raised = np.clip(RHO_SAFETY * seen, RHO_GROWTH[0] * rho, RHO_GROWTH[1] * rho)
            rho = np.where(seen > rho, raised, rho)
            continue
        agreement = step * last_step
        factors = np.select([agreement < 0, agreement > 0], [TURNED_BACK, KEPT_GOING], 1.0)
        curvature = (curvature * factors).clip(*CURVATURES)
        rho = np.maximum(seen, rho / RHO_SHRINKAGE) * quadratic
        rho /= curvature @ step**2 / 2 + NEVER_ZERO
        v, s, G = u, s_next, G_next
        last_step = step
    return best


def _violation(slacks: Vector) -> float:
    return float(np.maximum(-slacks, 0).sum())
