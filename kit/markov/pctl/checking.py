"""Checking a property, from its innermost formulas outwards."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.arguments import read_only
from kit.errors import ArgumentError, FormulaError, LimitError, ModelError, no_such
from kit.expr import Kind, Node, Truth, evaluate
from kit.markov.pctl import formula as nodes
from kit.markov.pctl.formula import Bound, ExpectedReward, Filter, Query, Window
from kit.markov.pctl.thresholds import CLOSE, ThresholdQuery
from kit.markov.pctl.until import UntilQuery
from kit.markov.solvers.graph_analysis import States
from kit.markov.spaces import Reward, RewardQuery, Space
from kit.markov.states import ByState

REDUCTIONS: dict[str, Callable[[NDArray], Any]] = {
    "min": np.min,
    "max": np.max,
    "sum": np.sum,
    "count": np.sum,
    "avg": np.mean,
    "range": np.ptp,
    "forall": np.all,
    "exists": np.any,
}


class Result:
    """The answer to a property: a number for a question such as `P=?`, or else True or False."""

    def __init__(self, space: Space, formula: Node) -> None:
        self._space, self._formula = space, formula
        starts = np.zeros(len(space.states), dtype=bool)
        starts[space.initials] = True
        if isinstance(formula, Bound):
            self._question = threshold_query(space, formula.query)
            self._at_start = decided(formula, self._question.verdicts(formula, starts))
        else:
            self._answers = answers(space, formula)
            self._at_start = self._answers[starts]

    @property
    def formula(self) -> str:
        return str(self._formula)

    @property
    def value(self) -> Any:
        """The answer in the initial state, or the one that all the initial states share."""
        if (value := _common(self._at_start)) is None:
            way, other = ("forall", "exists") if self._at_start.dtype == bool else ("max", "min")
            raise ModelError(
                f"The initial states have different answers to `{self.formula}`. Combine them "
                f'with filter({way}, {self.formula}, "init"), or with {other} in place of {way}.'
            )
        return value

    @property
    def probability(self) -> float | None:
        """For `P` or `S`, with a bound or without: the probability in the initial state."""
        query = self._formula.query if isinstance(self._formula, Bound) else self._formula
        return self._number if isinstance(query, nodes.Probability | nodes.SteadyState) else None

    @property
    def _number(self) -> float | None:
        if isinstance(self._formula, Bound):
            return _common(self._question.answers[self._space.initials])
        return _common(self._at_start)

    @cached_property
    def values(self) -> ByState:
        """The answer from every state. `None` is a verdict too close to call."""
        if isinstance(self._formula, Bound):
            everywhere = np.ones(len(self._space.states), dtype=bool)
            self._answers = self._question.verdicts(self._formula, everywhere)
        return ByState(self._space.states, read_only(self._answers), self.formula, "Answer")

    def __bool__(self) -> bool:
        if self._at_start.dtype != bool:
            raise ArgumentError(f"`{self.formula}` is a number, not a verdict. Use its `.value`.")
        return self.value

    def __repr__(self) -> str:
        found, value = self._at_start, _common(self._at_start)
        if value is None:
            spread = f"is {found.min():.8g} to {found.max():.8g} over"
            spread = f"holds in {found.sum():,} of" if found.dtype == bool else spread
            return f"{self.formula} {spread} the {len(found):,} initial states"
        if not isinstance(value, bool):
            return f"{self.formula} is {value:.8g}"
        because = ""
        if isinstance(self._formula, Bound) and (number := self._number) is not None:
            what = "expected reward" if self.probability is None else "probability"
            because = f": the {what} is {number:.8g}"
        return f"{self.formula} {'holds' if value else 'fails'}{because}"


def _common(found: NDArray[Any]) -> Any:
    return (
        found.item(0) if np.allclose(found, found[0], rtol=CLOSE, atol=0, equal_nan=True) else None
    )


def decided(bound: Bound, verdicts: NDArray[Any]) -> States:
    if verdicts.dtype == object and None in verdicts:
        raise LimitError(
            f"`{bound}` is too close to call: the answer equals {bound.threshold} to nine digits, "
            "and exact arithmetic cannot be used on this model. Move the bound a little."
        )
    return verdicts.astype(bool)


def answers(space: Space, formula: Node) -> NDArray[Any]:
    """A formula's value in each state."""
    everywhere = np.ones(len(space.states), dtype=bool)

    def logic(node: Node) -> Any:
        match node:
            case nodes.Label(name):
                if name not in space.labels:
                    raise FormulaError(no_such("label", name, space.labels))
                return space.labels[name]
            case Bound():
                return decided(node, threshold_query(space, node.query).verdicts(node, everywhere))
            case Filter():
                return _filtered(space, node)
        assert isinstance(node, Query)
        return threshold_query(space, node).answers

    return np.broadcast_to(evaluate(formula, space.variables, other=logic), len(everywhere))


def threshold_query(space: Space, query: Query) -> ThresholdQuery:
    nowhere = np.zeros(len(space.states), dtype=bool)
    if isinstance(query, nodes.Probability):
        path = query.path
        while isinstance(path, nodes.Not):
            path = path.path
        journey = until_query(space, query.path)
        return ThresholdQuery(
            space.jumps if isinstance(path, nodes.NextFormula) else space, journey
        )
    if isinstance(query, nodes.SteadyState):
        return ThresholdQuery(space, RewardQuery("S", answers(space, query.body) * 1.0, nowhere))
    assert isinstance(query, ExpectedReward)
    staying, moving = _reward(space, query)
    match query.path:
        case nodes.EventuallyFormula(_, goal):
            return ThresholdQuery(space, RewardQuery("F", staying + moving, answers(space, goal)))
        case nodes.Cumulative(steps):
            length = space.span(Window(0.0, steps))[1]
            return ThresholdQuery(space, RewardQuery("C", staying + moving, nowhere, length))
        case nodes.Instant(steps):
            return ThresholdQuery(
                space, RewardQuery("I", staying, nowhere, space.span(Window(0.0, steps))[1])
            )
    return ThresholdQuery(space, RewardQuery("S", staying + moving, nowhere))


def until_query(space: Space, path: Node) -> UntilQuery:
    anywhere = answers(space, Truth(True))
    match path:
        case nodes.Not(other):
            return until_query(space, other).opposite()
        case nodes.NextFormula(body):
            goal = answers(space, body)
            return UntilQuery(anywhere, 1, ~goal, goal, 0)
        case nodes.AlwaysFormula(window, body):
            wait, length = space.span(window)
            return UntilQuery(anywhere, wait, answers(space, body), ~anywhere, length, survive=True)
        case nodes.EventuallyFormula(window, body):
            left = anywhere
        case nodes.UntilFormula(before, window, body):
            left = answers(space, before)
    (wait, length), right = space.span(window), answers(space, body)
    return UntilQuery(left, wait, left & ~right, right, length)


def _reward(space: Space, query: ExpectedReward) -> Reward:
    names, name = list(space.rewards), query.reward
    if not names:
        raise FormulaError(
            f"`{query}` needs rewards, and the model has none. Give it some, as in "
            'rewards={"steps": 1}, or with a `rewards` block in PRISM.'
        )
    if not isinstance(name, str) and 1 <= (place := 1 if name is None else name) <= len(names):
        name = names[place - 1]
    if not isinstance(name, str) or name not in names:
        raise FormulaError(no_such("reward", name, names))
    for amounts in (reward := space.rewards[name]):
        for i in np.flatnonzero(~((amounts >= 0) & (amounts < math.inf))).tolist():
            raise ModelError(
                f"The reward {name!r} is {amounts[i]:g} in the state {space.states[i]!r}. Negative "
                "and infinite rewards are not supported: keep gains and losses as two rewards."
            )
    return reward


def _filtered(space: Space, node: Filter) -> Any:
    among, operator = answers(space, node.among), node.operator
    if operator in {"print", "printall"}:
        return answers(space, node.body)
    if isinstance(node.body, Bound):
        found = decided(
            node.body, threshold_query(space, node.body.query).verdicts(node.body, among)
        )
    else:
        found = answers(space, node.body)[among]
    if (operator == "state" and len(found) != 1) or (
        not len(found) and operator not in {"sum", "count", "forall", "exists"}
    ):
        raise FormulaError(
            f"In `{node}`, {len(found):,} states satisfy `{node.among}`. Change the filter."
        )
    if operator.startswith("arg"):
        chosen = among.copy()
        chosen[among] = np.isclose(found, REDUCTIONS[operator[3:]](found), rtol=CLOSE, atol=0)
        return chosen
    value = REDUCTIONS[operator](found) if operator in REDUCTIONS else found[_first(space, among)]
    return value if node.kind() is Kind.BOOLEAN else np.float64(value)


def _first(space: Space, among: States) -> int:
    """PRISM puts states in the order of their variables' values."""
    columns = [values[among] for values in space.variables.values() if np.ndim(values)]
    return int(np.lexsort(columns[::-1])[0]) if columns and among.sum() > 1 else 0
