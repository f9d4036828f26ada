"""Proving that several bounds conflict, however many dials there are.

Any repair would also meet every weighted average of the bounds. Where an outcome stays as it is
once it is decided, that average is the expectation of one payment, and has a best case of its own.
The best case is convex in the weights, so cutting planes find those under which it falls shortest.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.optimize import linprog

from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Vector, sources
from kit.repair.model.adjoint_gradient import Recursion, Stage
from kit.repair.model.constraint import Constraint
from kit.repair.model.infeasibility.parameter_lifting import best_case
from kit.repair.model.measure import Measure

ROUNDS, NUDGE = 12, 1e-4


def conflict(gauges: Sequence[Constraint]) -> bool:
    """Whether some average of the bounds is proved to be out of reach."""
    blend = _Blend(gauges)
    if (m := len(blend.bounds)) < 2:
        return False
    weights, cuts = np.full(m, 1 / m), []
    for _ in range(ROUNDS):
        value = blend.best(weights)
        if not value >= weights @ blend.bounds - 1e-9:
            return not np.isnan(value)
        # The slopes in the weights are the separate chances under the choices that are best here.
        slopes = np.array([blend.best(weights + NUDGE * (axis - weights)) for axis in np.eye(m)])
        cuts.append([*(value + (slopes - value) / NUDGE - blend.bounds), -1])
        if np.isnan(slopes).any():
            break
        simplex = {"A_eq": [[1] * m + [0]], "b_eq": [1], "bounds": [(0, 1)] * m + [(-1, 1)]}
        lowest = linprog(np.eye(m + 1)[m], cuts, np.zeros(len(cuts)), **simplex)
        if not lowest.success or lowest.fun >= 0:
            break
        weights = lowest.x[:m].clip(min=0) / lowest.x[:m].clip(min=0).sum()
    return False


class _Blend:
    """The bounds that can be averaged, each turned into a chance that must be high."""

    def __init__(self, gauges: Sequence[Constraint]) -> None:
        self.dials, self.starts = gauges[0].dials, gauges[0].need.space.initials
        s, t = sources(self.dials.P), self.dials.P.indices
        self.live = np.any([gauge.live for gauge in gauges], axis=0)
        self.wanted: list[Recursion] = []
        self.bounds: list[float] = []
        for gauge in gauges:
            about, it, b = gauge.need.about, gauge.measures[0].recursion, gauge.need.bound.threshold
            undone = self.live[s] & ~it.live[s] & (it.live[t] | (it.last[s] != it.last[t]))
            if isinstance(about, UntilQuery) and not about.wait and not undone.any():
                self.wanted.append(it if gauge.need.direction > 0 else it.opposite)
                self.bounds.append(b if gauge.need.direction > 0 else 1 - b)

    def best(self, weights: Vector) -> float:
        """Each journey pays its weight when its window ends, if it has succeeded."""
        lasts = np.array([it.last for it in self.wanted])
        lengths = np.array([it.steps or math.inf for it in self.wanted])
        maybe = np.any([it.maybe for it in self.wanted], axis=0)
        stages, bonuses = [], []
        for end, earlier in pairwise(sorted({0, *lengths} - {math.inf}, reverse=True)):
            stages.append(Stage(int(end - earlier), self.live, weights * (lengths >= end) @ lasts))
            bonuses.append(weights * (lengths == end) @ lasts)
        last = (weights * (lengths == math.inf) @ lasts) * ~maybe
        blend = Recursion(self.dials.P, last, maybe, 0 * last, tuple(stages))
        measure = Measure(
            self.dials, blend, self.starts, direction=1, threshold=0.5, is_chance=True
        )
        return best_case(
            measure, self.dials.low[None], self.dials.high[None], bonuses=bonuses
        ).value[0]
