"""A table's columns of numbers, with a decimal point or a decimal comma, and grouped thousands."""

import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kit import arguments
from kit.errors import DataError
from kit.formats.reading import error_at
from kit.formats.tables.table import LIKE_A_NUMBER, Table, distinct, line_of

MARKS = ".", ","
TRUTH = {"true": 1.0, "false": 0.0}
DATE_OR_TIME = re.compile(
    r"\d+([:/-]|\.\d\d?\.)\d|\d\d?[ -][A-Za-z]{3,9}[ -]\d|[A-Za-z]{3,9} +\d\d?,? \d"
    r"|(Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? (\d|[A-Za-z]{3,9} +\d)"
)
NOTES = re.compile(r"(note|comment|remark|description)s?", re.IGNORECASE)
WRITTEN = re.compile(
    r"""(?P<whole> [+-]? (?: \d* | [1-9]\d{0,2} (?: [,'’\s] \d{3} )+ ) )
        (?: \. (?P<part> \d* ) )?  (?P<power> [eE][+-]?\d+ )?""",
    re.VERBOSE,
)
PLAIN = {mark: re.compile(rf"-?\d{{1,20}}([{mark}]\d*)?") for mark in MARKS}
FROM_DECIMAL_COMMA = str.maketrans(",.", ".,")
# Before version 3.1, pandas may get a number's last digit wrong unless it is asked not to.
IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EVERY_DIGIT = {"float_precision": "round_trip"} if IS_OLD_PANDAS else {}


def readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that makes it a number.

    >>> readings("1,250"), readings("−1 000,5"), readings("1,2,3")
    ({'.': 1250.0, ',': 1.25}, {',': -1000.5}, {})
    """
    if cell.lower() in TRUTH:
        return dict.fromkeys(MARKS, TRUTH[cell.lower()])
    found, cell = {}, cell.replace("−", "-")
    for mark, text in (".", cell), (",", cell.translate(FROM_DECIMAL_COMMA)):
        parts = WRITTEN.fullmatch(text)
        if parts and (parts["whole"].strip("+-") or parts["part"]):
            whole = re.sub(r"[^\d-]", "", parts["whole"])
            found[mark] = float(f"{whole}.{parts['part'] or 0}{parts['power'] or ''}")
    return {mark: value for mark, value in found.items() if math.isfinite(value)}


def whole_numbers(cells: pd.Series, name: str) -> NDArray[np.int64]:
    """A column of whole numbers, which a spreadsheet may have written as 3.0 or 3,00."""
    numbers = []
    for cell in distinct(cells):
        options = {int(cell)} if re.fullmatch(r"\d{1,19}", cell) else set(readings(cell).values())
        if len(options) != 1 or min(options) % 1 or abs(min(options)) >= 2**63:
            raise error_at(
                line_of(cells, cell),
                f"write the {name} {cell!r:.40} as a plain whole number, or delete the row.",
            )
        numbers.append(int(options.pop()))
    return np.array(numbers, np.int64)[cells.cat.codes]


def has_numbers(cells: Iterable[str]) -> bool:
    """Whether any of the cells is meant as a number. Dates are not, and nor is the unit 1/s."""
    return any(
        cell.lower() in TRUTH
        or (LIKE_A_NUMBER.match(cell) and not (DATE_OR_TIME.match(cell) or "1/" in cell[:3]))
        for cell in cells
    )


def sort_columns(
    table: Table, is_label: Callable[[str], bool], choose_with: str
) -> tuple[list[int], dict[int, pd.Series]]:
    """Of the spare columns, those that have numbers, and those with words that change.

    The rest are labels of rows, notes, and words that are the same throughout.
    """
    numeric: list[int] = []
    unclear: list[int] = []
    for column, title in table.spare().items():
        cells = table.sample[column]
        if is_label(title):
            if not any(x % 1 for cell in cells for x in readings(cell).values()):
                continue  # no label has a fraction
            if not title:
                raise error_at(
                    table.line,
                    f"column {column + 1} has fractions but no title. Give it one, or list the "
                    f"columns to read in {choose_with}=[...].",
                )
        if NOTES.fullmatch(title) and not all(map(readings, cells)):
            continue
        (numeric if has_numbers(cells) else unclear).append(column)

    worded = {}
    for column, whole in table.text(unclear).items():
        if has_numbers(distinct(whole)):
            numeric.append(column)
        elif len(distinct(whole)) > 1:
            worded[column] = whole
    return numeric, worded


def words_error(title: str, cells: pd.Series, example: str) -> DataError:
    first, second, *_ = distinct(cells)
    return error_at(
        line_of(cells, second),
        f"the column {title} changes from {first!r:.40} to {second!r:.40}, and only numbers, TRUE "
        "and FALSE can be read. Write it in those, or split the file by it. To leave it out, list "
        f"the columns to read, as in {example}.",
    )


def read_numbers(table: Table, decimal: str | None, choose_with: str) -> pd.DataFrame:
    """The wanted columns, with each row labelled by its line. A row of units is passed over.

    `decimal` is the mark, if the user gave it. `choose_with` is the argument that lists columns.
    """
    if decimal is not None:
        arguments.choice(decimal, "decimal mark", MARKS)
    columns = list(table.wanted.values())
    sample = [table.sample[column] for column in columns]
    first_row = [cells[0] for cells in sample]
    has_units = not has_numbers(first_row) and not any(map(DATE_OR_TIME.match, first_row))
    skip = int(has_units and len(table.lines) > 1)

    mark = decimal or next(_marks_shown(sample, table.separator), None)
    if mark and mark != table.separator:
        with suppress(ValueError):  # some cell is not a plain number
            values = table.parse(columns, skip=skip, dtype=float, decimal=mark, **EVERY_DIGIT)
            if np.isfinite(values.to_numpy()).all():
                return values[columns].set_axis(list(table.wanted), axis="columns")

    text = table.text(columns)
    marks = {decimal} if decimal else set(_marks_shown(sample, separator=None))
    marks = marks or set(_marks_shown(map(distinct, text.values()), table.separator))
    cells = {name: text[column].iloc[skip:] for name, column in table.wanted.items()}
    return pd.DataFrame({n: _values(c, n, marks, choose_with) for n, c in cells.items()})


def _marks_shown(columns: Iterable[list[str]], separator: str | None) -> Iterator[str]:
    """The decimal mark of each cell that can have only one, and the usual one between commas."""
    has_commas = False
    for cell in chain.from_iterable(columns):
        has_commas |= "," in cell
        if len(found := readings(cell)) == 1:
            yield from found
    if separator == "," and not has_commas:
        yield "."


def _values(cells: pd.Series, name: str, marks: set[str], choose_with: str) -> pd.Series:
    """The slower way. A number such as 1,250 is read by the mark that the others use."""
    cells, values = cells.cat.remove_unused_categories(), []
    usual = PLAIN[min(marks)] if len(marks) == 1 else None
    for cell in distinct(cells):
        if usual and usual.fullmatch(cell):  # most cells, even in a file that has a mistake
            values.append(float(cell.replace(",", ".")))
            continue
        found = readings(cell)
        if not found:
            raise _not_a_number(line_of(cells, cell), name, cell, choose_with)
        options = {found[mark] for mark in marks if mark in found} or set(found.values())
        if len(options) > 1:
            low, high = sorted(options, key=abs)
            raise error_at(
                line_of(cells, cell),
                f"{cell} could be {low:g} or {high:g}. Say which mark is the decimal one, "
                'with decimal="." or decimal=",".',
            )
        values.append(options.pop())
    return pd.Series(np.array(values)[cells.cat.codes], cells.index)


def _not_a_number(line: int, name: str, cell: str, choose_with: str) -> DataError:
    if not cell:
        fault = f"the {name} is missing. Fill it in"
    elif DATE_OR_TIME.match(cell):
        fault = f"{name} is {cell!r:.40}. Count dates and times in seconds or days from the start"
    else:
        fault = f"{name} is {cell!r:.40}. Write a plain number"
    return error_at(
        line,
        f"{fault}, or delete the row. If the column is not needed, list the ones that are in "
        f"{choose_with}=[...].",
    )
