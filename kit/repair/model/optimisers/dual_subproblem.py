"""The dual subproblem of CCSA: the cheapest point under the approximation of the slacks.

Give each approximate slack a Lagrange multiplier. The Lagrangian, cost − multipliers · slacks, then
falls apart into a small problem for each row of the chain, which has a closed form. So a step needs
only a search for the few multipliers, by a projected Newton method on the concave dual function.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from kit.cost import Cost
from kit.markov.solvers.graph_analysis import Indices, Vector
from kit.repair.model.variables import NEVER_ZERO, Box

MAX_MULTIPLIER = 1e12  # that of a slack which is out of the approximation's reach
MAX_NEWTON_STEPS = 30
# A slack may miss 0 by this much, and by this share of the slacks or of the step's effect on them.
ABSOLUTE_TOLERANCE, RELATIVE_TOLERANCE = 1e-9, 1e-4
PROXIMAL = 1e-7  # a slight curvature, so that even an absolute cost has one minimiser
RIDGE = 1e-10  # of the Hessian's diagonal, so that it can be inverted when two gradients agree
SMALL_MULTIPLIER = 1e-3  # sets the first step where the dual function has no curvature
FLAT_ENOUGH = 0.1  # the line search stops when the slope has fallen to this share
EXPANSION = 8  # of the line search's bracket
PRECISION = 1e-13  # relative; a smaller change in a multiplier is none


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

    def solve(self, multipliers: Vector) -> Vector:
        """Multipliers at which no slack is negative, and only a slack of 0 has one above 0."""
        for _ in range(MAX_NEWTON_STEPS):
            u, slacks, _ = self.minimiser(multipliers)
            wrong = np.where(slacks < 0, multipliers < MAX_MULTIPLIER, multipliers > 0)
            scale = min(abs(self.G @ (u - self.v)).max(), abs(self.s).min())
            if abs(slacks[wrong]).max(initial=0) < ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * scale:
                break
            earlier = multipliers
            multipliers = self._line_search(earlier, self._newton_direction(earlier, wrong))
            if np.allclose(multipliers, earlier, rtol=PRECISION, atol=0):
                break
        return multipliers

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

    def _newton_direction(self, multipliers: Vector, wrong: Vector) -> Vector:
        """Newton's step in the multipliers that are not held at an end of their range."""
        u, slacks, sensitivity = self.minimiser(multipliers)
        # H is how the slacks answer to the multipliers, given that each row keeps its sum.
        slopes = self.G - np.outer(self.rho, self.curvature * (u - self.v))
        if self.rows is not None:
            sums = np.array([np.bincount(self.rows, sensitivity * row) for row in slopes])
            means = sums / (np.bincount(self.rows, sensitivity) + NEVER_ZERO)
            slopes = slopes - means[:, self.rows]
        H = (slopes * sensitivity) @ slopes.T
        diagonal = np.diag(H)
        H += np.diag(
            np.where(diagonal == 0, 1 / (multipliers + SMALL_MULTIPLIER), RIDGE * diagonal)
        )
        at_least, at_most = multipliers == 0, multipliers == MAX_MULTIPLIER
        free = wrong | ~(at_least | at_most)
        while True:
            direction = np.zeros(len(multipliers))
            direction[free] = np.linalg.solve(H[np.ix_(free, free)], -slacks[free])
            blocked = ((direction < 0) & at_least) | ((direction > 0) & at_most)
            if not blocked.any():
                return direction
            free &= ~blocked

    def _line_search(self, multipliers: Vector, direction: Vector) -> Vector:
        """The multipliers moved in one direction until the dual function hardly rises."""
        ends = np.where(direction > 0, MAX_MULTIPLIER, 0)
        with np.errstate(all="ignore"):
            reach = np.where(direction == 0, np.inf, (ends - multipliers) / direction)

        def at(t: float) -> Vector:
            return np.where(t >= reach, ends, multipliers + t * direction)

        def slope(t: float) -> float:
            found = float(-direction @ self.minimiser(at(t)).slacks)
            return 0.0 if t and abs(found) < FLAT_ENOUGH * slope(0) else found

        if slope(0) <= 0:
            return multipliers
        short, t = 0.0, min(1, reach.min())
        while slope(t) > 0 and t < reach.min():
            short, t = t, min(EXPANSION * t, reach.min())
        while not short and slope(t) < 0 and slope(t / 30) < 0 and t > 1e-30:
            t /= 30
        if slope(t) < 0:
            t = brentq(slope, short, t, xtol=NEVER_ZERO, rtol=PRECISION, disp=False)
        return at(t)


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
