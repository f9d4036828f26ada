"""The plane of two parameters: where it holds a chain at all, and where each bound holds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt

from kit.markov.solvers.graph_analysis import Vector
from kit.repair.model.constraint import Constraint
from kit.repair.model.parameters import Parameters

FINEST, COARSEST, WORK = 49, 7, 1_000_000  # points along a side, and transitions in all


@dataclass(frozen=True, eq=False)
class Plane:
    """Values on a grid, with a row for each of `ys` and a column for each of `xs`."""

    xs: Vector
    ys: Vector
    room: Vector  # the least probability of any adjustable transition: above 0 for a chain
    surpluses: Vector  # a grid for each bound: above 0 where it holds


def survey(
    dials: Parameters,
    gauges: Sequence[Constraint],
    setting: Vector,
    axes: Sequence[int],
    view: Vector,
) -> Plane:
    """The two dials in `axes` range over the rows (low, high) of `view`. The rest stay as set."""
    work = sum(dials.P.nnz * (1 + gauge.steps / 20) for gauge in gauges)
    side = min(max(math.isqrt(int(WORK / work)), COARSEST), FINEST)
    shares = np.linspace(1e-7, 1 - 1e-7, side)  # on the very edge, a transition vanishes
    xs, ys = (low + shares * (high - low) for low, high in view)
    settings = np.tile(setting, (side * side, 1))
    settings[:, axes] = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    room = np.nan_to_num(dials.walls(settings), nan=-1).clip(-1, 1).min(axis=1).reshape(side, side)
    surpluses = np.array([_surpluses(gauge, settings).reshape(side, side) for gauge in gauges])
    # Where there is no chain, borrow from the nearest one, so that boundaries run up to the wall.
    rows, columns = distance_transform_edt(room <= 0, return_distances=False, return_indices=True)
    return Plane(xs, ys, room, surpluses[:, rows, columns].clip(-50, 50))


def _surpluses(gauge: Constraint, settings: Vector) -> Vector:
    need, met = gauge.need, gauge.need.on(gauge.need.space).verdicts.astype(bool)
    if need.bound.on_the_graph or not gauge.swayed.any() or not (met | gauge.swayed).all():
        return np.full(len(settings), 1.0 if met.all() else -1.0)
    return gauge.survey(settings)
