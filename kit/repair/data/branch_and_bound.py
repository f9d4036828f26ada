"""Branch and bound for data repair: a proof that no smaller choice of traces works, or none does.

A *box* gives each kind of trace a least and a most to drop. To *bound* it, let every state choose
within the box, on its own, the traces that suit it best. That relaxation is a Markov decision
process, and no real choice can do better. So if even its value misses a bound, the box holds no
repair. Otherwise the search *branches*, splitting the box until only single choices are left to
try.

Many boxes are worked at once, as the rows of the arrays `low` and `high`.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.markov.pctl.thresholds import CLOSE
from kit.markov.pctl.until import step_back
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import SearchResult, TraceCounts, undecided_states
from kit.repair.requirement import Requirement

Rows = NDArray[np.float64]
Boxes = tuple[Rows, Rows]

BATCH = 30_000  # numbers in one array of boxes
MAX_KINDS = 300  # past this, splitting is hopeless and only the whole box is bounded
# Up to so many steps, a state chooses among kinds of trace. Past it, it chooses among transitions,
# which gives a looser bound but takes far less memory.
MAX_STEPS_BY_KIND = 20_000
SWEEPS = 60  # of value iteration. Its bound is sound wherever it stops.
LARGE_SWEEPS = 5  # the same, with more than MAX_STEPS_BY_KIND actions
CONVERGED = 1e-12  # a sweep that changes no probability by more is the last
IMPROVEMENT = 1e-13  # relative; a smaller rise in a state's mean may be rounding
TIE = 1e-14  # relative; an action that is as near as this to the mean is taken to equal it
# The work that is charged for a call of numpy, and for each number in a step.
CALL_WORK, STEP_WORK = 30_000, 8


class BranchAndBound:
    """An *action* is what a state may take more or less of: one kind's steps out of that state."""

    def __init__(self, data: TraceCounts) -> None:
        self.data = data
        kinds = len(data.copies)
        states = len(data.kinds.states)
        if data.uses.nnz <= MAX_STEPS_BY_KIND:
            steps = data.uses.tocoo()
            keys = data.sources[steps.col] * kinds + steps.row
            keys, action = np.unique(keys, return_inverse=True)
            self.source, kind = np.divmod(keys, kinds)
            self.steps_to = _count(action, data.targets[steps.col], (len(keys), states))
            self.uses = _count(np.arange(len(keys)), kind, (len(keys), kinds))
        else:
            self.source = data.sources
            self.steps_to = _count(
                np.arange(len(self.source)), data.targets, (len(self.source), states)
            )
            self.uses = data.uses.T
        actions = len(self.source)
        self.by_state = _count(self.source, np.arange(actions), (states, actions))
        self.undecided = {it: undecided_states(it) for it in data.requirements}
        self.stack: list[Boxes] = []  # once a search has stopped, the boxes that it has left open

    def fewest(self, best: Vector | None, work: float) -> SearchResult:
        """The smallest repair, given the best so far. It is proved if the `work` was enough."""
        most = self.data.droppable.sum() if best is None else best.sum() - 1

        def prune(low: Rows, high: Rows) -> Boxes:
            spare = most - low.sum(axis=1, keepdims=True)
            small_enough = spare[:, 0] >= 0
            low, high = low[small_enough], np.minimum(high, low + spare)[small_enough]
            for requirement in self.data.requirements:
                possible = _could_meet(requirement, self.bound(requirement, low, high))
                low, high = low[possible], high[possible]
            return low, high

        for drop in self._leaves(prune, work):
            if drop.sum() <= most and self.data.evaluate(drop).is_repair:
                best = drop
                most = drop.sum() - 1
        return SearchResult(best, proved=not self.stack)

    def limit(self, requirement: Requirement, work: float) -> float:
        """A probability that no choice passes, which is the best choice's own if `work` allows."""
        sign = requirement.direction
        best = sign * requirement.on(requirement.space).value

        def prune(low: Rows, high: Rows) -> Boxes:
            better = sign * self.bound(requirement, low, high) > best + CLOSE * abs(best)
            return low[better], high[better]

        for drop in self._leaves(prune, work):
            if not self.data.deadlocks(drop).any():
                slack = self.data.evaluate(drop).slack[self.data.requirements.index(requirement)]
                best = max(best, slack + sign * requirement.bound.threshold)
        for boxes in self.stack:
            best = (sign * self.bound(requirement, *boxes)).max(initial=best)
        return float(abs(best))

    def _leaves(self, prune: Callable[[Rows, Rows], Boxes], work: float) -> Iterator[Vector]:
        """Depth first, the single choices that `prune` does not rule out, while the work lasts."""
        droppable = self.data.droppable
        stop = self.data.work + work
        batch = max(BATCH // max(len(self.source), len(droppable)), 1)
        self.stack = [(np.zeros((1, len(droppable))), droppable[None])]
        while self.stack:
            low, high = prune(*self.stack.pop())
            if len(low) and (self.data.work > stop or len(droppable) > MAX_KINDS):
                self.stack.append((low, high))
                return
            single = (low == high).all(axis=1)
            yield from sorted(low[single], key=np.sum)
            low, high = self._branch(low[~single], high[~single])
            for i in reversed(range(0, len(low), batch)):
                self.stack.append((low[i : i + batch], high[i : i + batch]))

    def _branch(self, low: Rows, high: Rows) -> Boxes:
        """Split each box in two. Those that drop the fewest come first.

        A probability depends on the ratios of the numbers kept. So a box is split at their
        geometric mean, in the kind whose range is widest for its size. With many copies of each
        kind, that finishes proofs that plain halving does not.
        """
        most, least = self.data.copies - low + 1, self.data.copies - high + 1
        widest = ((most - least) / np.sqrt(most)).argmax(axis=1, keepdims=True)
        split = np.arange(low.shape[1]) == widest
        middle = np.floor(self.data.copies + 1 - np.sqrt(most * least)).clip(low, high - 1)
        lows = np.concatenate([low, np.where(split, middle + 1, low)])
        highs = np.concatenate([np.where(split, middle, high), high])
        order = np.argsort(lows.sum(axis=1), kind="stable")
        return lows[order], highs[order]

    def bound(self, requirement: Requirement, low: Rows, high: Rows) -> Vector:
        """For each box, a probability that no choice within it can better."""
        until = requirement.until
        sign = requirement.direction
        least = self.uses @ (self.data.copies - high).T
        most = self.uses @ (self.data.copies - low).T
        sizes = self.steps_to.sum(axis=1)[:, None]

        def step(x: Rows) -> Rows:
            """Each state takes all it can of what beats its mean, and least of the rest."""
            totals = sign * (self.steps_to @ x.T)
            # A state that no trace leaves stays where it is, but is no use if that is a deadlock.
            if_no_steps = np.where(self.data.undecided, min(sign, 0), sign * x).T
            amounts = most
            mean: Rows = np.array(-np.inf)
            while True:
                self.data.work += CALL_WORK + STEP_WORK * totals.size
                steps = self.by_state @ (amounts * sizes)
                sums = self.by_state @ (amounts * totals)
                new = np.divide(sums, steps, if_no_steps.copy(), where=steps > 0)
                improved = (new > mean + IMPROVEMENT * abs(new)).any()
                mean = np.maximum(new, mean)
                if not improved:
                    return sign * mean.T
                own = mean[self.source]
                amounts = np.where(totals >= (own - TIE * abs(own)) * sizes, most, least)

        x = np.tile(until.at_the_end().astype(float), (len(low), 1))
        if until.is_unbounded:
            # Value iteration that starts from the best conceivable values only ever overestimates.
            undecided = until.through & self.undecided[requirement]
            x = np.where(undecided, 1.0 if sign > 0 else 0.0, x)
            for _ in range(SWEEPS if len(self.source) <= MAX_STEPS_BY_KIND else LARGE_SWEEPS):
                earlier = x
                x = np.where(undecided, step(x), x)
                if abs(x - earlier).max(initial=0) < CONVERGED:
                    break
        return step_back(until, step, x)[:, requirement.space.initial].clip(0, 1)


def _could_meet(requirement: Requirement, bounds: Vector) -> NDArray[np.bool_]:
    """Whether each of the bounds meets the requirement, or misses it only by rounding."""
    threshold = requirement.bound.threshold
    possible = requirement.direction * (bounds - threshold) >= -CLOSE * threshold
    if requirement.is_strict and threshold in {0, 1}:
        return possible & (bounds != threshold)
    return possible


def _count(rows: NDArray, columns: NDArray, shape: tuple[int, int]) -> sparse.csr_array:
    """How often each pair of a row and a column occurs."""
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
