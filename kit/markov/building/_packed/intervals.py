"""The interval to which a conjunction confines each variable, as `x>2 & x<=5` does to [3, 5]."""

import math
from collections.abc import Mapping

from kit.expr import Apply, Flag, Name, Node, Number, Truth
from kit.expr.operators import MIRRORED
from kit.expr.tree import operands
from kit.markov.building.model import StateVariable

RELATIONS = {"==", "<", "<=", ">", ">="}

Intervals = dict[str, tuple[int, int]]  # each variable's least and greatest value


def intervals_of(
    condition: Node, variables: Mapping[str, StateVariable]
) -> tuple[Intervals | None, list[Node]]:
    """Split `x=1 & !b & y>2 & x<y` into intervals for x, b and y, and the other conjunct, `x<y`.

    The intervals are None if the condition can never hold.
    """
    intervals: Intervals = {}
    others = []
    for conjunct in operands(condition, "&"):
        if isinstance(conjunct, Truth):
            if not conjunct.value:
                return None, []
        elif comparison := _as_comparison(conjunct):
            name, relation, value = comparison
            least, most = intervals.get(name, (variables[name].low, variables[name].high))
            if "<" not in relation:
                least = max(least, math.floor(value) + 1 if relation == ">" else math.ceil(value))
            if ">" not in relation:
                most = min(most, math.ceil(value) - 1 if relation == "<" else math.floor(value))
            if least > most:
                return None, []
            intervals[name] = least, most
        else:
            others.append(conjunct)
    return intervals, others


def _as_comparison(condition: Node) -> tuple[str, str, float] | None:
    """The variable, the relation and the number, if the condition only compares those two."""
    match condition:
        case Flag(name):
            return name, "==", 1
        case Apply("!", (Flag(name),)):
            return name, "==", 0
        case Apply(relation, (Number() as number, Name() as variable)) if relation in RELATIONS:
            return _as_comparison(Apply(MIRRORED[relation], (variable, number)))
        case Apply(relation, (Name(name), Number(value) | Truth(value))) if relation in RELATIONS:
            return (name, relation, value) if math.isfinite(value) else None
    return None
