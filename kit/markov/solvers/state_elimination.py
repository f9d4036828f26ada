"""State elimination (Daws, 2004), in the form of Grassmann, Taksar and Heyman (1985).

It removes the states one after another, and sends each path through a state past it instead:

    P(u, t) ← P(u, t) + P(u, s) · P(s, t) / (the probability of leaving s)

This is slower than a sparse solver, but it never subtracts, so it loses no digits. Given fractions
it is exact, and given rational functions it gives a rational function.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError
from kit.markov.solvers._fast.elimination_order import EliminationOrder
from kit.markov.solvers.graph_analysis import Vector

MAX_WORK = 2_000_000  # exact multiplications, where one of long numbers counts as several
SHORT = 256  # bits; arithmetic on a longer fraction takes time in the square of its length

Numbers = NDArray[Any]  # floats, fractions or rational functions


class StateElimination:
    """Solves x(s) = gain(s) + Σₜ P(s, t) x(t) for the states 0 to n − 1, where x(n) = 0.

    `probabilities` are those of the transitions for which `order` was found. Self-loops are left
    out, since the probability of leaving a state is the sum of its other transitions.
    """

    def __init__(self, order: EliminationOrder, probabilities: Numbers, n: int) -> None:
        self.order = order
        # Each link ends with the probability that it had when its first end was removed. If that
        # was its source, it is the probability given that the source is left.
        self.p = p = np.zeros(len(order.source), probabilities.dtype)
        np.add.at(p, order.given, probabilities)
        self.leaving = np.zeros(n, p.dtype)
        budget = Budget()
        for states, outgoing, _, first, second, bypass in order.rounds:
            owners = order.source[outgoing]
            np.add.at(self.leaving, owners, p[outgoing])
            if p.dtype == object and not all(self.leaving[states]):
                raise beyond_floats()
            p[outgoing] /= self.leaving[owners]
            budget.charge(p[second])
            np.add.at(p, bypass, p[first] * p[second])

    def values(self, gain: Numbers) -> Numbers:
        """x, by back-substitution: each state leads only to states that were removed after it."""
        source, target, _, rounds, _ = self.order
        x = self._gain_until_left(gain)
        budget = Budget()
        for outgoing in (it.outgoing for it in reversed(rounds)):
            later = x[target[outgoing]]
            budget.charge(later)
            np.add.at(x, source[outgoing], self.p[outgoing] * later)
        return x[:-1]

    def visits(self, start: Vector) -> Vector:
        """How often each state is expected to be visited, from the distribution `start`."""
        source, target, _, rounds, _ = self.order
        y = np.append(start, 0)
        for _, outgoing, *_ in rounds:
            np.add.at(y, target[outgoing], self.p[outgoing] * y[source[outgoing]])
        y[-1] = 0
        for states, _, incoming, *_ in reversed(rounds):
            np.add.at(y, target[incoming], self.p[incoming] * y[source[incoming]])
            y[states] /= self.leaving[states]
        return y[:-1]

    def differences(self, gain: Vector) -> tuple[Vector, Vector]:
        """x(t) − x(s) for each given transition, and the size of the terms that it is the sum of.

        A state may be visited 10³⁰ times while its value differs from a neighbour's by 10⁻³⁰, and
        a derivative is the product of the two. To subtract the values would lose it. So the
        differences are substituted back instead, which needs the reverse of every link:

            x(t) − x(s) = Σᵤ P(s, u) (x(t) − x(u)) − gain(s)
        """
        source, _, given, rounds, reverse = self.order
        size = self._gain_until_left(gain)[source]
        difference = -size
        for _, outgoing, _, first, second, bypass in reversed(rounds):
            shares = self.p[reverse[first]]
            np.add.at(difference, second, shares * difference[bypass])
            np.add.at(size, second, shares * size[bypass])
            difference[reverse[outgoing]] = -difference[outgoing]
            size[reverse[outgoing]] = size[outgoing]
        return difference[given], size[given]

    def _gain_until_left(self, gain: Numbers) -> Numbers:
        """What is gained from each state until the chain meets one that was removed after it."""
        source, target, _, rounds, _ = self.order
        x = np.append(gain, 0)
        budget = Budget()
        for states, _, incoming, *_ in rounds:
            x[states] /= self.leaving[states]
            passed_on = x[target[incoming]]
            budget.charge(passed_on)
            np.add.at(x, source[incoming], self.p[incoming] * passed_on)
        x[-1] = 0
        return x


class Budget:
    """A count of exact arithmetic, whose numbers can grow without limit. Floats are free."""

    def __init__(self) -> None:
        self.spent = 0

    def charge(self, numbers: Numbers, times: int = 1) -> None:
        """Count some operations on each of the numbers, or raise if that passes the limit."""
        if numbers.dtype == object:
            self.spent += times * sum(map(_effort, numbers))
        if self.spent > MAX_WORK:
            raise too_much_work(MAX_WORK)


def _effort(value: Any) -> int:
    """Roughly what arithmetic on a value like this costs, where a short number costs 1."""
    if isinstance(value, Fraction):
        return 1 + (value.denominator.bit_length() // SHORT) ** 2
    return getattr(value, "effort", 1)


def too_much_work(limit: int) -> LimitError:
    return LimitError(
        f"State elimination passed its limit of {limit:,} operations. It is needed for an "
        "exact answer, and for a tangled chain with many loops that are almost never left. "
        "Use a smaller model, or a shorter window."
    )


def beyond_floats() -> LimitError:
    return LimitError(
        "The chain is expected to spend more than 10³⁰⁸ steps in some of its states, which is more "
        "than a float can hold. Make its rarest transitions less rare."
    )


def require_finite(x: Numbers) -> Numbers:
    if x.dtype == float and not np.isfinite(x).all():
        raise beyond_floats()
    return x
