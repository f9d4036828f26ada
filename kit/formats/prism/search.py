"""Listing the states that a model can reach, breadth first, a whole frontier at a time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError, ModelError
from kit.expr import Node, names
from kit.expr.grammar import joined
from kit.expr.tree import operands
from kit.formats.prism.moves import CompiledCommands
from kit.formats.prism.packing import Keys, Packing, VariableValues, function_of
from kit.formats.prism.register import Register
from kit.formats.prism.speculative_search import SpeculativeSearch

MAX_STATES = 12_000_000
MAX_TRANSITIONS = 150_000_000
MAX_WORDS = 100_000_000  # of 63 bits, over all the states
MAX_ROUNDS = 300_000


class Graph(NamedTuple):
    keys: Keys
    initials: int  # they come first
    sources: NDArray[np.int32]
    targets: NDArray[np.int32]
    weights: NDArray[Any]


def explore(rules: CompiledCommands) -> Graph:
    model, register = rules.model, Register(rules.model.packing)
    for option in operands(model.start, "|"):
        register.numbers(satisfying(model.packing, option))
        _require_few(register.size, model.packing.words)
    if not (initials := register.size):
        raise ModelError(f"No state satisfies the `init` block, `{model.start!s:.200}`. Loosen it.")
    leaper, found, done, moved, batch = SpeculativeSearch(rules), [], 0, 0, 64
    for _ in range(MAX_ROUNDS):
        keys = register.keys[:, done : done + batch]
        moves, width = rules.moves(keys), keys.shape[1]
        sources, targets = moves.sources.astype(np.int32) + done, register.numbers(moves.targets)
        found.append((sources, targets, moves.weights))
        _require_few(register.size, len(keys))
        if (moved := moved + len(sources)) > MAX_TRANSITIONS:
            raise LimitError(
                f"The model has more than the limit of {MAX_TRANSITIONS:,} transitions. "
                "Lower its constants, or narrow its variables' ranges."
            )
        if (done := done + width) == register.size:
            parts = map(np.concatenate, zip(*found, strict=True))
            return Graph(register.keys.copy(), initials, *parts)
        batch = min(rules.batch, 8 * batch, 1 + 2**18 * width // (len(sources) + 1))
        if (further := leaper.after(register.keys, done, sources, targets)) is not None:
            register.numbers(further)
    raise LimitError(
        f"Listing the model's states passed the limit of {MAX_ROUNDS:,} rounds, because each step "
        "leads to only a few new ones. Lower its constants."
    )


def satisfying(packing: Packing, condition: Node) -> Keys:
    """All the states in which a condition holds. Each part of it prunes as soon as it can."""
    bounds, rest = packing.bounds(condition)
    if bounds is None:
        return np.zeros((packing.words, 0), dtype=np.int64)
    for name, field in packing.fields.items():
        least, most = bounds.get(name, (0, field.span))
        if field.unbounded and most - least >= MAX_STATES:
            return _satisfying_an_option(packing, condition, name)
    keys, known = np.zeros((packing.words, 1), dtype=np.int64), set()
    mentioned = [name for part in rest for name in names(part)]
    for name in dict.fromkeys([*mentioned, *packing.fields]):
        field, n = packing.fields[name], keys.shape[1]
        least, most = bounds.get(name, (0, field.span))
        if least == most:
            keys[field.word] += least << field.shift
        else:
            _require_few(n * (most - least + 1), packing.words)
            keys = np.tile(keys, most - least + 1)
            keys[field.word] += np.arange(least, most + 1).repeat(n) << field.shift
        known.add(name)
        for part in [part for part in rest if known.issuperset(names(part))]:
            keys = keys[:, function_of(part)(VariableValues(packing, keys))]
            rest.remove(part)
    return keys


def _satisfying_an_option(packing: Packing, condition: Node, name: str) -> Keys:
    """An `int` has too many values to try, but each side of `x=0 | x=5` may leave it few."""
    parts = operands(condition, "&")
    for i, part in enumerate(parts):
        if name in names(part) and len(options := operands(part, "|")) > 1:
            cases = (joined("&", [*parts[:i], option, *parts[i + 1 :]]) for option in options)
            return np.hstack([satisfying(packing, case) for case in cases])
    raise ModelError(
        f"{name} is an `int` with no range, and the `init` block leaves it too many values to try. "
        f"Bound it there by numbers, as in {name}>=0 & {name}<=9, or declare it as {name} : [0..9]."
    )


def _require_few(states: int, words: int) -> None:
    if states > (most := min(MAX_STATES, MAX_WORDS // words)):
        raise LimitError(
            f"The model has more than the limit of {most:,} states. "
            "Lower its constants, or narrow its variables' ranges."
        )
