"""The equations x = r + P x, solved again and again as a repair changes the numbers in P.

A repair never changes the graph, so the order of the states and the method are chosen once. One
factorisation then gives both the values x and, transposed, the expected visits to each state.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee
from scipy.sparse.linalg import bicgstab, splu

from kit.markov.solvers.graph_analysis import Indices, Matrix, States, Vector, sources
from kit.repair.model.reduction import EliminationOrder, Reduction, plan

SMALL = 200  # states on one cycle; up to this, factorising is quick whatever the graph
TINY = 1e-295  # below this, floats lose their digits


class Values(NamedTuple):
    x: Vector
    rise: Vector  # x(t) − x(s) for each transition s → t from an undecided state
    size: Vector  # of the numbers that each rise was worked out from, which sets its rounding


class Pattern:
    """Where the numbers of P go in I − P, on the states in `maybe`."""

    def __init__(self, P: Matrix, maybe: States, last: Vector) -> None:
        self.transitions, self._last, self.stiff = P.nnz, last, False
        self.states = np.flatnonzero(maybe)
        _, parts = connected_components(P[self.states][:, self.states], connection="strong")
        self.states = self.states[np.argsort(parts, kind="stable")]  # triangular but for cycles
        self.iterate = False
        self.tangled = np.bincount(parts, minlength=1).max() > SMALL
        n, origin = len(self.states), sources(P)
        place = np.full(len(maybe), -1)
        place[self.states] = np.arange(n)
        self.moves = np.flatnonzero(maybe[origin] & (origin != P.indices))
        self.sources, self.targets = origin[self.moves], P.indices[self.moves]
        self.rows, self.columns = place[self.sources], place[self.targets]
        inner = np.flatnonzero(self.columns >= 0)
        where = np.r_[self.rows[inner], :n], np.r_[self.columns[inner], :n]
        slots = np.r_[inner, len(self.moves) + np.arange(n)]
        self.slots = sparse.csr_array((slots, where), shape=(n, n))
        if self.tangled:
            self.patience = _patience(self.slots)
            self.iterate = self.patience > 20

    @cached_property
    def ends(self) -> Indices:
        """One state for each value that the states outside the equations have."""
        exits = self.targets[self.columns < 0]
        return exits[np.unique(self._last[exits], return_index=True)[1]]

    @cached_property
    def plan(self) -> EliminationOrder | None:
        n, which = len(self.states), self._last[self.ends].searchsorted(self._last[self.targets])
        columns = np.where(self.columns < 0, n + which, self.columns)
        return plan(self.rows, columns, n, n + len(self.ends))


def _patience(A: Matrix) -> int:
    """How many iterations are worth a try: about those that one factorisation would pay for.

    Its work grows with the cube of the graph's width, which a breadth-first order shows.
    """
    place = np.argsort(reverse_cuthill_mckee(Matrix((np.ones(A.nnz), A.indices, A.indptr))))
    width = np.quantile(abs(place[sources(A)] - place[A.indices]), 0.95)
    return int(min(width**3 / A.nnz / 4, 3000))


class Equations:
    """The equations when the entries of P are `data`."""

    def __init__(self, pattern: Pattern, data: Vector) -> None:
        self.pattern, self.p, slots = pattern, data[pattern.moves], pattern.slots
        # The chance of leaving a state is summed, because 1 − P(s, s) would cancel when it is
        # small. A slight leak keeps the matrix from being singular, and `values` mends it.
        self.leaving = np.bincount(pattern.rows, self.p, slots.shape[0]) * (1 + 4e-16) + TINY
        entries = np.r_[-self.p, self.leaving][slots.data]
        self.A = sparse.csr_array((entries, slots.indices, slots.indptr), shape=slots.shape)

    def values(self, last: Vector, reward: Vector, tolerance: float) -> Values:
        """x equals `last` outside the undecided states. NaN is a value out of reach."""
        it, x = self.pattern, last.copy()
        earned = reward[it.states]
        with np.errstate(all="ignore"):
            for rounds in range(0 if it.stiff else 12):  # the first solves; the rest mend errors
                rise = x[it.targets] - x[it.sources]
                residual = earned + np.bincount(it.rows, self.p * rise, len(earned))
                if it.iterate:  # the rounding in large values would drown the errors in tiny ones
                    residual[abs(residual) < 1e-15 * self.leaving * x[it.states]] = 0
                x[it.states] += (correction := self._solve(residual, transposed=False))
                error = np.maximum(abs(correction), abs(residual) / self.leaving)
                if (settled := error <= tolerance * x[it.states] + TINY).all():
                    break
                if rounds == 2 + (tolerance < 1e-8) and not it.iterate and it.plan:
                    it.stiff = True
                    break
            if it.stiff:
                x[it.states], rise, size = self._reduction.values(last[it.ends], earned)
            else:
                x[it.states[~settled]] = np.nan
                rise, size = x[it.targets] - x[it.sources], x[it.sources]
        rises, sizes = np.zeros((2, it.transitions))
        rises[it.moves], sizes[it.moves] = rise, size
        return Values(x, rises, sizes)

    def visits(self, start: Vector) -> Vector:
        """How often each undecided state is expected to be visited, from a distribution."""
        it, visits = self.pattern, np.zeros(len(start))
        b = start[it.states]
        with np.errstate(all="ignore"):
            visits[it.states] = (
                self._reduction.visits(b) if it.stiff else self._solve(b, transposed=True)
            )
        return visits

    def _solve(self, b: Vector, *, transposed: bool) -> Vector:
        """Iteration suits a chain that mixes quickly, whose factors would be nearly dense."""
        if not 0 < (scale := abs(b).max(initial=0)) < np.inf:
            return b
        if self.pattern.iterate:
            A, jacobi = self.A.T if transposed else self.A, sparse.diags_array(1 / self.leaving)
            x, steps = np.zeros(len(b)), self.pattern.patience
            for _ in range(6):  # it can break down, as when b is sparse, and then starts again
                x, failed = bicgstab(A, b / scale, x, rtol=1e-8, maxiter=steps, M=jacobi)
                if abs(A @ x - b / scale).max() < 1e-5:
                    return x * scale
                if failed > 0:
                    break
            self.pattern.iterate = False
        return self._factors(b, "N" if transposed else "T")

    @cached_property
    def _reduction(self) -> Reduction:
        assert self.pattern.plan
        return Reduction(self.pattern.plan, self.p)

    @cached_property
    def _factors(self) -> Callable[[Vector, str], Any]:
        order = "MMD_AT_PLUS_A" if self.pattern.tangled else "NATURAL"
        try:  # pivoting would spoil tiny answers
            return splu(self.A.T, order, diag_pivot_thresh=0, relax=1, panel_size=4).solve
        except RuntimeError:  # singular, as far as floats can tell
            return lambda b, _: b * np.nan
