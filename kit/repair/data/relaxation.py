"""The continuous relaxation of data repair: trace i gets the weight 1 − dᵢ, for any dᵢ from 0 to 1.

    minimise Σ dᵢ²   subject to   the chain learned from the weighted traces meets every bound

That is the problem of Ghosh, Lincoln, Tiwari and Zhu. Identical traces share one d, since an equal
split has the least sum of squares. Minimising Σ dᵢ instead gives a choice that is nearly whole.

Both are solved by gradient projection. A step goes downhill, is projected onto the tangent planes
of the bounds, and is then brought back within the bounds themselves by Newton's method. It costs
only a few passes over the kinds of trace.
"""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import TraceCounts
from kit.repair.data.projection import project

MARGIN = 1e-8  # how far inside a bound the weights aim, relative to it
NEAR_CERTAINTY = 1e-6  # how near they aim to come to a bound of 0 or 1
MOST = 1 - 1e-9  # while searching, a trace keeps a little weight, so that the graph stays the same

SHORTEST_STEP = 1e-4
SHRINK = 4  # of the step, after one that fails
LEAST_GAIN = 0.02  # in traces; a step that promises less is not taken
RELATIVE_GAIN = 1e-8  # but the sum of squares is reported, so it is refined to this many digits
QUICK_FALL = 0.97  # past the work allowed, it goes on only while each step shrinks it like this

FIRST_TRIES, LATER_TRIES = 40, 6  # Newton steps from the start, and from near a feasible point
OVERSHOOT = 1.01  # aiming past a lone bound saves creeping up on it, which is slow on many traces
TRUSTED = 0.8  # of all that the tangents promise is the most that one Newton step asks for
HOPELESS = 1e-3  # tangents that promise less than this share of the shortfall lead nowhere


class StepRule(NamedTuple):
    """The length of the first step, its growth after each success, and the longest."""

    first: float
    growth: float
    longest: float


# A step of 1 minimises the sum of squares on the tangent planes. A linear cost has no such scale.
STEP_RULES = {2: StepRule(1, 2, 1), 1: StepRule(16, 4, 10_000)}


class FeasiblePoint(NamedTuple):
    """Fractions d that meet the bounds, with what the tangent planes there are made of."""

    d: Vector
    shortfall: Vector  # from the slack that is aimed for, in each bound
    gradients: NDArray[np.float64]


def relax(data: TraceCounts, d: Vector, *, power: Literal[1, 2], work: float) -> Vector | None:
    """From the fractions d, a local minimum of Σ dᵢ^power within the bounds, if one is found."""
    stop = data.work + work
    point = _restore_feasibility(data, d.clip(0, MOST), FIRST_TRIES)
    if point is None:
        return None

    def cost(d: Vector) -> float:
        return float(data.droppable @ d**power)

    step, growth, longest = STEP_RULES[power]
    while step > SHORTEST_STEP:
        d, shortfall, gradients = point
        before = cost(d)
        trial = _onto_tangents(data, d - step * d ** (power - 1), d, gradients, shortfall)
        least_gain = min(RELATIVE_GAIN * step * before, LEAST_GAIN) if power == 2 else LEAST_GAIN
        if before - cost(trial) < least_gain:
            break
        moved = _restore_feasibility(data, trial, LATER_TRIES)
        if moved and cost(moved.d) < before:
            point = moved
            step = min(growth * step, longest)
        else:
            step /= SHRINK
        if data.work > stop and (power == 1 or cost(point.d) >= QUICK_FALL * before):
            break
    return point.d


def margins(data: TraceCounts) -> Vector:
    """The slack to aim for in each bound. It stays well short of a probability of 0 or 1.

    A bound of 0 or 1 itself is met only by a change in the graph, so it is enough to come near it.
    """
    room = np.where(data.directions > 0, 1 - data.thresholds, data.thresholds)
    return np.where(room > 0, np.minimum(MARGIN * data.thresholds, room / 4), -NEAR_CERTAINTY)


def _restore_feasibility(data: TraceCounts, d: Vector, tries: int) -> FeasiblePoint | None:
    """Newton's method, to the nearest fractions that meet the bounds."""
    margin = margins(data)
    overshoot = OVERSHOOT if len(margin) == 1 else 1
    for _ in range(tries):
        slack, gradients = data.gradients(data.droppable * d)
        shortfall = margin + abs(margin) / 2 - slack  # it aims a little further than it must get
        if (slack >= margin).all():
            return FeasiblePoint(d, shortfall, gradients)
        promised = (gradients * (np.where(gradients > 0, MOST, 0) - d)) @ data.droppable
        if (promised < HOPELESS * shortfall).any():
            return None
        rise = np.minimum(overshoot * shortfall, TRUSTED * promised)
        d = _onto_tangents(data, d, d, gradients, rise)
    return None


def _onto_tangents(
    data: TraceCounts, centre: Vector, d: Vector, gradients: NDArray[np.float64], rise: Vector
) -> Vector:
    """The nearest point to `centre` where, by the gradients at d, each slack is up by `rise`."""
    required = gradients @ (data.droppable * d) + rise
    return project(centre, gradients, required, data.droppable, MOST)
