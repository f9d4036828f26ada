"""The probability of ever reaching a goal (Baier and Katoen, Principles of Model Checking, §10.1).

The graph alone shows where that probability is 0 and where it is 1. In the other states,

    x(s) = Σₜ P(s, t) x(t).

Expected rewards solve the same equations, with what each state earns added on the right.
"""

from collections.abc import Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.markov.solvers.graph_analysis import (
    Matrix,
    States,
    Vector,
    can_reach,
    closed_classes,
    divided,
    sources,
)
from kit.markov.solvers.linear_equations import SMALL, Solver, solvers
from kit.markov.solvers.state_elimination import StateElimination

DIGITS = 1e-10  # the relative error that the solvers must get below, in every state
RARE = 1e-3  # of a state's moves
MAX_TRAPS = 60


def equations(P: Matrix, maybe: States) -> Matrix:
    """I − P, with a row and a column for each state in `maybe`."""
    inside = np.flatnonzero(maybe)
    moves = P[inside]
    moves.data = moves.data * (inside[sources(moves)] != moves.indices)
    # The chance of leaving a state is summed, because 1 − P(s, s) would cancel when it is small.
    return sparse.diags_array(moves @ np.ones(len(maybe)), format="csr") - moves[:, inside]


def settle(P: Matrix, maybe: States, x: Vector, earned: Vector) -> Vector:
    """`x` completed so that x(s) = earned(s) + Σₜ P(s, t) x(t) in the `maybe` states.

    Each of those must have a way out of them, and an answer above 0. `P` may also hold rates.
    """
    if not maybe.any():
        return x
    ways = _refined(P, maybe, x, earned)
    found = next(ways, None)
    if found is None and maybe.sum() > SMALL:
        found = _around_traps(P, maybe, x, earned)
    if found is None:
        found = next(ways, None)
    return StateElimination(P, P.data, maybe).values(x, earned) if found is None else found


def _refined(P: Matrix, maybe: States, x: Vector, earned: Vector) -> Iterator[Vector | None]:
    """Each sparse solver's answer, or None where it cannot get enough digits in every state."""
    A, rows = equations(P, maybe), P[np.flatnonzero(maybe)]
    leaving, lengths = A.diagonal(), np.diff(rows.indptr)

    def refine(solve: Solver) -> Vector | None:
        y, fewest, stalls = np.where(maybe, 0.0, x), len(x), 0
        for turn in count():  # the first solves the equations; the rest find and mend its errors
            rises = rows.data * (y[rows.indices] - np.repeat(now := y[maybe], lengths))
            residual = earned[maybe] + np.add.reduceat(rises, rows.indptr[:-1])
            # Each turn makes out answers about ten digits smaller than the last could.
            sizes = abs(now).clip(abs(now).max() * 1e-10**turn * 1e5 + 1e-300) if turn > 1 else None
            correction = solve(residual, rough=turn == 1, sizes=sizes)
            if correction is None or not np.isfinite(correction).all():
                break
            y[maybe] += correction
            error = np.maximum(abs(correction), abs(residual) / leaving)
            if not (wrong := int((error > DIGITS * y[maybe] + 1e-300).sum())):
                return y.clip(min=0)
            fewest, stalls = min(wrong, fewest), 0 if wrong < fewest else stalls + 1
            if stalls > 4 or turn > 40:
                break
        return None

    return map(refine, solvers(A))


def _around_traps(P: Matrix, maybe: States, x: Vector, earned: Vector) -> Vector | None:
    """For a chain that is caught in some places for a very long time, which defeats the solvers.

    Make the busiest state of each such trap final, and the equations are easy again. They give a
    small chain that hops from trap to trap, and elimination solves that with no loss of digits.
    """
    if not 0 < len(traps := _traps(P, maybe)) <= MAX_TRAPS:
        return None
    away, nothing = maybe.copy(), np.zeros(len(x))
    away[traps] = False

    def onward(ends: Vector, gains: Vector) -> Vector | None:
        moving = can_reach(P, away, ends + gains * away > 0) & away
        return next(_refined(P, moving, ends, gains), None) if moving.any() else ends

    ways_on = [(np.eye(1, len(x), trap)[0], nothing) for trap in traps] + [(~maybe * 1.0, nothing)]
    columns = []
    for ends, gains in [*ways_on, (x * ~maybe, earned)]:
        if (found := onward(ends, gains)) is None:
            return None
        columns.append(np.append(P[traps] @ found + gains[traps], 0))
    *hops, gained = columns
    small, inside, ends = Matrix(np.transpose(hops)), np.arange(len(hops)) < len(traps), x * ~maybe
    ends[traps] = StateElimination(small, small.data, inside).values(0 * gained, gained)[:-1]
    return onward(ends, earned) if np.isfinite(ends).all() else ends


def _traps(P: Matrix, maybe: States) -> NDArray[np.intp]:
    """The busiest state of each trap: a set left only by rare moves, or against a long drift."""
    origin, common = sources(P), P.copy()
    common.data *= (origin != P.indices) & maybe[origin]
    common.data *= common.data > RARE * common.sum(axis=1)[origin]
    common.eliminate_zeros()
    inside, number = closed_classes(common)
    if (inside & maybe).any():
        traps = busiest(inside, number, _crowds(equations(P, maybe), maybe))
        return traps[maybe[traps]]
    away = maybe.copy()
    for _ in range(MAX_TRAPS + 1):
        if (busy := busyness(P, away, 30 * len(away))).max() < len(away):
            break  # no more than every walker passing through once
        away[busy.argmax()] = False
    return np.flatnonzero(maybe & ~away)


def busyness(P: Matrix, states: States, horizon: float) -> Vector:
    """Roughly how often each of the `states` is left, by walkers who start one in each of them
    and give up after about `horizon` moves.
    """
    A, busy = equations(P, states), np.zeros(len(states))
    moves, ones = divided(A, A.diagonal()), np.ones(A.shape[0])
    solve = next(solvers((moves + sparse.diags_array(ones / horizon)).T.tocsr()))
    if (left := solve(ones, rough=True)) is None:
        return _crowds(A, states)
    busy[states] = left
    return busy


def _crowds(A: Matrix, states: States) -> Vector:
    """Where those walkers are after a hundred moves or so."""
    crowds, here, pace = np.zeros(len(states)), np.ones(A.shape[0]), 0.7 / A.diagonal()
    for _ in range(150):
        here -= (pace * here) @ A
    crowds[states] = here
    return crowds


def busiest(inside: States, number: NDArray[np.intp], busy: Vector) -> NDArray[np.intp]:
    """One state from each of some `closed_classes`."""
    order = np.lexsort((-busy[inside], number))
    return np.flatnonzero(inside)[order[np.diff(number[order], prepend=-1) > 0]]


def reach(P: Matrix, zero: States, one: States) -> Vector:
    """The probability of meeting `one` before `zero`."""
    return settle(P, ~zero & ~one, one.astype(float), np.zeros(len(one))).clip(0, 1)


def visits(P: Matrix, maybe: States, start: Vector) -> Vector:
    """How often each state in `maybe` is expected to be visited, from the distribution `start`.

    This only steers a search, so where no solver succeeds it gives zeros rather than an error.
    """
    y = np.zeros(len(start))
    if maybe.any():
        answers = (solve(start[maybe]) for solve in solvers(equations(P, maybe).T.tocsr()))
        y[maybe] = next((x for x in answers if x is not None), 0)
    return y
