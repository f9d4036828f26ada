"""Every marginal under new evidence: the kit against pyAgrum's LazyPropagation.

Name networks on the command line to time only those.
"""

import statistics
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyagrum
from timing import machine, race

import kit
from kit.bayesnet import BeliefNetwork
from kit.bayesnet.network import Evidence
from kit.shipped import pgmpy_example

# The networks in pgmpy's wheel from alarm's size up to 450 variables, and three with fewer
# variables but larger tables. munin1 runs only if named, since it takes pyAgrum about half an hour.
NETWORKS = [
    *("insurance", "water", "mildew", "alarm", "barley", "hailfinder", "hepar2", "win95pts"),
    *("pathfinder", "andes", "diabetes", "pigs"),
]
CASES = 5


def to_pyagrum(net: BeliefNetwork) -> Any:
    """Passed in memory, since pyAgrum's reader rounds to single precision."""
    peer = pyagrum.BayesNet()
    for name, variable in net.variables.items():
        peer.add(pyagrum.LabelizedVariable(name, name, list(variable.states)))
    for name, variable in net.variables.items():
        for parent in reversed(variable.parents):
            peer.addArc(parent, name)
        peer.cpt(name).fillWith(net.factors[name].values.ravel().tolist())
    return peer


def compare(net: BeliefNetwork, engines: Sequence[Any], cases: Sequence[Evidence]) -> np.ndarray:
    """Seconds for each case: the kit's, and the faster engine's. It also checks that they agree."""
    ours: dict[str, Any] = {}
    theirs: list[Any] = []

    def own(case: Evidence) -> None:
        ours.update(net.marginals(given=case))

    def peer(engine: Any, observed: dict[str, int]) -> None:
        engine.setEvidence(observed)
        engine.makeInference()
        theirs[:] = [engine.posterior(name) for name in net.variables]

    jobs: list[Callable[[], None]] = []  # the cases take turns, so each call has new evidence
    for case in cases:
        jobs += [partial(own, case), *(partial(peer, e, net.observed(case)) for e in engines)]
    times = np.reshape(race(*jobs, rounds=3), (len(cases), -1))
    for belief, answer in zip(ours.values(), theirs, strict=True):  # those of the last case
        np.testing.assert_allclose(list(belief.values()), answer.toarray(), atol=1e-9)
    return np.column_stack([times[:, 0], times[:, 1:].min(axis=1)])


def main(names: Sequence[str]) -> None:
    print(machine("numpy", "pyagrum"))
    print("| Network | Variables | First call | 1 observed | 5 | 25% | 50% | 90% | Worst case |")
    print("|---" * 9 + "|")
    ratios = []
    for name in names:
        net = kit.load(pgmpy_example(name))
        assert isinstance(net, BeliefNetwork)
        rng = np.random.default_rng(0)
        peer, size, cells, worst = to_pyagrum(net), len(net.variables), [], np.inf
        engines = [pyagrum.LazyPropagation(peer) for _ in range(2)]
        engines[0].setNumberOfThreads(1)  # the other uses every core
        (first,) = race(net.marginals, rounds=1)
        for observed in 1, 5, size // 4, size // 2, 9 * size // 10:
            rows = net.sample(CASES, rng=rng).iterrows()
            cases = [row.iloc[rng.permutation(size)[:observed]].to_dict() for _, row in rows]
            times = compare(net, engines, cases)
            ours, theirs = times.mean(axis=0)
            ratios.append(theirs / ours)
            worst = min(worst, *(times[:, 1] / times[:, 0]))
            cells.append(f"{1000 * ours:,.1f} ({theirs / ours:.1f}×)")
        row = [name, str(size), f"{1000 * first:,.0f}", *cells, f"{worst:.1f}×"]
        print(f"| {' | '.join(row)} |", flush=True)
    print(f"\nGeometric mean of the ratios: {statistics.geometric_mean(ratios):.1f}×")


if __name__ == "__main__":
    main(sys.argv[1:] or NETWORKS)
