"""The dual subproblem of CCSA: the cheapest point under the approximation of the slacks.

Give each approximate slack a Lagrange multiplier. The Lagrangian, cost − multipliers · slacks, then
falls apart into a small problem for each row of the chain, which has a closed form. So a step needs
only a search for the few multipliers, which `kit.repair.dual_newton` makes.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Indices, Vector
from kit.repair.model.variables import NEVER_ZERO, Box

# A slack may miss 0 by this much, and by this share of the slacks or of the step's effect on them.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 1e-9, 1e-4
PROXIMAL = 1e-7  # a slight curvature, so that even an absolute cost has one minimiser


class Minimiser(NamedTuple):
    """The point that minimises the Lagrangian at some multipliers."""

    point: Vector
    slacks: Vector  # the approximate ones there, which are minus the dual function's gradient
    sensitivity: Vector  # of each variable to its slope: 1 / curvature, or 0 if it is held fast


@dataclass(eq=False)
class DualSubproblem:
    """At v + d, the slacks are taken to be s + G d − ρ · ½ Σ curvature · d²."""

    cost: Cost
    box: Box
    rows: Indices | None
    v: Vector
    s: Vector
    G: Vector
    rho: Vector
    curvature: Vector
    _known: dict[bytes, Minimiser] = field(default_factory=dict)

    def slacks(self, multipliers: Vector) -> Vector:
        return self.minimiser(multipliers).slacks

    def hessian(self, multipliers: Vector) -> NDArray[np.float64]:
        """How the slacks answer to the multipliers, given that each row keeps its sum."""
        u, _, sensitivity = self.minimiser(multipliers)
        slopes = self.G - np.outer(self.rho, self.curvature * (u - self.v))
        if self.rows is not None:
            sums = np.array([np.bincount(self.rows, sensitivity * row) for row in slopes])
            means = sums / (np.bincount(self.rows, sensitivity) + NEVER_ZERO)
            slopes = slopes - means[:, self.rows]
        return (slopes * sensitivity) @ slopes.T

    def tolerance(self, multipliers: Vector) -> float:
        effect = abs(self.G @ (self.minimiser(multipliers).point - self.v)).max()
        return ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * min(effect, abs(self.s).min())

    def minimiser(self, multipliers: Vector) -> Minimiser:
        if (key := multipliers.tobytes()) not in self._known:
            self._known[key] = self._minimise(multipliers)
        return self._known[key]

    def _minimise(self, multipliers: Vector) -> Minimiser:
        """In each variable, the Lagrangian is ½ a d² − b d + kink · |v + d − start|."""
        low, high = self.box
        v, start, weights = self.v, self.cost.start, self.cost.weights
        a = (multipliers @ self.rho) * self.curvature + PROXIMAL * weights
        b = multipliers @ self.G
        if self.cost.power == 2:
            a += 2 * weights
            b -= 2 * weights * (v - start)
            kink = np.zeros(len(v))
        else:
            kink = weights

        def soft_threshold(shift: Vector | float) -> Vector:
            slope = b - shift
            return start.clip(v + (slope - kink) / a, v + (slope + kink) / a).clip(low, high)

        if self.rows is None:
            u = soft_threshold(0)
        else:  # the shifts at which each variable starts or stops moving
            breakpoints = [b - a * (end - v) - kink * np.sign(end - start) for end in self.box]
            if self.cost.power == 1:
                breakpoints += [b - a * (start - v) + kink, b - a * (start - v) - kink]
            u = _keeping_sums(soft_threshold, breakpoints, self.rows, start, self.box)
        d = u - v
        slacks = self.s + self.G @ d - self.rho * (self.curvature @ d**2) / 2
        free = (low < u) & (u < high) & ((u != start) | (kink == 0))
        return Minimiser(u, slacks, np.where(free, 1 / a, 0))


def _keeping_sums(
    solution: Callable[[Vector], Vector],
    breakpoints: list[Vector],
    rows: Indices,
    start: Vector,
    box: Box,
) -> Vector:
    """`solution(shift)`, with each row's shift chosen to keep the sum that it has at `start`.

    This is a continuous quadratic knapsack problem. The sum falls as the shift grows, in straight
    lines between the breakpoints, so bisect among those and then interpolate.
    """
    shifts, owners = np.concatenate(breakpoints), np.tile(rows, len(breakpoints))
    order = np.argsort(shifts)
    shifts = shifts[order[np.argsort(owners[order], kind="stable")]]
    ends = np.cumsum(np.bincount(owners))
    left, right = np.append(0, ends[:-1]), ends - 1
    under, over = box  # the solutions at `right` and at `left`
    while (right - left).max() > 1:
        middle = (left + right) // 2
        u = solution(shifts[middle][rows])
        too_much = np.bincount(rows, u - start) > 0
        go_right, go_left = too_much & (middle > left), ~too_much & (middle > left)
        left, right = np.where(go_right, middle, left), np.where(go_left, middle, right)
        over, under = np.where(go_right[rows], u, over), np.where(go_left[rows], u, under)
    lacking, span = np.bincount(rows, start - under), np.bincount(rows, over - under)
    return under + (lacking / (span + NEVER_ZERO)).clip(0, 1)[rows] * (over - under)
