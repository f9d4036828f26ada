"""A recorded signal in a table: a column of times, and one for each thing measured."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit import arguments
from kit.errors import ArgumentError
from kit.formats.reading import composed, error_at
from kit.formats.tables.numerals import DATE_OR_TIME, read_numbers, sort_columns, words_error
from kit.formats.tables.table import Table, distinct, open_table
from kit.writing import FileName

UNIT = re.compile(r"(?<=.)(\([^()]*\)|\[[^\[\]]*\])$")


class Signal(NamedTuple):
    """The two arguments that `stl.holds` takes after the formula."""

    times: NDArray[np.float64]
    signals: dict[str, NDArray[np.float64]]


def read(
    path: FileName, names: Iterable[str] | None, time: str | None, decimal: str | None
) -> Signal:
    if not isinstance(time, str | None):
        raise ArgumentError(f'time names a column, as in time="Seconds", and is not {time!r:.60}.')
    clock = as_name(time or "time")
    asked = [name for name in map(as_name, arguments.names(names, "names")) if name != clock]

    def rename(title: str) -> str:
        if re.fullmatch(r"Unnamed: \d+", title):  # pandas's name for labels of rows
            return ""
        return clock if (name := as_name(title)) == "t" and not time else name

    advice = 'If the times have another title, pass it, as in time="Seconds".'
    with open_table(path, [clock], rename=rename, advice=advice, reads_all=not asked) as table:
        table.want(asked or _measured(table))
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


def _measured(table: Table) -> list[str]:
    """The titles over numbers. Words that change may be a signal too, so they are asked about."""
    numeric, worded = sort_columns(table, lambda title: not title, "names")
    titles = [table.titles[column] for column in numeric]
    if not titles:
        raise error_at(table.line, "no column of numbers stands beside the times. Add one.")
    for column, cells in worded.items():
        if not any(map(DATE_OR_TIME.match, distinct(cells))):
            raise words_error(table.titles[column], cells, f"names={titles!r:.200}")
    return titles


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
        fleeting = ((values != values.shift(1)) & (values != values.shift(-1))).any(axis="columns")
        lost = np.flatnonzero((rises == 0) & fleeting.to_numpy()[:-1])
        if len(lost):
            raise error_at(
                times.index[lost[0]],
                f"the next row has the same time, {times.iloc[lost[0]]:.15g}, so no formula would "
                "see this row's values. Give the times more decimals, or delete the row, and keep "
                "each run in a file of its own.",
            )
