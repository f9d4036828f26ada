"""Offline monitoring: a formula's value at every moment of a recorded signal, from the inside out.

One calculation gives both semantics. For robustness, each comparison starts with the margin by
which it holds. Then *not* is minus, *and* and G are minima, and *or* and F are maxima. For truth, a
comparison starts as +∞ where it holds and −∞ where it fails.

Past the end of the signal a comparison could be anything. So a formula's value has two rows, the
least and the most that it can be, and it is decided where they agree.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kit.expr import Apply, Kind, Name, Node, Number, Truth
from kit.expr.operators import OPERATORS
from kit.stl.formula import Always, Delta, Eventually, Temporal, Until
from kit.stl.recording import Recording
from kit.stl.step_functions import (
    StepFunction,
    constant,
    pointwise,
    sliding_maximum,
    union,
    until_recurrence,
)
from kit.stl.time_grid import FAR_CELL

ANYTHING = np.array([[-math.inf], [math.inf]])


def _not(a: NDArray) -> NDArray:
    return -a[::-1]


def _choice(condition: NDArray, yes: NDArray, no: NDArray) -> NDArray:
    return np.maximum(np.minimum(condition, yes), np.minimum(_not(condition), no))


CONNECTIVES: dict[str, Callable[..., NDArray]] = {
    "!": _not,
    "&": np.minimum,
    "|": np.maximum,
    "=>": lambda a, b: np.maximum(_not(a), b),
    "<=>": lambda a, b: _choice(a, b, _not(b)),
    "==": lambda a, b: _choice(a, b, _not(b)),
    "!=": lambda a, b: _choice(a, _not(b), b),
    "?": _choice,
}


@dataclass(frozen=True)
class OfflineMonitor:
    """Works out robustness if `robust` is set, and otherwise truth."""

    recording: Recording
    robust: bool
    kept: dict[Node, StepFunction] | None = None  # if given, it gets every subformula's value
    _deltas: dict[Delta, StepFunction] = field(default_factory=dict)

    def bounds(self, formula: Node, cell: int) -> tuple[float, float]:
        """The least and the most that the formula's value can be in one cell."""
        values = self.value(self.recording.rounding.guarded(formula), upto=cell).values
        least, most = values[:, -1] + 0.0  # which turns −0 into 0
        return float(least), float(most)

    def value(self, formula: Node, upto: int = FAR_CELL) -> StepFunction:
        """The least and the most that the formula's value can be, cell by cell as far as `upto`."""
        value = self._value(formula, upto).up_to(upto)
        return value if self.kept is None else self.kept.setdefault(formula, value)

    def _value(self, formula: Node, upto: int) -> StepFunction:
        match formula:
            case Truth(truth):
                value = math.inf if truth else -math.inf
                return constant(value, value)
            case Apply(operator, parts) if parts[0].kind() is Kind.NUMBER:
                compare = partial(self._compare, operator)
                return pointwise(compare, *map(self.number, parts)).merged()
            case Apply(operator, parts):
                values = (self.value(part, upto) for part in parts)
                return pointwise(CONNECTIVES[operator], *values).merged()
        assert isinstance(formula, Temporal)
        near, far = map(self.recording.grid.length, (formula.start, formula.end))
        seen = partial(self.value, upto=min(upto + far, FAR_CELL))
        match formula:
            case Eventually(body=body):
                return sliding_maximum(self._before_horizon(formula, seen(body)), near, far, upto)
            case Always(body=body):
                failing = self._before_horizon(formula, _negated(seen(body)))
                return _negated(sliding_maximum(failing, near, far, upto))
        assert isinstance(formula, Until)
        left, right = seen(formula.left), self._before_horizon(formula, seen(formula.right))
        return _until(left, right, near, far, upto)

    def number(self, term: Node) -> StepFunction:
        """The term's value, above a row that is 1 where the value is known."""
        if isinstance(term, Delta):  # which is costly, and comes again in a comparison's slack
            if term not in self._deltas:
                now = self.number(term.signal)
                before = now.behind(self.recording.grid.length(term.window))
                self._deltas[term] = pointwise(partial(_arithmetic, "-"), now, before)
            return self._deltas[term]
        match term:
            case Number(value):
                return constant(value, 1)
            case Name(name):
                return self.recording.numbers[name]
            case Apply("?", (condition, yes, no)):
                truth = replace(self, robust=False).value(condition)
                return pointwise(_chosen_number, truth, self.number(yes), self.number(no))
        assert isinstance(term, Apply)
        return pointwise(partial(_arithmetic, term.operator), *map(self.number, term.arguments))

    def _compare(self, operator: str, left: NDArray, right: NDArray) -> NDArray:
        (a, a_known), (b, b_known) = left, right
        size: NDArray | float = math.inf
        if self.robust:
            with np.errstate(all="ignore"):
                size = np.where(a == b, 0, np.abs(a - b))
            size = np.where(np.isnan(size), math.inf, size)  # no nudge mends an undefined value
        value = np.where(OPERATORS[operator].compute(a, b), size, -size)
        return np.where(np.minimum(a_known, b_known), value, ANYTHING)

    def _before_horizon(self, operator: Temporal, goal: StepFunction) -> StepFunction:
        """What the operator looks for. If its interval has no end, it stops at the horizon."""
        if operator.end < math.inf:
            return goal
        horizon = self.recording.horizon
        assert horizon is not None
        in_time = StepFunction(np.array([0, horizon + 1]), np.array([[math.inf, -math.inf]] * 2))
        return pointwise(np.minimum, goal, in_time)


def _negated(f: StepFunction) -> StepFunction:
    return pointwise(_not, f)


def _arithmetic(operator: str, *parts: NDArray) -> NDArray:
    with np.errstate(all="ignore"):
        value = OPERATORS[operator].compute(*[part[0] for part in parts])
    return np.stack([value, math.prod(part[1] for part in parts)])


def _chosen_number(truth: NDArray, yes: NDArray, no: NDArray) -> NDArray:
    value, known = np.where(truth[0] > 0, yes, no)
    return np.stack([value, known * (truth[0] == truth[1])])


def _until(left: StepFunction, right: StepFunction, near: int, far: int, upto: int) -> StepFunction:
    """a U[s,t] b  =  G[0,s) a  &  F[s,t] b  &  F[s,s] (a U b),  where the last U has no end.

    A witness inside an open cell has some of that cell before it, where `left` must hold too. So
    `right` can do without `left` only at an instant where one of them steps, or at the very start.
    """
    steps = union(left.starts, right.starts)
    instants = steps[steps % 2 == 0]
    starts = union(steps, instants + 1)
    a, b = left.at(starts), right.at(starts)
    witness = np.where(starts % 2 == 0, b, np.minimum(a, b))
    in_window = sliding_maximum(StepFunction(starts, witness).merged(), near, far, upto)
    unbroken = StepFunction(starts, until_recurrence(a, witness)).merged().ahead(near).up_to(upto)
    later = pointwise(np.minimum, in_window, unbroken)
    if near == 0:
        return pointwise(np.maximum, later, right.up_to(upto)).merged()
    before = _negated(sliding_maximum(_negated(left), 0, near - 1, upto))
    return pointwise(np.minimum, later, before).merged()
