"""A data set in a table: a column for each parameter, and the columns `successes` and `runs`."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from kit import arguments
from kit.errors import ArgumentError, DataError, listing
from kit.formats.reading import error_at
from kit.formats.tables.numerals import TRUTH, read_numbers, readings, sort_columns, words_error
from kit.formats.tables.table import Table, open_table
from kit.smoothed.bookkeeping import COUNTS, is_label, is_row_number, sort_out
from kit.smoothed.dataset import MAX_COUNT, Dataset
from kit.writing import FileName, unguarded

ADVICE = "For other tables, use kit.load_traces, kit.load_cases or kit.load_signal."
FALSE_ALARM = 1e-9  # the most chance that true replicates are found to disagree


def read(path: FileName, parameters: Iterable[str] | None, decimal: str | None) -> Dataset:
    """`parameters` names the columns to read. By default, the table shows which they are."""
    if isinstance(parameters, Mapping):
        raise ArgumentError('For a table, parameters lists columns, as in parameters=["beta"].')
    asked = arguments.names(parameters, "parameters")
    with open_table(path, COUNTS, advice=ADVICE, reads_all=not asked) as table:
        marked = {unguarded(title): title for title in table.titles if unguarded(title) != title}
        table.want([marked.get(name, name) for name in asked] or _with_numbers(table))
        values = read_numbers(table, decimal, "parameters")
        successes, runs = values.pop("successes"), values.pop("runs")
        _require_counts(successes, runs)
        if not asked:
            values = values[_parameters(table, values, successes, runs)]
            _require_no_groups(table, values)
            _require_agreement(table, values, successes, runs)
        names = asked or list(map(unguarded, values.columns))
        return Dataset(names, values.to_numpy(), successes.to_numpy(), runs.to_numpy())


def _with_numbers(table: Table) -> list[str]:
    """The titles over numbers, other than labels of rows."""
    numeric, worded = sort_columns(table, is_label, "parameters")
    titles = [table.titles[column] for column in numeric]
    if worded:
        column, cells = next(iter(worded.items()))
        raise words_error(table.titles[column], cells, _listing(titles))
    return titles


def _require_counts(successes: pd.Series, runs: pd.Series) -> None:
    for counts, least in (successes, 0), (runs, 1):
        wrong = (counts != counts.round()) | (counts < least) | (counts > MAX_COUNT)
        if wrong.any():
            line = wrong.idxmax()
            raise error_at(
                line,
                f"{counts.name} is {counts[line]:g}. "
                f"It is a count: give a whole number from {least} up.",
            )
    if (successes > runs).any():
        line = (successes > runs).idxmax()
        raise error_at(
            line,
            f"there are {successes[line]:.0f} successes in {runs[line]:.0f} runs. "
            "Correct one of them.",
        )


def _parameters(
    table: Table, values: pd.DataFrame, successes: pd.Series, runs: pd.Series
) -> list[str]:
    """An apostrophe in front of a title, as the kit writes one, vouches for its column."""
    columns = {t: column.to_numpy() for t, column in values.items() if not t.startswith("'")}
    surely, doubts = sort_out(columns, successes.to_numpy(), runs.to_numpy())
    titles = [t for t in values.columns if t not in surely and not _is_one_word(table, values[t])]
    if doubts:
        title, reason = next(iter(doubts.items()))
        raise _in_doubt(table.line, title, reason, [t for t in titles if t not in doubts])
    if not titles:
        raise error_at(
            table.line,
            "no parameter has a column of numbers. Add one for each, under its name, or list "
            "them in parameters=[...].",
        )
    return titles


def _is_one_word(table: Table, values: pd.Series) -> bool:
    """Whether the column is TRUE throughout, or FALSE throughout."""
    return table.sample[table.wanted[values.name]][-1].lower() in TRUTH and values.nunique() == 1


def _require_no_groups(table: Table, points: pd.DataFrame) -> None:
    """A `vaccine_id` of 1 and 2 is a parameter, and without it two surfaces would be averaged."""
    for column, title in table.spare().items():
        cells = filter(None, table.sample[column])
        is_numbered = is_row_number(title) and all(map(readings, cells))
        if is_numbered or not is_label(title):  # the numbers of replicates may repeat
            continue
        count = table.text([column])[column][points.index].nunique()
        separates = not is_row_number(title) and points.duplicated().any()
        if count > 1 and (count < len(points) or separates):
            reason = "is named like a label, but it may put the rows in groups"
            raise _in_doubt(table.line, title or f"number {column + 1}", reason, list(points))


def _require_agreement(
    table: Table, points: pd.DataFrame, successes: pd.Series, runs: pd.Series
) -> None:
    """If rows at one point differ by more than chance, a `run` or a `note` may hide a parameter."""
    left_out = [title for title in table.titles if title and title not in points]
    others = [title for title in left_out if title.casefold() not in COUNTS]
    if not others or not points.duplicated().any():
        return
    point = points.groupby(list(points), sort=False).ngroup()
    p = successes.groupby(point).transform("sum") / runs.groupby(point).transform("sum")
    # By Chernoff's bound, a row's surprise passes t with a chance of at most 2 exp(-t).
    surprise = rel_entr(successes, runs * p) + rel_entr(runs - successes, runs * (1 - p))
    if surprise.max() > np.log(2 * len(points) / FALSE_ALARM):
        raise error_at(
            surprise.idxmax(),
            "this row and others with the same parameters differ by more than chance, so a column "
            f"that would be left out ({listing(others)}) may be a parameter. "
            f"List the ones that are, as in {_listing(list(points))}.",
        )


def _in_doubt(line: int, title: str, reason: str, others: list[str]) -> DataError:
    return error_at(
        line,
        f"the column {title} {reason}, so it may or may not be a parameter. "
        f"List the ones that are, as in {_listing(others)}.",
    )


def _listing(titles: list[str]) -> str:
    return f"parameters={[unguarded(title) for title in titles] or ['…']!r:.200}"
