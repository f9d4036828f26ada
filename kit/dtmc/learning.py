"""Learning a chain from traces by maximum likelihood: count the steps, then divide.

    P(s, t) = (steps from s to t) / (steps from s)

For a state that no trace leaves, that is 0 / 0. Such a state is taken to be final: it gets a
self-loop, and the chain lists it as `unobserved`.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from kit.dtmc.chain import Labels, MarkovChain, Rewards, State
from kit.dtmc.confidence_intervals import Sample
from kit.dtmc.traces import Traces
from kit.errors import DataError
from kit.markov.solvers.graph_analysis import Matrix


def learn(
    traces: Iterable[Sequence[State]],
    *,
    labels: Labels | None = None,
    initial: State | None = None,
    rewards: Rewards | None = None,
) -> MarkovChain:
    """The chain under which the traces are most likely. It starts where they do, or in `initial`.

    Each trace is a list of states. `labels` and `rewards` are those of `MarkovChain`. A state that
    no trace leaves gets a self-loop, and is listed in the chain's `unobserved`. That is right for a
    final state, and a guess for one where the recordings merely stopped. A check on the chain comes
    with a confidence `interval`, which allows for how few traces there are.

    >>> learn([["a", "b"], ["a", "a", "b"], ["a", "b"]]).transitions
    {'a': {'a': 0.25, 'b': 0.75}, 'b': {'b': 1.0}}
    >>> result = learn([["a", "b"]] * 3, labels={"ok": ["b"]}).check('P=? [F "ok"]')
    >>> result.value, round(result.interval[0], 2)
    (1.0, 0.29)
    """
    data = Traces.read(traces)
    sources, _, taken = data.steps
    counts = np.bincount(taken, minlength=len(sources))
    chain = from_counts(data, counts, labels=labels, initial=initial, rewards=rewards)
    chain.sample = Sample(data, np.ones(len(data)), counts)
    return chain


def estimate(traces: Traces, counts: NDArray) -> tuple[Matrix, NDArray]:
    """P, from a count for each of the transitions in `traces.steps`, and each row's total."""
    (sources, targets, _), n = traces.steps, len(traces.states)
    rows = np.searchsorted(sources, np.arange(n + 1, dtype=np.int32)).astype(np.int32)
    leaving = np.add.reduceat(counts, rows[:-1])
    total = np.repeat(leaving, np.diff(rows))
    shares = np.divide(counts, total, out=1.0 * (sources == targets), where=total > 0)
    P = Matrix((shares, targets.copy(), rows), shape=(n, n))
    P.eliminate_zeros()
    return P, leaving


def from_counts(
    traces: Traces,
    counts: NDArray,
    *,
    labels: Labels | None,
    initial: State | None,
    rewards: Rewards | None = None,
) -> MarkovChain:
    if initial is None:
        initial, starts = traces.states[0], traces.starts
        if starts.any():
            raise DataError(
                f"Some traces start in {initial!r} and some in {traces.states[starts.max()]!r}. "
                f"Say where the chain starts, as in initial={initial!r}."
            )
    P, leaving = estimate(traces, counts)
    return MarkovChain.from_matrix(
        P,
        initial=initial,
        states=traces.states,
        labels=labels,
        rewards=rewards,
        unobserved=tuple(traces.states[i] for i in np.flatnonzero(leaving == 0)),
    )
