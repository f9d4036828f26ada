"""One variable of a belief network, with its table written as labelled rows."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kit.arguments import shown
from kit.bayesnet.rows import Row, TableRows
from kit.display import Tabular
from kit.errors import ArgumentError, LimitError, ModelError, listing, no_such

MAX_TABLE = 5_000_000  # entries
MISSING = {"<NA>", "NaT", "nan"}  # as pandas and numpy print them

State = str | bool


def state_name(state: object) -> str:
    """States are strings; True and False stand for "true" and "false"."""
    return str(state).lower() if isinstance(state, bool | np.bool_) else str(state)


def require_room(name: str, shape: Iterable[int]) -> None:
    if (entries := math.prod(shape)) > MAX_TABLE:
        raise LimitError(
            f"The table of {name} would have {Decimal(entries):.3g} entries, and the limit is "
            f"{MAX_TABLE:,}. Give it fewer parents or fewer states."
        )


class UnknownState(ArgumentError, KeyError):
    """Also a KeyError, which is how a mapping's `in` and `get` learn that a key is absent."""

    __str__ = ArgumentError.__str__


def state_index(variable: str, states: Sequence[str], state: State) -> int:
    """A state's place among a variable's states. True also finds "TRUE", as some files spell it."""
    if (name := state_name(state)) in states:
        return states.index(name)
    if isinstance(state, bool | np.bool_) and name in (lower := [*map(str.lower, states)]):
        return lower.index(name)
    raise UnknownState(f"{variable}: {no_such('state', name, states)}")


class Variable(Tabular):
    """A variable and its probabilities, one row for each combination of its parents' states.

    A row maps states to probabilities; a single number is the probability of "true". With no
    parents, `table` is just the one row.

    >>> Variable("Grass", {True: {"wet": 0.9, "dry": 0.1}, False: {"dry": 1}}, parents=["Rain"])
    P(Grass | Rain)
    Rain   Grass = wet  Grass = dry
    true   0.9          0.1
    false  0            1
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    rows: TableRows

    def __init__(self, name: str, table: Any, *, parents: Sequence[str] = ()) -> None:
        self._name(name, (parents,) if isinstance(parents, str) else parents)
        if not self.parents:
            table = {(): table}
        if not isinstance(table, Mapping) or not table:
            raise ModelError(
                f"{name} has parents, so its table needs a row for each of their states, "
                "as in {True: 0.9, False: 0.05}."
            )
        rows: dict[Row, dict[str, float]] = {}
        for key, row in table.items():
            labels = key if isinstance(key, tuple) else (key,)
            given = tuple(_state(label, f"The table of {name}") for label in labels)
            if given in rows or len(given) != len(self.parents):
                raise ModelError(
                    f"The row {key!r} of {name} is repeated or has the wrong length. "
                    f"Label each row with one state for each of {listing(self.parents)}."
                )
            rows[given] = _named(row, self.describe(given))
        states = list(dict.fromkeys(state for row in rows.values() for state in row))
        values = [[row.get(state, 0.0) for state in states] for row in rows.values()]
        self._fill(states, TableRows(np.array(values, float), labels=list(rows)))

    @classmethod
    def from_array(
        cls,
        name: str,
        states: Sequence[str],
        parents: Sequence[tuple[str, Sequence[str]]],
        values: ArrayLike,
    ) -> Self:
        """For readers of files. Each parent comes as (name, states).

        In `values`, the variable's own state changes fastest and the first parent's slowest.
        """
        variable = cls.__new__(cls)
        variable._name(name, [parent for parent, _ in parents])
        shape = [*(len(choices) for _, choices in parents), len(states)]
        require_room(name, shape)
        if not states or len(set(states)) < len(states):
            repeated = [state for state, times in Counter(states).items() if times > 1]
            fault = f"lists {listing(repeated)} twice" if states else "has no states"
            raise ModelError(f"{name} {fault}. Name each of its states once.")
        if (table := np.array(values, float)).size != math.prod(shape):
            raise ModelError(
                f"The table of {name} has {table.size:,} numbers and needs {math.prod(shape):,}: "
                "one for each of its states in each combination of its parents' states."
            )
        choices = [tuple(choices) for _, choices in parents]
        variable._fill(states, TableRows(table.reshape(-1, len(states)), choices=choices))
        return variable

    def _name(self, name: str, parents: Sequence[str]) -> None:
        if not isinstance(parents, Iterable) or isinstance(parents, set | frozenset):
            raise ModelError(f'List the parents of {name} in order, as in parents=["A", "B"].')
        self.name = _text(name)
        self.parents = tuple(p.name if isinstance(p, Variable) else _text(p) for p in parents)
        if len(set(self.parents)) < len(self.parents):
            raise ModelError(f"{name} lists a parent twice: {listing(self.parents)}. Remove one.")

    def _fill(self, states: Sequence[str], rows: TableRows) -> None:
        table = rows.array
        for i, k in np.argwhere(~((table >= 0) & (table <= 1 + 1e-6))):
            raise ModelError(
                f"{self.describe(rows.label(i))} gives {states[k]!r} {table[i, k]:g}. "
                "Use a number from 0 to 1."
            )
        totals = table.sum(axis=1)
        for i in np.flatnonzero(abs(totals - 1) > 0.001 + 1e-12).tolist():
            if abs(totals[i] - 1) > _rounding(table[i]):
                place = self.describe(rows.label(i))
                raise ModelError(f"{place} sums to {totals[i]:.10g}, not 1. Correct that row.")
        totals[abs(totals - 1) < 1e-14] = 1  # so that saving and loading changes no digit
        self.states, self.rows = tuple(states), rows.holding(np.minimum(table / totals[:, None], 1))

    def index(self, state: State) -> int:
        return state_index(self.name, self.states, state)

    def with_entry(self, given: Row, state: State, probability: float) -> "Variable":
        """A copy with one entry changed, and the rest of its row scaled in proportion."""
        k, changed = self.index(state), copy(self)
        if not isinstance(probability, Real) or not 0 <= probability <= 1:
            entry = self.describe(given, self.states[k])
            raise ArgumentError(f"{entry} cannot be {probability!r:.60}. Use a number from 0 to 1.")
        others = np.array(self.rows[given]) * (not_k := np.arange(len(self.states)) != k)
        shares = others if others.any() else not_k  # with nothing to scale, they share alike
        row = (1 - probability) * shares / (shares.sum() or 1)
        row[k] = probability
        table = self.rows.array.copy()
        table[self.rows.number(given)] = row
        changed._fill(self.states, self.rows.holding(table))
        return changed

    def describe(self, given: Sequence[str] | None = None, state: str | None = None) -> str:
        """The name of the table, of one row, or of one entry: "P(Alarm = true | Fire = true)"."""
        conditions = self.parents if given is None else map("{} = {}".format, self.parents, given)
        subject = self.name if state is None else f"{self.name} = {state}"
        return f"P({subject} | {', '.join(conditions)})" if self.parents else f"P({subject})"

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        header = [*self.parents, *(f"{self.name} = {state}" for state in self.states)]
        return self.describe(), header, ((*given, *row) for given, row in self.rows.items())


def _text(name: object) -> str:
    if not isinstance(name, str | Integral):
        raise ModelError(f'A variable is named by text, such as "Rain", not {shown(name)}.')
    return str(name)


def _state(state: object, place: str) -> str:
    if not isinstance(state, str) and str(state) in MISSING:
        raise ModelError(
            f"{place} has the missing value {state} as a state. Leave it out, or give that state a "
            'name, such as "unknown".'
        )
    return state_name(state)


def _named(row: Any, place: str) -> dict[str, float]:
    if isinstance(row, Real):
        true = _named({"true": row}, place)["true"]
        return {"true": true, "false": float(1 - Decimal(repr(true)))}
    if not isinstance(row, Mapping) or not row:
        raise ModelError(f'{place} is {row!r:.60}. Write 0.3, or {{"wet": 0.3, "dry": 0.7}}.')
    for state, p in row.items():
        if not isinstance(p, Real) or (isinstance(p, int) and abs(p) > 1e300):
            raise ModelError(f"{place} gives {state!r} {shown(p)}. Use a number from 0 to 1.")
    return {_state(state, place): float(p) for state, p in row.items()}


def _rounding(row: NDArray[np.float64]) -> float:
    """How far from 1 a row can sum because it was rounded, to two decimals or more.

    Three thirds written as 0.33 pass. Two halves written as 0.5 and 0.49 do not.
    """
    decimals = next((d for d in range(2, 7) if np.array_equal(row, row.round(d))), 7)
    return min(0.02 + 1e-12, len(row) * 0.5 * 10.0**-decimals - 1e-12)
