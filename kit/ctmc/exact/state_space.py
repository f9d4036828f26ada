"""Listing the states that a reaction network can reach, as far as an exact answer needs them."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from kit.ctmc.reactions import fault
from kit.ctmc.textbook import require_untimed
from kit.errors import LimitError, ModelError
from kit.expr import Node, Truth
from kit.expr.evaluation import as_function
from kit.markov import ContinuousSpace
from kit.markov.solvers.graph_analysis import States, Vector
from kit.markov.solvers.uniformisation import Uniformisation
from kit.markov.states import Named
from kit.progress import OVERHEAD

if TYPE_CHECKING:
    from kit.ctmc.network import ReactionNetwork

MAX_STATES = 1_000_000
MAX_COUNTS = 20_000_000  # states × species
MAX_ROUNDS = 20_000  # of the search; a single count with no ceiling meets this first
MAX_WORK = 1e10  # steps × transitions

ANYWHERE = Truth(True)


class StateSearch:
    """A breadth-first search that can be taken further. It leaves only states where `onward` holds.

    The `edge` is the states that it has found and has yet to leave. An `effort` below 1 lowers
    the limits.
    """

    def __init__(
        self,
        model: "ReactionNetwork",
        values: Mapping[str, Any],
        onward: Node = ANYWHERE,
        effort: float = 1,
    ) -> None:
        require_untimed(model, "An exact answer")
        self.model, self.values, self.effort = model, values, effort
        rounding = model.rounding
        self._onward = as_function(rounding.guarded(onward))
        self._rates = [as_function(rounding.rate(reaction.rate)) for reaction in model.reactions]
        column = {name: i for i, name in enumerate(model.species)}
        self._changes = np.zeros((len(model.reactions), len(column)), dtype=np.int64)
        for row, reaction in zip(self._changes, model.reactions, strict=True):
            row[[column[name] for name in reaction.change]] = list(reaction.change.values())
        self._moves = np.array([any(reaction.change.values()) for reaction in model.reactions])
        self._floor = np.array([-np.inf if s in model.unlimited else 0 for s in model.species])
        self._numbers: dict[bytes, int] = defaultdict(count().__next__)
        self._counts = np.empty((256, len(model.species)), dtype=np.int64)
        self._edge = np.zeros(256, dtype=bool)
        self._entries = [(np.empty(0), np.empty(0, np.int32), np.empty(0, np.int32))]
        self._rounds, self._fastest = 0, 0.0
        with np.errstate(all="ignore"):
            self._enter(np.array([[values[name] for name in model.species]], dtype=np.int64))

    def __len__(self) -> int:
        return len(self._numbers)

    @property
    def counts(self) -> NDArray[np.int64]:
        """(states, species). The initial state is first."""
        return self._counts[: len(self)]

    @property
    def edge(self) -> States:
        return self._edge[: len(self)].copy()

    def space(self) -> ContinuousSpace:
        """The states found so far, known by their numbers. Those not yet left have empty rows."""
        data, rows, columns = map(np.concatenate, zip(*self._entries, strict=True))
        self._entries = [(data, rows, columns)]
        matrix = sparse.csr_array((data, (rows, columns)), shape=(len(self), len(self)))
        return ContinuousSpace(
            matrix, range(len(self)), np.array([0]), variables=self._variables(self.counts)
        )

    def everything(self) -> ContinuousSpace:
        """All the states, each named by its counts."""
        self.grow(self.edge)
        return replace(self.space(), states=Named(map(tuple, self.counts.tolist())))

    def begin(self, time: float) -> None:
        """Go as far as costs little, for a question about the given time."""
        self.grow(self.edge, 20_000 * self.effort, 256, 2_000 / max(time, 1e-300))

    def follow(self, lost: Vector, allowed: float) -> None:
        """Double the search, from the states on the edge that keep `lost` above `allowed`."""
        wanted = self.edge & (lost >= min(allowed / 10 / self.edge.sum(), lost[self.edge].max()))
        self.grow(wanted, 2 * len(self), pace=0)

    def grow(
        self, wanted: States, size: float = math.inf, rounds: float = math.inf, pace: float = np.inf
    ) -> None:
        """Leave the `wanted` states. Then go on, until there are `size` or `rounds` have passed.

        One fast state makes the whole chain slow to solve. So the search goes on only through
        those left at less than `pace`, or than twice the pace of the ones that it needed.
        """
        batch, waiting = 2**21 // self._changes.size + 1, np.flatnonzero(wanted)
        rounds += self._rounds
        with np.errstate(all="ignore"):
            old = len(self)
            for first in range(0, len(waiting), batch):
                self._leave(waiting[first : first + batch], math.inf)
            pace = max(pace, 2 * self._fastest)
            while old < len(self) < size and self._rounds < rounds:
                first, old = old, min(old + batch, len(self))
                self._leave(first + self._edge[first:old].nonzero()[0], pace)

    def require_quick(self, clock: Uniformisation, time: float, spare: int = 0) -> None:
        """Refuse a sum that would take minutes, with `spare` steps beyond those expected."""
        steps, most = clock.rate * time + spare, MAX_WORK * self.effort
        if steps * (clock.P.nnz + OVERHEAD) > most:
            raise LimitError(
                f"The exact answer needs at least {steps:,.0f} steps over {len(self):,} states, "
                f"which is past the limit of {most:.0e} steps × transitions. "
                "Shorten the time, or simulate with statistical.estimate."
            )

    def _variables(self, counts: NDArray[np.int64]) -> dict[str, Any]:
        return {**self.values, **dict(zip(self.model.species, counts.T * 1.0, strict=True))}

    def _leave(self, states: NDArray[np.intp], pace: float) -> None:
        self._require_room()
        counts = self._counts[states]
        here, rates = self._variables(counts), np.empty((len(counts), len(self._rates)))
        for j, rate in enumerate(self._rates):
            rates[:, j] = rate(here)
        if not (rates.min(initial=0) >= 0 and rates.sum() < np.inf):
            sound = (rates >= 0).all(axis=1) & (rates.sum(axis=1) < np.inf)
            raise self._fault(counts[sound.argmin()])
        rates *= self._moves
        exits = rates.sum(axis=1)
        slow = exits <= pace
        source, fired = (rates * slow[:, None]).nonzero()
        self._edge[states] = ~slow
        self._fastest = exits.max(where=slow, initial=self._fastest)
        entered = self._enter(counts[source] + self._changes[fired])
        self._entries.append((rates[source, fired], states[source].astype(np.int32), entered))

    def _enter(self, counts: NDArray[np.int64]) -> NDArray[np.int32]:
        """Each state's number. New states get the next ones."""
        old, keys = len(self), counts.view(f"V{8 * counts.shape[1]}").ravel().tolist()
        numbers = np.fromiter(map(self._numbers.__getitem__, keys), np.int32, len(keys))
        if (size := len(self)) > len(self._edge):
            self._counts = np.resize(self._counts, (2 * size, counts.shape[1]))
            self._edge = np.resize(self._edge, 2 * size)
        self._counts[numbers] = counts
        new = self._counts[old:size]
        if (below := new < self._floor).any():
            raise self._fault(new[below.any(axis=1).argmax()])
        self._edge[old:size] = self._onward(self._variables(new))
        return numbers

    def _fault(self, counts: NDArray[np.int64]) -> ModelError:
        state = dict(zip(self.model.species, counts.tolist(), strict=True))
        return fault(self.model.reactions, self.model.limited, {**self.values, **state})

    def _require_room(self) -> None:
        self._rounds += 1
        states = self.effort * min(MAX_STATES, MAX_COUNTS // len(self.model.species))
        rounds = self.effort**0.5 * MAX_ROUNDS
        if len(self) > states or self._rounds > rounds:
            growth = self.counts.max(axis=0) - self.counts[0]
            raise LimitError(
                f"The network has too many states for an exact answer: the limits are "
                f"{states:,.0f} states and {rounds:,.0f} rounds of search, and "
                f"{self.model.species[growth.argmax()]} had grown by {growth.max():,}. "
                "Simulate with statistical.estimate."
            )
