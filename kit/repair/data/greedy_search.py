"""The search for whole traces to drop. It is quick at any size, and proves nothing.

From a starting choice it drops whatever helps most until the bounds are met, and then puts back
what turns out not to be needed. Slopes choose large batches. Single traces are tried in earnest.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kit.markov.solvers.graph_analysis import Vector
from kit.repair.data.counts import TraceCounts, undecided


class Dropping:
    """`best` is the smallest repair found so far, as the number to drop of each kind."""

    def __init__(self, evidence: TraceCounts) -> None:
        self.evidence, self.free = evidence, evidence.free
        self.best: Vector | None = None
        self.shortlist = int(np.clip(2e7 // evidence.size, 1, 10))  # single moves to try in earnest

    @property
    def fewest(self) -> float:
        return np.inf if self.best is None else self.best.sum()

    def start_from(self, drop: Vector, work: float) -> None:
        """Round a choice, make a repair of it if that can be done, and keep it if it is best."""
        self._stop = self.evidence.work + work
        whole = np.diff(np.floor(drop.cumsum() + 0.5), prepend=0).clip(0, self.free)
        settled = self._settle(whole)
        if settled is not None and (repair := self._complete(settled)) is not None:
            self.offer(self._trim(repair))

    def offer(self, repair: Vector) -> None:
        if repair.sum() < self.fewest:
            self.best = repair

    def explore(self, work: float) -> None:
        """Start again from far-off choices, since slopes cannot see past a plateau or a ridge."""
        stop = self.evidence.work + work
        for drop in self._far_off():
            if self.evidence.work >= stop:
                break
            self.start_from(drop, min(work / 8, stop - self.evidence.work))

    def barred(self) -> Vector:
        """The choice without any trace that settles a failing bound's journey the wrong way."""
        evidence, wrong = self.evidence, np.zeros(len(self.evidence.sources), dtype=bool)
        for need, answer in zip(evidence.needs, evidence.answers(evidence.chain), strict=True):
            live, unwanted = undecided(need), need.journey.at_the_end() == (need.direction < 0)
            if not answer.holds:
                wrong |= live[evidence.sources] & (unwanted & ~live)[evidence.targets]
        return self.free * (evidence.uses @ wrong > 0)

    def _far_off(self) -> Iterator[Vector]:
        free, rng = self.free, np.random.default_rng(0)
        if self.best is not None:  # or else these have been tried
            yield from (np.zeros(len(free)), self.barred())
        if self.shortlist > 1:
            yield from sorted(self._leaps(), key=lambda it: _miss(self.evidence.judge(it)[0]))[:4]
        for _ in range(20):
            if self.best is None:
                yield free * (rng.random(len(free)) < rng.random())
            else:
                shaken = rng.random(len(free)) < 2 * min(self.fewest / free.sum(), 0.4)
                yield np.where(shaken, free * rng.random(len(free)), self.best)

    def _leaps(self) -> Iterator[Vector]:
        """Choices that change the graph itself: without a rare transition, or with one kind."""
        evidence, free, many = self.evidence, self.free, self.shortlist**2
        live = np.flatnonzero(evidence.undecided[evidence.sources] & (evidence.counts > 0))
        for edge in live[np.argsort(evidence.counts[live], kind="stable")[:many]]:
            leap = free * (evidence.uses @ (np.arange(len(evidence.counts)) == edge) > 0)
            if leap.sum() < 2 * self.fewest:
                yield leap
        if self.best is None:
            for kind in np.random.default_rng(0).permutation(len(free))[:many]:
                yield free * (np.arange(len(free)) != kind)

    def _settle(self, drop: Vector) -> Vector | None:
        """Drop also the traces that would end in a stranded state, unless that cannot be done."""
        evidence = self.evidence
        while (stranded := evidence.stranded(drop)).any():
            more = np.where(stranded[evidence.ends], self.free, drop)
            if (more == drop).all():
                return None
            drop = more
        return drop

    def _complete(self, drop: Vector) -> Vector | None:
        evidence, seen, stalled, caution = self.evidence, set(), 0, 1.0
        surplus, met = evidence.judge(drop)
        while not met:
            if stalled > self.shortlist or evidence.work > self._stop:
                return None
            gains = evidence.gains(drop)[1]
            failing = surplus <= max(surplus.min(), 0)
            queue = _queue(gains[failing].sum(axis=0), self.free - drop)
            enough = (gains[failing][:, queue].cumsum(axis=1) < -surplus[failing, None]).sum(axis=1)
            batch = int(min(enough.min() + 1, (self.free - drop).sum() / 4, len(queue)) * caution)
            if batch > 2:
                trials = [drop + np.bincount(queue[:batch], minlength=len(drop))]
            else:
                trials = self._single_moves(drop, surplus, gains)
            judged = [
                (settled, *evidence.judge(settled))
                for settled in map(self._settle, trials)
                if settled is not None and hash(settled.tobytes()) not in seen
            ]
            best = min(judged, key=lambda it: (not it[2], _miss(it[1]), it[0].sum()), default=None)
            better = best and (best[2] or _miss(best[1]) < _miss(surplus) * (1 - 1e-9))
            if batch > 2 and not better:
                caution /= 4
            elif best is None:
                return None
            else:
                seen.add(hash(drop.tobytes()))
                drop, surplus, met = best
                stalled, caution = stalled + (not better), min(2 * caution, 1)
        return drop

    def _single_moves(self, drop: Vector, surplus: Vector, gains: NDArray) -> list[Vector]:
        """One trace more or one fewer, for the kinds whose slopes promise most."""
        moves = []
        for sign, room, many in (
            (1, self.free - drop, self.shortlist),
            (-1, drop, self.shortlist // 3),
        ):
            able = np.flatnonzero(room)
            after = surplus[:, None] + sign * gains[:, able]
            promise = after.clip(max=0).sum(axis=0) + 1e-6 * after.min(axis=0)
            moves += [_changed(drop, k, sign) for k in able[np.argsort(-promise)[:many]]]
        return moves

    def _trim(self, drop: Vector) -> Vector:
        evidence = self.evidence
        while evidence.work < self._stop:
            surplus, gains = evidence.gains(drop)
            loss = (gains / (surplus.clip(0) + 1e-12)[:, None]).max(axis=0)
            queue = _queue(-loss, drop, helpful=False)
            batch = np.argmax(np.r_[(surplus < gains[:, queue].cumsum(axis=1).T).any(axis=1), True])
            batches = [queue[: batch >> k] for k in range(0, int(batch).bit_length() - 1, 2)]
            singles = queue[np.flatnonzero(np.diff(queue, prepend=-1))[: self.shortlist], None]
            trials = (
                drop - np.bincount(back, minlength=len(drop)) for back in [*batches, *singles]
            )
            if (fewer := next((t for t in trials if evidence.judge(t)[1]), None)) is None:
                break
            drop = fewer
        return drop


def _miss(surplus: Vector) -> float:
    return -float(surplus.clip(max=0).sum())


def _changed(drop: Vector, kind: int, by: int) -> Vector:
    return drop + by * (np.arange(len(drop)) == kind)


def _queue(score: Vector, room: Vector, *, helpful: bool = True) -> NDArray[np.intp]:
    """A kind for each trace that there is room to move, with the highest scores first."""
    able = np.flatnonzero((room > 0) & (score > 1e-9 * abs(score).max() if helpful else True))
    able = able[np.argsort(-score[able])]
    return np.repeat(able, room[able].astype(int))
