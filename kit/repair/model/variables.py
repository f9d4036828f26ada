"""What a model repair may turn: a chain's parameters, or a list of its transitions.

Either way there is a vector of settings, and some entries of the transition matrix depend on it.
Where a method takes settings or boxes, it takes one in each row.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kit import arguments
from kit.dtmc import MarkovChain
from kit.errors import ArgumentError, ModelError, no_such
from kit.markov.solvers.graph_analysis import Indices, Matrix, Vector, sources

Box = tuple[Vector, Vector]


class RepairVariables(ABC):
    entries: Indices  # where the transitions that depend on the dials are in the matrix's data
    rows: Indices | None = None  # dials with the same number here must keep their sum
    walled = False  # whether some settings in the box give no chain, even with those sums kept

    def __init__(self, chain: MarkovChain, start: Mapping[Any, float], bounds: Any) -> None:
        self.chain, self.P = chain, chain.space.matrix
        self.names, self.start = list(start), np.array(list(start.values()), dtype=float)
        self._number = {name: i for i, name in enumerate(start)}
        self.low, self.high = np.full(len(start), -np.inf), np.full(len(start), np.inf)
        for name, span in arguments.mapping(bounds, "bounds", '{"p": (0, 0.4)}').items():
            i = self.number(name, "bounds")
            self.low[i], self.high[i] = arguments.span(span, f"bounds[{name!r}]")
        nearest = self.start.clip(self.low, self.high)
        self.start_allowed = np.allclose(nearest, self.start, rtol=1e-12, atol=0)  # by `bounds`

    def number(self, name: Any, place: str) -> int:
        if name not in self._number:
            raise ArgumentError(f"In {place}: {no_such('adjustable number', name, self.names)}")
        return self._number[name]

    @cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """The states that the entries leave, and those that they enter."""
        return sources(self.P)[self.entries], self.P.indices[self.entries]

    @property
    def touches(self) -> Matrix:
        """Which dials each entry depends on, of shape (entries, dials)."""
        return self.jacobian(self.start)

    @abstractmethod
    def probabilities(self, settings: Vector) -> Vector:
        """The entries that depend on the dials."""

    @abstractmethod
    def jacobian(self, setting: Vector) -> Matrix:
        """Their derivatives at one setting, of shape (entries, dials)."""

    @abstractmethod
    def extremes(self, low: Vector, high: Vector) -> Box:
        """Limits that each of those entries keeps within while the dials stay in a box."""

    @abstractmethod
    def inner_box(self, floor: float) -> Box:
        """The box in which each transition can keep a share `floor` of its probability."""

    @abstractmethod
    def turned(self, setting: Vector) -> MarkovChain:
        """The chain that a setting stands for."""

    def balanced(self, settings: Vector, low: Vector, high: Vector) -> Vector:
        """The settings, moved within the box until they keep the sums that they must."""
        return settings.clip(low, high)

    def narrowed(self, low: Vector, high: Vector) -> Box:
        """The boxes, without the parts in which those sums cannot be kept."""
        return low, high

    def closed(self, low: Vector, high: Vector) -> Box:
        """The boxes, with any open side closed at a moderate distance."""
        near = self.start.clip(low, high)
        reach = np.maximum(abs(near), 0.5)
        return np.where(np.isinf(low), near - reach, low), np.where(
            np.isinf(high), near + reach, high
        )


class Transitions(RepairVariables):
    """Each dial is one transition's probability. They are kept in the order of the matrix."""

    rows: Indices

    def __init__(self, chain: MarkovChain, controllable: Any, bounds: Any) -> None:
        try:
            pairs = list(dict.fromkeys((source, target) for source, target in controllable))
        except (TypeError, ValueError):
            pairs = []
        if not pairs:
            raise ArgumentError('controllable must list pairs, such as [("a", "b"), ("a", "a")].')
        P = chain.space.matrix
        ends = np.array([[chain.number(s, "In controllable") for s in pair] for pair in pairs])
        entries = locate(P, *ends.T)
        for i in np.flatnonzero(entries < 0):
            raise ModelError(never_added(*pairs[i]))
        order = np.argsort(entries)
        self.entries = entries[order]
        super().__init__(chain, {pairs[i]: P.data[entries[i]] for i in order}, bounds)
        _, self._firsts, self.rows, sizes = np.unique(ends[order, 0], True, True, True)
        for i in np.flatnonzero((sizes[self.rows] == 1) & (self.start < 1)):
            raise ArgumentError(
                f"Only one transition from {self.names[i][0]!r} is controllable, and it cannot "
                "change while its row sums to 1. Add another from the same state."
            )
        for i in np.flatnonzero((self.low > 1) | (self.high <= 0)):
            raise ArgumentError(
                f"bounds[{self.names[i]!r}] holds no probability above 0. Keep it within 0 and 1."
            )
        self._total = self.sums(self.start)
        low, high = self.low.clip(min=0), self.high.clip(max=self._total)
        for i in np.flatnonzero(
            (self.sums(low) > self._total + 1e-12) | (self.sums(high) < self._total - 1e-12)
        ):
            raise ArgumentError(
                f"Within these bounds the row of {self.names[i][0]!r} cannot sum to 1. Widen them."
            )
        self.low, self.high = self.narrowed(low, np.maximum(low, high))

    def sums(self, values: Vector) -> Vector:
        """For each dial, the sum of the values in its row."""
        return np.add.reduceat(values, self._firsts, axis=-1)[..., self.rows]

    def probabilities(self, settings: Vector) -> Vector:
        return settings

    def jacobian(self, setting: Vector) -> Matrix:
        n = len(setting)
        return Matrix((np.ones(n), np.arange(n), np.arange(n + 1)), shape=(n, n))

    def extremes(self, low: Vector, high: Vector) -> Box:
        return low, high

    def inner_box(self, floor: float) -> Box:
        return (floor * self.start).clip(self.low, self.high), self.high

    def turned(self, setting: Vector) -> MarkovChain:
        P = self.P.copy()
        P.data[self.entries] = setting
        return self.chain.with_matrix(P)

    def balanced(self, settings: Vector, low: Vector, high: Vector) -> Vector:
        settings = settings.clip(low, high)
        short = self.sums(self.start - settings)
        short[abs(short) < 1e-14] = 0  # rounding must not stir a tiny probability
        room = np.where(short > 0, high - settings, settings - low)
        return (settings + short * room / (self.sums(room) + 1e-300)).clip(low, high)

    def narrowed(self, low: Vector, high: Vector) -> Box:
        spare, excess = self._total - self.sums(low), self.sums(high) - self._total
        return (high - excess - 1e-14).clip(low, high), (low + spare + 1e-14).clip(low, high)


def locate(P: Matrix, origins: Indices, targets: Indices) -> Indices:
    """Where some transitions are in the matrix's data, or −1 for one that is not there."""
    places = Matrix((np.arange(1, P.nnz + 1), P.indices, P.indptr), shape=P.shape)
    return places[origins, targets] - 1


def never_added(source: Any, target: Any) -> str:
    return (
        f"{source!r} → {target!r} has probability 0, and a repair never adds a transition. "
        "Start it at a small positive value, or keep it out of the repair."
    )
