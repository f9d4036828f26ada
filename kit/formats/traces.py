"""Traces in a table, one row for each visit to a state."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from kit import arguments
from kit.bayesnet.spelling import first_alike, first_missing, respell
from kit.errors import ArgumentError
from kit.formats import ordering
from kit.formats.reading import composed, error_at
from kit.formats.tables import Table, distinct, line_of, open_table, renamed
from kit.writing import FileName

PLAIN_NUMBER = re.compile(r"0|[1-9][0-9]*")
ADVICE = 'If the columns have other titles, pass them, as in trace="vehicle", state="mode".'


def read(
    path: FileName,
    trace: str,
    state: str,
    order: str | Literal[False] | None,
    states: Iterable[str] | None,
) -> list[tuple[str, ...]]:
    titles = [trace, state] if order is None or order is False else [trace, state, order]
    if not all(isinstance(title, str) and title for title in titles) or len({*titles}) < len(
        titles
    ):
        raise ArgumentError(
            "trace, state and order each name a different column, as in "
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
            rows = ordering.by_file(traces)
    visited = tuple(visits.to_numpy()[rows].tolist())
    ends = np.bincount(traces.cat.codes).cumsum().tolist()
    return [visited[start:end] for start, end in pairwise([0, *ends])]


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
