"""Checking a property of a reaction network, listing no more states than the answer needs."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from kit import markov
from kit.ctmc.exact.finite_state_projection import Bracket, brackets
from kit.ctmc.exact.state_space import ANYWHERE, StateSearch
from kit.errors import FormulaError, LimitError
from kit.expr import Apply, Node, evaluate, walk
from kit.expr.operators import OPERATORS
from kit.markov.pctl import formula as nodes
from kit.markov.pctl.checking import Result, decided, until_query
from kit.markov.pctl.formula import Bound, Filter, Probability, Query
from kit.markov.pctl.thresholds import CLOSE, ThresholdQuery
from kit.markov.states import ByState

if TYPE_CHECKING:
    from kit.ctmc.network import ReactionNetwork

Searcher = Callable[..., StateSearch]  # starts a search that goes on where the given formula holds


def check(model: "ReactionNetwork", text: str, values: Mapping[str, Any]) -> Result:
    searcher = partial(StateSearch, model, values)
    start = searcher().space()
    names = {**start.variables, **dict.fromkeys(model.rules, np.zeros(1))}
    formula = markov.parse(text, replace(start, variables=names))
    for node in walk(formula):
        if isinstance(node, nodes.ExpectedReward | nodes.Label):
            raise FormulaError(
                f"`{node}` needs a reward or a label, and a reaction network has neither. Write "
                "a condition on the counts, or for a mean count use the model's distribution."
            )
    if not all(map(_about_the_start, walk(formula))):
        return _everywhere(searcher, model.expand(formula))
    return _FromTheStart(searcher, values, formula, model.expand(formula))


def _about_the_start(node: Node) -> bool:
    """Whether the node needs no answers from other states, as a `P` inside a `P` does."""
    if isinstance(node, Probability):
        return not any(isinstance(part, Query | Filter) for part in walk(node.path))
    return not isinstance(node, Query | Filter)


def _everywhere(searcher: Searcher, formula: Node) -> Result:
    try:
        space = searcher().everything()
    except LimitError as error:
        raise LimitError(
            f"{error} `S`, `filter`, `.values` and one `P` inside another need every state; "
            "the `.value` of a plain `P` may need far fewer."
        ) from None
    return Result(space, formula)


class _FromTheStart(Result):
    """An answer for the initial state. The others are listed only if their `values` are wanted."""

    def __init__(
        self, searcher: Searcher, start: Mapping[str, Any], written: Node, formula: Node
    ) -> None:
        self._searcher, self._formula, self._expanded = searcher, written, formula

        def logic(node: Node) -> Any:
            if isinstance(node, Bound):
                self._chance = _Chance(searcher, node.path)
                return np.bool_(self._chance.verdict(node))
            assert isinstance(node, Probability)
            return np.float64(_Chance(searcher, node.path).value())

        self._at_start = np.broadcast_to(evaluate(formula, start, other=logic), 1)

    @cached_property
    def _number(self) -> float | None:
        if not isinstance(self._formula, Bound):
            return self._at_start.item()
        with suppress(LimitError):  # a verdict can be within reach when the probability is not
            return self._chance.value()
        return None

    @cached_property
    def values(self) -> ByState:
        return _everywhere(self._searcher, self._expanded).values


class _Chance:
    """The probability of one path formula, narrowed down as far as has been asked."""

    def __init__(self, searcher: Searcher, path: Node) -> None:
        inner = path
        while isinstance(inner, nodes.Not):
            inner = inner.path
        self._path, search = path, searcher(_undecided(inner))
        if isinstance(inner, nodes.NextFormula):  # which is about one jump, whenever it comes
            search.grow(search.edge, size=0)
            space, nowhere = search.space(), np.zeros(len(search), dtype=bool)
            self._bracket = Bracket(search, space.jumps, until_query(space, path), nowhere)
        else:
            self._brackets = brackets(search, lambda space: until_query(space, path))
            self._bracket = next(self._brackets)

    def value(self) -> float:
        while not self._bracket.tight:
            self._narrow()
        return self._bracket.low

    def verdict(self, bound: Bound) -> bool:
        while (found := self._agreed(bound)) is None:
            self._narrow()
        return found

    def _agreed(self, bound: Bound) -> bool | None:
        """The verdict, if it is the same whatever becomes of the paths that meet the edge."""
        now, compare = self._bracket, OPERATORS[bound.relation].compute
        if not bound.on_the_graph:
            least, most = now.low * (1 - CLOSE), (now.low + now.lost) * (1 + CLOSE)
            if not least <= bound.threshold <= most:
                return compare(now.low, bound.threshold)
            if not now.tight:
                return None
        start = np.arange(len(now.edge)) == 0
        ends = (ThresholdQuery(now.space, now.ending(well=well)) for well in (False, True))
        worst, best = (question.verdicts(bound, start)[0] for question in ends)
        if bound.on_the_graph and worst != best:
            return None
        return bool(decided(bound, np.array([worst if worst == best else None]))[0])

    def _narrow(self) -> None:
        known = self._bracket.low, min(self._bracket.low + self._bracket.lost, 1)
        try:
            narrower = next(self._brackets)
            _ = narrower.low
        except LimitError as error:
            raise LimitError(
                f"{error} So far, the chance of `{self._path}` is known to lie between "
                f"{known[0]:.10g} and {known[1]:.10g}."
            ) from None
        self._bracket = narrower


def _undecided(path: Node) -> Node:
    """The states in which a path may be, with its verdict still open."""
    match path:
        case nodes.UntilFormula(left, window, right):
            return left if window.start else Apply("&", (left, Apply("!", (right,))))
        case nodes.EventuallyFormula(window, body) if not window.start:
            return Apply("!", (body,))
        case nodes.AlwaysFormula(window, body) if not window.start:
            return body
    return ANYWHERE
