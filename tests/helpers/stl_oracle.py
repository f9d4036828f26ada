"""STL straight from its definition, in fractions: slow, and sharing no method with `kit.stl`.

Every jump and bound must be a multiple of `grain`. A formula can then change only at such
multiples, so a search of an interval need only try its ends, the multiples between them, and one
time between each neighbouring two of those.
"""

import math
from bisect import bisect_right
from fractions import Fraction
from functools import cache
from itertools import pairwise

import numpy as np

from kit.expr import Apply, Kind, Name, Number, Truth
from kit.expr.operators import OPERATORS
from kit.stl import Always, Delta, Eventually, Until


def exact(number):
    return Fraction(str(number))


class Definition:
    """The signal's last values last for ever."""

    def __init__(self, times, signals, grain, horizon=None):
        self.times, self.signals, self.grain = list(map(exact, times)), signals, exact(grain)
        self.horizon = horizon
        self.holds, self.robustness = cache(self.holds), cache(self.robustness)
        self.moments = cache(self.moments)

    def moments(self, first, last):
        if first > last:
            return []
        multiples = range(math.ceil(first / self.grain), math.floor(last / self.grain) + 1)
        marks = sorted({first, last, *(k * self.grain for k in multiples)})
        return sorted([*marks, *((a + b) / 2 for a, b in pairwise(marks))])

    def window(self, node, t):
        last = exact(self.horizon) if node.end == math.inf else t + exact(node.end)
        return self.moments(t + exact(node.start), last)

    def before(self, t, witness):
        return self.moments(t, witness)[:-1]

    def typical(self, t):
        """The middle of the grain that holds `t`, which keeps the caches small."""
        return t if t % self.grain == 0 else (t // self.grain + Fraction(1, 2)) * self.grain

    def number(self, node, t):
        match node:
            case Number(value):
                return np.float64(value)
            case Name(name):
                return np.float64(self.signals[name][bisect_right(self.times, t) - 1])
            case Delta(signal, window):
                earlier = max(t - exact(window), self.times[0])
                parts, operator = [self.number(signal, t), self.number(signal, earlier)], "-"
            case Apply("?", (condition, yes, no)):
                return self.number(yes if self.holds(condition, t) else no, t)
            case Apply(operator, arguments):
                parts = [self.number(argument, t) for argument in arguments]
        with np.errstate(all="ignore"):
            return OPERATORS[operator].compute(*parts)

    def holds(self, node, t):
        if t != self.typical(t):
            return self.holds(node, self.typical(t))
        match node:
            case Truth(value):
                return value
            case Eventually(body=body):
                return any(self.holds(body, u) for u in self.window(node, t))
            case Always(body=body):
                return all(self.holds(body, u) for u in self.window(node, t))
            case Until(left=left, right=right):
                return any(
                    self.holds(right, u) and all(self.holds(left, v) for v in self.before(t, u))
                    for u in self.window(node, t)
                )
        read = self.number if node.arguments[0].kind() is Kind.NUMBER else self.holds
        return bool(OPERATORS[node.operator].compute(*[read(part, t) for part in node.arguments]))

    def robustness(self, node, t):
        rho = self.robustness
        if t != self.typical(t):
            return rho(node, self.typical(t))
        match node:
            case Truth(value):
                return math.inf if value else -math.inf
            case Eventually(body=body):
                return max((rho(body, u) for u in self.window(node, t)), default=-math.inf)
            case Always(body=body):
                return min((rho(body, u) for u in self.window(node, t)), default=math.inf)
            case Until(left=left, right=right):
                scores = (
                    min([rho(right, u), *(rho(left, v) for v in self.before(t, u))])
                    for u in self.window(node, t)
                )
                return max(scores, default=-math.inf)
            case Apply(operator, parts) if parts[0].kind() is Kind.NUMBER:
                a, b = (float(self.number(part, t)) for part in parts)
                if math.isnan(a) or math.isnan(b):
                    return math.inf if operator == "!=" else -math.inf
                gap = 0 if a == b else a - b
                return {">": gap, "<": -gap, "=": -abs(gap), "!": abs(gap)}[operator[0]]
        match node.operator, *(rho(part, t) for part in node.arguments):
            case "!", a:
                return -a
            case "&", a, b:
                return min(a, b)
            case "|", a, b:
                return max(a, b)
            case "=>", a, b:
                return max(-a, b)
            case "<=>" | "==", a, b:
                return min(max(-a, b), max(a, -b))
            case "!=", a, b:
                return -min(max(-a, b), max(a, -b))
            case "?", condition, a, b:
                return max(min(condition, a), min(-condition, b))


def random_formula(rng, depth, *, names=("x", "y"), grain=0.1, unbounded=True):
    """A formula of any shape, whose bounds are small multiples of `grain`."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    def duration(grains):
        return float(int(grains) * exact(grain))

    def term(depth):
        match pick("name", "name", "name", "delta", "apply", "?") if depth else "name":
            case "name":
                return Name(pick(*names))
            case "delta":
                return Delta(term(depth - 1), duration(rng.integers(4)))
            case "apply":
                return Apply(pick("+", "-", "*", "/", "max"), (term(depth - 1), term(depth - 1)))
        return Apply("?", (formula(depth - 1), term(depth - 1), Number(1.0)))

    def formula(depth):
        if depth == 0 or rng.random() < 0.1:
            if rng.random() < 0.04:
                return Truth(pick(True, False))
            operator = pick("<", "<=", ">", ">=", "==", "!=")
            return Apply(operator, (term(min(depth + 1, 2)), Number(pick(0.0, 1.0, 2.0))))
        start, width = pick(0, 0, 1, 2, 3), pick(0, 1, 2, 4)
        end = math.inf if unbounded and rng.random() < 0.15 else duration(start + width)
        match pick("U", "U", "U", "F", "G", "!", "binary", "binary", "?"):
            case "U":
                return Until(duration(start), end, formula(depth - 1), formula(depth - 1))
            case "F":
                return Eventually(duration(start), end, formula(depth - 1))
            case "G":
                return Always(duration(start), end, formula(depth - 1))
            case "!":
                return Apply("!", (formula(depth - 1),))
            case "?":
                return Apply("?", tuple(formula(depth - 1) for _ in range(3)))
        operator = pick("&", "&", "|", "|", "=>", "<=>", "==", "!=")
        return Apply(operator, (formula(depth - 1), formula(depth - 1)))

    return formula(depth)
