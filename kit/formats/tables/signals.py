"""A recorded signal in a table: a column of times, and one for each thing measured."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit import arguments
from kit.errors import ArgumentError
from kit.formats.reading import composed, error_at, naming, read_table
from kit.formats.tables.numerals import DATE_OR_TIME, has_numbers, numeric_titles, read_numbers
from kit.formats.tables.table import Table
from kit.writing import FileName

UNIT = re.compile(r"(?<=.)(\([^()]*\)|\[[^\[\]]*\])$")  # as in (m) or [m], after a name
ADVICE = 'If the times have another title, pass it, as in time="Seconds".'


class Signal(NamedTuple):
    """The two arguments that `stl.holds` takes after the formula.

    Attributes:
        times: The time of each row, in rising order.
        signals: For each name, its value at each of the times.
    """

    times: NDArray[np.float64]
    signals: dict[str, NDArray[np.float64]]


def read(
    path: FileName, names: Iterable[str] | None, time: str | None, decimal: str | None
) -> Signal:
    """The work of `kit.load_signal`, which describes the arguments."""
    if not isinstance(time, str | None):
        raise ArgumentError(f'time names a column, as in time="Seconds", and is not {time!r:.60}.')
    clock = as_name(time or "time")
    asked = [name for name in map(as_name, arguments.names(names, "names")) if name != clock]

    def rename(title: str) -> str:
        name = as_name(title)
        return clock if name == "t" and not time else name

    content = read_table(path)
    with naming(path):
        table = Table(content, [clock], rename=rename, advice=ADVICE, reads_all=not asked)
        titles = asked or numeric_titles(table, _is_no_signal, "names")
        if not titles:
            raise table.error("no column of numbers stands beside the times. Add one.")
        table.want(titles)
        values = read_numbers(table, decimal, "names")
        times = values.pop(clock)
        _require_in_order(times, values)
    signals = {name: column.to_numpy(copy=True) for name, column in values.items()}
    return Signal(times.to_numpy(copy=True), signals)


def as_name(title: str) -> str:
    """What a formula calls a column.

    >>> as_name("Water level (m)"), as_name("[NaCl]"), as_name("2nd pump")
    ('Water_level', 'NaCl', '_2nd_pump')
    """
    name = "_".join(re.findall(r"\w+", UNIT.sub("", composed(title))))
    return "_" + name if name[:1].isdigit() else name


def _is_no_signal(title: str, cells: list[str]) -> bool:
    """A column with no title labels the rows, and one of dates only restates the times."""
    return not title or (any(map(DATE_OR_TIME.match, cells)) and not has_numbers(cells))


def _require_in_order(times: pd.Series, values: pd.DataFrame) -> None:
    """A jump may be written as two rows at one time, the first with the values from before."""
    rises = np.diff(times)
    if (rises < 0).any():
        i = np.argmax(rises < 0)
        raise error_at(
            times.index[i + 1],
            f"the time goes back from {times.iloc[i]:.15g} to {times.iloc[i + 1]:.15g}. "
            "Sort the rows by time, and keep each run in a file of its own.",
        )
    if (rises == 0).any():
        is_new = (values != values.shift(1)) & (values != values.shift(-1))
        lost = np.flatnonzero((rises == 0) & is_new.any(axis="columns").to_numpy()[:-1])
        if len(lost):
            raise error_at(
                times.index[lost[0]],
                f"the next row has the same time, {times.iloc[lost[0]]:.15g}, so no formula would "
                "see this row's values. Give the times more decimals, or delete the row, and keep "
                "each run in a file of its own.",
            )
