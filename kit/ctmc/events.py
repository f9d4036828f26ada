"""Events, which change a run when a condition comes true, and how a model may use time."""

from collections.abc import Mapping
from dataclasses import dataclass

from kit.errors import ModelError
from kit.expr import Apply, Name, Node, names, rewrite, walk
from kit.expr.operators import MIRRORED
from kit.expr.rounding import Rounding

TIME = Name("time")


@dataclass(frozen=True)
class Event:
    """Sets species or parameters at the moment when its trigger turns from false to true.

    Events that are triggered together fire one after another, in the order of the model. The last
    two fields matter only then.
    """

    name: str
    trigger: Node
    assignments: Mapping[str, Node]
    fires_at_start: bool = False  # if the trigger is already true at time 0
    persistent: bool = True  # it fires even if an earlier event makes its trigger false again
    early_values: bool = True  # its values are worked out before any earlier event fires


class TimedRounding(Rounding):
    """A run stops exactly at each deadline, so it is the deadline that must be as it was meant."""

    def guarded(self, node: Node) -> Node:
        if isinstance(node, Apply) and node.operator in MIRRORED and node.arguments[0] == TIME:
            return Apply(node.operator, (TIME, self.stored(node.arguments[1])))
        return super().guarded(node)


def with_deadlines(node: Node, place: str) -> Node:
    """Put `time` alone on the left of each comparison, and refuse any other use of it.

    Between reactions, such an expression can change only when time passes a right-hand side.

    >>> from kit.expr import parse
    >>> print(with_deadlines(parse("5 < time - t0 ? k : 0"), "a rate"))
    time > 5 + t0 ? k : 0
    """
    solved = rewrite(node, _solved)
    if sum(part == TIME for part in walk(solved)) > len(deadlines(solved)):
        raise ModelError(
            f"In {place}, `{node}` changes continuously with time, which the simulator cannot "
            "follow. Use `time` only in comparisons, as in `time >= 3` or `time < 3 ? k : 0`."
        )
    return solved


def deadlines(node: Node) -> list[Node]:
    """Everything that `time` is compared with."""
    return [
        part.arguments[1]
        for part in walk(node)
        if isinstance(part, Apply) and part.operator in MIRRORED and part.arguments[0] == TIME
    ]


def _flows(node: Node) -> bool:
    """Whether `node` mentions time outside a comparison."""
    if isinstance(node, Apply):
        return node.operator not in MIRRORED and any(map(_flows, node.arguments))
    return TIME.name in names(node)


def _solved(node: Node) -> Node:
    if not (isinstance(node, Apply) and node.operator in MIRRORED):
        return node
    sign, (left, right) = node.operator, node.arguments
    if _flows(right):
        sign, left, right = MIRRORED[sign], right, left
    while isinstance(left, Apply) and left.operator in {"+", "-"} and _flows(left):
        (a, b), adds = left.arguments, left.operator == "+"
        if _flows(a):
            left, right = a, Apply("-" if adds else "+", (right, b))
        elif adds:
            left, right = b, Apply("-", (right, a))
        else:
            sign, left, right = MIRRORED[sign], b, Apply("-", (a, right))
    return Apply(sign, (left, right)) if left == TIME else node
