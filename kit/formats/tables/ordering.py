"""Putting the rows of each trace in order: by their steps, by their times, or as in the file."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from kit.errors import DataError
from kit.formats.reading import error_at
from kit.formats.tables.numerals import DATE_OR_TIME, MARKS, readings, whole_numbers
from kit.formats.tables.table import SAMPLE, Table, distinct, line_of

CLOCK_TITLES = {"time", "timestamp", "datetime"}  # these leave no doubt
# Words in a title that speak of when a row was recorded.
CLOCK_WORDS = CLOCK_TITLES | {"t", "ts", "timestep", "date", "day", "year"}
CLOCK_WORDS |= {"step", "tick", "frame", "seq", "sequence", "order", "second", "seconds"}
CLOCK_WORDS |= {"when", "epoch", "created", "recorded"}
# With one of these, the title speaks of how long something took, which may rise or fall.
SPAN_WORDS = {"duration", "response", "reaction", "wait", "waiting", "dwell", "spent", "taken"}
SPAN_WORDS |= {"service", "latency", "delay", "left", "remaining", "per"}
STEP_TITLE = re.compile(r"step[ _.]?(no\.?|num|number|index)|time[ _.]?step", re.IGNORECASE)
TIME_OF_DAY = re.compile(r"\d\d?:\d\d[\d:.,]*( ?[AaPp][Mm])?")
HALF_A_DAY = 12 * 3600 * 10**9  # nanoseconds

Order = NDArray[np.intp]  # the rows, trace after trace


def by_file(traces: pd.Series) -> Order:
    return np.argsort(traces.cat.codes.to_numpy(), kind="stable")


def by_step(traces: pd.Series, steps: pd.Series, title: str = "step") -> Order:
    """Steps rise evenly. Across a gap, two states would be joined that may never have met."""
    numbers = whole_numbers(steps, title)
    order = _sorted(traces, numbers)
    rises = _rises(traces, order, numbers)
    if (rises == 0).any():
        where, step, _ = _first(traces, order, steps, rises == 0)
        raise DataError(
            f"{where} has step {step} twice. Remove one row, or give each trace its own name."
        )
    stride = rises.min() if len(rises) > 1 else 1  # steps may count in tens
    if (rises != stride).any():
        where, step, following = _first(traces, order, steps, rises != stride)
        raise DataError(
            f"{where} jumps from step {step} to step {following}. Add the missing rows, or make "
            f'the later part a trace of its own. If no visit is missing, pass order="{title}".'
        )
    return order


def by_time(traces: pd.Series, times: pd.Series, title: str) -> Order:
    """Rows at the same time keep the file's order, as long as the whole file is in order."""
    moments, *other_readings = _moments(times) or _refuse_unreadable(times, title)
    order = _sorted(traces, moments)
    for other in other_readings:
        if not np.array_equal(order, _sorted(traces, other)):
            where, time, following = _first(traces, order, times, _rises(traces, order, other) <= 0)
            raise DataError(
                f"{where} has {time} and {following}, either of which could be the earlier. "
                "Write dates as in 2024-01-31, and numbers without marks for thousands."
            )
    if np.array_equal(order, by_file(traces)):
        return order

    rises = _rises(traces, order, moments)
    if (rises == 0).any():
        where, time, _ = _first(traces, order, times, rises == 0)
        raise DataError(
            f"{where} has the {title} {time} twice, in a file that is out of order. Sort the file "
            "from oldest to newest, or number the rows in a column called step."
        )
    if TIME_OF_DAY.fullmatch(times.iloc[0]) and (rises > HALF_A_DAY).any():
        where, time, following = _first(traces, order, times, rises > HALF_A_DAY)
        raise DataError(
            f"{where} may pass midnight between {following} and {time}. "
            "Add the dates, or pass order=False to keep the file's order."
        )
    return order


def require_no_other_order(table: Table, traces: pd.Series) -> None:
    """The file's order is in doubt if a column that may tell the time disagrees with it."""
    order = by_file(traces)
    titles = {column: title for column, title in table.spare().items() if title}
    samples, first = table.text(list(titles), SAMPLE), traces.iloc[:SAMPLE]
    # Beside a clock that keeps going, a column that falls is a measurement, such as the fuel.
    settled = any(_is_the_clock(titles[column], first, cells) for column, cells in samples.items())
    for column, sample in samples.items():
        title = titles[column]
        is_plainly_time = title.lower() in CLOCK_TITLES or DATE_OR_TIME.match(sample.iloc[0])
        if settled and not is_plainly_time:
            continue
        if not (_names_a_clock(title) or _is_like_a_clock(first, sample)):
            continue
        times = table.text([column])[column]
        options = _moments(times)
        if not options and times.str.contains(r"\d").any() and changes_within(traces, times).any():
            _refuse_unreadable(times, title)
        for moments in options:
            if (back := _rises(traces, order, moments) < 0).any():
                where, time, following = _first(traces, order, times, back)
                raise DataError(
                    f"{where} seems to go back, as its {title} is {time} and then {following}. "
                    f'Pass order="{title}" to sort by it, or order=False to keep the file\'s order.'
                )
        if STEP_TITLE.fullmatch(title) and all(map(str.isdigit, distinct(times))):
            by_step(traces, times, title)  # for its refusal of gaps


def changes_within(traces: pd.Series, cells: pd.Series) -> pd.Series:
    """For each row, whether its cell differs from the first of its trace."""
    return cells != cells.groupby(traces.cat.codes).transform("first")


def _is_the_clock(title: str, traces: pd.Series, cells: pd.Series) -> bool:
    """Whether a column is plainly called the time, and rises with every transition."""
    options = _moments(cells) if title.lower() in CLOCK_TITLES else []
    return any((_rises(traces, by_file(traces), moments) > 0).all() for moments in options)


def _names_a_clock(title: str) -> bool:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+", title)}
    return bool(words & CLOCK_WORDS) and words.isdisjoint(SPAN_WORDS)


def _is_like_a_clock(traces: pd.Series, cells: pd.Series) -> bool:
    """Whether a column holds dates, or always falls, or numbers the rows of each trace."""
    for moments in _moments(cells):
        falls = _rises(traces, by_file(traces), moments) < 0
        counts = _rises(traces, _sorted(traces, moments), moments) == 1
        if falls.all() or counts.all() or DATE_OR_TIME.match(cells.iloc[0]):
            return True
    return False


def _moments(cells: pd.Series) -> list[NDArray]:
    """For each way to read the whole column, a number for each row that grows with time."""
    return [moments[cells.cat.codes] for moments in _ways_to_read(distinct(cells))]


def _ways_to_read(texts: Sequence[str]) -> list[NDArray]:
    return _dates(texts) if DATE_OR_TIME.match(texts[0]) else _numbers(texts)


def _numbers(texts: Sequence[str]) -> list[NDArray]:
    with suppress(ValueError, OverflowError):  # a float cannot hold a time in nanoseconds
        return [np.array(texts, object).astype(np.int64)]
    found = list(map(readings, texts))
    return [np.array([f[mark] for f in found]) for mark in MARKS if all(mark in f for f in found)]


def _dates(texts: Sequence[str]) -> list[NDArray[np.int64]]:
    """Nanoseconds since 1970. Unless the year comes first, the day or the month may."""
    if TIME_OF_DAY.fullmatch(texts[0]):
        texts = [f"2000-01-01 {text}" for text in texts]
    options = []
    with warnings.catch_warnings(action="ignore"):  # of the very doubt that is dealt with here
        if texts[0][:4].isdigit():
            styles = [("ISO8601", False), ("mixed", False)]
        else:
            styles = [(guess_datetime_format(texts[0], d) or "mixed", d) for d in (False, True)]
        for style, day_first in styles:
            with suppress(ValueError, OverflowError):
                dates = pd.to_datetime(texts, format=style, dayfirst=day_first, utc=True)
                if not dates.hasnans:
                    options.append(dates.as_unit("ns").asi8)
                if style == "ISO8601":
                    break
    return options


def _sorted(traces: pd.Series, moments: NDArray) -> Order:
    order = by_file(traces)
    if (_rises(traces, order, moments) >= 0).all():
        return order  # the usual case, found quickly
    return np.lexsort([moments, traces.cat.codes])


def _transitions(traces: pd.Series, order: Order) -> NDArray[np.bool_]:
    """For each row in this order but the last, whether the next is of the same trace."""
    return np.diff(traces.cat.codes.to_numpy()[order]) == 0


def _rises(traces: pd.Series, order: Order, moments: NDArray) -> NDArray:
    """How much time each transition takes, if the rows are in this order."""
    return np.diff(moments[order])[_transitions(traces, order)]


def _first(traces: pd.Series, order: Order, cells: pd.Series, faulty: NDArray) -> tuple[str, ...]:
    """Where the first faulty transition is, and its two cells."""
    k = np.flatnonzero(_transitions(traces, order))[faulty.argmax()]
    i, j = order[k : k + 2]
    where = f"lines {traces.index[i]} and {traces.index[j]}: trace {traces.iloc[i]}"
    return where, cells.iloc[i], cells.iloc[j]


def _refuse_unreadable(times: pd.Series, title: str) -> NoReturn:
    """Name the first cell that cannot be read in the same way as those above it."""
    texts = distinct(times)
    k = bisect_left(range(len(texts)), True, key=lambda n: not _ways_to_read(texts[: n + 1]))
    raise error_at(
        line_of(times, texts[k]),
        f"the {title} {texts[k]!r:.40} cannot be put in order. Write numbers throughout, or "
        "dates as in 2024-01-31 14:05, or pass order=False to keep the file's order.",
    )
