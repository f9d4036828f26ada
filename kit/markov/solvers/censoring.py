"""Censoring, or stochastic complementation (Meyer, 1989), for a nearly decomposable chain.

Such a chain stays for a very long time in each of a few *metastable* sets of states, which defeats
the sparse solver. Make one busy state of each set absorbing, and the equations are easy again. They
give the *censored* chain, which is the chain as seen only in those few states. State elimination
solves that small chain with no loss of digits.
"""

import numpy as np
from scipy import sparse

from kit.markov.solvers.graph_analysis import (
    Indices,
    Matrix,
    States,
    Vector,
    bottom_components,
    divided,
    marked,
    sources,
)
from kit.markov.solvers.linear_equations import ROUGH, Equations, LinearSystem

MAX_SETS = 60  # each costs a solve
RARE = 1e-3  # of the probability of leaving a state
BRIEF = 100  # moves; iteration always converges over so short a horizon
PASSES = 30  # a horizon of so many moves for each state tells a metastable set from a corridor


def solve_by_censoring(
    P: Matrix, unknown: States, x: Vector, reward: Vector, tolerance: float
) -> Vector:
    """What `reachability.solve` gives, or else NaN in some states."""
    watched = _metastable_states(P, unknown)
    others = unknown & ~marked(watched, len(x))
    failure = np.full(len(x), np.nan)
    if not 0 < len(watched) <= MAX_SETS or not others.any():
        return failure
    between = Equations(LinearSystem(P, others), P.data)

    # The censored chain has the watched states, and a last one for all the known states.
    size, nothing = len(watched) + 1, np.zeros(len(x))
    censored = np.zeros((size, size))
    ends = [np.arange(len(x)) == state for state in watched] + [~unknown]
    for column, end in enumerate(ends):
        arrival = between.values_by_refinement(end.astype(float), nothing, tolerance)
        if np.isnan(arrival).any():
            return failure
        censored[:-1, column] = P[watched] @ arrival
    x = np.where(unknown, 0, x)
    gain = reward[watched] + P[watched] @ between.values_by_refinement(x, reward, tolerance)
    small = Matrix(censored)
    equations = Equations(LinearSystem(small, np.arange(size) < len(watched)), small.data)
    x[watched] = equations.values_by_elimination(np.zeros(size), np.append(gain, 0))[:-1]
    return between.values_by_refinement(x, reward, tolerance) if np.isfinite(x).all() else x


def _metastable_states(P: Matrix, unknown: States) -> Indices:
    """The busiest state of each set that is left only by rare moves, or against a long drift."""
    common = _jump_chain(P, unknown)
    common.data[common.data <= RARE] = 0
    common.eliminate_zeros()
    inside, component = bottom_components(common)
    if (inside & unknown).any():
        states = busiest(inside, component, occupancy(P, unknown, BRIEF))
        return states[unknown[states]]
    others = unknown.copy()
    for _ in range(MAX_SETS + 1):
        departures = occupancy(P, others, PASSES * len(others))
        if departures.max() < len(others):  # no more than if every path passed through it once
            break
        others[departures.argmax()] = False
    return np.flatnonzero(unknown & ~others)


@np.errstate(all="ignore")
def occupancy(P: Matrix, states: States, horizon: float) -> Vector:
    """Roughly how often each of the `states` is left, in all, by paths that start one in each of
    them and stop after about `horizon` moves.
    """
    stopping = Matrix(np.full((len(states), 1), 1 / horizon))
    discounted = sparse.hstack([_jump_chain(P, states), stopping], format="csr")
    system = LinearSystem(discounted, np.append(states, False))
    solve = Equations(system, discounted.data).solver
    departures = np.zeros(len(states))
    departures[system.states] = solve(np.ones(states.sum()), rtol=ROUGH, transposed=True)
    if horizon > BRIEF and not np.isfinite(departures).all():
        return occupancy(P, states, BRIEF)
    return departures


def busiest(inside: States, component: Indices, departures: Vector) -> Indices:
    """One state from each of some `bottom_components`: the one with the most departures."""
    order = np.lexsort((-departures[inside], component))
    is_first = np.diff(component[order], prepend=-1) > 0
    return np.flatnonzero(inside)[order[is_first]]


def _jump_chain(P: Matrix, states: States) -> Matrix:
    """Where each of the `states` goes when it is left. The other rows are empty."""
    origins, moves = sources(P), P.copy()
    moves.data[~states[origins] | (origins == P.indices)] = 0
    moves.eliminate_zeros()
    return divided(moves, moves.sum(axis=1))
