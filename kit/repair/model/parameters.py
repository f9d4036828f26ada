"""A chain's parameters as dials, and the region in which they give a chain at all.

That region's walls are where some transition's probability falls to 0.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from kit import expr
from kit.dtmc import MarkovChain
from kit.errors import ArgumentError, LimitError, ModelError
from kit.expr.evaluation import as_function
from kit.markov.parametric import is_affine
from kit.markov.solvers.graph_analysis import Matrix, Vector
from kit.repair.model.infeasibility.interval_arithmetic import Interval
from kit.repair.model.variables import Box, RepairVariables, locate, never_added

MAX_WALLED = 300
NO_CHAIN = "Within these bounds some transition is never a probability. Widen them."


class Parameters(RepairVariables):
    """Many transitions may share a formula, so each distinct formula is worked out once."""

    def __init__(self, chain: MarkovChain, bounds: Any) -> None:
        if not chain.parametric.distinct:
            raise ArgumentError(
                "No transition of this chain has a parameter. Say which may change, as in "
                'controllable=[("a", "b"), ("a", "a")].'
            )
        super().__init__(chain, chain.parameters, bounds)
        it = chain.parametric
        origins, targets, distinct, which = it.sources, it.targets, it.distinct, it.which
        entries = locate(self.P, origins, targets)
        uses = [[self._number[name] for name in expr.names(f)] for f in distinct]
        pinned = (self.low == self.start) & (self.high == self.start)
        moves = np.array([not pinned[used].all() for used in uses])[which]
        for k in np.flatnonzero(moves & (entries < 0)):
            raise ModelError(never_added(chain.states[origins[k]], chain.states[targets[k]]))
        self.entries = entries[entries >= 0]
        kept, self._which = np.unique(which[entries >= 0], return_inverse=True)
        self._formulas, self._uses = [distinct[i] for i in kept], [uses[i] for i in kept]
        self._function = cache(lambda i, number: as_function(self._formulas[i], number))
        self._slopes_at = lru_cache(maxsize=1)(
            lambda *setting: self._slopes + self._derive(~self._affine, np.array(setting))
        )

        # An affine formula is its value at 0 plus its slopes times the parameters.
        self._affine = np.array([is_affine(f) for f in self._formulas], dtype=bool)
        self._curved, origin = np.flatnonzero(~self._affine).tolist(), np.zeros(len(self.start))
        self._slopes, self._offsets = self._derive(self._affine, origin), np.zeros(len(kept))
        for i in np.flatnonzero(self._affine).tolist():
            self._offsets[i] = self._evaluate(i, origin[self._uses[i]])
        self.present = self.walls(self.start)
        shared = self._affine & (np.diff(self._slopes.indptr) > 1)
        self.walled = bool(shared.any() or len(self._curved))
        if self.walled and len(self.start) > MAX_WALLED:
            raise LimitError(
                f"With over {MAX_WALLED} parameters, each probability must be a straight line in "
                'one of them, such as "0.5 - p". List the transitions in controllable= instead.'
            )
        self.low, self.high = self.inner_box(0)
        self._close_in(shared)
        self._shave()

    @property
    def touches(self) -> Matrix:
        columns, ends = (
            [j for used in self._uses for j in used],
            np.cumsum([0, *map(len, self._uses)]),
        )
        shape = len(self._uses), len(self.start)
        return Matrix((np.ones(len(columns)), columns, ends), shape=shape)[self._which]

    def walls(self, settings: Vector) -> Vector:
        """The value of each distinct formula."""
        values = (self._slopes @ settings.T).T + self._offsets
        for i in self._curved:
            values[..., i] = self._evaluate(i, settings.T[self._uses[i]])
        return values

    def wall_slopes(self, setting: Vector) -> Matrix:
        return self._slopes_at(*setting) if self._curved else self._slopes

    def probabilities(self, settings: Vector) -> Vector:
        return self.walls(settings)[..., self._which]

    def jacobian(self, setting: Vector) -> Matrix:
        return self.wall_slopes(setting)[self._which]

    def extremes(self, low: Vector, high: Vector) -> Box:
        rising, falling = self._slopes.maximum(0), self._slopes.minimum(0)
        least = (rising @ low.T + falling @ high.T).T + self._offsets
        most = (rising @ high.T + falling @ low.T).T + self._offsets
        for i in self._curved:
            least[:, i], most[:, i] = self._range(i, low, high)
        return least[:, self._which], most[:, self._which]

    def inner_box(self, floor: float) -> Box:
        low, high = self.low.copy(), self.high.copy()
        alone = np.flatnonzero(np.diff(self._slopes.indptr) == 1)
        dial, slope = self._slopes[alone].indices, self._slopes[alone].data
        wall = (floor * self.present - self._offsets)[alone] / slope + 0.0
        np.maximum.at(low, dial[slope > 0], wall[slope > 0])
        np.minimum.at(high, dial[slope < 0], wall[slope < 0])
        self._require(floor > 0 or (low <= high).all())
        return low.clip(max=self.high), high.clip(min=low.clip(max=self.high))

    def turned(self, setting: Vector) -> MarkovChain:
        return self.chain.with_parameters(dict(zip(self.names, setting.tolist(), strict=True)))

    def _evaluate(self, i: int, values: Any, number: Any = np.float64) -> Any:
        given = {self.names[j]: value for j, value in zip(self._uses[i], values, strict=True)}
        with np.errstate(all="ignore"):
            return self._function(i, number)(given)

    def _range(self, i: int, low: Vector, high: Vector) -> Box:
        spans = [Interval(low[:, j], high[:, j]) for j in self._uses[i]]
        found = self._evaluate(i, spans, number=Interval)
        return np.fmax(found.low, -np.inf), np.fmin(found.high, np.inf)  # NaN is no limit

    def _derive(self, chosen: Any, setting: Vector) -> Matrix:
        # f(x + ih) = f(x) + ih·f′(x) − …, so a tiny imaginary step gives f′ with no cancellation.
        rows, columns, slopes = [], [], []
        for i in np.flatnonzero(chosen).tolist():
            used = self._uses[i]
            stepped = self._evaluate(i, setting[used, None] + 1e-60j * np.eye(len(used)))
            rows += [i] * len(used)
            columns += used
            slopes += np.broadcast_to(stepped.imag / 1e-60, len(used)).tolist()
        shape = len(self._formulas), len(setting)
        J = sparse.csr_array((np.nan_to_num(slopes), (rows, columns)), shape=shape, dtype=float)
        J.eliminate_zeros()
        return J

    def _close_in(self, shared: Any) -> None:
        """Shrink the box to the affine walls that involve several parameters."""
        A, b, box = -self._slopes[shared], self._offsets[shared], np.c_[self.low, self.high]
        for i in np.unique(A.indices):
            for end, sign in (self.low, 1), (self.high, -1):
                found = linprog(sign * np.eye(1, len(box), i)[0], A, b, bounds=box)
                self._require(found.status != 2)
                if found.success:
                    end[i] = found.x[i]

    def _shave(self) -> None:
        """Shrink it to the curved walls, dropping the cells of a grid that surely hold no chain."""
        groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for i in self._curved:
            groups[tuple(sorted(self._uses[i]))].append(i)
        for used in sorted((list(used) for used in groups if len(used) <= 4), key=len):
            for _ in range(8 // len(used)):
                cells = self._cells(used)
                possible = np.ones(len(cells[0]), dtype=bool)
                for i in groups[tuple(used)]:
                    least, most = self._range(i, *cells)
                    possible &= (most > 0) & (least <= 1)
                self._require(possible.any())
                low, high = cells[0][possible].min(axis=0), cells[1][possible].max(axis=0)
                if (low == self.low).all() and (high == self.high).all():
                    break
                self.low, self.high = low, high

    def _cells(self, used: Sequence[int]) -> Box:
        near, far = self.closed(self.low, self.high)
        cuts = []
        for j in used:
            inner = np.linspace(near[j], far[j], 2 + 32 // len(used) ** 2)
            marks = np.r_[inner, -np.inf, -10, -1, 0, 1, 10, np.inf].clip(self.low[j], self.high[j])
            cuts.append(np.unique(marks) if self.low[j] < self.high[j] else marks[:2])
        picks = np.indices([len(marks) - 1 for marks in cuts]).reshape(len(used), -1)
        low, high = (np.tile(end, (picks.shape[1], 1)) for end in (self.low, self.high))
        for j, marks, pick in zip(used, cuts, picks, strict=True):
            low[:, j], high[:, j] = marks[pick], marks[pick + 1]
        return low, high

    def _require(self, possible: Any) -> None:
        if not possible:
            raise ArgumentError(NO_CHAIN)
