"""Cases in a table, with a column for each variable and a row for each case."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit import arguments
from kit.bayesnet import BeliefNetwork
from kit.bayesnet.learning import count_column, declared_states
from kit.bayesnet.spelling import first_missing, respell
from kit.errors import ArgumentError, LimitError
from kit.formats.reading import composed, error_at, naming
from kit.formats.tables.numerals import whole_numbers
from kit.formats.tables.table import Table, distinct, line_of, open_table, renamed
from kit.writing import FileName

MAX_COUNTED = 100_000_000  # cells, once each row is repeated as often as its count says
UNIT = re.compile(r"\([^,;]*\)|\[[^,;]*\]")  # with a comma, it is an interval

States = Mapping[str, Sequence[str]]


def read(
    path: FileName,
    variables: BeliefNetwork | Iterable[str],
    states: States | None,
    count: str | Literal[False] | None,
) -> pd.DataFrame:
    listed = variables.variables if isinstance(variables, BeliefNetwork) else variables
    if not (names := arguments.names(listed, "variables")):
        raise ArgumentError('Name the columns to read, as in load_cases(path, ["Rain", "Wet"]).')
    if not (count is None or count is False or (isinstance(count, str) and count not in names)):
        raise ArgumentError('count names a column that is not a variable, as in count="Freq".')
    declared = declared_states(variables, names, states)
    titles = [*names, count] if count else names

    with open_table(path, titles) as table:
        cells = table.names()
        keep_repeats = _repeats_are_cases(table, cells, declared)
    if keep_repeats:
        with open_table(path, titles, keep_repeats=True) as table:
            cells = table.names()
    with naming(path):
        columns = {name: _states(cells[name], name, declared[name]) for name in names}
        cases = pd.DataFrame(columns, copy=False)
        if count is None:
            _require_no_counts(table, cases)
        if not count:
            return cases
        return cases.loc[cases.index.repeat(repetitions(cells[count], count, len(names)))]


def _states(column: pd.Series, name: str, declared: Sequence[str]) -> pd.Series:
    spelt = {composed(state): state for state in declared}
    column = renamed(column, [spelt.get(text, text) for text in respell(distinct(column), spelt)])
    if missing := first_missing(distinct(column), declared):
        raise error_at(
            line_of(column, missing),
            f"the {name} is {missing!r}, which may stand for no value. Fill it in, or delete the "
            f"row. If it is a state, pass states={ {name: [missing]} }.",
        )
    first = column.iloc[0]
    if UNIT.fullmatch(first) and (column == first).sum() == 1 and first not in declared:
        raise error_at(
            column.index[0],
            f"the {name} is {first!r:.40}, as if this were a row of units. If so, delete it. "
            f"If it is a state, pass states={ {name: [first]} }.",
        )
    names = pd.Index(distinct(column)).array  # of pandas' usual type for text
    return pd.Series(names.take(column.cat.codes), column.index, copy=False)


def _repeats_are_cases(table: Table, cells: Mapping[str, pd.Series], declared: States) -> bool:
    """Under the header `Smoker,Cancer`, the row `smoker,cancer` may well be a case."""
    if not table.repeats:
        return False
    for name, states in declared.items():
        title = table.header[table.wanted[name]]
        if title.casefold() in map(str.casefold, [*distinct(cells[name]), *states]):
            return True
    for line, repeat in table.repeats.items():
        if repeat != table.header and not any(declared.values()):
            raise error_at(
                line,
                "this could be a case or the header again. Delete it if it is the header, "
                "and otherwise list the variables' states, with states={...}.",
            )
    return False


def _require_no_counts(table: Table, cases: pd.DataFrame) -> None:
    if title := count_column(table.spare().values(), cases):
        raise error_at(
            table.line,
            f"the column {title} may say how many cases each row stands for. If so, pass "
            f'count="{title}". If each row is one case, pass count=False.',
        )


def repetitions(counts: pd.Series, title: str, cells: int) -> NDArray[np.int64]:
    """How many times each row stands, from a column of counts. A row has so many `cells`."""
    times = whole_numbers(counts, title)
    if (times < 0).any():
        raise error_at(counts.index[times.argmin()], f"{title} is below 0. Correct it.")
    total = times.sum(dtype=float)
    if total * cells > MAX_COUNTED:
        raise LimitError(
            f"{title} asks for {total:,.0f} rows, which are past the limit of "
            f"{MAX_COUNTED:,} cells. Use smaller counts."
        )
    return times
