"""The nodes that STL adds to expressions.

A trajectory is piecewise constant and right-continuous. Intervals are closed, and are measured
from the moment at which the formula is evaluated.
"""

import math
import sys
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from kit import arguments
from kit.errors import ArgumentError, FormulaError
from kit.expr import Apply, Kind, Node, Number, intended, require, rewrite, walk
from kit.expr.rounding import Error, Rounding


@dataclass(frozen=True)
class Temporal(Node):
    start: float
    end: float  # math.inf if the interval has no end

    def side_by_side(self) -> int:
        return 1

    def reaches(self, end: int) -> bool:
        return end == -1

    @property
    def binding(self) -> int:
        return 6

    @property
    def interval(self) -> str:
        if (self.start, self.end) == (0, math.inf):
            return ""
        return f"[{Number(self.start)},{Number(self.end)}]"


@dataclass(frozen=True)
class Until(Temporal):
    """`right` holds at some time in the interval, and `left` from now until just before then."""

    left: Node
    right: Node

    @property
    def binding(self) -> int:
        return 5

    def reaches(self, end: int) -> bool:
        return True

    def __str__(self) -> str:
        return f"({self.left}) U{self.interval} ({self.right})"


@dataclass(frozen=True)
class Eventually(Temporal):
    """`body` holds at some time in the interval."""

    body: Node

    def __str__(self) -> str:
        return f"F{self.interval} ({self.body})"


@dataclass(frozen=True)
class Always(Temporal):
    """`body` holds at every time in the interval."""

    body: Node

    def __str__(self) -> str:
        return f"G{self.interval} ({self.body})"


@dataclass(frozen=True)
class Delta(Node):
    """The change X(t) − X(t − window), where X(0) stands for every time before 0."""

    signal: Node
    window: float

    def kind(self) -> Kind:
        require(self.signal, Kind.NUMBER, inside=self)
        return Kind.NUMBER

    def __str__(self) -> str:
        return f"delta({self.signal}, {Number(self.window)})"


class FormulaRounding(Rounding):
    """Rounding that looks inside the temporal operators, and knows `delta` for a subtraction."""

    def guarded(self, node: Node) -> Node:
        if isinstance(node, Temporal | Delta):
            parts: dict[str, Any] = {
                key: self.guarded(part)
                for key, part in vars(node).items()
                if isinstance(part, Node)
            }
            return replace(node, **parts)
        return super().guarded(node)

    def is_whole(self, node: Node) -> bool:
        return self.is_whole(node.signal) if isinstance(node, Delta) else super().is_whole(node)

    def error(self, node: Node, depth: int) -> Error:
        if not isinstance(node, Delta) or self.is_whole(node) or depth == 0:
            return super().error(node, depth)
        roundings, inherited = self.error(node.signal, depth - 1)
        now = self.bound(node.signal, depth - 1)
        twice = Apply("*", (Number(2.0), now))
        if inherited:
            return Error(1, (Apply("-", (twice, Delta(now, node.window))),))  # now, and before
        return Error(1 + roundings, (twice,))  # which is quicker: |before| ≤ |now| + |delta|


def is_plain(node: Node) -> bool:
    """Whether the present state alone decides `node`."""
    return not any(isinstance(part, Temporal | Delta) for part in walk(node))


def fingerprint(formula: Node) -> str:
    """Text that tells formulas apart, for saved files. It has only the brackets that the order of
    the operators calls for, and none of those that are there to help a reader.
    """

    def sealed(node: Node) -> Node:
        return _Text(str(node), node.binding) if isinstance(node, Temporal) else node

    return str(rewrite(formula, sealed))


@dataclass(frozen=True)
class _Text(Node):
    text: str
    binding: int = 12

    def __str__(self) -> str:
        return self.text


def time_needed(formula: Node, *, start: float = 0.0, horizon: float | None = None) -> float:
    """The time up to which a signal that begins at `start` is sure to decide the formula."""
    if horizon is not None and arguments.number(horizon, "horizon") < start:
        raise ArgumentError(
            f"horizon={horizon:.15g} is before the signal starts, at time {start:.15g}. "
            "Give the time at which intervals with no end should stop."
        )

    def reach(node: Node, latest: Fraction) -> Fraction:
        if isinstance(node, Temporal):
            if node.end < math.inf:
                latest += intended(node.end)
            elif horizon is not None:
                latest = intended(horizon)
            else:
                raise FormulaError(
                    f"`{node}` has no last moment, so a signal might never decide it. "
                    "Give it an interval such as [0,100], or pass horizon=100."
                )
        return max((reach(child, latest) for child in node.children), default=latest)

    return float(min(reach(formula, intended(start)), Fraction(sys.float_info.max)))
