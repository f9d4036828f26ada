"""A conditional probability table as a mapping from each row's label to its numbers."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from kit.arguments import read_only

Row = tuple[str, ...]  # a row's label: one state for each parent


class TableRows(Mapping[Row, tuple[float, ...]]):
    """The rows of `array`. They have the `labels`, or else each combination of `choices` in turn.

    A label takes far more memory than its numbers, so none is made until it is wanted.
    """

    def __init__(
        self,
        array: NDArray[np.float64],
        labels: Sequence[Row] = (),
        choices: Sequence[Sequence[str]] | None = None,
    ) -> None:
        self.array = read_only(array)
        self.labels, self.choices = labels, choices

    def __iter__(self) -> Iterator[Row]:
        return iter(self.labels) if self.choices is None else product(*self.choices)

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, label: Row) -> tuple[float, ...]:
        return tuple(self.array[self.number(label)].tolist())

    def number(self, label: Row) -> int:
        """Which row of `array` has this label."""
        if self.choices is None:
            return self._numbers[label]
        if not isinstance(label, tuple) or len(label) != len(self.choices):
            raise KeyError(label)
        number = 0
        for state, states in zip(label, self.choices, strict=True):
            if state not in states:
                raise KeyError(label)
            number = number * len(states) + states.index(state)
        return number

    @cached_property
    def _numbers(self) -> dict[Row, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def label(self, number: int) -> Row:
        """The label of this row of `array`."""
        return next(islice(self, number, None))

    def with_values(self, array: NDArray[np.float64]) -> "TableRows":
        """The same labels on other numbers."""
        return TableRows(array, self.labels, self.choices)

    def __repr__(self) -> str:
        return repr(dict(self))
