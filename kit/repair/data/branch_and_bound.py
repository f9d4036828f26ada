"""Proofs for data repair: that no smaller choice of traces works, or that none does.

A *box* gives each kind a least and a most to drop. Let every state choose within the box, on its
own, the traces that suit it best. No real choice can do better, so if even that misses a bound,
the box holds no repair. Otherwise it is split, until only single choices are left to try.
Many boxes are worked at once, as the rows of an array.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.markov.pctl.thresholds import CLOSE
from kit.markov.pctl.until import step_back
from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import TraceCounts, decisive, undecided
from kit.repair.requirement import Requirement

Rows = NDArray[np.float64]

BATCH = 30_000  # numbers in one array of boxes
DETAILED = 20_000  # steps; past this, a state chooses among transitions and not among kinds
MAX_KINDS = 300  # past this, splitting is hopeless and only the whole box is tried
SWEEPS = 60


class Branching:
    def __init__(self, evidence: TraceCounts) -> None:
        self.evidence, uses, n = evidence, evidence.uses, len(evidence.kinds.states)
        # An *option* is what a state may take more or less of: one kind's steps out of it.
        if uses.nnz <= DETAILED:
            steps = uses.tocoo()
            keys = evidence.sources[steps.col] * uses.shape[0] + steps.row
            keys, option = np.unique(keys, return_inverse=True)
            self.owner, kind = np.divmod(keys, uses.shape[0])
            self.leads = _table(option, evidence.targets[steps.col], (len(keys), n))
            self.amounts = _table(np.arange(len(keys)), kind, (len(keys), uses.shape[0]))
        else:
            self.owner, self.amounts = evidence.sources, uses.T
            self.leads = _table(np.arange(uses.shape[1]), evidence.targets, (uses.shape[1], n))
        self.by_state = _table(self.owner, np.arange(len(self.owner)), (n, len(self.owner)))
        self.live = {need: undecided(need) for need in evidence.needs}

    def fewest(self, best: Vector | None, work: float) -> tuple[Vector | None, bool]:
        """The smallest repair, given the best so far, and whether every box was dealt with."""
        evidence = self.evidence
        most = evidence.free.sum() if best is None else best.sum() - 1

        def sift(low: Rows, high: Rows) -> tuple[Rows, Rows]:
            spare = most - low.sum(axis=1, keepdims=True)
            low, high = (ends[spare[:, 0] >= 0] for ends in (low, np.minimum(high, low + spare)))
            for need in evidence.needs:
                hopeful = self._could_meet(need, self.best_case(need, low, high))
                low, high = low[hopeful], high[hopeful]
            return low, high

        for drop in self._choices(sift, work):
            if drop is None:
                return best, False
            if drop.sum() <= most and evidence.judge(drop)[1]:
                best, most = drop, drop.sum() - 1
        return best, True

    def limit(self, need: Requirement, work: float) -> float:
        """A probability that no choice passes, which is the best choice's own if work allows."""
        evidence, sign = self.evidence, need.direction
        best = sign * need.chance(need.space.matrix)

        def sift(low: Rows, high: Rows) -> tuple[Rows, Rows]:
            hopeful = sign * self.best_case(need, low, high) > best + CLOSE * abs(best)
            return low[hopeful], high[hopeful]

        for drop in self._choices(sift, work):
            if drop is None:
                unsettled = (sign * self.best_case(need, *box) for box in self._stack)
                return float(abs(max(cases.max(initial=best) for cases in unsettled)))
            if not evidence.stranded(drop).any():
                surplus = evidence.judge(drop)[0][evidence.needs.index(need)]
                best = max(best, surplus + sign * need.bound.threshold)
        return float(abs(best))

    def _choices(
        self, sift: Callable[[Rows, Rows], tuple[Rows, Rows]], work: float
    ) -> Iterator[Vector | None]:
        """The single choices that `sift` does not rule out, and None if the work runs out."""
        evidence, stop = self.evidence, self.evidence.work + work
        rows = max(BATCH // max(len(self.owner), len(evidence.free)), 1)
        stack: list[tuple[Rows, Rows]] = [(0 * evidence.free[None], evidence.free[None])]
        self._stack = stack
        while stack:
            low, high = sift(*stack.pop())
            single = (low == high).all(axis=1)
            stack.append((low, high))
            if len(low) and (evidence.work > stop or len(evidence.free) > MAX_KINDS):
                yield None
            # Of the single choices, a few are tried and the rest wait to be sifted again.
            tried = np.flatnonzero(single)[np.argsort(low[single].sum(axis=1), kind="stable")][:8]
            yield from low[tried]
            stack.pop()
            waiting = np.setdiff1d(np.flatnonzero(single), tried)
            halves = self._halves(low[~single], high[~single])
            stack += [
                (halves[0][i : i + rows], halves[1][i : i + rows])
                for i in reversed(range(0, len(halves[0]), rows))
            ]
            if len(waiting):
                stack.append((low[waiting], high[waiting]))

    def _halves(self, low: Rows, high: Rows) -> tuple[Rows, Rows]:
        """Split each box on the kind whose number kept is least certain, as a ratio."""
        most, least = self.evidence.copies - low + 1, self.evidence.copies - high + 1
        kind = (most - least) / np.sqrt(most)
        cut = np.arange(low.shape[1]) == kind.argmax(axis=1, keepdims=True)
        middle = np.floor(self.evidence.copies + 1 - np.sqrt(most * least)).clip(low, high - 1)
        lows = np.concatenate([low, np.where(cut, middle + 1, low)])
        highs = np.concatenate([np.where(cut, middle, high), high])
        order = np.argsort(lows.sum(axis=1), kind="stable")
        return lows[order], highs[order]

    def _could_meet(self, need: Requirement, chances: Vector) -> NDArray[np.bool_]:
        threshold, strict = need.bound.threshold, "=" not in need.bound.relation
        hopeful = need.direction * (chances - threshold) >= -CLOSE * threshold
        return hopeful & (chances != threshold) if strict and threshold in {0, 1} else hopeful

    def best_case(self, need: Requirement, low: Rows, high: Rows) -> Vector:
        """For each box, a probability that no choice within it can better."""
        evidence, journey, sign = self.evidence, need.journey, need.direction
        least, most = (self.amounts @ (evidence.copies - ends).T for ends in (high, low))
        sizes = self.leads.sum(axis=1)[:, None]

        def step(x: Rows) -> Rows:
            """Each state takes all it can of what beats its mean, and least of the rest."""
            total, amount, mean = sign * (self.leads @ x.T), most, -np.inf
            # A state that must not be stranded is no use once no trace leaves it.
            stuck = np.where(evidence.undecided, min(sign, 0), sign * x).T
            while True:
                evidence.work += 30_000 + 8 * total.size
                steps = self.by_state @ (amount * sizes)
                new = np.divide(
                    self.by_state @ (amount * total), steps, stuck.copy(), where=steps > 0
                )
                if not (new > mean + 1e-13 * abs(new)).any():
                    return sign * np.maximum(new, mean).T
                mean = np.maximum(new, mean)
                each = mean[self.owner]
                amount = np.where(total >= (each - 1e-14 * abs(each)) * sizes, most, least)

        x = np.tile(1.0 * journey.at_the_end(), (len(low), 1))
        if journey.endless:
            # Sweeps that start from the most hopeful guess give a true limit wherever they stop.
            live = journey.through & self.live[need]
            if (sign > 0) != journey.survive:  # the hope is to reach a decisive state
                near = np.tile(decisive(journey), (len(low), 1))
                for _ in range(SWEEPS):
                    if not (wider := self._behind(near, most) & live & ~near).any():
                        break
                    near |= wider
                else:
                    near |= live
                x = np.where(near & live, float(sign > 0), x)
            for _ in range(SWEEPS if len(self.owner) <= DETAILED else 5):
                x, earlier = np.where(live, step(x), x), x
                if abs(x - earlier).max(initial=0) < 1e-12:
                    break
        return step_back(journey, step, x)[:, need.space.initial].clip(0, 1)

    def _behind(self, states: NDArray[np.bool_], most: Rows) -> NDArray[np.bool_]:
        self.evidence.work += 30_000 + 2 * most.size
        return (self.by_state @ (most * (self.leads @ states.T)) > 0).T


def _table(rows: NDArray, columns: NDArray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
