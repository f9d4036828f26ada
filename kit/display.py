"""Results that show themselves as a table or a report, in a notebook and in a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import islice

MOST_ROWS = 128  # enough for a joint distribution of seven variables; a longer table ends in dots


class Tabular:
    """A subclass says what its table holds. Numbers are rounded here, and text is escaped."""

    def _tabulate(self) -> tuple[str, Sequence[str], Iterable[Sequence[object]]]:
        """The caption, the header and the rows."""
        raise NotImplementedError

    def _cells(self) -> tuple[str, list[list[str]]]:
        caption, header, rows = self._tabulate()
        cells = [
            [f"{cell:.6g}" if isinstance(cell, float) else str(cell) for cell in row]
            for row in [header, *islice(rows, MOST_ROWS + 1)]
        ]
        if len(cells) > MOST_ROWS + 1:
            cells[-1] = ["…"] * len(header)
        return caption, cells

    def __repr__(self) -> str:
        caption, cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
        return "\n".join([caption, *lines])

    def _repr_html_(self) -> str:
        caption, (header, *rows) = self._cells()

        def line(cells: list[str], kind: str) -> str:
            inside = (f'<{kind} style="text-align: left">{escape(c)}</{kind}>' for c in cells)
            return f"<tr>{''.join(inside)}</tr>"

        return (  # the class keeps MathJax away from names that hold dollar signs
            '<div class="tex2jax_ignore mathjax_ignore">'
            f'<div style="white-space: pre-line">{escape(caption)}</div>'
            f'<table style="margin: 0.4em 0"><thead>{line(header, "th")}</thead>'
            f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody></table></div>"
        )


@dataclass(frozen=True, repr=False)
class ReportTable(Tabular):
    """A table that is one part of a report."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def _tabulate(self) -> tuple[str, Sequence[str], Sequence[Sequence[object]]]:
        return self.caption, self.header, self.rows


class Heading(str):
    """The title of a part of a report."""


class Report:
    """A subclass lists its `_parts`, and they are shown one after another."""

    def _parts(self) -> Iterator[object]:
        """Headings, paragraphs, and other results that can show themselves."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._parts()))

    def _repr_html_(self) -> str:
        return "".join(map(_html, self._parts()))


def _html(part: object) -> str:
    if hasattr(part, "_repr_html_"):
        return part._repr_html_()
    style = "font-weight: 600; margin-top: 1em" if isinstance(part, Heading) else "margin: 0.4em 0"
    return (
        f'<div class="tex2jax_ignore mathjax_ignore" style="white-space: pre-line; {style}">'
        f"{escape(str(part))}</div>"
    )
