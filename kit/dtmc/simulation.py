"""Running a chain forwards: one walker at a time, or the whole distribution at once.

(the distribution after k + 1 steps) = (the distribution after k steps) · P
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit import arguments, progress
from kit.errors import LimitError
from kit.expr import Kind, require
from kit.markov import DiscreteSpace, parse
from kit.markov.pctl.checking import answers
from kit.markov.spaces import MAX_STEPS
from kit.markov.states import ByState

MAX_VISITS, MAX_RUNS = 100_000_000, 10_000_000


def simulate(
    space: DiscreteSpace, steps: Any, runs: Any, until: str | None, rng: arguments.Seed
) -> list[tuple[Hashable, ...]]:
    steps, runs, rng = _steps(steps), arguments.count(runs, "runs"), arguments.generator(rng)
    stop = np.zeros(len(space.states), dtype=bool)
    if until is not None:
        stop = answers(space, require(parse(until, space), Kind.BOOLEAN))
    _require_few(runs, (1 if until else steps + 1) * runs)

    # Lay all the probabilities end to end. A step picks a point in its state's stretch.
    P = space.matrix
    ends = np.cumsum(P.data)
    begins, last = np.r_[0, ends][P.indptr[:-1]], P.indptr[1:] - 1
    walkers, here = np.arange(runs, dtype=np.int32), np.full(runs, space.initial, np.int32)
    history, visits = [(walkers, here)], runs
    for _ in range(steps):
        if until:
            if (arrived := stop[here]).any():
                walkers, here = walkers[~arrived], here[~arrived]
            _require_few(runs, visits := visits + len(here))
            if not len(here):
                break
        picked = ends.searchsorted(begins[here] + rng.random(len(here)), side="right")
        here = P.indices[np.minimum(picked, last[here])]
        history.append((walkers, here))
    return _traces(space.states, history)


def _traces(
    states: Sequence[Hashable], history: list[tuple[NDArray, NDArray]]
) -> list[tuple[Hashable, ...]]:
    """Each walker's states in turn, from a list of who was where at each step."""
    lengths, seen = np.zeros(len(history[0][0]), dtype=np.int32), np.zeros(len(states), dtype=bool)
    for step, (walkers, here) in enumerate(history):
        lengths[walkers], seen[here] = step + 1, True
    starts, visits = lengths.cumsum() - lengths, np.empty(lengths.sum(), dtype=np.int32)
    while history:  # emptied as it goes, to save memory
        walkers, here = history.pop()
        visits[starts[walkers] + len(history)] = here
    names = np.empty(len(states), dtype=object)
    for i in np.flatnonzero(seen).tolist():
        names[i] = states[i]
    pieces = (names[visits[i : i + 2**16]].tolist() for i in range(0, len(visits), 2**16))
    visited = chain.from_iterable(pieces)
    return [tuple(islice(visited, length)) for length in lengths.tolist()]


def distribution(space: DiscreteSpace, steps: Any, start: Mapping[Any, float] | None) -> ByState:
    x, forwards = space.starting(start), space.matrix.T
    for _ in progress.steps(range(steps := _steps(steps)), forwards.nnz):
        x, earlier = forwards @ x, x
        if (x == earlier).all():
            break
    return ByState(space.states, x, f"After {steps:,} step{'s' * (steps != 1)}", "Probability")


def long_run(space: DiscreteSpace, start: Mapping[Any, float] | None) -> ByState:
    shares = space.classes.shares(space.starting(start))
    return ByState(space.states, shares, "In the long run", "Share of steps")


def _steps(steps: Any) -> int:
    if arguments.number(steps, "steps") > MAX_STEPS:
        raise LimitError(f"{steps:,} steps is past the limit of {MAX_STEPS:,}. Take fewer.")
    return arguments.count(steps, "steps", least=0)


def _require_few(runs: int, visits: int) -> None:
    if runs > MAX_RUNS or visits > MAX_VISITS:
        raise LimitError(
            f"The traces would pass the limit of {MAX_RUNS:,} runs, or of {MAX_VISITS:,} states in "
            "all. Ask for fewer runs or fewer steps."
        )
