"""Every operator and function of the expression language: its types, its meaning and its code."""

import operator
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

TIGHTEST = 12  # the binding of a name, a number or a function call
UNTIL_BINDING = 5  # that of STL's until


class Kind(Enum):
    """The two types of the language."""

    NUMBER = "a number"
    BOOLEAN = "true or false"


class Operator(NamedTuple):
    takes: tuple[Kind | None, ...]  # None: either kind, but the same one throughout
    gives: Kind | None
    compute: Callable[..., Any]
    code: str  # the same computation on single values, for the compiled simulator
    binding: int = TIGHTEST  # its precedence: higher binds tighter


N, B = Kind.NUMBER, Kind.BOOLEAN

SYMBOLS = {
    "?": Operator((B, None, None), None, np.where, "pick({0}, {1}, {2})", 0),
    "=>": Operator((B, B), B, np.less_equal, "(not {0}) | {1}", 1),
    "<=>": Operator((B, B), B, operator.eq, "{0} == {1}", 2),
    "|": Operator((B, B), B, operator.or_, "{0} | {1}", 3),
    "&": Operator((B, B), B, operator.and_, "{0} & {1}", 4),
    "!": Operator((B,), B, np.logical_not, "not {0}", 6),
    "==": Operator((None, None), B, operator.eq, "{0} == {1}", 7),
    "!=": Operator((None, None), B, operator.ne, "{0} != {1}", 7),
    "<": Operator((N, N), B, operator.lt, "{0} < {1}", 7),
    "<=": Operator((N, N), B, operator.le, "{0} <= {1}", 7),
    ">": Operator((N, N), B, operator.gt, "{0} > {1}", 7),
    ">=": Operator((N, N), B, operator.ge, "{0} >= {1}", 7),
    "+": Operator((N, N), N, operator.add, "{0} + {1}", 8),
    "-": Operator((N, N), N, operator.sub, "{0} - {1}", 8),
    "*": Operator((N, N), N, operator.mul, "{0} * {1}", 9),
    "/": Operator((N, N), N, operator.truediv, "{0} / {1}", 9),
    "negate": Operator((N,), N, operator.neg, "-{0}", 10),
    "^": Operator((N, N), N, operator.pow, "{0} ** {1}", 11),
}


def _factorial(x: Any) -> Any:
    from scipy.special import gamma  # here, because scipy is slow to load

    return np.where(x >= 0, gamma(x + 1), np.nan)[()]


# The kit's names for numpy's functions of one number.
ELEMENTARY = {name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")}
ELEMENTARY |= {f"a{name}": f"arc{name}" for name in ELEMENTARY}
ELEMENTARY |= {name: name for name in ("ceil", "exp", "floor", "log10", "sqrt", "trunc")}
ELEMENTARY |= {"ln": "log"}

FUNCTIONS = {
    name: Operator((N,), N, getattr(np, function), f"np.{function}({{0}})")
    for name, function in ELEMENTARY.items()
} | {
    "abs": Operator((N,), N, np.abs, "abs({0})"),
    "factorial": Operator((N,), N, _factorial, "pick({0} >= 0, math.gamma({0} + 1), np.nan)"),
    "log": Operator((N, N), N, lambda x, b: np.log2(x) / np.log2(b), "np.log2({0}) / np.log2({1})"),
    "max": Operator((N, N), N, np.maximum, "np.maximum({0}, {1})"),
    "min": Operator((N, N), N, np.minimum, "np.minimum({0}, {1})"),
    "mod": Operator((N, N), N, np.mod, "{0} % {1}"),
    "pow": SYMBOLS["^"]._replace(binding=TIGHTEST),
    "rem": Operator((N, N), N, np.fmod, "np.fmod({0}, {1})"),  # the sign is that of the dividend
    "round": Operator((N,), N, lambda x: np.floor(x + 0.5), "np.floor({0} + 0.5)"),
}


def _gap(a: Any, b: Any, slack: Any) -> Any:
    """a − b, or 0 if they are within the slack of each other."""
    return np.where((abs(a - b) < slack) | (a == b), 0.0, a - b)[()]  # ∞ − ∞ would be NaN


def _wrap(rest: Any, divisor: Any, slack: Any) -> Any:
    """A remainder, or 0 if it is within the slack of 0 or of its divisor."""
    return np.where((abs(rest) < slack) | (abs(divisor) - abs(rest) < slack), 0.0, rest)[()]


def _to_grid(parts: float) -> Operator:
    """Moves a number to the nearest multiple of 1 / `parts`, if that is within the slack."""

    def compute(x: Any, slack: Any) -> Any:
        nearest = np.floor(x * parts + 0.5) / parts
        return np.where(abs(x - nearest) < slack, nearest, x)[()]

    nearest = f"np.floor({{0}} * {parts} + 0.5) / {parts}"
    return Operator((N, N), N, compute, f"pick(abs({{0}} - {nearest}) < {{1}}, {nearest}, {{0}})")


# No text can name these: `rounding.py` puts them in.
GUARDS = {
    "at_most": Operator((N, N), N, np.minimum, "pick({1} < {0}, {1}, {0})"),
    "gap": Operator(
        (N, N, N), N, _gap, "pick((abs({0} - {1}) < {2}) | ({0} == {1}), 0.0, {0} - {1})"
    ),
    "wrap": Operator(
        (N, N, N), N, _wrap, "pick((abs({0}) < {2}) | (abs({1}) - abs({0}) < {2}), 0.0, {0})"
    ),
    "to_whole": _to_grid(1.0),
    "to_decimal": _to_grid(1e9),  # of nine places
}

OPERATORS = SYMBOLS | FUNCTIONS | GUARDS
CONNECTIVES = {"!", "&", "|", "=>", "<=>", "?"}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
COMPARISONS = set(MIRRORED)
