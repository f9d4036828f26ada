"""Tables as spreadsheets save them: any usual separator, a title on top, empty rows, any case."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from kit.errors import DataError, no_such
from kit.formats.reading import composed, error_at, naming, read_table
from kit.formats.tables.header import WITHIN, find_header, places
from kit.formats.tables.rows import rectangular
from kit.writing import FileName

SAMPLE = 1_000  # the first rows, which show what kind of thing a column holds
FAILURES = {"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"}
TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
LIKE_A_NUMBER = re.compile(r"\W*\d")


@contextmanager
def open_table(path: FileName, required: Sequence[str], **options: Any) -> Iterator["Table"]:
    """A `Table` from a file. An error in the `with` block is given the file's name."""
    content = read_table(path)
    with naming(path):
        table = Table(content, required, **options)
        del content  # the table has its own copy of the rows
        yield table


class Table:
    """A header with the `required` titles and perhaps the `optional` ones, and the rows below it.

    `wanted` maps the name of each column to be read to its place. `rename` gives the name for a
    cell of the header, and `advice` is for a file that has no header. `reads_all` says that the
    other columns will be looked at too. Where files were joined, the header comes again: `repeats`
    holds those rows, which are left out unless `keep_repeats`.
    """

    def __init__(
        self,
        content: bytes,
        required: Sequence[str],
        *,
        optional: Sequence[str] = (),
        rename: Callable[[str], str] = str,
        advice: str = "",
        reads_all: bool = False,
        keep_repeats: bool = False,
    ) -> None:
        top = [line.decode() for line in islice(io.BytesIO(content), WITHIN)]
        header = find_header(top, required, rename, advice)
        self.line, self.separator, self.header, self.titles = header
        self.wanted: dict[str, int] = {}
        self.want([*required, *places(dict(enumerate(self.titles)), optional)])
        spare = {title.casefold() for title in self.spare().values()}
        for name in self.wanted:
            if len(name) > 1 and name.casefold() in spare:  # t may be time, and T temperature
                raise error_at(self.line, f"two columns are called {name}. Rename one.")

        body = content[len("".join(top[: self.line]).encode()) :]
        # A last column that nobody reads could hide a cell that was pushed into it.
        width = len(self.titles)
        last = width if reads_all or width - 1 in self.wanted.values() else width - 1
        self._body, self.lines, self.repeats = rectangular(body, header, last, keep_repeats)
        if not len(self.lines):
            raise DataError("There is a header but no rows. Add them below it.")
        self._refuse_totals()

    def want(self, names: Sequence[str]) -> None:
        """Read these columns too."""
        spare = self.spare()
        found = places(spare, names)
        for name in names:
            if name not in found:
                raise error_at(self.line, no_such("column", name, filter(None, spare.values())))
            if len(found[name]) > 1:
                raise error_at(self.line, f"two columns are called {name}. Rename one.")
            self.wanted[name] = found[name][0]

    def spare(self) -> dict[int, str]:
        """The place and title of each column that is not wanted."""
        taken = set(self.wanted.values())
        return {column: title for column, title in enumerate(self.titles) if column not in taken}

    def parse(self, columns: Sequence[int], *, skip: int = 0, **options: Any) -> pd.DataFrame:
        """What `read_csv` makes of these columns, past `skip` rows. A row's label is its line."""
        frame = pd.read_csv(
            io.BytesIO(self._body),
            sep=self.separator,
            header=None,
            usecols=columns,
            skiprows=skip or None,
            na_filter=False,
            skip_blank_lines=False,
            **options,
        )
        frame.index = pd.Index(self.lines[skip : skip + len(frame)], name="line")
        return frame

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column, its cells in the first rows."""
        frame = self.parse(range(len(self.titles)), dtype=object, nrows=SAMPLE)
        return [[cell.strip() for cell in column] for column in frame.to_numpy().T]

    def text(self, columns: Sequence[int], most: int | None = None) -> dict[int, pd.Series]:
        """These columns as categories, in the order first seen, for all rows or the first `most`.

        Spaces around a cell are dropped, and an é is the same letter however it was typed.
        """
        if not columns:
            return {}
        frame = self.parse(columns, dtype=object, nrows=most)
        cells = {}
        for column in columns:
            typed = _categories(frame[column])
            cells[column] = renamed(typed, [composed(text.strip()) for text in distinct(typed)])
        return cells

    def names(self) -> dict[str, pd.Series]:
        """The wanted columns as text, where every cell must name something."""
        text = self.text(list(self.wanted.values()))
        cells = {name: text[column] for name, column in self.wanted.items()}
        for name, column in cells.items():
            present = distinct(column)
            if "" in present:
                raise error_at(
                    line_of(column, ""), f"the {name} is missing. Fill it in, or delete the row."
                )
            if failed := FAILURES.intersection(present):
                raise error_at(
                    line_of(column, min(failed)),
                    f"the {name} is {min(failed)}, a spreadsheet's failed formula. Correct it.",
                )
        return cells

    def _refuse_totals(self) -> None:
        """A last row of totals could pass for data."""
        start = self._body.rfind(b"\n", 0, -1) + 1
        cells = [cell.strip('" \t\n') for cell in self._body[start:].decode().split(self.separator)]
        label, *sums = [cell for cell in cells if cell] or [""]
        added_up = sums and TOTAL.fullmatch(label) and all(map(LIKE_A_NUMBER.match, sums))
        if added_up and start and self._body.find(label.encode(), 0, start) < 0:
            raise error_at(
                self.lines[-1],
                f"the last row, {label!r}, seems to sum up the others. "
                "Delete it, or move it up if it is one of them.",
            )


def renamed(column: pd.Series, names: Sequence[str]) -> pd.Series:
    """The column with a new name for each category. Those with the same name become one."""
    if names == distinct(column):
        return column
    return _categories(pd.Series(np.array(names, object)[column.cat.codes], column.index, object))


def distinct(column: pd.Series) -> list[str]:
    return column.cat.categories.to_numpy().tolist()


def line_of(column: pd.Series, text: str) -> int:
    """The first line on which the column has this text."""
    return (column == text).idxmax()


def _categories(cells: pd.Series) -> pd.Series:
    """The cells as categories in the order first seen, so that each text is handled just once."""
    codes, texts = cells.factorize()
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, object)), cells.index)
