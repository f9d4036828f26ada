"""What a chain is in either kind of time: labelled states, and transitions that may have
adjustable parameters.
"""

import copy
from collections import ChainMap
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from types import MappingProxyType
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from kit import arguments
from kit.errors import ArgumentError, ModelError, listing, no_such
from kit.expr import Node, Number, evaluate, intended
from kit.markov import states
from kit.markov.parametric import Parametric
from kit.markov.pctl.checking import Result
from kit.markov.pctl.grammar import parse
from kit.markov.solvers.graph_analysis import Matrix, sources
from kit.markov.spaces import Entries, Space

State = Hashable
S = TypeVar("S", bound=Space)

EXAMPLE = '{"p": 0.1}'


class Source(Protocol):
    """The model that a chain was built from."""

    def formulas(self, rows: NDArray[np.intp]) -> Mapping[tuple[int, int], Node]:
        """The transitions that leave `rows`, before any rounding."""

    def text(self, chain: "Chain") -> str | None:
        """The text with the chain's parameters filled in, if it still describes the chain."""


class Chain(Generic[S]):
    """`frame` has everything but the transitions that are in `parametric`."""

    KIND = "chain"

    frame: S
    parametric: Parametric
    parameters: Mapping[str, Any]  # None, for one that has no value yet
    source: Source | None

    @classmethod
    def assemble(
        cls,
        frame: S,
        parametric: Parametric | None = None,
        parameters: Mapping[str, float | None] | None = None,
        source: Source | None = None,
    ) -> Self:
        """Make a chain from its parts. This is for readers of files."""
        chain = cls.__new__(cls)
        chain._assemble(frame, parametric or Parametric(), parameters or {}, source)
        return chain

    def _assemble(
        self, frame: S, parametric: Parametric, parameters: Mapping[str, Any], source: Source | None
    ) -> None:
        starts = np.zeros(len(frame.states), dtype=bool)
        starts[frame.initials] = True
        labels: Any = frame.labels
        self.frame = replace(frame, labels=ChainMap(labels, {"init": starts}))
        self.parametric, self.source = parametric, source
        self._set(parameters)

    def _set(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = MappingProxyType(dict(parameters))
        self.__dict__.pop("space", None)
        if None not in parameters.values():
            _ = self.space  # so that a mistake is found now

    @cached_property
    def space(self) -> S:
        """The states and the transition matrix, at the present parameters."""
        for name in (name for name, value in self.parameters.items() if value is None):
            raise ModelError(
                f"The parameter {name} has no value. Give it one with "
                f'parameters={{"{name}": 0.5}}, when you load the model or check it.'
            )
        P = self.frame.matrix
        if self.parametric.distinct:
            P = P + self.parametric.matrix(self.parameters, len(self.states))
        P = self._validated(P)
        exact = {name: intended(value) for name, value in self.parameters.items()}
        return replace(self.frame, matrix=P, written=(P, self.written(exact, intended)))

    def _validated(self, P: Matrix) -> Matrix:
        raise NotImplementedError

    def _require(self, P: Matrix, sound: NDArray[np.bool_], what: str, rule: str) -> None:
        if not sound.all():
            k = int(sound.argmin())
            source, target = self.states[sources(P).item(k)], self.states[P.indices.item(k)]
            raise ModelError(
                f"The {what} of {source!r} → {target!r} is {P.data[k]:.12g}{self._at()}. {rule}"
            )

    def written(self, values: Mapping[str, Any], number: Callable[[float], Any]) -> Entries:
        """The transitions before any rounding, in the arithmetic of `values` and `number`."""
        return partial(_entries, self.frame.matrix, self.parametric, self.source, values, number)

    @property
    def states(self) -> Sequence[State]:
        return self.frame.states

    @property
    def initial(self) -> State:
        return self.states[self.frame.initial]

    @property
    def labels(self) -> dict[str, list[State]]:
        masks = ((name, self.frame.labels[name]) for name in self.label_names)
        return {
            name: [self.states[i] for i in np.flatnonzero(mask).tolist()] for name, mask in masks
        }

    @property
    def label_names(self) -> list[str]:
        labels: Any = self.frame.labels
        while isinstance(labels, ChainMap):  # the built-in ones stand behind the model's own
            labels = labels.maps[0]
        return list(labels)

    @property
    def transitions(self) -> dict[State, dict[State, float]]:
        """Each state's possible next states, with their numbers at the present parameters."""
        names, P = list(self.states), self.space.matrix.tocoo()
        rows: dict[State, dict[State, float]] = {state: {} for state in names}
        for source, target, p in zip(P.row.tolist(), P.col.tolist(), P.data.tolist(), strict=True):
            rows[names[source]][names[target]] = p
        return rows

    @cached_property
    def formulas(self) -> Mapping[tuple[State, State], Node]:
        """The transitions that depend on the parameters."""
        names, found = self.states, self.parametric.formulas()
        return MappingProxyType({(names[s], names[t]): f for (s, t), f in found.items()})

    def number(self, state: State, place: str = "In the chain") -> int:
        """A state's position in `states`, which is its row in `space.matrix`."""
        return states.number(self.states, state, place)

    def with_parameters(self, parameters: Mapping[str, float] | None) -> Self:
        """The same chain with new values for some of its parameters."""
        for name in (changes := arguments.parameters(parameters, EXAMPLE)):
            if name not in self.parameters:
                raise ArgumentError(no_such("parameter", name, self.parameters))
        if not changes:
            return self
        chain = copy.copy(self)
        chain._set({**self.parameters, **changes})
        return chain

    def with_matrix(self, matrix: Matrix) -> Self:
        """The same states, labels and rewards with other transitions, and no parameters."""
        labels: Any = self.frame.labels
        return self.assemble(replace(self.frame, matrix=matrix, labels=labels.maps[0]))

    def starting_in(self, state: State) -> Self:
        """The same chain with `state` as its only initial state."""
        chain, start = copy.copy(self), self.number(state, "The initial state")
        here = np.arange(len(self.states)) == start
        labels: Any = self.frame.labels
        changes: Any = {
            "initials": np.array([start]),
            "labels": ChainMap(labels.maps[0], {"init": here}),
        }
        chain.frame = replace(self.frame, **changes)
        if "space" in vars(self):
            chain.space = replace(self.space, **changes)
        return chain

    def check(self, formula: str, *, parameters: Mapping[str, float] | None = None) -> Result:
        """Answer a property, such as `P=? [F "done"]` or `P>0.9 ["safe" U<=5 "done"]`."""
        space = self.with_parameters(parameters).space
        return Result(space, parse(formula, space))

    def _at(self) -> str:
        values = ", ".join(
            f"{name} = {'?' if value is None else f'{value:.6g}'}"
            for name, value in self.parameters.items()
        )
        return f" at {values}" if values else ""

    def __repr__(self) -> str:
        open_ = None in self.parameters.values()
        size = (
            self.frame.matrix.nnz + len(self.parametric.which) if open_ else self.space.matrix.nnz
        )
        starts = len(self.frame.initials)
        return (
            f"A {self.KIND} of {len(self.states):,} states and {size:,} transitions{self._at()}, "
            f"starting in {f'any of {starts:,} states' if starts > 1 else repr(self.initial)}"
            + (f", with the labels {listing(self.label_names)}" if self.label_names else "")
        )


def _entries(
    fixed: Matrix,
    parametric: Parametric,
    source: Source | None,
    values: Mapping[str, Any],
    number: Callable[[float], Any],
    rows: NDArray[np.intp],
) -> dict[tuple[int, int], Any]:
    if source:
        formulas = source.formulas(rows)
    else:
        some = fixed[rows].tocoo()
        pairs = zip(rows[some.row].tolist(), some.col.tolist(), strict=True)
        formulas = dict(zip(pairs, map(Number, some.data.tolist()), strict=True))
        formulas |= parametric.formulas(rows)
    value = cache(lambda formula: evaluate(formula, values, number=number))
    return {pair: value(formula) for pair, formula in formulas.items()}
