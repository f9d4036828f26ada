"""The value of an expression, found by walking its tree."""

from collections.abc import Callable, Mapping
from functools import cache
from operator import itemgetter
from typing import Any

import numpy as np

from kit.expr.operators import OPERATORS
from kit.expr.rounding import Rounding
from kit.expr.tree import Apply, Name, Node, Number, Truth, require_names

Function = Callable[[Mapping[str, Any]], Any]


def evaluate(
    tree: Node,
    values: Mapping[str, Any],
    *,
    number: Callable[[float], Any] = np.float64,
    other: Callable[[Node], Any] | None = None,
) -> Any:
    """Evaluate `tree` with the names in `values`, which may be arrays.

    `number` chooses the arithmetic: floating point, fractions or intervals. `other` gives the
    value of the nodes that a logic has added. Floating-point faults give NaN or infinity, and
    rounding decides no comparison.

    >>> from kit.expr import parse
    >>> evaluate(parse("k * x ^ 2"), {"k": 0.5, "x": np.arange(3)}).tolist()
    [0.0, 0.5, 2.0]
    """
    try:
        with np.errstate(all="ignore"):
            guarded = rounding_of(values).guarded(tree) if number is np.float64 else tree
            return as_function(guarded, number, other)(values)
    except KeyError:
        require_names(tree, values, "name")
        raise


def evaluate_to_keep(tree: Node, values: Mapping[str, Any]) -> Any:
    """The value of a number that is given a name, and may be compared later.

    >>> from kit.expr import parse
    >>> float(evaluate_to_keep(parse("0.07 * N"), {"N": 100}))
    7.0
    """
    with np.errstate(all="ignore"):
        return as_function(rounding_of(values).stored(tree))(values)


def rounding_of(values: Mapping[str, Any]) -> Rounding:
    """The rounding for expressions in names that have these values."""
    return Rounding(cache(lambda name: all_whole(values[name])))


def all_whole(values: Any) -> bool:
    return np.asarray(values).dtype.kind in "biu" or bool(np.all(values == np.floor(values)))


def as_function(
    node: Node,
    number: Callable[[float], Any] = np.float64,
    other: Callable[[Node], Any] | None = None,
) -> Function:
    """A function from names' values to the tree's value, for a tree that is evaluated often.

    It takes the tree as it is: see `Rounding.guarded`.
    """
    match node:
        case Name(name):
            return itemgetter(name)
        case Apply(operator, arguments):
            compute = OPERATORS[operator].compute
            parts = [as_function(argument, number, other) for argument in arguments]
            if len(parts) == 2:  # most are, and a state search would feel the cost of the list
                left, right = parts
                return lambda values: compute(left(values), right(values))
            return lambda values: compute(*[part(values) for part in parts])
        case Number(value):
            constant = number(value)
        case Truth(truth):
            constant = np.bool_(truth)
        case _:
            assert other is not None
            constant = other(node)
    return lambda _values: constant
