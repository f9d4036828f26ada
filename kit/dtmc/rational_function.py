"""A chain's answer as a formula in its parameters.

State elimination only adds, multiplies and divides. Given the transitions' formulas in place of
their numbers, it ends in one polynomial over another: a *rational function*.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import flint
import numpy as np

from kit import arguments
from kit.errors import ArgumentError, FormulaError, ModelError, listing
from kit.expr import evaluate, intended, walk
from kit.markov import parse
from kit.markov.pctl.checking import threshold_query
from kit.markov.pctl.formula import Bound, ExpectedReward, Filter, Query
from kit.markov.solvers.exact_arithmetic import exactly
from kit.markov.solvers.graph_analysis import Matrix

if TYPE_CHECKING:
    from kit.dtmc.chain import MarkovChain

TYPESET = 60  # terms; a longer formula is shown as text


class RationalFunction:
    """One polynomial over another, in lowest terms. Call it for its value: `f(p=0.1, q=0.2)`."""

    def __init__(self, above: Any, below: Any, names: tuple[str, ...]) -> None:
        """The two polynomials must have no common factor."""
        sign = 1 if below.leading_coefficient() > 0 else -1
        self.above, self.below, self.names = sign * above, sign * below, names

    def _like(self, value: "RationalFunction | Fraction | int") -> "RationalFunction":
        if isinstance(value, RationalFunction):
            return value
        whole = self.above.context().constant
        return RationalFunction(whole(value.numerator), whole(value.denominator), self.names)

    # Factors are cancelled before multiplying out, while the polynomials are still small.

    def __add__(self, other: Any) -> "RationalFunction":
        a, b = self, self._like(other)
        shared = a.below.gcd(b.below)
        only_a, only_b = a.below / shared, b.below / shared
        above, shared = _cancelled(a.above * only_b + b.above * only_a, shared)
        return RationalFunction(above, only_a * only_b * shared, a.names)

    def __mul__(self, other: Any) -> "RationalFunction":
        a, b = self, self._like(other)
        (p, q), (r, s) = _cancelled(a.above, b.below), _cancelled(b.above, a.below)
        return RationalFunction(p * r, q * s, a.names)

    def __truediv__(self, other: Any) -> "RationalFunction":
        if not (b := self._like(other)):
            raise ModelError("A probability divides by 0 whatever the parameters. Correct it.")
        return self * RationalFunction(b.below, b.above, b.names)

    def __pow__(self, power: "RationalFunction") -> "RationalFunction":
        k = int(power.above.leading_coefficient()) if power else 0
        return RationalFunction(self.above**k, self.below**k, self.names)

    def __neg__(self) -> "RationalFunction":
        return self * -1

    def __sub__(self, other: Any) -> "RationalFunction":
        return self + -other

    __radd__, __rmul__ = __add__, __mul__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RationalFunction | Fraction | int):
            return NotImplemented
        return (self.above, self.below) == (self._like(other).above, self._like(other).below)

    def __bool__(self) -> bool:
        return not self.above.is_zero()

    @property
    def effort(self) -> int:
        """What arithmetic on it costs, against that on a short fraction."""
        return 2 + int((len(self.above) + len(self.below)) ** 1.5 / 8)

    def __call__(self, /, *unnamed: object, **parameters: float) -> float:
        if unnamed or parameters.keys() != set(self.names):
            raise ArgumentError(f"Give a value for each of {listing(self.names)}, by name.")
        values = [intended(arguments.number(parameters[name], name)) for name in self.names]
        point = [flint.fmpq(v.numerator, v.denominator) for v in values]
        above, below = (
            sum(
                (c * math.prod(map(pow, point, powers)) for powers, c in part.terms()), flint.fmpq()
            )
            for part in (self.above, self.below)
        )
        return float(above / below) if below else math.nan

    def _parts(self, power: Callable[[str, int], str], times: str) -> list[str]:
        """The two polynomials as text, or just one if the other is a constant such as 10,000."""
        scale = int(self.below.leading_coefficient()) if self.below.is_constant() else 0
        decimal = scale and 10**12 % scale == 0

        def written(polynomial: Any) -> str:
            text = ""
            for powers, c in polynomial.terms():
                size = str(abs(c))
                if decimal:
                    whole, rest = divmod(abs(int(c)) * 10**12 // scale, 10**12)
                    size = f"{whole}.{rest:012}".rstrip("0").rstrip(".")
                letters = [
                    power(name, int(k)) for name, k in zip(self.names, powers, strict=False) if k
                ]
                factors = letters if letters and size == "1" else [size, *letters]
                text += f" {'-' if c < 0 else '+'} {times.join(factors)}"
            return re.sub("^ - ", "-", text.removeprefix(" + ")) or "0"

        return [written(self.above)] if decimal else [written(self.above), written(self.below)]

    def __repr__(self) -> str:
        parts = self._parts(lambda name, k: name if k == 1 else f"{name}^{k}", "*")
        if len(parts) == 1:
            return parts[0]
        return " / ".join(f"({part})" if re.search("[ *]", part) else part for part in parts)

    def _repr_latex_(self) -> str | None:
        if len(self.above) + len(self.below) > TYPESET:
            return None

        def power(name: str, k: int) -> str:
            letter = name if len(name) == 1 else rf"\mathit{{{name}}}"
            return letter.replace("_", r"\_") + (f"^{{{k}}}" if k > 1 else "")

        above, *below = self._parts(power, r"\,")
        return rf"$\dfrac{{{above}}}{{{below[0]}}}$" if below else f"${above}$"


def _cancelled(above: Any, below: Any) -> tuple[Any, Any]:
    common = above.gcd(below)
    return above / common, below / common


def rational_function(chain: "MarkovChain", text: str) -> RationalFunction:
    formula = parse(text, chain.frame)
    query = formula.query if isinstance(formula, Bound) else formula
    if not isinstance(query, Query) or any(map(_depends_on_numbers, list(walk(query))[1:])):
        raise FormulaError(
            f"`{formula}` has no single formula for an answer. Ask one question with no other "
            'inside it, such as `P=? [F "done"]`.'
        )
    names, moving, shape = tuple(chain.parameters), chain.parametric, chain.frame.matrix.shape
    ring = flint.fmpz_mpoly_ctx.get(("x", max(len(names), 1)), "deglex")
    one = RationalFunction(ring.constant(1), ring.constant(1), names)
    symbols: Mapping[str, Any] = {
        name: RationalFunction(ring.gen(i), one.below, names) for i, name in enumerate(names)
    }

    def number(value: float) -> RationalFunction:
        return one * intended(value)

    # Only the graph of this matrix matters. It has every transition that is not always 0.
    entries = chain.written(symbols, number)
    values = [bool(evaluate(f, symbols, number=number)) for f in moving.distinct]
    present = np.array(values, dtype=float)[moving.which]
    graph = chain.frame.matrix + Matrix((present, (moving.sources, moving.targets)), shape)
    space = replace(chain.frame, matrix=graph)
    start = np.arange(shape[0]) == space.initial
    (answer,) = exactly(
        space, threshold_query(space, query).about, start, entries=entries, number=number
    )
    if isinstance(answer, float):
        raise ModelError(f"`{query}` is infinite, whatever the parameters. Choose a surer goal.")
    return one * answer


def _depends_on_numbers(node: object) -> bool:
    if isinstance(node, Bound):
        return not node.on_the_graph or isinstance(node.query, ExpectedReward)
    return isinstance(node, Filter)
