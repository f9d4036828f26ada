"""The feasible region in the plane of two parameters, on a grid: where the validity constraints
hold, so that there is a chain at all, and where each bound holds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.constraint import Constraint
from kit.repair.model.parameters import Parameters

FINEST, COARSEST = 49, 7  # points along a side
WORK = 1_000_000  # transitions over all the points, for a picture that keeps up with a slider
STEPS_PER_SOLVE = 20  # so many steps of a window take about as long as a solve
INSET = 1e-7  # of a side; on the very edge, a transition vanishes
SLACK_DRAWN = 50  # slacks are cut to this size, so that a boundary can be interpolated


@dataclass(frozen=True, eq=False)
class Plane:
    """Values on a grid, with a row for each of `ys` and a column for each of `xs`."""

    xs: Vector
    ys: Vector
    validity: Vector  # the least probability of any adjustable transition: above 0 for a chain
    slacks: Vector  # a grid for each bound: above 0 where it holds


def on_grid(
    variables: Parameters,
    constraints: Sequence[Constraint],
    point: Vector,
    axes: Sequence[int],
    view: Vector,
) -> Plane:
    """The two `axes` range over the rows (low, high) of `view`, and the rest stay at `point`."""
    solves = sum(1 + constraint.recursion.steps / STEPS_PER_SOLVE for constraint in constraints)
    side = min(max(math.isqrt(int(WORK / variables.P.nnz / solves)), COARSEST), FINEST)
    shares = np.linspace(INSET, 1 - INSET, side)
    xs, ys = (low + shares * (high - low) for low, high in view)
    points = np.tile(point, (side * side, 1))
    points[:, axes] = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    validity = np.nan_to_num(variables.validity(points), nan=-1).clip(-1, 1)
    validity = validity.min(axis=1).reshape(side, side)
    slacks = np.array([_slacks(it, points).reshape(side, side) for it in constraints])
    # Where there is no chain, borrow from the nearest one, so that boundaries run right up to it.
    rows, columns = distance_transform_edt(
        validity <= 0, return_distances=False, return_indices=True
    )
    return Plane(xs, ys, validity, slacks[:, rows, columns].clip(-SLACK_DRAWN, SLACK_DRAWN))


def _slacks(constraint: Constraint, points: Vector) -> Vector:
    requirement, affected = constraint.requirement, constraint.affected
    met = requirement.on(requirement.space).verdicts.astype(bool)
    if requirement.bound.on_the_graph or not affected.any() or not (met | affected).all():
        return np.full(len(points), 1.0 if met.all() else -1.0)  # no parameter can change it
    return constraint.least_slack(points)
