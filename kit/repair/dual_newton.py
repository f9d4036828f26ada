"""A projected Newton method for the Lagrange multipliers of a few inequality constraints.

A repair may have a million variables, but it has only a few bounds to meet. Given a multiplier for
each, the variables that minimise the Lagrangian have a closed form. What is left is to maximise the
dual function, which is concave, over multipliers that are not negative. Its gradient is minus the
constraints' slacks at that minimiser.
"""

from collections.abc import Callable
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from kit.markov.solvers.graph_analysis import Vector

MAX_MULTIPLIER = 1e12  # that of a constraint which cannot be met
MAX_STEPS = 30
RIDGE = 1e-10  # of the Hessian's diagonal, so that it can be inverted when two gradients agree
SMALL_MULTIPLIER = 1e-3  # sets the first step where the dual function has no curvature
FLAT_ENOUGH = 0.1  # the line search stops when the slope has fallen to this share
EXPANSION, CONTRACTION = 8, 30  # of the line search's bracket
SHORTEST_STEP = 1e-30
PRECISION = 1e-13  # relative; a smaller change in a multiplier is none
TINY = 1e-300


class DualProblem(Protocol):
    """Each method is about the point that minimises the Lagrangian at the given multipliers."""

    def slacks(self, multipliers: Vector) -> Vector:
        """How far inside each constraint it is."""

    def hessian(self, multipliers: Vector) -> NDArray[np.float64]:
        """The derivative of each slack in each multiplier."""

    def tolerance(self, multipliers: Vector) -> Vector | float:
        """How far from 0 a slack may be, and still count as 0."""


def maximise_dual(problem: DualProblem, multipliers: Vector) -> Vector:
    """From a first guess, multipliers at which no slack is negative, and only one of 0 has any."""
    for _ in range(MAX_STEPS):
        slacks = problem.slacks(multipliers)
        wrong = np.where(slacks < 0, multipliers < MAX_MULTIPLIER, multipliers > 0)
        if (abs(slacks) < problem.tolerance(multipliers))[wrong].all():
            break
        earlier = multipliers
        direction = _newton_direction(problem.hessian(earlier), slacks, earlier, wrong)
        multipliers = _line_search(problem.slacks, earlier, direction, -float(direction @ slacks))
        if np.allclose(multipliers, earlier, rtol=PRECISION, atol=0):
            break
    return multipliers


def _newton_direction(
    H: NDArray[np.float64], slacks: Vector, multipliers: Vector, wrong: NDArray[np.bool_]
) -> Vector:
    """Newton's step in the multipliers that are not held at an end of their range."""
    diagonal = np.diag(H)
    H = H + np.diag(np.where(diagonal == 0, 1 / (multipliers + SMALL_MULTIPLIER), RIDGE * diagonal))
    at_least, at_most = multipliers == 0, multipliers == MAX_MULTIPLIER
    free = wrong | ~(at_least | at_most)
    while True:
        direction = np.zeros(len(multipliers))
        direction[free] = np.linalg.solve(H[np.ix_(free, free)], -slacks[free])
        blocked = ((direction < 0) & at_least) | ((direction > 0) & at_most)
        if not blocked.any():
            return direction
        free &= ~blocked


def _line_search(
    slacks: Callable[[Vector], Vector], multipliers: Vector, direction: Vector, first_slope: float
) -> Vector:
    """The multipliers moved in one direction until the dual function hardly rises."""
    if first_slope <= 0:
        return multipliers
    ends = np.where(direction > 0, MAX_MULTIPLIER, 0)
    with np.errstate(all="ignore"):
        reach = np.where(direction == 0, np.inf, (ends - multipliers) / direction)

    def at(t: float) -> Vector:
        return np.where(t >= reach, ends, multipliers + t * direction)

    @cache
    def slope(t: float) -> float:
        found = float(-direction @ slacks(at(t))) if t else first_slope
        return 0.0 if abs(found) < FLAT_ENOUGH * first_slope else found

    short, t = 0.0, min(1, reach.min())
    while slope(t) > 0 and t < reach.min():
        short, t = t, min(EXPANSION * t, reach.min())
    while not short and slope(t) < 0 and slope(t / CONTRACTION) < 0 and t > SHORTEST_STEP:
        t /= CONTRACTION
    if slope(t) < 0:
        t = brentq(slope, short, t, xtol=TINY, rtol=PRECISION, disp=False)
    return at(t)
