"""State elimination. It is slower than a sparse solver, but it never subtracts, so it loses no
digits. Given fractions it is exact, and given formulas it gives a formula.
"""

import heapq
from collections import defaultdict
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.errors import LimitError

MAX_WORK = 2_000_000  # multiplications, where one of long fractions counts as several

Row = dict[int, Any]


class Removal(NamedTuple):
    """A state as it was when it was removed. It names only states removed later, or never."""

    state: int
    leaving: Any  # the chance of stepping to another state
    onward: Row  # where it goes when it does
    incoming: Row


class StateElimination:
    """Removes the `maybe` states one by one, sending each path through a state past it instead:

        P(a, b) ← P(a, b) + P(a, s) · P(s, b) / (the chance of leaving s)

    `data` stands for `P.data`, in whichever arithmetic is wanted. The order keeps rows short.
    """

    def __init__(self, P: sparse.csr_array, data: NDArray[Any], maybe: NDArray[np.bool_]) -> None:
        rows: dict[int, Row] = {}
        entering: dict[int, set[int]] = defaultdict(set)
        for state in np.flatnonzero(maybe).tolist():
            entries = slice(P.indptr[state], P.indptr[state + 1])
            row = dict(zip(P.indices[entries].tolist(), data[entries].tolist(), strict=True))
            row.pop(state, None)
            rows[state] = row
            for target in row:
                entering[target].add(state)

        def cost(state: int) -> int:
            return len(entering[state]) * len(rows[state])

        self.removals: list[Removal] = []
        queue, work = sorted((cost(state), state) for state in rows), 0
        while queue:
            expected, state = heapq.heappop(queue)
            if cost(state) > expected:
                heapq.heappush(queue, (cost(state), state))
                continue
            if not (leaving := sum(rows[state].values())):
                raise beyond_floats()
            work = charged(work, (cost(state) + 1) * max(map(effort, rows[state].values())))
            onward = {target: p / leaving for target, p in rows.pop(state).items()}
            for target in onward:
                entering[target].remove(state)
            incoming = {source: rows[source].pop(state) for source in entering.pop(state)}
            for source, detour in incoming.items():
                for target in onward.keys() - {source}:
                    rows[source][target] = rows[source].get(target, 0) + detour * onward[target]
                    entering[target].add(source)
            self.removals.append(Removal(state, leaving, onward, incoming))

    def values(self, x: NDArray[Any], earned: NDArray[Any]) -> NDArray[Any]:
        """`x` completed so that x(s) = earned(s) + Σₜ P(s, t) x(t) in the removed states."""
        x, gains, work = x.copy(), earned.tolist(), 0
        for state, leaving, _, incoming in self.removals:
            if gains[state]:
                gains[state] /= leaving
                for source, p in incoming.items():
                    gains[source] += p * gains[state]
        for state, _, onward, _ in reversed(self.removals):
            x[state] = gains[state] + sum(p * x[target] for target, p in onward.items())
            work = charged(work, len(onward) * effort(x[state]))
        return x

    def visits(self, start: NDArray[np.float64]) -> NDArray[np.float64]:
        """How often each removed state is expected to be visited, from the distribution `start`."""
        arriving, y = start.copy(), np.zeros(len(start))
        for state, _, onward, _ in self.removals:
            for target, p in onward.items():
                arriving[target] += arriving[state] * p
        for state, leaving, _, incoming in reversed(self.removals):
            y[state] = (arriving[state] + sum(y[s] * p for s, p in incoming.items())) / leaving
        return y


def beyond_floats() -> LimitError:
    return LimitError(
        "The chain is expected to spend more than 10³⁰⁸ steps in some of its states, which is more "
        "than a float can hold. Make its rarest transitions less rare."
    )


def charged(work: int, more: int) -> int:
    if work + more > MAX_WORK:
        raise LimitError(
            f"State elimination passed its limit of {MAX_WORK:,} operations. It is needed for an "
            "exact answer, and for a tangled chain with many loops that are almost never left. "
            "Use a smaller model, or a shorter window."
        )
    return work + more


def effort(value: Any) -> int:
    """Roughly what arithmetic on a value like this costs, where a short number costs 1."""
    if isinstance(value, Fraction):
        return 1 + (value.denominator.bit_length() // 256) ** 2
    return getattr(value, "effort", 1)
