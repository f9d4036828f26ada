"""The outcomes that some trace shows, and that a data repair would make impossible.

An outcome is a state that is final or that settles a path formula, or it is the formula's coming
out the wrong way at all. Dropping every trace of one hides a hazard, and does not make it rare.
"""

import numpy as np
from numpy.typing import NDArray

from kit.dtmc import MarkovChain
from kit.markov.solvers.graph_analysis import reached
from kit.repair.data.counts import TraceCounts


def erased(evidence: TraceCounts, chain: MarkovChain) -> dict[str, NDArray[np.bool_]]:
    """Each outcome that is impossible in `chain`, by name, with the kinds of trace that show it."""
    sample, start = evidence.sample, chain.space.initial
    here = np.arange(len(chain.states)) == start
    gone = reached(evidence.chain.space.matrix, here) & ~reached(chain.space.matrix, here)
    outcomes = {}
    for need in evidence.needs:
        final = sample.final(need.journey, start)
        states = np.flatnonzero(gone & (final | ~need.journey.through)).tolist()
        for state in states:
            outcomes[repr(chain.states[state])] = evidence.uses @ (evidence.targets == state) > 0
        never, always = chain.space.certainties(need.journey)
        if (always if need.direction > 0 else never)[start] and not states:
            won, lost = sample.settled(need.journey, start)
            verb, kinds = ("breaking", lost) if need.direction > 0 else ("satisfying", won)
            if kinds.any():
                outcomes[f"{verb} {need.bound.path}"] = kinds
    return outcomes


def witness(evidence: TraceCounts, kinds: NDArray[np.bool_]) -> int:
    """The position of a shortest trace of these kinds, which sets out from the start if any do."""
    elsewhere = evidence.kinds.starts != evidence.chain.space.initial
    kind = np.lexsort((np.diff(evidence.kinds.offsets), elsewhere, ~kinds))[0]
    return int(np.argmax(evidence.kind_of == kind))
