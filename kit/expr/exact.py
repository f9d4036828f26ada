"""Constant folding in exact rational arithmetic: `1 - 0.7 - 0.3` is exactly 0."""

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any, Self

import numpy as np

from kit.expr.operators import OPERATORS
from kit.expr.tree import Apply, Name, Node, Number, Truth

MAX_BITS = 4_000  # a longer fraction is rounded,
MAX_POWER = 1_000  # and so is a higher power
RATIONAL = {"+", "-", "*", "/", "negate"}

# A float stands for a fraction with a denominator up to the first number, if it is within the
# second, relatively. A very simple one may be off by some roundings, as 1 − 0.9 is; others by none.
SIMPLE_FRACTIONS = (10**4, 1e-14), (10**7, 0)


class Exact(float):
    """A float that remembers the fraction it is a rounding of."""

    fraction: Fraction

    def __new__(cls, fraction: Fraction) -> Self:
        rounded = super().__new__(cls, fraction)
        rounded.fraction = fraction
        return rounded


def intended(value: float) -> Fraction:
    """The fraction that a float stands for: the simplest one that it is a rounding of.

    >>> intended(1 / 3), intended(1 - 0.9), intended(2.5e-12)
    (Fraction(1, 3), Fraction(1, 10), Fraction(1, 400000000000))
    """
    return value.fraction if isinstance(value, Exact) else _simplest(float(value))


@lru_cache(maxsize=4096)
def _simplest(value: float) -> Fraction:
    written = Fraction(repr(value))
    for largest, tolerance in SIMPLE_FRACTIONS:
        simple = written.limit_denominator(largest)
        if abs(float(simple) - value) <= tolerance * min(abs(value), abs(1 - value)):
            return simple
    return written


def constant(value: float | bool) -> Node:
    """The node for a number or a truth value."""
    if isinstance(value, bool | np.bool_):
        return Truth(bool(value))
    return Number(value if isinstance(value, Exact) else float(value))


def simplify(tree: Node, meanings: Mapping[str, Node]) -> Node:
    """Put the `meanings` in place of their names, and work out whatever is then constant.

    >>> from kit.expr import parse
    >>> print(simplify(parse("n > 1 ? (1 - 0.9) * x : y"), {"n": Number(2.0)}))
    0.1 * x
    """
    match tree:
        case Name(name):
            return meanings.get(name, tree)
        case Apply(operator, arguments):
            return combine(operator, *[simplify(argument, meanings) for argument in arguments])
    return tree


def combine(operator: str, *parts: Node) -> Node:
    """`operator` applied to the parts, or something simpler that means the same."""
    values = [part.value for part in parts if isinstance(part, Number | Truth)]
    shape: tuple[Any, ...] = operator, *parts
    match shape:
        case "?", Truth(truth), yes, no:
            return yes if truth else no
        case _ if len(values) == len(parts):
            return constant(_compute(operator, values))
        case ("&" | "|", Truth() as known, rest) | ("&" | "|", rest, Truth() as known):
            return rest if known.value == (operator == "&") else known
        case ("*", Number(0), _) | ("*", _, Number(0)):
            return Number(0.0)
        case "^", _, Number(0):
            return Number(1.0)
        case ("*", Number(1), rest) | ("*" | "/" | "^", rest, Number(1)):
            return rest
        case ("+", Number(0), rest) | ("+" | "-", rest, Number(0)):
            return rest
    return Apply(operator, parts)


def _compute(operator: str, values: list[float]) -> float | bool:
    compute = OPERATORS[operator].compute
    if operator in {"min", "max"}:
        return min(values) if operator == "min" else max(values)
    whole_power = operator == "^" and values[1].is_integer() and abs(values[1]) <= MAX_POWER
    if (operator in RATIONAL or whole_power) and all(map(math.isfinite, values)):
        with suppress(ZeroDivisionError, OverflowError):
            fraction = compute(*map(intended, values))
            if fraction.denominator.bit_length() < MAX_BITS:
                return Exact(fraction)
    with np.errstate(all="ignore"):
        found = compute(*[np.bool_(v) if isinstance(v, bool) else np.float64(v) for v in values])
    rounded = isinstance(found, float) and math.isfinite(found)  # as log(1000, 10) is
    return float(intended(found)) if rounded else found
