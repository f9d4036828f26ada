"""Making the text under a header rectangular, and noting the line on which each row starts.

pandas does not say which line a row came from, and it is lenient with rows of the wrong length.
"""

import csv
import io
import re
from array import array
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kit.errors import LimitError
from kit.formats import reading
from kit.formats.reading import error_at
from kit.formats.tables.header import COMMENT, Header


class Rows(NamedTuple):
    body: bytes  # every row has something in it, and as many cells as the header
    lines: NDArray[np.integer]
    repeats: dict[int, list[str]]  # the header again, where files were joined, by line


def rectangular(body: bytes, header: Header, last: int, keep_repeats: bool) -> Rows:
    """The rows without comments, empty rows and, unless they are kept, repeats of the header.

    A row may be too long if it is blank from cell number `last` on.
    """
    end = body.index(b"\n", len(body.rstrip(f"{header.separator}\n".encode()))) if body else 0
    body = body[: end + 1]  # spreadsheets leave rows of bare separators at the end
    ends = np.flatnonzero(np.frombuffer(body, np.uint8) == ord("\n"))
    filled = np.flatnonzero(np.diff(ends, prepend=-1) > 1)
    count, width = len(filled), len(header.cells)
    if count * width > reading.MAX_TABLE:
        raise LimitError(
            f"{count:,} rows of {width:,} columns are past the limit of {reading.MAX_TABLE:,} "
            "cells. Keep the columns that you need."
        )
    packed = body if count == len(ends) else re.sub(b"\n\n+", b"\n", body).lstrip(b"\n")
    if _is_plain(packed, header, count):
        return Rows(packed, header.line + 1 + filled, {})
    return _row_by_row(body, header, last, keep_repeats)


def _row_by_row(body: bytes, header: Header, last: int, keep_repeats: bool) -> Rows:
    """The slower way: write the table again, with just its rows of data."""
    width = len(header.cells)
    writer = csv.writer(text := io.StringIO(), delimiter=header.separator, lineterminator="\n")
    lines, repeats = array("i"), {}
    titles = [title.casefold() for title in header.cells]
    for line, row in _rows(body, header):
        if len(row) > width and "".join(row[last:]).strip():
            raise error_at(
                line,
                "the row has more cells than the header. Give every column a title, and put "
                f"quotes around any name or number that contains {header.separator!r}.",
            )
        if row[0].strip().casefold() in titles and not keep_repeats:
            cells = [cell.strip() for cell in row]
            if [cell.casefold() for cell in cells] == titles:
                repeats[line] = cells
                continue
            if sorted(cells) == sorted(header.cells):
                raise error_at(
                    line,
                    "the header comes again with its columns in another order. "
                    "Put them in one order throughout, or split the file.",
                )
        writer.writerow(row[:width] + [""] * (width - len(row)))
        lines.append(line)
    return Rows(text.getvalue().encode(), np.asarray(lines), repeats)


def _is_plain(body: bytes, header: Header, count: int) -> bool:
    """Whether each line is one whole row of data, as in most long files."""
    separator, width = header.separator, len(header.cells)
    others = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    punctuation = body.translate(None, delete=others).replace(b'""', b"")
    if punctuation != (separator * (width - 1) + "\n").encode() * count:
        return False
    if b'"' in body:  # quotes may only wrap whole cells
        cells = b"\n" + body.replace(separator.encode(), b"\n")
        if cells.count(b'\n"') + cells.count(b'"\n') != body.count(b'"'):
            return False
    # A comment, an empty row and the header again all show in a line's first cell.
    titles = "|".join(map(re.escape, header.cells))
    odd_start = rf'\n(?:{COMMENT}|[ "]*+(?:{titles})?[ "]*+[{separator}\n])'
    return not re.search(odd_start.encode(), b"\n" + body, re.IGNORECASE)


def _rows(body: bytes, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row that has something in it, with its line. A quoted cell may have several lines."""
    lines = (line.decode() for line in io.BytesIO(body))
    uncommented = ("\n" if line.startswith(COMMENT) else line for line in lines)
    reader = csv.reader(uncommented, delimiter=header.separator, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, row
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise error_at(line, f"{error}. Look for a stray quotation mark.") from None
