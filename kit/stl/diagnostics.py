"""Trace diagnostics: the facts about a formula's parts that settle it at one moment.

An operator that needs one witness, as a true `F` does, is explained by its earliest. One that needs
its whole interval, as a true `G` does, is explained by that interval.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from kit.expr import Apply, Node
from kit.expr.operators import OPERATORS
from kit.stl.formula import Always, Eventually, Temporal, Until, is_connective
from kit.stl.recording import Recording
from kit.stl.step_functions import StepFunction
from kit.stl.time_grid import FAR_CELL, is_open


@dataclass(frozen=True)
class Fact:
    """`formula` has the value `truth` in every cell from `first` to `last`."""

    formula: Node
    truth: bool | None
    first: int
    last: int
    note: str = ""


def parts(formula: Node) -> tuple[Node, ...]:
    """The formulas that this one is made of. A comparison has none."""
    return formula.children if isinstance(formula, Temporal) or is_connective(formula) else ()


def truth_of(least: float, most: float) -> bool | None:
    """The truth value that lies between these bounds, or None if they leave it open."""
    return bool(least > 0) if least == most else None


@dataclass(frozen=True)
class Diagnostics:
    """Finds the causes of facts, given when every subformula holds."""

    recording: Recording
    truths: Mapping[Node, StepFunction]

    def fact(self, formula: Node, cell: int, note: str = "") -> Fact:
        truth = truth_of(*self.truths[formula].at(np.array([cell]))[:, 0])
        return Fact(formula, truth, cell, cell, note)

    def with_causes(self, fact: Fact) -> Iterator[Fact]:
        """The fact, and what lies behind it for as long as that concerns single moments."""
        yield fact
        if fact.truth is not None and fact.first == fact.last:
            for cause in self._causes(fact.formula, fact.truth, fact.first):
                yield from self.with_causes(cause)

    def window(self, operator: Temporal, now: int) -> tuple[int, int]:
        """The first and the last cell that the operator searches."""
        grid = self.recording.grid
        horizon = self.recording.horizon or 0
        last = horizon if operator.end == math.inf else now + grid.length(operator.end)
        return min(now + grid.length(operator.start), FAR_CELL), min(last, FAR_CELL)

    def _causes(self, formula: Node, truth: bool, now: int) -> list[Fact]:
        if isinstance(formula, Apply) and parts(formula):
            return _sufficient(formula, truth, [self.fact(part, now) for part in parts(formula)])
        if not isinstance(formula, Temporal):
            return []
        opens, closes = self.window(formula, now)
        if opens > closes:
            return []
        if isinstance(formula, Until):
            return self._until(formula, truth, now, opens, closes)
        assert isinstance(formula, Eventually | Always)
        if truth == isinstance(formula, Always):  # a true G, or a false F
            return [Fact(formula.body, truth, opens, closes)]
        return [self.fact(formula.body, self._first(formula.body, truth, opens))]

    def _until(self, until: Until, truth: bool, now: int, opens: int, closes: int) -> list[Fact]:
        left, right = until.left, until.right
        if truth:
            witness = self._first(right, True, opens)
            last = witness if is_open(witness) else witness - 1  # some of an open cell comes first
            before = [Fact(left, True, now, last)] if witness > now else []
            return [*before, self.fact(right, witness)]
        violation = self._first(left, False, now)
        # The last chance for `right` is the moment at which `left` fails.
        last = min(violation - 1 if is_open(violation) and violation > now else violation, closes)
        if last < opens:
            return [self.fact(left, violation, "too soon")]
        stop = [self.fact(left, violation)] if last < closes else []
        return [Fact(right, False, opens, last), *stop]

    def _first(self, formula: Node, truth: bool, start: int) -> int:
        """The first cell from `start` on in which the formula surely has this value."""
        steps = self.truths[formula].ahead(start)
        found = steps.starts[steps.values[0] > 0 if truth else steps.values[1] < 0]
        return start + int(found[0]) if len(found) else 2 * FAR_CELL  # after every window


def _sufficient(connective: Apply, truth: bool, facts: list[Fact]) -> list[Fact]:
    """The facts that are left when those that make no difference are dropped, last first."""
    compute = OPERATORS[connective.operator].compute
    either = [False, True]
    choices = [either if fact.truth is None else [fact.truth] for fact in facts]
    for spare in reversed(range(len(facts))):
        without = choices.copy()
        without[spare] = either
        if all(compute(*values) == truth for values in product(*without)):
            choices = without
    return [fact for fact, choice in zip(facts, choices, strict=True) if choice != either]
