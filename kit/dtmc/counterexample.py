"""Why a bound fails: the likeliest paths against it, until together they are too likely.

One path seldom breaks a bound on a probability, so a counterexample is a set of them. The best way
on from each state is worked out first. Then each next-best path leaves one already found at some
step, and goes on in the best way from there.
"""

import heapq
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, groupby

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from kit.display import Tabular
from kit.errors import FormulaError, LimitError, ModelError
from kit.expr import Node
from kit.markov import DiscreteSpace, Result
from kit.markov.pctl.checking import until_query
from kit.markov.pctl.formula import Bound, Probability
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import Matrix, sources

MAX_HISTORY = 50_000_000  # states × steps
MAX_LISTED = 2_000_000  # states, over all the paths


@dataclass(frozen=True, eq=False, repr=False)
class Counterexample(Tabular):
    """`paths` maps each path to its probability, likeliest first. They are `complete` if they are
    enough to break the bound, which takes more than the bound `allows`.
    """

    formula: str
    paths: dict[tuple[Hashable, ...], float]
    allows: float
    complete: bool

    @property
    def probability(self) -> float:
        return math.fsum(self.paths.values())

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        n, total = len(self.paths), self.probability
        found = "this path has" if n == 1 else f"these {n:,} paths have"
        caption = f"{self.formula} fails. It allows {self.allows:.6g} for paths like these, and "
        caption += f"{found} {total:.6g}."
        if not self.complete:
            caption += " It takes more of them to break it."
        totals = np.cumsum(list(self.paths.values()))
        rows = zip(map(route, self.paths), self.paths.values(), totals, strict=True)
        return caption, ["Path", "Probability", "Total so far"], rows


def route(path: Sequence[Hashable]) -> str:
    """A path in a line of text.

    >>> route("aaab")
    'a ×3 → b'
    """
    stays = ((state, len(list(same))) for state, same in groupby(path))
    words = [f"{state} ×{n}" if n > 1 else str(state) for state, n in stays]
    return " → ".join(words if len(words) <= 16 else [*words[:10], "…", *words[-4:]])


def counterexample(space: DiscreteSpace, bound: Node, most: int) -> Counterexample:
    if not isinstance(bound, Bound) or not isinstance(bound.query, Probability):
        raise FormulaError(
            f'Paths cannot break `{bound}`. Give a bound on P, such as `P<0.1 [F "crash"]`.'
        )
    if len(space.initials) > 1:  # take the first in which the bound fails
        verdicts = Result(space, bound).values.array[space.initials].astype(bool)
        space = replace(space, initials=space.initials[[verdicts.argmin()]])
    if result := Result(space, bound):
        raise ModelError(f"{result}. Only a bound that fails has a counterexample.")
    journey, allows = until_query(space, bound.path), bound.threshold
    if ">" in bound.relation:  # too few paths satisfy it, so too many do not
        journey, allows = journey.opposite(), 1 - allows
    needed = allows * (1 + 1e-12 if "=" in bound.relation else 1 - 1e-12)

    paths, total, listed = {}, 0.0, 0
    for path, p in likeliest_paths(space.matrix, journey, space.initial, most):
        paths[tuple(space.states[i] for i in path)] = p
        if (total := total + p) >= needed or (listed := listed + len(path)) > MAX_LISTED:
            break
    return Counterexample(str(bound), paths, allows, total >= needed)


def likeliest_paths(
    P: Matrix, journey: UntilQuery, start: int, most: int = MAX_LISTED
) -> Iterator[tuple[list[int], float]]:
    """Up to `most` paths that complete a journey, each cut off where its success is certain."""
    guide, order, tolls = _Guide(P, journey), count(), -np.log(P.data)
    # Each item is a way to leave a known path: its first `shared` states, and then `state`.
    queue, worst = [(guide.costs(0).item(start), next(order), [start], 0, start, 0.0)], math.inf
    for wanted in range(min(most, MAX_LISTED), 0, -1):
        if not queue or queue[0][0] == math.inf:
            return
        _, _, earlier, shared, state, spent = heapq.heappop(queue)
        path = [*earlier[:shared], state]
        while (best := guide.next(path[-1], len(path) - 1)) >= 0:
            entries = slice(P.indptr.item(path[-1]), P.indptr.item(path[-1] + 1))
            targets, costs = P.indices[entries], spent + tolls[entries]
            wholes = costs + guide.costs(len(path))[targets]
            ways = zip(targets.tolist(), costs.tolist(), wholes.tolist(), strict=True)
            for target, cost, whole in ways:
                if target == best:
                    spent = cost
                elif whole < worst:
                    heapq.heappush(queue, (whole, next(order), path, len(path), target, cost))
            path.append(best)
            if len(queue) > 2 * wanted + 1_000:  # the worse ways would never have their turn
                queue = heapq.nsmallest(wanted, queue)
                worst = queue[-1][0]
        yield path, math.prod(P[path[:-1], path[1:]].tolist()) if len(path) > 1 else 1.0


class _Guide:
    """The best way on from each state at each step. A path's cost is −log of its probability."""

    def __init__(self, P: Matrix, journey: UntilQuery) -> None:
        self.journey, n, origin, costs = journey, P.shape[0], sources(P), -np.log(P.data)
        _require_room(journey.wait * n)
        won = journey.decided(P)
        if journey.endless:
            usable = (journey.through & ~won)[origin]
            steps = costs[usable] + 1e-300, (P.indices[usable], origin[usable])
            best = dijkstra(
                sparse.csr_array(steps, P.shape),
                indices=np.flatnonzero(won),
                min_only=True,
                return_predecessors=True,
            )[:2]
        else:
            best = np.where(journey.at_the_end(), 0, np.inf), np.full(n, -1)

        def earlier(moving: NDArray, ended: NDArray | bool) -> tuple[NDArray, NDArray]:
            onward = costs + best[0][P.indices]
            least = np.minimum.reduceat(onward, P.indptr[:-1])
            choice = np.maximum.reduceat(
                np.where(onward == least[origin], P.indices, -1), P.indptr[:-1]
            )
            return np.where(moving, least, np.where(ended, 0, np.inf)), np.where(moving, choice, -1)

        # Once the costs stop changing, the last guide serves for all the steps before it.
        self.late = [best]
        self.early: list[tuple[NDArray, NDArray]] = []
        for _ in range(0 if journey.endless else int(journey.length)):
            later, best = best, earlier(journey.through & ~won, won)
            if len(self.late) > 1 and (best[0] == later[0]).all() and not journey.survive:
                break
            self.late.append(best)
            _require_room((journey.wait + len(self.late)) * n)
        best = self.late[-1]
        for _ in range(int(journey.wait)):
            self.early.append(best := earlier(journey.before, journey.escape))

    def _at(self, step: int) -> tuple[NDArray, NDArray]:
        if step < self.journey.wait:
            return self.early[-1 - step]
        return self.late[
            int(min(self.journey.wait + self.journey.length - step, len(self.late) - 1))
        ]

    def costs(self, step: int) -> NDArray:
        return self._at(step)[0]

    def next(self, state: int, step: int) -> int:
        """The best next state, or a negative number where the path ends."""
        return self._at(step)[1].item(state)


def _require_room(size: float) -> None:
    if size > MAX_HISTORY:
        raise LimitError(
            "For a counterexample, the window's steps times the chain's states must be at most "
            f"{MAX_HISTORY:,}. Shorten the window, or leave it out."
        )
