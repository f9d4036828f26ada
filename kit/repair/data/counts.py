"""How the chain that is learned, and its verdicts, depend on which traces are dropped.

Identical traces are one *kind*. A choice is a vector `drop` that says how many of each kind go,
in whole traces or in fractions of one.
"""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from kit.arguments import shown
from kit.dtmc import MarkovChain
from kit.dtmc.chain import Labels, Rewards, State
from kit.dtmc.confidence_intervals import Sample
from kit.dtmc.learning import estimate, from_counts
from kit.dtmc.traces import Trace, Traces
from kit.errors import ArgumentError, FormulaError
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Matrix, States, Vector, can_reach
from kit.repair.requirement import Answer, Requirement

Formulas = str | Iterable[str]
Protected = Iterable[int] | Callable[[Trace], bool] | None

OVERHEAD = 500_000  # the fixed cost of learning and checking once, counted as so many steps


class TraceCounts:
    """The traces by kind, with the `copies` of each, and the bounds in `needs`."""

    def __init__(
        self,
        traces: Iterable[Sequence[State]],
        formulas: Formulas,
        *,
        labels: Labels | None,
        initial: State | None,
        protected: Protected = None,
        rewards: Rewards | None = None,
    ) -> None:
        self.kinds, self.kind_of = Traces.read(traces).kinds()
        self.copies = np.bincount(self.kind_of).astype(float)
        self.protect(self._chosen(protected))
        self.sources, self.targets, taken = self.kinds.steps
        # uses[k, e] is how often a trace of kind k takes transition e.
        rows = (self.kinds.offsets - np.arange(len(self.kinds) + 1)).astype(np.int32)
        shape = len(self.kinds), len(self.sources)
        self.uses = sparse.csr_array((np.ones(len(taken)), taken, rows), shape=shape)
        self.ends, self.rewards, self._latest = self.kinds.ends, rewards, np.zeros(0)
        self.counts = self._estimate(0 * self.copies)[2]  # with nothing dropped
        self.chain = from_counts(
            self.kinds, self.counts, labels=labels, initial=initial, rewards=rewards
        )
        self.chain.sample = self.sample = Sample(self.kinds, self.copies, self.counts)
        space = self.chain.space
        self.needs = Requirement.read_all(formulas, space)
        for need in self.needs:
            if not need.is_plain:  # dropping changes the states in which a nested bound is true
                raise FormulaError(
                    f"Data repair cannot meet `{need.bound}`. Give it a bound on a probability "
                    'with no other P inside it, such as `P>0.8 [F "done"]`.'
                )
        self.directions = np.array([need.direction for need in self.needs])
        journeys = [need.journey for need in self.needs]
        self.undecided = np.any([undecided(need) for need in self.needs], axis=0)
        steps = sum(j.wait + (50 if j.endless else 10 + j.length) for j in journeys)
        self.size = OVERHEAD + self.uses.nnz * len(journeys) + steps * (3_000 + space.matrix.nnz)
        self.work = 0.0  # grows by `size` with each chain learned, so a search can stop in time

    @property
    def thresholds(self) -> Vector:
        return np.array([need.bound.threshold for need in self.needs])

    def aiming_at(self, needs: Sequence[Requirement]) -> Self:
        """The same traces, with other thresholds in the bounds."""
        other = copy.copy(self)
        other.needs = list(needs)
        return other

    def protect(self, protected: NDArray[np.bool_]) -> None:
        """Say for each trace whether it must stay. `free` counts the rest of each kind."""
        self.protected = protected
        self.free: Vector = np.bincount(self.kind_of, ~protected).astype(float)

    def learn(self, drop: Vector) -> MarkovChain:
        """The chain that `dtmc.learn` gives from the rest, but with every state still listed."""
        counts, full = self._estimate(drop)[2], self.chain
        chain = from_counts(
            self.kinds, counts, labels=full.labels, initial=full.initial, rewards=self.rewards
        )
        if (drop == drop.round()).all():  # a part of a trace is no observation
            chain.sample = replace(self.sample, copies=self.copies - drop, counts=counts)
        return chain

    def answers(self, chain: MarkovChain) -> list[Answer]:
        return [need.on(chain.space) for need in self.needs]

    def judge(self, drop: Vector) -> tuple[Vector, bool]:
        """How far inside each bound a choice is, and whether it is a repair."""
        P, self.work = self._estimate(drop)[0], self.work + self.size
        answers = [need.on(replace(need.space, matrix=P)) for need in self.needs]
        surplus = self.directions * (np.array([it.value for it in answers]) - self.thresholds)
        return surplus, all(it.holds for it in answers) and not self.stranded(drop).any()

    def gains(self, drop: Vector) -> tuple[Vector, NDArray[np.float64]]:
        """The surplus of each bound, and its derivative in the number dropped of each kind.

        One more step along a transition raises its probability and lowers the rest of its row:

            ∂ chance / ∂ count(s, t) = (slope(s, t) − Σᵤ P(s, u) slope(s, u)) / (steps from s)
        """
        P, leaving, counts = self._estimate(drop)
        self.work += 2 * self.size
        total, chances, gains = np.where(leaving, leaving, 1)[self.sources], [], []
        for need in self.needs:
            chance, slopes = need.slopes(P, self.sources, self.targets)
            row_mean = np.bincount(self.sources, slopes * counts / total)[self.sources]
            gains.append(self.uses @ (need.direction * (row_mean - slopes) / total))
            chances.append(chance)
        return self.directions * (chances - self.thresholds), np.array(gains)

    def stranded(self, drop: Vector) -> States:
        """The undecided states that a kept trace ends in, and that no kept trace leaves.

        Each would become a final state for want of any data, and so would meet a bound without
        saying anything about the system. A repair may leave none. The start always counts.
        """
        leaving = self._estimate(drop)[1]
        reached = np.bincount(self.ends, self.copies - drop, len(leaving)) > 0
        reached[self.chain.space.initial] = True
        return self.undecided & reached & (leaving == 0)

    def positions(self, drop: Vector) -> NDArray[np.intp]:
        """Which traces go. Of identical ones that are not protected, it is the later ones."""
        movable = np.flatnonzero(~self.protected)
        movable = movable[np.argsort(self.kind_of[movable], kind="stable")]
        first_to_go = (self.free.cumsum() - drop)[self.kind_of[movable]]
        return np.sort(movable[np.arange(len(movable)) >= first_to_go])

    def _estimate(self, drop: Vector) -> tuple[Matrix, Vector, Vector]:
        """P, the steps that leave each state, and the steps along each transition."""
        if not np.array_equal(drop, self._latest):  # a search asks several things of one choice
            counts, self._latest = (self.copies - drop) @ self.uses, drop.copy()
            self._estimated = *estimate(self.kinds, counts), counts
        return self._estimated

    def _chosen(self, protected: Protected) -> NDArray[np.bool_]:
        if callable(protected):
            return np.array([bool(protected(trace)) for trace in self.kinds])[self.kind_of]
        total = len(self.kind_of)
        return np.bincount(numbered(protected, total), minlength=total) > 0


def numbered(protected: Iterable[int] | None, total: int) -> NDArray[np.intp]:
    """The protected positions, checked against the `total` number of traces."""
    try:
        positions = np.array([] if protected is None else list(protected))
    except (TypeError, ValueError):
        positions = np.array([None])
    if positions.size and (positions.ndim != 1 or positions.dtype.kind not in "iu"):
        raise ArgumentError(
            "protected must list positions in the traces, such as [0, 7], or be a function "
            f'such as lambda trace: "S3" in trace. It is {shown(protected)}.'
        )
    for position in positions[(positions < 0) | (positions >= total)][:1]:
        raise ArgumentError(
            f"protected holds {position}, but the traces are numbered from 0 to {total - 1}."
        )
    return positions.astype(np.intp)


def decisive(journey: UntilQuery) -> States:
    """The states whose arrival settles a journey otherwise than staying put would."""
    return ~journey.through & ~journey.goal if journey.survive else journey.goal


def undecided(need: Requirement) -> States:
    """The states that a journey may have to step out of while its outcome is still open."""
    journey, P = need.journey, need.space.matrix
    moving = journey.through | (journey.before & bool(journey.wait))
    moving &= can_reach(P, moving, decisive(journey) | (~journey.before & bool(journey.wait)))
    moving &= P.diagonal() < 1
    onward = sparse.diags_array(1.0 * moving) @ P
    distance = dijkstra(onward, indices=need.space.initial, unweighted=True)
    return moving & (distance < journey.wait + journey.length)
