"""The same questions without rounding: in fractions, or in formulas of a chain's parameters."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.errors import LimitError
from kit.expr import intended
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Matrix, States, only_from, reached, sources
from kit.markov.solvers.state_elimination import StateElimination, charged, effort
from kit.markov.spaces import DiscreteSpace, Entries, Numbers, RewardQuery, Space

MAX_TRANSITIONS = 200_000


class ExactSpace(DiscreteSpace):
    """`data` stands for `matrix.data`, and `number` turns a float into a number of its kind."""

    data: Numbers
    number: Callable[[float], Any]
    work = 0

    def _numbers(self, values: NDArray) -> Numbers:
        distinct, which = np.unique(values.astype(float), return_inverse=True)
        return np.array([self.number(value) for value in distinct.tolist()], dtype=object)[which]

    def _step(self, x: Numbers) -> Numbers:
        P = self.matrix
        self.work = charged(self.work, 2 * P.nnz * max(map(effort, x)))
        return np.add.reduceat(self.data * x[P.indices], P.indptr[:-1])

    def _settle(self, maybe: States, x: Numbers, earned: Numbers) -> Numbers:
        return StateElimination(self.matrix, self.data, maybe).values(x, earned)


def exactly(
    space: Space,
    question: UntilQuery | RewardQuery,
    wanted: States,
    *,
    entries: Entries | None = None,
    number: Callable[[float], Any] = intended,
) -> Numbers:
    """The answers in the `wanted` states, from only the part of the chain that bears on them.

    Raises `LimitError` if they are out of reach.
    """
    discrete, wait = isinstance(space, DiscreteSpace), getattr(question, "wait", 0)
    if not discrete and (wait or math.isfinite(question.length)):
        raise LimitError("Probabilities in continuous time are not fractions.")
    P, n = space.matrix, len(wanted)
    moving = ~question.goal
    if isinstance(question, UntilQuery):
        moving = question.through | (question.before & (wait > 0))
    used = _within(only_from(P, moving), wanted, wait + question.length) & moving
    if np.diff(P.indptr)[used].sum() > MAX_TRANSITIONS:
        raise LimitError(
            f"The exact answer depends on more than the limit of {MAX_TRANSITIONS:,} transitions. "
            "Use a smaller model."
        )
    if entries is None and space.written and space.written[0] is P:
        entries = space.written[1]

    # Every other state that the used ones lead to becomes final.
    steps = sparse.diags_array(used * 1.0, format="csr") @ P
    kept = np.flatnonzero(wanted | used | (np.bincount(steps.indices, minlength=n) > 0))
    steps = steps[kept][:, kept]
    final = np.diff(steps.indptr) == 0
    small = ExactSpace(
        (steps + sparse.diags_array(final * 1.0)).tocsr(), range(len(kept)), kept[:0]
    )
    small.number = number
    small.data = _data(small, kept, final, entries(np.flatnonzero(used)) if entries else None)
    if discrete:  # a row typed as three times 0.3333333333 means three thirds
        small.data /= np.add.reduceat(small.data, small.matrix.indptr[:-1])[sources(small.matrix)]

    parts: Any = {k: v[kept] for k, v in vars(question).items() if isinstance(v, np.ndarray)}
    if isinstance(question, UntilQuery):
        return small.chances(replace(question, **parts))[wanted[kept]]
    return small.expectations(replace(question, **parts))[wanted[kept]]


def _within(graph: Matrix, start: States, steps: float) -> States:
    """The states that can be left in the first `steps` steps, or perhaps some more."""
    if steps > 50:
        return reached(graph, start)
    for _ in range(int(steps) - 1):
        start = start | (start @ graph)
    return start


def _data(small: ExactSpace, kept: NDArray, final: States, written: Mapping | None) -> Numbers:
    P, origin = small.matrix, sources(small.matrix)
    if written is None:
        return small._numbers(P.data)
    data, real = small._numbers(np.ones(P.nnz)), ~final[origin]
    pairs = zip(kept[origin[real]].tolist(), kept[P.indices[real]].tolist(), strict=True)
    data[real] = [written[pair] for pair in pairs]
    return data
