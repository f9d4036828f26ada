"""Traces in a table, one row for each visit to a state."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from kit import arguments
from kit.bayesnet.learning import COUNT_TITLES, POSSIBLE_COUNT_TITLES, count_column
from kit.bayesnet.spelling import first_alike, first_missing, respell
from kit.errors import ArgumentError
from kit.formats.reading import composed, error_at
from kit.formats.tables import ordering
from kit.formats.tables.cases import repetitions
from kit.formats.tables.table import Table, distinct, line_of, open_table, renamed
from kit.writing import FileName

PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]*")
ADVICE = 'If the columns have other titles, pass them, as in trace="vehicle", state="mode".'


def read(
    path: FileName,
    trace: str,
    state: str,
    order: str | Literal[False] | None,
    states: Iterable[str] | None,
    count: str | Literal[False] | None,
) -> list[tuple[str, ...]]:
    titles = [trace, state, *(it for it in (order, count) if it is not None and it is not False)]
    if not all(isinstance(it, str) and it for it in titles) or len({*titles}) < len(titles):
        raise ArgumentError(
            "trace, state, order and count each name a different column, as in "
            'trace="vehicle", state="mode", order="timestamp".'
        )
    declared = [composed(name) for name in arguments.names(states, "states")]
    optional = ["step"] if order is None and "step" not in map(str.lower, titles) else []
    with open_table(path, titles, optional=optional, advice=ADVICE) as table:
        cells = table.names()
        traces, visits = _traces(cells[trace], trace), _states(cells[state], state, declared)
        if order:
            _require_apart(table, traces)
            rows = ordering.by_time(traces, cells[order], order)
        elif optional and "step" in cells:
            rows = ordering.by_step(traces, cells["step"])
        else:
            _require_apart(table, traces)
            if order is None:
                ordering.require_no_other_order(table, traces)
                _require_no_restarts(traces, visits)
            rows = ordering.by_file(traces)
        visited = tuple(visits.to_numpy()[rows].tolist())
        ends = np.bincount(traces.cat.codes).cumsum().tolist()
        found = [visited[start:end] for start, end in pairwise([0, *ends])]
        if count is None:
            _require_no_counts(table, traces, found)
        return _repeated(found, traces, cells[count], count) if count else found


def _traces(column: pd.Series, title: str) -> pd.Series:
    """Each row's trace. A name that is written in two ways would split its trace in two."""
    names = distinct(column)
    if all(map(PLAIN_NUMBER.fullmatch, names)):
        return column  # the usual case, found quickly
    column = renamed(column, respell(names))
    names = distinct(column)
    if missing := first_missing(names):
        raise error_at(
            line_of(column, missing),
            f"the {title} is {missing!r}, which stands for no value. Give the trace a name.",
        )
    if alike := first_alike(names):
        raise error_at(
            line_of(column, alike[1]),
            f"the {title} is {alike[1]!r:.40}, and above it is {alike[0]!r:.40}. "
            "Spell them alike if they are one trace, and otherwise rename one.",
        )
    words = [name for name in names if not name.isdigit()]
    if len(words) == 1 < len(names) and (column == words[0]).sum() == 1:  # a note, or units
        raise error_at(
            line_of(column, words[0]),
            f"the {title} is {words[0]!r:.40}, where all others have plain numbers. "
            "Write its number, or delete the row.",
        )
    return column


def _states(column: pd.Series, title: str, declared: list[str]) -> pd.Series:
    column = renamed(column, respell(distinct(column), declared))
    if missing := first_missing(distinct(column), declared):
        raise error_at(
            line_of(column, missing),
            f"the {title} is {missing!r}, which may stand for no value. Fill it in, or end the "
            f"trace above it. If it is a state, pass states={[*declared, missing]}.",
        )
    if alike := first_alike(distinct(column), declared):
        first, second = alike
        raise error_at(
            line_of(column, second),
            f"{first!r:.40} and {second!r:.40} may be one state, written in two ways. If so, spell "
            f"them alike. If they are two, pass states={sorted({*declared, *alike})!r:.200}.",
        )
    return column


def _require_apart(table: Table, traces: pd.Series) -> None:
    """Files that were joined may each have numbered their traces from 1."""
    resumed = np.flatnonzero(np.diff(traces.cat.codes) < 0) + 1
    if table.repeats and len(resumed):
        raise error_at(
            traces.index[resumed[0]],
            f"trace {traces.iloc[resumed[0]]} comes back, and the header is repeated at line "
            f"{min(table.repeats)}, as if files were joined. Give each trace its own name, "
            "or delete the repeated headers.",
        )


def _require_no_restarts(traces: pd.Series, visits: pd.Series) -> None:
    """If every stretch of rows sets out from the same state, a name that comes back is reused."""
    changes = np.diff(traces.cat.codes, prepend=-1)
    resumed, starts = np.flatnonzero(changes < 0), visits[changes != 0]
    if len(resumed) and starts.nunique() == 1 < visits.nunique():
        raise error_at(
            traces.index[resumed[0]],
            f"trace {traces.iloc[resumed[0]]} comes back and starts again from "
            f"{starts.iloc[0]!r:.40}, as if its name were used twice. Give each trace its own "
            "name, or pass order=False to join the parts.",
        )


def _require_no_counts(table: Table, traces: pd.Series, found: list[tuple[str, ...]]) -> None:
    """A column such as `count`, with one value for each trace, may say how often it was seen."""
    for column, title in table.spare().items():
        if title.lower() not in COUNT_TITLES | POSSIBLE_COUNT_TITLES:
            continue
        changes = ordering.changes_within(traces, table.text([column])[column])
        if not changes.any() and count_column([title], pd.DataFrame({"trace": found})):
            raise error_at(
                table.line,
                f"the column {title} may say how many times each trace was seen. If so, pass "
                f'count="{title}". If each was seen once, pass count=False.',
            )


def _repeated(
    found: list[tuple[str, ...]], traces: pd.Series, counts: pd.Series, title: str
) -> list[tuple[str, ...]]:
    times = pd.Series(repetitions(counts, title, cells=1), counts.index)
    if (changes := ordering.changes_within(traces, times)).any():
        line = changes.idxmax()
        raise error_at(
            line, f"{title} changes within trace {traces[line]}. Give all its rows the same."
        )
    firsts = times[~traces.duplicated()]
    return [trace for trace, n in zip(found, firsts, strict=True) for _ in range(n)]
