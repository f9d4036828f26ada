"""Turning the statements of a BIF probability block into a table. Rows go by their labels."""

from itertools import islice, product

import numpy as np
from numpy.typing import ArrayLike

from kit.bayesnet.variable import MAX_TABLE
from kit.errors import DataError, no_such
from kit.formats.networks.builder import (
    Parents,
    States,
    flat_table,
    numbers,
    require_few,
    wrong_count,
)
from kit.formats.reading import error_at

Key = tuple[str, ...] | str  # a row's label, "default" or "table"


class Statements:
    """Each statement's line and the text of its numbers."""

    def __init__(self, name: str, line: int) -> None:
        self._name, self._line = name, line
        self._given: dict[Key, tuple[int, str]] = {}

    def add(self, key: Key, line: int, text: str) -> None:
        if key in self._given:
            raise error_at(line, f"{self._describe(key)} is given twice. Remove one.")
        require_few(len(self._given), "rows", line, MAX_TABLE)
        self._given[key] = line, text

    def lay_out(self, states: States, parents: Parents) -> ArrayLike:
        if "table" in self._given:
            line, text = self._given["table"]
            if len(self._given) > 1:
                raise error_at(line, f"{self._name} has both a table and rows. Keep one form.")
            return flat_table(self._name, text, line, states, parents, own_state_slowest=True)

        distinct, places = self._distinct_rows(len(states))
        default = places.pop("default", None)
        choices = [states for _, states in parents]
        order = [places.pop(label, default) for label in product(*choices)]
        for unused in places:
            raise self._misfit(unused, parents)
        if None in order:
            missing = self._describe(next(islice(product(*choices), order.index(None), None)))
            raise error_at(self._line, f"{missing} is missing. Add it.")
        return np.array(distinct)[np.array(order)]

    def _distinct_rows(self, length: int) -> tuple[list[list[float]], dict[Key, int]]:
        """Large tables repeat their rows, so read each text once and note which row has which."""
        distinct: list[list[float]] = []
        seen: dict[str, int] = {}
        for key, (line, text) in self._given.items():
            if text not in seen:
                if len(row := numbers(text, line)) != length:
                    raise wrong_count(self._describe(key), len(row), length, line)
                seen[text] = len(distinct)
                distinct.append(row)
        return distinct, {key: seen[text] for key, (_, text) in self._given.items()}

    def _misfit(self, label: Key, parents: Parents) -> DataError:
        mend = f"Label it with one state for each parent, {len(parents)} in all."
        if len(label) == len(parents):
            mend = next(
                f"For {parent}: {no_such('state', state, choices)}"
                for state, (parent, choices) in zip(label, parents, strict=True)
                if state not in choices
            )
        line, _ = self._given[label]
        return error_at(line, f"{self._describe(label)} does not fit its parents. {mend}")

    def _describe(self, key: Key) -> str:
        what = key if isinstance(key, str) else f"row ({', '.join(key):.200})" if key else "table"
        return f"the {what} of {self._name}"
