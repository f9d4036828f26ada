"""Modules that list a command for each state, as saved chains and other tools' exports do.

Such a command names a state and the states that follow it: `[] s=3 -> 0.5:(s'=4) + 0.5:(s'=0);`.
Trying each of them in each state would take time n². So they go in a sorted table, where a state
looks up its own. Any that is unusual or wrong is left to be read as an ordinary command.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.expr import Apply, Name, Node, Number
from kit.expr.exact import constant
from kit.expr.grammar import joined
from kit.formats.prism import listing
from kit.formats.prism.listing import Place, Row
from kit.formats.prism.packing import BITS, Field, Keys, Packing, flat

ROUNDING = 1e-5  # how far from 1 a command's probabilities may sum, as in PRISM

Weight = float | Node  # a number, or a formula in the parameters


class Setting(NamedTuple):
    """Values for some variables, as bits of one long integer that holds a whole state."""

    mask: int
    bits: int


class CommandTable:
    """Commands whose guards all ask about the variables under `mask`."""

    def __init__(self, packing: Packing, mask: int) -> None:
        self.packing, self.mask = packing, mask
        self.guards: list[int] = []  # one for each command
        self.lengths: list[int] = []
        self.weights: list[Weight] = []  # one for each branch
        self.updates: list[Setting] = []

    def add(self, guard: int, weights: Sequence[Weight], updates: Sequence[Setting]) -> None:
        self.guards.append(guard)
        self.lengths.append(len(weights))
        self.weights += weights
        self.updates += updates

    def sort(self) -> None:
        guards = flat(self._keys(self.guards))
        self._mask, self._commands = self._keys([self.mask]), np.sort(guards)
        self._order = np.argsort(guards := guards.repeat(self.lengths), kind="stable")
        self._branches = guards[self._order]
        self._keep = ~self._keys([update.mask for update in self.updates])
        self._put = self._keys([update.bits for update in self.updates])

    def enabled(self, keys: Keys) -> NDArray[np.intp]:
        """How many of the commands each state enables."""
        return self._look_up(self._commands, keys)[1]

    def moves(self, keys: Keys) -> tuple[NDArray[np.intp], Keys, NDArray[np.intp]]:
        """The source, the target and the branch of each move."""
        first, counts = self._look_up(self._branches, keys)
        sources = np.arange(len(counts)).repeat(counts)
        taken = self._order[np.arange(len(sources)) + (first + counts - counts.cumsum())[sources]]
        return sources, keys[:, sources] & self._keep[:, taken] | self._put[:, taken], taken

    def walk(self, keys: Keys) -> Keys:
        """States that these lead to, found one at a time, which suits a long and thin chain."""
        updates, start = defaultdict[int, list[Setting]](list), 0
        for guard, length in zip(self.guards, self.lengths, strict=True):
            updates[guard] += self.updates[start : (start := start + length)]
        found = [sum(w << BITS * i for i, w in enumerate(words)) for words in keys.T.tolist()]
        seen, budget = set(found), 2 * len(self.updates)
        for state in found:
            for mask, bits in (options := updates.get(state & self.mask, ())):
                if (target := state & ~mask | bits) not in seen:
                    seen.add(target)
                    found.append(target)
            if (budget := budget - len(options)) < 0:
                break
        return self._keys(found)

    def condition(self) -> Node:
        """The states that enable some command."""
        fields, keys = self.packing.fields.items(), self._keys(self.guards)
        tests = [
            [Apply("==", (Name(name), constant(value))) for value in field.read(keys)]
            for name, field in fields
            if _place(field, field.mask) & self.mask
        ]
        return joined("|", [joined("&", row) for row in zip(*tests, strict=True)])

    def _look_up(self, guards: NDArray, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        first = guards.searchsorted(wanted := flat(keys & self._mask))
        return first, guards.searchsorted(wanted, "right") - first

    def _keys(self, states: Sequence[int]) -> Keys:
        if self.packing.words == 1:
            return np.array([states], dtype=np.int64)
        shifts = range(0, BITS * self.packing.words, BITS)
        return np.array([[(state >> s) % 2**BITS for state in states] for s in shifts], np.int64)


def tabulate(
    rows: Sequence[Row],
    packing: Packing,
    renaming: Mapping[str, str],
    writable: Iterable[str],
    weigh: Callable[[str], Node | None],
    discrete: bool,
) -> tuple[CommandTable | None, list[Place]]:
    """A table of one module's rows, and the places of those that it does not take."""
    foreign = sum(_place(field, field.mask) for field in packing.fields.values())
    foreign -= sum(_place(field, field.mask) for field in map(packing.fields.__getitem__, writable))

    @cache
    def setting(text: str) -> Setting | None:
        mask = bits = 0
        for name, value in listing.settings(text):
            field = packing.fields.get(name := renaming.get(name, name))
            if not field or not field.mask or field.boolean != isinstance(value, bool):
                return None
            if not field.low <= value <= field.high or mask & (here := _place(field, field.mask)):
                return None
            mask, bits = mask | here, bits | _place(field, value - field.low)
        return Setting(mask, bits)

    @cache
    def weight(text: str) -> Weight:
        tree = weigh(text) if text else Number(1.0)
        return tree.value if isinstance(tree, Number) else tree or math.nan

    guards = [setting(row.guard) for row in rows]
    commonest = Counter(guard.mask for guard in guards if guard).most_common(1)
    table, others = CommandTable(packing, commonest[0][0] if commonest else 0), []
    for row, guard in zip(rows, guards, strict=True):
        weights, updates, total = [], [], 0.0
        for digits, formula, text in listing.branches(row):
            share, update = float(digits) if digits else weight(formula), setting(text)
            if not update or update.mask & foreign:
                break
            if not isinstance(share, float):
                total = math.nan  # the parameters' values will decide
            elif 0 <= share < math.inf:
                total += share
            else:
                break
            if share:
                weights.append(share)
                updates.append(update)
        else:
            wrong = abs(total - 1) > ROUNDING if discrete else total in (0, math.inf)
            if guard and guard.mask == table.mask and not wrong:
                table.add(guard.bits, weights, updates)
                continue
        others.append(row.place)
    if not table.guards:
        return None, others
    table.sort()
    return table, others


def _place(field: Field, code: int) -> int:
    return code << BITS * field.word + field.shift
