"""Finding a table's header: the first line that has a title for each required column."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from kit.errors import DataError, LimitError, listing, no_such
from kit.formats.reading import composed, error_at

SEPARATORS = ",;\t|"
COMMENT = "# "
SEARCHED_LINES = 50  # room for a title and a logger's settings above the header
MAX_COLUMNS = 20_000
# What pandas and R call a column that had no title.
NO_TITLE = re.compile(r"Unnamed: \d+|\.\.\.\d+")


class Header(NamedTuple):
    """A line of the file, cut into cells. `titles` are the cells after any renaming."""

    line: int
    separator: str
    cells: list[str]
    titles: list[str]


def find_header(
    lines: Sequence[str], required: Sequence[str], rename: Callable[[str], str], advice: str
) -> Header:
    """The header among the first `lines`. `advice` ends the error if there is none."""
    nearest, missing = None, list(required)
    for header in _candidates(lines, rename):
        found = match_titles(dict(enumerate(header.titles)), required)
        absent = [name for name in required if name not in found]
        # `Time,12:30` and `# time, in hours` may be notes, so a later line can do better.
        words = [cell for cell in header.cells if re.match(r"\D", cell)]
        if not absent and len(words) > 1 and not lines[header.line - 1].startswith(COMMENT):
            return header
        if len(absent) < len(missing):
            nearest, missing = header, absent

    if nearest and not missing:
        return nearest
    if nearest and len(missing) <= len(required) / 2:
        others = [title for title in nearest.titles if title and title not in required]
        unknown = no_such("column", missing[0], others) if others else f"{missing[0]} is missing."
        needs = f"Each of {listing(required)} needs a column."
        raise error_at(nearest.line, f"{unknown} {needs} {advice}".strip())
    if not "".join(lines).strip() and len(lines) < SEARCHED_LINES:
        raise DataError("The file is empty, with no header. Save or fetch it again.")
    raise DataError(
        f"There is no header in the first {SEARCHED_LINES} lines. It needs a row of titles that "
        f"includes {listing(required)}, separated by commas, semicolons or tabs. {advice}".strip()
    )


def require_no_rows_above(header: Header, lines: Sequence[str]) -> None:
    """Sorting a sheet can move its header down, and the rows above would pass for a title."""
    rows = [[cell.strip('" \n') for cell in line.split(header.separator)] for line in lines]
    below = {cell for row in rows[header.line :] for cell in row}
    for line, row in enumerate(rows[: header.line - 1], start=1):
        like_data = [cell in below or cell[0].isdigit() for cell in row if cell]
        if len(row) == len(header.cells) and len(like_data) > len(row) / 2 and all(like_data):
            raise error_at(
                line,
                f"this looks like a row of the table, but the header is at line {header.line}. "
                "Move the header to the top, or delete this line.",
            )


def match_titles(titles: Mapping[int, str], names: Sequence[str]) -> dict[str, list[int]]:
    """The columns that fit each name: exactly, or else in any case, or else with any spacing.

    >>> match_titles({0: "g", 1: "G", 2: "sore throat"}, ["G", "SoreThroat", "Fever"])
    {'G': [1], 'SoreThroat': [2]}
    """
    found: dict[str, list[int]] = {}
    for spelling in str, _any_case, _any_spacing:
        taken = {column for columns in found.values() for column in columns}
        free = defaultdict(list)
        for column, title in titles.items():
            if title and column not in taken:
                free[spelling(title)].append(column)
        for name in names:
            if name not in found and spelling(name) in free:
                found[name] = free.pop(spelling(name))
    return found


def _candidates(lines: Sequence[str], rename: Callable[[str], str]) -> Iterator[Header]:
    """Each line, cut at each separator in turn."""
    for number, line in enumerate(lines, start=1):
        text = line.removeprefix(COMMENT)  # numpy writes its header as a comment
        for separator in [s for s in SEPARATORS if s in text] or [","]:
            try:
                row = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
            except csv.Error:  # a cell far too long for a title
                continue
            if len(row) > MAX_COLUMNS:
                raise LimitError(
                    f"line {number}: there are {len(row):,} columns, and the limit is "
                    f"{MAX_COLUMNS:,}. Keep the ones that you need."
                )
            cells = [cell.strip() for cell in row]
            titles = ["" if NO_TITLE.fullmatch(cell) else rename(cell) for cell in cells]
            yield Header(number, separator, cells, titles)


def _any_case(name: str) -> str:
    return composed(name).casefold()


def _any_spacing(name: str) -> str:
    return re.sub(r"(?<=\w)[\s_.-](?=\w)", "", _any_case(name))
