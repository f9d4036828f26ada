"""Which of scipy's methods suits the equations A x = b of a chain, where A = I − P.

Sparse LU factorisation and the iterative method BiCGSTAB (van der Vorst, 1992) fail on opposite
graphs. Iteration is slow where a chain takes long to mix, and the factors of a chain that mixes
quickly are nearly dense.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import bicgstab, splu, spsolve_triangular

from kit.markov.solvers.graph_analysis import Indices, Matrix, Vector, divided, marked, sources
from kit.threads import one_thread

SMALL = 500  # states; up to this, factorising is quick whatever the graph
LARGE = 5_000  # states; from this on, substitution is quicker than even a trivial factorisation
MAX_FILL = 60  # how many times denser than the matrix its factors may be, and still be quick
MAX_FACTORISING = 2e10  # operations, roughly; more would take minutes
SAMPLE_EVERY = 17  # states, to measure the bandwidth; a prime is out of step with most models
MAX_ITERATIONS = 1_000
RESTARTS = 4  # BiCGSTAB can break down, most often on a sparse b, and then go on from there


class Solver(Protocol):
    def __call__(
        self, b: Vector, /, *, rtol: float, transposed: bool = False, sizes: Vector | None = None
    ) -> Vector:
        """The solution of A x = b, or of Aᵀ x = b. It is NaN if the method fails.

        Iteration stops at the relative error `rtol`. It measures each unknown's error against its
        entry in `sizes` if that is given, and otherwise against the largest unknown.
        """


Method = Callable[[Matrix], Solver]


class Strategy(NamedTuple):
    methods: list[Method]  # in the order worth trying
    order: Indices | None  # how the rows and columns must be permuted first, if at all
    largest_component: int  # the most states that all lead to one another


def choose(A: Matrix) -> Strategy:
    """How to solve with any matrix whose entries are where those of `A` are."""
    n = A.shape[0]
    A = Matrix((np.ones(A.nnz), A.indices, A.indptr), A.shape)  # or scipy would copy it all
    count, component = connected_components(A, connection="strong")
    sizes = np.bincount(component)[component]
    methods: list[Method] = [partial(lu, ordering="MMD_AT_PLUS_A")]
    order = None
    if sizes @ np.diff(A.indptr) <= MAX_FILL * A.nnz:
        # The components are numbered in topological order, which makes A block triangular.
        order = np.argsort(component, kind="stable")
        acyclic = count == n >= LARGE and (component[A.indices] <= component[sources(A)]).all()
        methods = [substitution if acyclic else partial(lu, ordering="NATURAL")]
    elif n > SMALL and (width := _bandwidth(A, sizes.argmax())) ** 2 > 2 * n:
        # It is wider than a line or a plane, so its factors fill in.
        affordable = n * width**2 <= MAX_FACTORISING
        methods = [iteration, *methods] if affordable else [iteration]
    return Strategy(methods, order, int(sizes.max()))


def lu(A: Matrix, ordering: str) -> Solver:
    """LU factorisation with no pivoting, which would spoil tiny answers."""
    # SuperLU wants columns, and the rows of A are the columns of Aᵀ. Its supernodes are kept small
    # because a chain has few transitions from each state.
    options = {"SymmetricMode": ordering != "NATURAL"}
    with suppress(RuntimeError):  # singular, as far as floats can tell
        factors = splu(A.T, ordering, diag_pivot_thresh=0, relax=1, panel_size=2, options=options)
        return lambda b, transposed=False, **_: factors.solve(b, "N" if transposed else "T")
    return lambda b, **_: np.full(len(b), np.nan)


def substitution(A: Matrix) -> Solver:
    """For a lower triangular matrix, which has nothing to factorise. Many PRISM models count their
    rounds, and so have no cycles.
    """
    diagonal = A.diagonal()
    unit = divided(A, diagonal)
    substitute = partial(spsolve_triangular, overwrite_A=True, unit_diagonal=True)

    def solve(b: Vector, /, *, transposed: bool = False, **_: object) -> Vector:
        if transposed:
            return substitute(unit.T, b, lower=False) / diagonal
        return substitute(unit, b / diagonal)

    return solve


def iteration(A: Matrix) -> Solver:
    """BiCGSTAB, with the diagonal as its preconditioner."""
    diagonal = A.diagonal()
    unit = divided(A, diagonal)

    def solve(
        b: Vector, /, *, rtol: float, transposed: bool = False, sizes: Vector | None = None
    ) -> Vector:
        if transposed:
            return _bicgstab(unit.T, b, rtol) / diagonal
        if sizes is None:
            return _bicgstab(unit, b / diagonal, rtol)
        scaled = unit.data * (sizes[A.indices] / sizes[sources(A)])
        rescaled = Matrix((scaled, A.indices, A.indptr), A.shape)
        return sizes * _bicgstab(rescaled, b / diagonal / sizes, rtol)

    return solve


def _bicgstab(A: Matrix, b: Vector, rtol: float) -> Vector:
    largest = abs(b).max() or 1  # scipy's tests for breakdown expect numbers near 1
    x = np.zeros(len(b))
    with one_thread():
        for _ in range(RESTARTS):
            x, status = bicgstab(A, b / largest, x, rtol=rtol, maxiter=MAX_ITERATIONS)
            if status >= 0:  # it did not break down
                break
    return x * largest if status == 0 else np.full(len(b), np.nan)


def _bandwidth(A: Matrix, start: np.intp) -> float:
    """How far apart neighbours usually are, with the states lined up by distance from `start`."""
    found = breadth_first_order(A, start, return_predecessors=False)
    others = np.flatnonzero(~marked(found, A.shape[0]))
    place = np.empty(A.shape[0], np.int32)
    place[np.concatenate([found, others])] = np.arange(len(place))
    sample = A[np.arange(0, len(place), SAMPLE_EVERY)]
    return abs(place[sample.indices] - place[SAMPLE_EVERY * sources(sample)]).mean()
