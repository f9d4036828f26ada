"""The states that satisfy a condition, found without trying every one.

The variables are given their values one by one, each within its interval, and each conjunct prunes
the candidates as soon as its variables have theirs.
"""

import numpy as np

from kit.errors import ModelError
from kit.expr import Node, names
from kit.expr.grammar import joined
from kit.expr.tree import operands
from kit.markov.building import limits
from kit.markov.building._packed.intervals import intervals_of
from kit.markov.building._packed.states import Packed, Packing, VariableValues, function_of


def satisfying(packing: Packing, condition: Node) -> Packed:
    """All the states in which a condition holds."""
    intervals, conjuncts = intervals_of(condition, packing.fields)
    if intervals is None:
        return np.zeros((packing.words, 0), dtype=np.int64)
    for name, field in packing.fields.items():
        least, most = intervals.setdefault(name, (field.low, field.high))
        if field.unbounded and most - least >= limits.MAX_STATES:
            return _by_cases(packing, condition, name)

    states = packing.pack({})
    assigned = set()
    constrained = [name for conjunct in conjuncts for name in names(conjunct)]
    for name in dict.fromkeys([*constrained, *packing.fields]):
        field = packing.fields[name]
        least, most = intervals[name]
        n = states.shape[1]
        limits.require_few_states(n * (most - least + 1), packing.words)
        offsets = np.arange(least, most + 1) - field.low
        states = np.tile(states, len(offsets))
        states[field.word] += offsets.repeat(n) << field.shift
        assigned.add(name)
        for conjunct in [c for c in conjuncts if assigned.issuperset(names(c))]:
            states = states[:, function_of(conjunct)(VariableValues(packing, states))]
            conjuncts.remove(conjunct)
    return states


def _by_cases(packing: Packing, condition: Node, name: str) -> Packed:
    """An `int` has too many values to try, but each side of `x=0 | x=5` may leave it few."""
    conjuncts = operands(condition, "&")
    for i, conjunct in enumerate(conjuncts):
        disjuncts = operands(conjunct, "|")
        if name in names(conjunct) and len(disjuncts) > 1:
            cases = [joined("&", [*conjuncts[:i], d, *conjuncts[i + 1 :]]) for d in disjuncts]
            return np.hstack([satisfying(packing, case) for case in cases])
    raise ModelError(
        f"{name} is an `int` with no range, and the `init` block leaves it too many values to try. "
        f"Bound it there by numbers, as in {name}>=0 & {name}<=9, or declare it as {name} : [0..9]."
    )
