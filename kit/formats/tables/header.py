"""Finding a table's header among its first lines, however the names in it are spelt."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from kit.errors import DataError, LimitError, listing, no_such
from kit.formats.reading import composed, error_at

SEPARATORS = ",;\t|"
COMMENT = "# "
WITHIN = 50  # lines
MAX_COLUMNS = 20_000


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    titles: list[str]  # the cells, as their reader calls them


def find_header(
    lines: Sequence[str], required: Sequence[str], rename: Callable[[str], str], advice: str
) -> Header:
    """The first line that names all the required columns, which also reveals the separator."""
    header = _first_fitting(lines, required, rename, advice)
    _refuse_rows_above(header, lines)
    return header


def _first_fitting(
    lines: Sequence[str], required: Sequence[str], rename: Callable[[str], str], advice: str
) -> Header:
    nearest, missing, unsure = None, [*required], None
    for header in _readings(lines, rename):
        if unsure and lines[header.line - 1][0].isdigit():
            break
        found = places(dict(enumerate(header.titles)), required)
        if len(absent := [name for name in required if name not in found]) < len(missing):
            nearest, missing = header, absent
        if not absent:
            # `Time,12:30` and `# time, in hours` may be notes above the true header.
            words = max(len(found), sum(bool(re.match(r"\D", cell)) for cell in header.cells))
            if words > 1 and not lines[header.line - 1].startswith(COMMENT):
                return header
            unsure = unsure or header
    if unsure:
        return unsure
    if nearest and len(missing) <= len(required) / 2:
        taken = {*places(dict(enumerate(nearest.titles)), required).values()}
        others = [title for i, title in enumerate(nearest.titles) if title and (i,) not in taken]
        unknown = no_such("column", missing[0], others) if others else f"{missing[0]} is missing."
        needs = f"Each of {listing(required)} needs a column."
        raise error_at(nearest.line, f"{unknown} {needs} {advice}".strip())
    if not "".join(lines).strip() and len(lines) < WITHIN:
        raise DataError("The file is empty, with no header. Save or fetch it again.")
    raise DataError(
        f"There is no header in the first {WITHIN} lines. It needs a row of titles that includes "
        f"{listing(required)}, separated by commas, semicolons or tabs. {advice}".strip()
    )


def _refuse_rows_above(header: Header, lines: Sequence[str]) -> None:
    """Sorting a sheet can move its header down, and the rows above would pass for a title."""
    rows = [[cell.strip('" \n') for cell in line.split(header.separator)] for line in lines]
    below = {cell for row in rows[header.line :] for cell in row}
    for line, row in enumerate(rows[: header.line - 1], start=1):
        like_data = [cell in below or cell[:1].isdigit() for cell in row if cell]
        if len(row) == len(header.cells) and len(like_data) > len(row) / 2 and all(like_data):
            raise error_at(
                line,
                f"this looks like a row of the table, but the header is at line {header.line}. "
                "Move the header to the top, or delete this line.",
            )


def places(titles: Mapping[int, str], names: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """The columns that fit each name best.

    >>> places({0: "g", 1: "G", 2: "sore throat"}, ["G", "SoreThroat", "Fever"])
    {'G': (1,), 'SoreThroat': (2,)}
    """
    found: dict[str, tuple[int, ...]] = {}
    free = {column: title for column, title in titles.items() if title}
    for spelling in str, _folded, _run_together:
        columns = defaultdict(list)
        for column, title in free.items():
            columns[spelling(title)].append(column)
        for name in names:
            if name not in found and (fitting := columns.pop(spelling(name), None)):
                found[name] = tuple(fitting)
                for column in fitting:
                    del free[column]
        if len(found) == len(names):
            break
    return found


def _readings(lines: Sequence[str], rename: Callable[[str], str]) -> Iterator[Header]:
    """Each line, cut at each separator in turn."""
    for number, line in enumerate(lines, start=1):
        text = line.removeprefix(COMMENT)  # as numpy writes a header
        for separator in [s for s in SEPARATORS if s in text] or ",":
            with suppress(csv.Error):
                row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
                if len(row) > MAX_COLUMNS:
                    raise LimitError(
                        f"line {number}: there are {len(row):,} columns, and the limit is "
                        f"{MAX_COLUMNS:,}. Keep the ones that you need."
                    )
                cells = [cell.strip() for cell in row]
                yield Header(number, separator, cells, list(map(rename, cells)))


def _folded(name: str) -> str:
    return composed(name).casefold()


def _run_together(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_.-](?=\w)", "", _folded(name))
