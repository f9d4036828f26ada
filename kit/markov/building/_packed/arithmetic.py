"""The probabilities or rates of transitions: as floats, or as formulas that are not rounded.

Either kind is held in arrays, so the same code multiplies them when modules move together. An
array cannot hold formulas, so it holds their indices in a list where each stands once
(hash-consing). An operation is then done once for each distinct pair of operands.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.expr import Apply, Node, Number, names, simplify, walk
from kit.expr.exact import combine, constant
from kit.expr.grammar import joined
from kit.markov.building._packed.states import Packing, VariableValues, as_keys, function_of

CANCELLATION = 1e-7  # a difference this small may be only the rounding of its terms
PAIR = 2**32  # the indices a and b are held together as a · PAIR + b

WeightFunction = Callable[[VariableValues], Any]


class FloatArithmetic:
    """A weight is a float."""

    DTYPE: type = float

    def __init__(self, packing: Packing) -> None:
        self.packing = packing

    def constant(self, weight: Node) -> Any:
        """A weight that is the same in every state, and otherwise None."""
        return weight.value if isinstance(weight, Number) else None

    def constants(self, weights: Sequence[float | Node]) -> NDArray:
        """An array of weights that are the same in every state."""
        return np.array(weights, dtype=float)

    def function(self, weight: Node) -> WeightFunction:
        """A weight that depends on the state, as a function of the variables' values."""
        rounded = function_of(weight)
        if not any(isinstance(node, Apply) and node.operator == "-" for node in walk(weight)):
            return rounded
        exact = SymbolicArithmetic(self.packing)

        def without_cancellation(values: VariableValues) -> Any:
            """In floats `1 - x/10 - y/10` may miss 0, which would add a transition."""
            found = rounded(values)
            doubtful = (abs(found) < CANCELLATION) & (found != 0)
            if np.count_nonzero(doubtful):
                there = VariableValues(self.packing, values.states[:, doubtful])
                found[doubtful] = exact.floats(exact.function(weight)(there))
            return found

        return without_cancellation

    def floats(self, weights: NDArray) -> NDArray[np.float64]:
        """The weights as floats, with NaN for any that has a parameter."""
        return weights

    def has_parameter(self, floats: NDArray) -> Any:
        """Which of the `floats` stand for formulas in the parameters."""
        return False

    def times(self, a: NDArray, b: NDArray) -> NDArray:
        """The products of two arrays of weights."""
        return a * b


class SymbolicArithmetic(FloatArithmetic):
    """A weight is an index into `formulas`. The number 0 has the index 0."""

    DTYPE = np.int64

    def __init__(self, packing: Packing) -> None:
        super().__init__(packing)
        self.formulas: list[Node] = []
        self._indices: dict[Node, int] = {}
        self._floats: list[float] = []
        self.index(Number(0.0))

    def index(self, formula: Node) -> int:
        """A formula's index. A new one gets the next."""
        index = self._indices.setdefault(formula, len(self.formulas))
        if index == len(self.formulas):
            self.formulas.append(formula)
            self._floats.append(formula.value if isinstance(formula, Number) else math.nan)
        return index

    def constant(self, weight: Node) -> Any:
        return None if self.packing.fields.keys() & names(weight) else self.index(weight)

    def constants(self, weights: Sequence[float | Node]) -> NDArray:
        return np.array([self.index(w if isinstance(w, Node) else Number(w)) for w in weights])

    def function(self, weight: Node) -> WeightFunction:
        variables = self.packing.fields.keys() & names(weight)
        mask = self.packing.mask(variables)
        known: dict[Any, int] = {}  # for each combination of those variables' values

        def indices(values: VariableValues) -> NDArray[np.intp]:
            keys = as_keys(values.states & mask)
            cases, first, which = np.unique(keys, return_index=True, return_inverse=True)
            for case, i in zip(cases.tolist(), first.tolist(), strict=True):
                if case not in known:
                    here = {name: constant(values[name][i]) for name in variables}
                    known[case] = self.index(simplify(weight, here))
            return np.array([known[case] for case in cases.tolist()])[which]

        return indices

    def floats(self, weights: NDArray) -> NDArray[np.float64]:
        return np.reshape([self._floats[k] for k in weights.ravel().tolist()], weights.shape)

    def has_parameter(self, floats: NDArray) -> Any:
        return np.isnan(floats)

    def times(self, a: NDArray, b: NDArray) -> NDArray:
        return self.combined("*", a, b)

    def combined(self, operator: str, a: NDArray, b: NDArray) -> NDArray:
        """An operator, applied to each pair of weights from two arrays."""
        pairs, which = np.unique(a * PAIR + b, return_inverse=True)
        results = [
            self.index(combine(operator, self.formulas[pair // PAIR], self.formulas[pair % PAIR]))
            for pair in pairs.tolist()
        ]
        return np.array(results, dtype=self.DTYPE)[which]

    def summed(
        self, sources: NDArray, targets: NDArray, weights: NDArray
    ) -> tuple[NDArray, NDArray, NDArray]:
        """Each distinct pair of a source and a target, with the sum of its weights."""

        @cache
        def total(*terms: int) -> int:
            return self.index(simplify(joined("+", [self.formulas[term] for term in terms]), {}))

        pairs = sources.astype(np.int64) * PAIR + targets
        order = np.lexsort((weights, pairs))
        weights = weights[order]
        pairs, starts, lengths = np.unique(pairs[order], return_index=True, return_counts=True)
        sums = weights[starts]
        for i in np.flatnonzero(lengths > 1).tolist():
            sums[i] = total(*weights[starts[i] : starts[i] + lengths[i]].tolist())
        return pairs // PAIR, pairs % PAIR, sums
