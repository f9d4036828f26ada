"""Weighted-sum scalarisation, to prove that several bounds conflict, with any number of variables.

Any repair would also meet every weighted average of the bounds. Where an outcome stays as it is
once it is decided, that average is the expectation of one reward, and parameter lifting gives its
best case (compare Forejt, Kwiatkowska and Parker, 2012). The best case is convex in the weights, so
Kelley's cutting planes find the weights under which it falls shortest.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import linprog

from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.bounded_recursion import Phase
from kit.markov.solvers.graph_analysis import Vector, sources
from kit.repair.model.adjoint_gradient import Recursion
from kit.repair.model.constraint import Constraint
from kit.repair.model.infeasibility.parameter_lifting import lift
from kit.repair.model.slack import Slack

MAX_CUTS = 12
STEP = 1e-4  # in the weights, for a finite difference
ALLOWANCE = 1e-9  # a smaller shortfall may be rounding


def conflict(constraints: Sequence[Constraint]) -> bool:
    """Whether some weighted average of the bounds is proved to be out of reach."""
    objectives = _Objectives(constraints)
    thresholds, m = objectives.thresholds, len(objectives.thresholds)
    if m < 2:
        return False
    weights = np.full(m, 1 / m)
    cuts = []
    for _ in range(MAX_CUTS):
        value = objectives.best(weights)
        if np.isnan(value):
            return False
        if value < weights @ thresholds - ALLOWANCE:
            return True
        # The slopes in the weights give the separate probabilities under the policy that is best.
        nearby = np.array([objectives.best(weights + STEP * (e - weights)) for e in np.eye(m)])
        if np.isnan(nearby).any():
            return False
        probabilities = value + (nearby - value) / STEP
        # Minimise z over the weights w, where w · (probabilities − thresholds) ≤ z for each cut.
        cuts.append([*(probabilities - thresholds), -1])
        simplex = {"A_eq": [[1] * m + [0]], "b_eq": [1], "bounds": [(0, 1)] * m + [(-1, 1)]}
        lowest = linprog([0] * m + [1], cuts, np.zeros(len(cuts)), **simplex)
        if not lowest.success or lowest.fun >= 0:
            return False
        weights = lowest.x[:m].clip(min=0)
        weights /= weights.sum()
    return False


class _Objectives:
    """The bounds that can be averaged, each turned into a probability that must be high."""

    def __init__(self, constraints: Sequence[Constraint]) -> None:
        self.variables = constraints[0].variables
        self.starts = constraints[0].requirement.space.initials
        self.relevant = np.logical_or.reduce([it.recursion.relevant for it in constraints])
        self.recursions: list[Recursion] = []
        self.thresholds: list[float] = []
        for constraint in filter(self._stays_decided, constraints):
            recursion, threshold = constraint.recursion, constraint.requirement.bound.threshold
            if constraint.requirement.direction < 0:
                recursion, threshold = recursion.complement, 1 - threshold
            self.recursions.append(recursion)
            self.thresholds.append(threshold)

    def _stays_decided(self, constraint: Constraint) -> bool:
        """Whether it is on an until whose outcome no later step, for another bound, can change."""
        query, own = constraint.requirement.query, constraint.recursion
        s, t = sources(self.variables.P), self.variables.P.indices
        after_decision = self.relevant[s] & ~own.relevant[s]
        changes = own.relevant[t] | (own.last[s] != own.last[t])
        is_plain_until = isinstance(query, UntilQuery) and not query.wait
        return is_plain_until and not (after_decision & changes).any()

    def best(self, weights: Vector) -> float:
        """The best expected reward, where each until that holds earns its weight when it ends."""
        outcomes = weights[:, None] * np.array([it.last for it in self.recursions])
        lengths = np.array([it.steps or math.inf for it in self.recursions])
        phases, terminal_rewards = [], []
        for end, start in pairwise(sorted({0, *lengths} - {math.inf}, reverse=True)):
            still_open = outcomes[lengths >= end].sum(axis=0)
            phases.append(Phase(int(end - start), self.relevant, still_open))
            terminal_rewards.append(outcomes[lengths == end].sum(axis=0))
        unknown = np.logical_or.reduce([it.unknown for it in self.recursions])
        last = np.where(unknown, 0, outcomes[lengths == math.inf].sum(axis=0))
        variables = self.variables
        recursion = Recursion(variables.P, last, unknown, np.zeros(len(last)), tuple(phases))
        # Only the best value is wanted, so any threshold will do.
        slack = Slack(
            variables, recursion, self.starts, direction=1, threshold=0.5, is_probability=True
        )
        low, high = variables.low[None], variables.high[None]
        return lift(slack, low, high, terminal_rewards=terminal_rewards).value[0]
