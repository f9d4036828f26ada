"""The probabilities or rates of a model's moves: as floats, or as formulas that are not rounded.

Either kind is held in arrays, so the same code multiplies them when modules move together.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kit.expr import Apply, Node, Number, names, simplify, walk
from kit.expr.exact import combine, constant
from kit.formats.prism.packing import Keys, Packing, VariableValues, flat, function_of

Weigh = Callable[[VariableValues], Any]


class Floats:
    DTYPE: type = float

    def __init__(self, packing: Packing) -> None:
        self.packing = packing

    def constant(self, weight: Node) -> Any:
        """A weight that is the same in every state, and otherwise None."""
        return weight.value if isinstance(weight, Number) else None

    def constants(self, weights: Sequence[float | Node]) -> NDArray:
        return np.array(weights, dtype=float)

    def function(self, weight: Node) -> Weigh:
        rough = function_of(weight)
        if not any(isinstance(node, Apply) and node.operator == "-" for node in walk(weight)):
            return rough
        exact = Formulas(self.packing)

        def careful(values: VariableValues) -> Any:
            """`1 - x/10 - y/10` may leave a crumb where it should leave 0, and add a transition."""
            found = rough(values)
            if np.count_nonzero(crumbs := (abs(found) < 1e-7) & (found != 0)):
                tiny = exact.function(weight)(VariableValues(self.packing, values.keys_[:, crumbs]))
                found[crumbs] = exact.floats(tiny)
            return found

        return careful

    def floats(self, weights: NDArray) -> NDArray[np.float64]:
        return weights

    def open(self, floats: NDArray) -> Any:
        """Which of the `floats` stand for formulas in the parameters."""
        return False

    def times(self, a: NDArray, b: NDArray) -> NDArray:
        return a * b


class Formulas(Floats):
    """A weight is a position in `distinct`, where each formula stands once. Position 0 has 0."""

    DTYPE = np.int64

    def __init__(self, packing: Packing) -> None:
        super().__init__(packing)
        self.distinct: list[Node] = []
        self._places: dict[Node, int] = {}
        self._floats: list[float] = []
        self.place(Number(0.0))

    def place(self, formula: Node) -> int:
        if self._places.setdefault(formula, len(self.distinct)) == len(self.distinct):
            self.distinct.append(formula)
            self._floats.append(formula.value if isinstance(formula, Number) else math.nan)
        return self._places[formula]

    def constant(self, weight: Node) -> Any:
        return None if any(n in self.packing.fields for n in names(weight)) else self.place(weight)

    def constants(self, weights: Sequence[float | Node]) -> NDArray:
        return np.array([self.place(w if isinstance(w, Node) else Number(w)) for w in weights])

    def function(self, weight: Node) -> Weigh:
        fields = {name: field for name in names(weight) if (field := self.packing.fields.get(name))}
        bits: Keys = np.array([self.packing.pack({n: field.mask for n, field in fields.items()})]).T
        known: dict[Any, int] = {}

        def places(values: VariableValues) -> NDArray[np.intp]:
            cases, first, which = np.unique(
                flat(values.keys_ & bits), return_index=True, return_inverse=True
            )
            for case, i in zip(cases.tolist(), first.tolist(), strict=True):
                if case not in known:
                    here = {name: constant(values[name][i]) for name in fields}
                    known[case] = self.place(simplify(weight, here))
            return np.array([known[case] for case in cases.tolist()])[which]

        return places

    def floats(self, weights: NDArray) -> NDArray[np.float64]:
        found = [self._floats[k] for k in weights.ravel().tolist()]
        return np.reshape(found, weights.shape)

    def open(self, floats: NDArray) -> Any:
        return np.isnan(floats)

    def times(self, a: NDArray, b: NDArray) -> NDArray:
        return self.combined("*", a, b)

    def combined(self, operator: str, a: NDArray, b: NDArray) -> NDArray:
        pairs, which = np.unique(a << 32 | b, return_inverse=True)
        parts = (
            (self.distinct[pair >> 32], self.distinct[pair % 2**32]) for pair in pairs.tolist()
        )
        return np.array([self.place(combine(operator, *two)) for two in parts], dtype=int)[which]

    def summed(self, groups: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
        """Each distinct group, and the sum of its weights."""
        order = np.lexsort((weights, groups))
        groups, weights = groups[order], weights[order]
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        sums, lengths = weights[starts], np.diff(starts, append=len(groups))
        known: dict[bytes, int] = {}
        for i in np.flatnonzero(lengths > 1).tolist():
            terms = weights[starts[i] : starts[i] + lengths[i]]
            if (key := terms.tobytes()) not in known:
                known[key] = self.place(_sum([self.distinct[k] for k in terms.tolist()]))
            sums[i] = known[key]
        return groups[starts], sums


def _sum(terms: list[Node]) -> Node:
    """Added in halves, which keeps the tree shallow."""
    if len(terms) > 4:
        terms = [_sum(terms[: len(terms) // 2]), _sum(terms[len(terms) // 2 :])]
    return reduce(lambda a, b: combine("+", a, b), terms)
