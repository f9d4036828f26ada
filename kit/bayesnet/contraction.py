"""Variable elimination tuned for speed, and the backward pass over its steps.

`elimination.py` has the textbook version. This one multiplies factors two at a time and sums in the
same breath, so that each step is a stack of matrix products and the large product is never stored:

    C[s, l, r] = Σₓ A[s, l, x] · B[s, x, r]

Here x runs over the variables summed out, s over the others that A and B share, and l and r over
those that only one has. The last C is Z, the probability of the evidence. Going back,

    ∂Z/∂A = ∂Z/∂C · Bᵀ        ∂Z/∂B = Aᵀ · ∂Z/∂C

Z is a sum of products that each hold just one entry of A, so the part of Z that passes through an
entry is A · ∂Z/∂A. Adding those parts up for each x gives the marginal of x.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.threads import one_thread

Array = NDArray[np.float64]
Marginals = dict[str, list[float]]


class Operand(NamedTuple):
    """A factor's number and shape, and the order of axes that makes it a stack of matrices."""

    number: int
    shape: Sequence[int]
    axes: Sequence[int]
    stack: tuple[int, int, int]
    turned: Sequence[int]  # the shape in that order
    back: Sequence[int]  # the order that undoes it


class ContractionPlan:
    """The steps that eliminate every variable in `order`. No probability plays a part in it.

    Factors are numbered: first those in `scopes`, then some of all ones, then each step's result.
    """

    def __init__(
        self, scopes: Iterable[Sequence[str]], sizes: Mapping[str, int], order: Sequence[str]
    ) -> None:
        self.order, self.sizes, self._scopes = order, sizes, [*scopes]
        self.steps: list[tuple[Operand, Operand, list[str]]] = []
        self.work = 0  # roughly, in nanoseconds
        self._holders: dict[str, set[int]] = {name: set() for name in order}
        for number, scope in enumerate(self._scopes):
            for name in scope:
                self._holders[name].add(number)
        self.ones = []  # a variable that is in only one factor needs a partner to be summed against
        for name, holders in self._holders.items():
            if len(holders) == 1:
                holders.add(len(self._scopes))
                self._scopes.append((name,))
                self.ones.append(np.ones(sizes[name]))
        if not self._scopes:  # everything is observed, and a product of nothing is 1
            self._scopes, self.ones = [()], [np.ones(())]
        self._shapes = [[*map(sizes.__getitem__, scope)] for scope in self._scopes]
        self._entries = [*map(math.prod, self._shapes)]

        for name in order:
            if name in self._holders and self.work < 10**15:  # no machine could go on from there
                self._combine(self._holders[name])
        self._combine([number for number, scope in enumerate(self._scopes) if not scope])
        self.entries = sum(self._entries)
        self.work += 6 * self.entries

    def _combine(self, numbers: Iterable[int]) -> None:
        """Multiply these factors together, always taking the two smallest."""
        waiting = sorted([(self._entries[number], number) for number in numbers])
        while len(waiting) > 1:
            self._add_step(heapq.heappop(waiting)[1], heapq.heappop(waiting)[1])
            heapq.heappush(waiting, (self._entries[-1], len(self._entries) - 1))

    def _add_step(self, left: int, right: int) -> None:
        holders, size = self._holders, self.sizes.__getitem__
        a, b = self._scopes[left], self._scopes[right]
        shared = [name for name in b if name in a and len(holders[name]) > 2]
        summed = [name for name in b if name in a and len(holders[name]) == 2]
        only_a, only_b = [v for v in a if v not in b], [v for v in b if v not in a]
        for name in summed:
            del holders[name]
        for name in (scope := shared + only_a + only_b):
            holders[name] -= {left, right}
            holders[name].add(len(self._scopes))
        s, m, x, n = [math.prod(map(size, group)) for group in (shared, only_a, summed, only_b)]
        first = self._operand(left, shared + only_a + summed, (s, m, x))
        second = self._operand(right, shared + summed + only_b, (s, x, n))
        self.steps.append((first, second, summed))
        self._scopes.append(scope)
        self._shapes.append([*map(size, scope)])
        self._entries.append(s * m * n)
        self.work += s * (100 + m * x * n)

    def _operand(self, number: int, order: list[str], stack: tuple[int, int, int]) -> Operand:
        scope, turned = self._scopes[number], [*map(self.sizes.__getitem__, order)]
        axes, back = [*map(scope.index, order)], [*map(order.index, scope)]
        return Operand(number, self._shapes[number], axes, stack, turned, back)


class Arithmetic(NamedTuple):
    """How probabilities are stored, multiplied and added."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]
    times: Callable[[Any, Any], Any]
    inverse: Callable[[Any], Any]
    matmul: Callable[[Array, Array], Array]


def _log(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(values)


def _log_matmul(a: Array, b: Array) -> Array:
    total = np.array(-np.inf)
    for x in range(a.shape[2]):
        total = np.logaddexp(total, a[:, :, x, None] + b[:, None, x, :])
    return total


PLAIN = Arithmetic(np.asarray, np.asarray, np.multiply, np.reciprocal, np.matmul)
# Slow, but no amount of evidence makes a logarithm underflow.
LOGS = Arithmetic(_log, lambda v: np.exp(np.minimum(v, 600)), np.add, np.negative, _log_matmul)
# 1 for possible and 0 for impossible, which tells a true zero from a tiny number.
SIGNS = PLAIN._replace(encode=np.sign, matmul=lambda a, b: np.sign(a @ b))


class Pass:
    """A plan carried out on some tables. `total` is Z, as the arithmetic stores it."""

    def __init__(
        self, plan: ContractionPlan, tables: Iterable[Array], arithmetic: Arithmetic
    ) -> None:
        self.plan, self.arithmetic = plan, arithmetic
        self._factors = factors = [*map(arithmetic.encode, [*tables, *plan.ones])]
        self._given = len(factors)
        with _one_thread(plan):
            for a, b, _ in plan.steps:
                for number, shape, axes, stack, _turned, _back in a, b:
                    factors[number] = factors[number].reshape(shape).transpose(axes).reshape(stack)
                factors.append(arithmetic.matmul(factors[a.number], factors[b.number]))
        self.total = factors[-1].item()

    def backward(self, unit: float, *, tables: bool) -> tuple[Marginals, dict[int, Array]]:
        """Each variable's marginal and, if `tables`, each ∂Z/∂table, all divided by `unit`.

        It lets go of the factors as it passes them, so it can be called only once.
        """
        _, decode, times, inverse, matmul = self.arithmetic
        factors, wanted_from = self._factors, 0 if tables else self._given
        slopes = {len(factors) - 1: np.asarray(inverse(unit))}
        marginals: Marginals = {}
        with _one_thread(self.plan):
            for a, b, summed in reversed(self.plan.steps):
                factors.pop()
                left, right = factors[a.number], factors[b.number]
                slope = slopes.pop(len(factors)).reshape(a.stack[0], a.stack[1], -1)
                if b.number >= wanted_from:
                    slopes[b.number] = matmul(left.mT, slope).reshape(b.turned).transpose(b.back)
                if a.number >= wanted_from or summed:
                    slope = matmul(slope, right.mT)
                    slopes[a.number] = slope.reshape(a.turned).transpose(a.back)
                if summed:
                    marginals |= self._split(decode(times(left, slope)).sum((0, 1)), summed)
        return marginals, {k: decode(slope) for k, slope in slopes.items()} if tables else {}

    def _split(self, joint: Array, names: list[str]) -> Marginals:
        if len(names) == 1:
            return {names[0]: joint.tolist()}
        joint, axes = joint.reshape([self.plan.sizes[name] for name in names]), range(len(names))
        return {names[k]: joint.sum(tuple(set(axes) - {k})).tolist() for k in axes}


def _one_thread(plan: ContractionPlan) -> AbstractContextManager[object]:
    large = plan.entries > 10_000  # smaller ones are never shared out
    return one_thread() if large else nullcontext()
