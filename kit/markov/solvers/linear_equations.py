"""Ways to solve the sparse linear equations (I − P) x = b that a chain's questions lead to."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components
from scipy.sparse.linalg import bicgstab, splu, spsolve_triangular

from kit.threads import one_thread

SMALL = 500  # states; below this, factorising is quick whatever the graph
FILL = 60  # how many times denser than the matrix its factors may be, and still be quick
MAX_FACTORING = 2e10  # operations, roughly; more would take minutes


class Solver(Protocol):
    def __call__(
        self, b: NDArray, /, *, rough: bool = False, sizes: NDArray | None = None
    ) -> NDArray[np.float64] | None:
        """x, or None if it gives up. If `rough`, five digits are enough. Errors are measured
        against each unknown's entry in `sizes`, or else against the largest unknown.
        """


def solvers(A: sparse.csr_array) -> Iterator[Solver]:
    """Ways to solve A x = b, in the order worth trying.

    Factors and iteration fail on opposite graphs. Iteration is slow where a chain takes long to
    mix, and the factors of a chain that mixes quickly are nearly dense.
    """
    n = A.shape[0]
    with suppress(RuntimeError):  # singular, as far as floats can tell
        if n <= SMALL:
            yield _factors(A)
            return
        # Parts that cannot be returned to are numbered in order, which makes A block triangular.
        _, part = connected_components(A, connection="strong")
        sizes = np.bincount(part)[part]
        if sizes[A.indices].mean() <= FILL:
            yield _in_order(A, np.argsort(part, kind="stable"))
        elif (width := _width(A, sizes.argmax())) ** 2 <= 2 * n:  # like a line or a plane
            yield _factors(A, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
        else:
            yield _iteration(A)
            if n * width**2 <= MAX_FACTORING:
                yield _factors(A)


def _factors(A: sparse.csr_array, **options: Any) -> Solver:
    """No pivoting, which would spoil tiny answers. A's rows serve as the columns of Aᵀ."""
    factors = splu(A.T, diag_pivot_thresh=0, relax=1, panel_size=2, **options)
    return lambda b, **_: factors.solve(b, "T")


def _in_order(A: sparse.csr_array, order: NDArray[np.intp]) -> Solver:
    place, rows = _places(order), A[order]
    permuted = sparse.csr_array((rows.data, place[rows.indices], rows.indptr), A.shape)
    lengths, diagonal = np.diff(rows.indptr), permuted.diagonal()
    if diagonal.all() and (permuted.indices <= np.repeat(np.arange(len(order)), lengths)).all():
        permuted.data /= np.repeat(diagonal, lengths)  # with no loops, there is nothing to factor
        substitute = partial(spsolve_triangular, permuted, overwrite_A=True, unit_diagonal=True)
        return lambda b, **_: substitute(b[order] / diagonal)[place]
    solve: Any = _factors(permuted, permc_spec="NATURAL")
    return lambda b, **_: solve(b[order])[place]


def _iteration(A: sparse.csr_array) -> Solver:
    diagonal, lengths = A.diagonal(), np.diff(A.indptr)
    unit = A.data / np.repeat(diagonal, lengths)

    @np.errstate(all="ignore")
    def iterate(b: NDArray, /, *, rough: bool = False, sizes: Any = None) -> NDArray | None:
        data = unit if sizes is None else unit * (sizes[A.indices] / np.repeat(sizes, lengths))
        scaled = sparse.csr_array((data, A.indices, A.indptr), A.shape)
        b = b / diagonal / (sizes := 1 if sizes is None else sizes)
        largest = abs(b).max() or 1  # scipy's tests for breakdown expect numbers near 1
        x, rtol = np.zeros(len(b)), 1e-5 if rough else 1e-12
        with one_thread():
            for _ in range(4):  # it can break down, most often on a sparse b, and go on from there
                x, trouble = bicgstab(scaled, b / largest, x, rtol=rtol, maxiter=1_000)
                if trouble >= 0:
                    break
        return x * largest * sizes if trouble == 0 and np.isfinite(x).all() else None

    return iterate


def _width(A: sparse.csr_array, start: np.intp) -> float:
    """How far apart neighbours usually are, with the states lined up by distance from `start`."""
    order = breadth_first_order(A, start, return_predecessors=False)
    place = _places(np.concatenate([order, np.setdiff1d(np.arange(A.shape[0]), order, True)]))
    return abs(place[A.indices] - np.repeat(place, np.diff(A.indptr))).mean()


def _places(order: NDArray[Any]) -> NDArray[np.int32]:
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return place
